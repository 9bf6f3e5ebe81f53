"""File intake: watching, checking and accounting for files that partners drop."""
