"""Turns Ctrl-C, SIGTERM and SIGHUP into an orderly end of the run."""

import asyncio
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERRUPTED_STATUS = 130
# If the run has not ended by then, as with a runaway regular expression, the process simply exits. The
# watchdog ends its scripts, and the run shows as dead.
PATIENCE_SECONDS = 15


@contextmanager
def aborting_on_signals(abort: Callable[[str], None]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    is_stopping = False

    def stop(number: int, frame: object) -> None:
        nonlocal is_stopping
        if number == signal.SIGALRM or (is_stopping and number == signal.SIGINT):
            os._exit(INTERRUPTED_STATUS)
        if not is_stopping:
            is_stopping = True
            signal.signal(signal.SIGALRM, stop)
            signal.alarm(PATIENCE_SECONDS)
            abort(f"It was interrupted by {signal.Signals(number).name}.")

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    before = {number: signal.getsignal(number) for number in numbers}
    for number in numbers:
        # The loop's handler wakes it whichever thread the signal lands on; ours runs even if it is busy.
        loop.add_signal_handler(number, lambda: None)
        signal.signal(number, stop)
    try:
        yield
    finally:
        signal.alarm(0)
        for number, handler in before.items():
            loop.remove_signal_handler(number)
            signal.signal(number, handler)
