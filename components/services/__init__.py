"""Components that call web services and send mail."""
