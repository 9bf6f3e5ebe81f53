"""Actions on whole files and folders, local or remote."""
