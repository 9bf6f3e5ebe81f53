"""The built-in components: a plugin pack that uses only `jobflow.api`."""
