"""Real servers on loopback, as pytest fixtures."""
