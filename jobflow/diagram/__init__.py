"""Pictures of jobs, and their automatic layout."""
