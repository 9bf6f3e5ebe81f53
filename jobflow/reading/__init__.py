"""What all file readers share. Components get it through `jobflow.api`."""
