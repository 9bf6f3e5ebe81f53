from jobflow.api import ActionSettings

SILENCE_SECONDS = 60


def silence_limit(settings: ActionSettings) -> float | None:
    """How long a server may say nothing. A `timeout` replaces the default."""
    return SILENCE_SECONDS if settings.timeout is None else settings.timeout.total_seconds() or None
