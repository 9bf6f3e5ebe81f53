"""Child jobs: running, watching and killing them."""
