"""A file's source, which tells two partners' `orders.csv` apart."""

from hashlib import sha256
from pathlib import Path

from jobflow.api import Services
from jobflow.storage import Location


def source_of(services: Services, folder: Location) -> str:
    """A folder's name for the audit and the ledger. It stays the same if the project moves."""
    project = services.project
    if folder.is_local:
        path = Path(folder.path)
        if path.is_relative_to(project.home):
            return ""  # A run's scratch folder says nothing of where a file came from.
        name = str(path.relative_to(project.root) if path.is_relative_to(project.root) else path)
    else:
        name = str(folder).rstrip("/")
    if (masked := services.mask(name)) == name:
        return name
    # Two partners may differ only in a secret, such as the user.
    return f"{masked} ({sha256(name.encode(errors='surrogateescape')).hexdigest()[:6]})"
