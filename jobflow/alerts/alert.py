"""What an alert says."""

from typing import NamedTuple

MAX_CAUSE_LENGTH = 10_000

_HEADLINES = {
    "failed": "failed",
    "warning": "ended with warnings",
    "overlong": "is taking too long",
    "dead": "died",
    "aborted": "was stopped",
    "refused": "was refused",
    "late": "has not succeeded in time",
}


class Alert(NamedTuple):
    """Its text must be masked already."""

    event: str
    job: str
    cause: str
    run_id: int | None = None
    status: str | None = None
    # What has become of the run while the alert waited to be sent.
    sequel: str | None = None

    @property
    def is_resumable(self) -> bool:
        return self.event in ("failed", "dead", "aborted") and not self.sequel

    def subject(self, environment: str | None) -> str:
        label = f"[{environment}] " if environment else ""
        since = f", and {self.sequel}" if self.sequel else ""
        what = f"Run {self.run_id} of {self.job}" if self.run_id else self.job
        return f"{label}{what} {_HEADLINES.get(self.event, f'({self.event})')}{since}"

    def text(self, environment: str | None) -> str:
        parts = [f"{self.subject(environment)}.", self.cause]
        if self.run_id:
            parts.append(f"To see more: jobflow show {self.run_id}")
            if self.is_resumable:
                parts[-1] += f"\nTo carry on: jobflow resume {self.run_id}"
        return "\n\n".join(parts)
