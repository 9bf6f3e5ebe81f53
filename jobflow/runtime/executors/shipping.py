"""A project as a worker has it: its settings and code come from the coordinator, its data does not."""

import copy
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from types import ModuleType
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

    def __init__(self, session: str, sources: dict[str, bytes], folder: Path | None) -> None:
        self._session, self._users = session, 0
        self._folder = tempfile.TemporaryDirectory(prefix="jobflow-code-", dir=folder)
        self.root = Path(self._folder.name).resolve()
        for name, content in sources.items():
            _put(self.root / name, content)

    @classmethod
    def acquire(cls, session: str, sources: dict[str, bytes], folder: Path | None) -> "_Code":
        with cls._guard:
            if session not in cls._by_session:
                cls._by_session[session] = cls(session, sources, folder)
            code = cls._by_session[session]
            code._users += 1
            return code

    def release(self) -> None:
        with self._guard:
            self._users -= 1
            if not self._users:
                del self._by_session[self._session]
                self._folder.cleanup()


class _Modules:
    """A process has one set of modules, so tasks that use different runs' Python code take turns."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._using: dict[object, _Code] = {}
        # In the order of their arrival.
        self._waiting: dict[object, _Code] = {}

    def _may_start(self, task: object) -> bool:
        ahead = takewhile(lambda other: other is not task, self._waiting)
        codes = {*self._using.values(), *(self._waiting[other] for other in ahead)}
        return codes <= {self._waiting[task]}

    def use(self, task: object, code: _Code, is_over: Callable[[], bool]) -> None:
        with self._changed:
            while task not in self._using:
                if is_over():
                    raise JobflowError("Its run has ended.")
                self._waiting[task] = code
                if self._may_start(task):
                    self._using[task] = self._waiting.pop(task)
                else:
                    self._changed.wait()

    def leave(self, task: object) -> None:
        with self._changed:
            self._using.pop(task, None)
            self._waiting.pop(task, None)
            self._changed.notify_all()


_modules = _Modules()


class ShippedProject(Project):
    """Code is fetched into a folder of the worker's own as it is needed."""

    def __init__(
        self,
        original: Project,
        session: str,
        sources: dict[str, bytes],
        fetch: Callable[[Path], bytes | None],
        lock: Path,
        folder: Path | None = None,
    ) -> None:
        """`lock` is a file that only exists here if the state folder is shared."""
        vars(self).update(vars(original), _has_exposed_modules=False)
        self._original = original
        self._fetch = fetch
        self._task: object = None
        self._last_import: str | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="jobflow-worker-", dir=folder)
        self._code = _Code.acquire(session, sources, folder)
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

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """One task. It holds the process's modules from its first import to its end."""
        self._task = task = object()
        try:
            # A plugin that an earlier task loaded may import more when it runs.
            if self._last_import:
                self.import_module(self._last_import)
            yield
        finally:
            self._task = None
            _modules.leave(task)

    def import_module(self, name: str) -> ModuleType:
        task = self._task
        _modules.use(task, self._code, lambda: task is None or self._task is not task)
        module = super().import_module(name)
        self._last_import = name
        return module

    def close(self) -> None:
        self._code.release()
        self._scratch.cleanup()


def _put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Another thread may read it as soon as it has its name.
    draft = path.with_name(f".draft-{threading.get_ident()}")
    draft.write_bytes(content)
    draft.replace(path)
