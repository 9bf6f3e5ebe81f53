"""What the watcher of a run becomes if that run's process dies."""

import sys
from pathlib import Path

from jobflow.alerts import sweep
from jobflow.model.project import Project

sweep(Project(Path(sys.argv[1])))
