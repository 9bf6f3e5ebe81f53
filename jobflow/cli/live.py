"""A run on a terminal: a tree that is redrawn in place, with log lines above it."""

import asyncio
import sys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any, TextIO, cast

from jobflow.cli.output import printable, write
from jobflow.cli.progress import Lines
from jobflow.cli.tree import Branch, draw
from jobflow.journal import status
from jobflow.runtime.results import RunResult
from jobflow.runtime.run import Run

if TYPE_CHECKING:
    import rich.live

# A run that ends sooner gets no tree, and so never pays for importing rich.
BLINK_SECONDS = 0.3
FRAME_SECONDS = 0.1
MAX_HEIGHT = 30


class _Printed:
    """Stands in for a stream, so that what users' Python code prints goes above the tree."""

    def __init__(self, stream: TextIO, show: Callable[[str], None]) -> None:
        self._stream, self._show = stream, show
        self._unfinished: list[str] = []

    def write(self, text: str) -> int:
        lines, end, rest = text.rpartition("\n")
        if end:
            # Like a terminal, it keeps only the last state of a progress bar.
            whole, self._unfinished = "".join([*self._unfinished, lines]), []
            for line in whole.split("\n"):
                self._show(line.rstrip("\r").rpartition("\r")[2])
        self._unfinished.append(rest)
        return len(text)

    def finish(self) -> None:
        if any(self._unfinished):
            self.write("\n")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class LiveTree(Lines):
    """It draws on the event loop, so it never sees a run in the middle of a change."""

    def __init__(self) -> None:
        super().__init__("info")
        self._branches: dict[Run, Branch] = {}
        self._waiting_lines: deque[str] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._live: rich.live.Live | None = None
        self._redirections = ExitStack()

    def run_started(self, run: Run) -> None:
        self._branches[run] = branch = Branch(run)
        if run.parent in self._branches:
            self._branches[run.parent].adopt(branch)
        elif self._timer is None:
            self._root = branch
            self._redirect(redirect_stderr, sys.stderr)
            self._redirect(redirect_stdout, sys.stdout)
            self._timer = asyncio.get_running_loop().call_later(BLINK_SECONDS, self._tick)

    def _redirect(self, redirect: Callable[[TextIO], Any], stream: TextIO) -> None:
        if stream.isatty():
            printed = _Printed(stream, self._show_printed)
            self._redirections.callback(printed.finish)
            self._redirections.enter_context(redirect(cast(TextIO, printed)))

    def run_ended(self, run: Run, result: RunResult) -> None:
        branch = self._branches.pop(run)
        branch.result = result
        if branch is self._root:
            self._stop()
        elif run.parent in self._branches:
            self._branches[run.parent].retire(branch)

    def step_ended(
        self, run: Run, component: str, outcome: str, seconds: float, error: str | None, child: str | None
    ) -> None:
        # The tree shows successes, and a caller's failure only repeats its child's.
        is_caller = run in self._branches and component in self._branches[run].ended
        if outcome != status.FINISHED_OK and not is_caller:
            super().step_ended(run, component, outcome, seconds, error, child)

    def show(self, line: str) -> None:
        self._show_printed(printable(line))

    def _show_printed(self, line: str) -> None:
        if self._live:
            self._waiting_lines.append(line)
        elif not self._stream.closed:
            write(self._stream, line + "\n")

    def _tick(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(FRAME_SECONDS, self._tick)
        # A terminal that has gone away must not fail the run.
        with suppress(OSError):
            self._live = self._live or _start_live(self._stream)
            self._redraw(self._live)

    def _redraw(self, live: "rich.live.Live") -> None:
        from rich.text import Text

        console = live.console
        if lines := [self._waiting_lines.popleft() for _ in range(len(self._waiting_lines))]:
            console.print(Text.from_ansi("\n".join(lines)), soft_wrap=True)
        rows = draw(self._root, max(2, min(MAX_HEIGHT, console.height - 2)), console.encoding)
        tree = Text("\n", no_wrap=True, overflow="crop").join(Text.assemble(*row) for row in rows)
        live.update(tree, refresh=True)

    def close(self) -> None:
        self._stop()
        super().close()

    def _stop(self) -> None:
        self._redirections.close()
        if self._timer:
            self._timer.cancel()
        live, self._live, self._timer = self._live, None, None
        if live:
            with suppress(OSError):
                try:
                    self._redraw(live)
                finally:
                    live.stop()


def _start_live(stream: TextIO) -> "rich.live.Live":
    from rich.console import Console
    from rich.live import Live

    live = Live(
        console=Console(file=stream), auto_refresh=False, redirect_stdout=False, redirect_stderr=False
    )
    live.start()
    # A hidden cursor would stay hidden if the process were killed.
    live.console.show_cursor()
    return live
