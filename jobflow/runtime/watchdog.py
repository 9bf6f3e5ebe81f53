"""Ends the engine's process groups if the engine dies. It runs as a script, and imports no jobflow.

Its standard input brings "+ID" when a group starts and "-ID" when it is over, and closes when the
engine is gone, however that happened.
"""

import os
import signal
import time

# Reading in batches keeps this process from being woken twice for every script.
PAUSE_SECONDS = 0.02


def main() -> None:
    groups: set[int] = set()
    unfinished = b""
    while data := os.read(0, 1 << 16):
        *lines, unfinished = (unfinished + data).split(b"\n")
        for line in lines:
            (groups.add if line.startswith(b"+") else groups.discard)(int(line[1:]))
        time.sleep(PAUSE_SECONDS)
    for group in groups:
        try:  # noqa: SIM105
            os.killpg(group, signal.SIGKILL)
        except OSError:
            pass


if __name__ == "__main__":
    main()
