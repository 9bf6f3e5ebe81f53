"""Fires the triggers that job files declare. Only `routes` needs the server extra."""
