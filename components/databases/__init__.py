"""Components that read, write and run SQL in relational databases."""
