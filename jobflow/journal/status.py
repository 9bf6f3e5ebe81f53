"""The statuses of runs, steps and components."""

RUNNING = "RUNNING"
FINISHED_OK = "FINISHED_OK"
ERROR = "ERROR"
TIMEOUT = "TIMEOUT"
ABORTED = "ABORTED"
# Never stored: a run is dead if it is RUNNING and nobody holds its lock.
DEAD = "DEAD"
# A token that `stopOnFail` passed over.
SKIPPED = "SKIPPED"
# A step whose transactions are committed, and whose files still await their final names.
PUBLISHING = "PUBLISHING"
# A step in doubt that `--in-doubt skip` declared done.
ASSUMED_OK = "ASSUMED_OK"
# A component whose phase has not begun.
WAITING = "WAITING"

# Why a resume runs a recorded step again.
REDO_FAILED = "failed"
REDO_FORCED = "forced"
SUPERSEDED = "superseded"

# The statuses that make a step's result a failure.
FAILURES = frozenset((ERROR, TIMEOUT, ABORTED, DEAD, SKIPPED))
