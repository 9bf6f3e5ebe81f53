"""Slows down the guessing of passwords."""

import math
import threading
import time
from collections import deque

from jobflow.server.errors import HttpError

WINDOW_SECONDS = 300
# A stranger who guesses at a name uses up their own tries long before its owner's.
TRIES_FOR_A_NAME_AT_AN_ADDRESS = 5
TRIES_FOR_AN_ADDRESS = 30
TRIES_FOR_A_NAME = 50


class Throttle:
    def __init__(self) -> None:
        self._tries: deque[tuple[float, str, str]] = deque()
        self._guard = threading.Lock()

    def attempt(self, name: str, address: str) -> None:
        """Counts as a failure until `succeeded`, so that tries at the same moment are counted too."""
        name, now = name.casefold(), time.monotonic()
        with self._guard:
            while self._tries and self._tries[0][0] < now - WINDOW_SECONDS:
                self._tries.popleft()
            for limit, times in (
                (TRIES_FOR_A_NAME_AT_AN_ADDRESS, [t for t, *who in self._tries if who == [name, address]]),
                (TRIES_FOR_AN_ADDRESS, [t for t, _, each in self._tries if each == address]),
                (TRIES_FOR_A_NAME, [t for t, each, _ in self._tries if each == name]),
            ):
                if len(times) >= limit:
                    seconds = math.ceil(times[-limit] + WINDOW_SECONDS - now)
                    hint = f"Try again in {seconds} seconds."
                    raise HttpError(429, "There were too many wrong passwords.", hint, retryAfter=seconds)
            self._tries.append((now, name, address))

    def succeeded(self, name: str, address: str) -> None:
        with self._guard:
            self._tries = deque(each for each in self._tries if each[1:] != (name.casefold(), address))
