"""A project as a worker has it: its settings and code come from the coordinator, its data does not."""

import copy
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from jobflow.errors import JobflowError
from jobflow.model.project import Project
from jobflow.runtime.failures import Failure

MAX_PYTHON_BYTES = 64 << 20
# Nothing can be read or made below this, so data never lands on a worker's own disk by mistake.
_NOT_SHARED = Path("/dev/null/project")


def shippable(project: Project) -> Project:
    """Without what no child needs: other profiles, the alert channels, and the file's text."""
    bare = copy.copy(project)
    bare.config = project.config.model_copy(
        update={"profiles": {}, "alerts": {}, "parameters": {}, "connections": {}}
    )
    bare.forget_text()
    return bare


def python_sources(project: Project) -> dict[str, bytes]:
    """The modules and packages of the root and of lib/."""
    sources: dict[str, bytes] = {}
    for folder in project.module_folders:
        packages = [each.parent for each in folder.glob("*/__init__.py")]
        nested = (
            folder.rglob("*.py")
            if folder != project.root
            else (path for each in packages for path in each.rglob("*.py"))
        )
        for path in (*folder.glob("*.py"), *nested):
            sources[project.name_of(path)] = path.read_bytes()
    if sum(map(len, sources.values())) > MAX_PYTHON_BYTES:
        message = f"The project's Python files are larger than the limit of {MAX_PYTHON_BYTES >> 20} MiB."
        raise JobflowError(message, "Install large packages on the workers.")
    return sources


class _Code:
    """One run's code on a worker. Its threads share it, because they share the modules loaded from it."""

    _guard = threading.Lock()
    _by_session: ClassVar[dict[str, "_Code"]] = {}

    def __init__(self, session: str, sources: dict[str, bytes]) -> None:
        self._session, self._users = session, 0
        self._folder = tempfile.TemporaryDirectory(prefix="jobflow-code-")
        self.root = Path(self._folder.name).resolve()
        for name, content in sources.items():
            _put(self.root / name, content)

    @classmethod
    def acquire(cls, session: str, sources: dict[str, bytes]) -> "_Code":
        with cls._guard:
            if session not in cls._by_session:
                cls._by_session[session] = cls(session, sources)
            code = cls._by_session[session]
            code._users += 1
            return code

    def release(self) -> None:
        with self._guard:
            self._users -= 1
            if not self._users:
                del self._by_session[self._session]
                self._folder.cleanup()


class ShippedProject(Project):
    """Code is fetched into a folder of the worker's own as it is needed."""

    def __init__(
        self,
        original: Project,
        session: str,
        sources: dict[str, bytes],
        fetch: Callable[[Path], bytes | None],
        lock: Path,
    ) -> None:
        """`lock` is a file that only exists here if the state folder is shared."""
        vars(self).update(vars(original), _has_exposed_modules=False)
        self._original = original
        self._fetch = fetch
        self._scratch = tempfile.TemporaryDirectory(prefix="jobflow-worker-")
        self._code = _Code.acquire(session, sources)
        self.code_root = self._code.root
        if not original.root.is_dir():
            self.root = _NOT_SHARED
        if not lock.exists():
            self.home = Path(self._scratch.name, "state")
            self.home.mkdir()

    @property
    def scope(self) -> str:
        return self._original.scope

    @property
    def working_folder(self) -> Path:
        return self.code_root if self.root == _NOT_SHARED else self.root

    def explained(self, failure: Failure) -> Failure:
        if self.root != _NOT_SHARED or str(_NOT_SHARED.parent) not in failure.message:
            return failure
        return failure._replace(
            message=f"It uses a relative path, but this worker does not have {self._original.root}.",
            hint="Mount the project there, or use a URL or a path on shared storage.",
        )

    def key_of(self, name: str) -> str:
        return self._original.key_of(name)

    def code_path(self, path: Path) -> Path:
        name = self.name_of(path)
        here = self.code_root / (name if path.is_relative_to(self.root) else f".outside{name}")
        if not here.exists() and (content := self._fetch(self._original.resolve(name))) is not None:
            _put(here, content)
        return here

    def close(self) -> None:
        self._code.release()
        self._scratch.cleanup()


def _put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Another thread may read it as soon as it has its name.
    draft = path.with_name(f".draft-{threading.get_ident()}")
    draft.write_bytes(content)
    draft.replace(path)
