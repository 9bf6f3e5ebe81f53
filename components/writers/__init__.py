"""Components that write records to files."""
