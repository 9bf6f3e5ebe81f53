"""What the database servers' fixtures share."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

UNPRIVILEGED_USER = "nobody"


@contextlib.contextmanager
def server_folder():
    """A folder and the options that run a server in it. Database servers refuse to run as root."""
    with tempfile.TemporaryDirectory(prefix="jobflow-db-") as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, UNPRIVILEGED_USER)
        yield Path(folder), {"cwd": folder} | ({"user": UNPRIVILEGED_USER} if os.geteuid() == 0 else {})
