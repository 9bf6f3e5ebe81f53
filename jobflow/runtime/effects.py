"""The files and transactions of one step, which take effect together or not at all."""

import os
from collections.abc import Callable
from contextlib import suppress
from threading import RLock
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from jobflow.errors import JobflowError

if TYPE_CHECKING:
    from jobflow.storage import Location, Pending, Staged


class Transaction(Protocol):
    """If `commit` fails for want of an answer, it may set an attribute `may_have_committed`."""

    @property
    def is_repeatable(self) -> bool:
        """Whether doing its work again, after it has committed, is harmless."""

    def commit(self) -> None: ...

    def rollback(self) -> None: ...


TransactionT = TypeVar("TransactionT", bound=Transaction)


class Effects:
    """In a graph, all components of a phase share one. Its methods block, and are thread-safe."""

    def __init__(self) -> None:
        self._guard = RLock()
        self._staged: list[Staged] = []
        self._appends: dict[Location, bool] = {}
        self._transactions: dict[object, Any] = {}
        # Set if a step of the phase was left in doubt.
        self.is_in_doubt = False

    def __bool__(self) -> bool:
        return bool(self._staged or self._transactions)

    def stage(self, target: "Location", *, append: bool = False, make_dirs: bool = False) -> "Staged":
        """A file to write to. It gets its final name when the step has succeeded."""
        with self._guard:
            if target in self._appends and not (append and self._appends[target]):
                raise JobflowError(
                    f"{target} is written twice in one step, so one write would be lost.",
                    "Use different files, or append both times.",
                )
            if target.path != os.devnull:
                self._appends[target] = append
        staged = target.stage(append=append, make_dirs=make_dirs)
        self._staged.append(staged)
        return staged

    def transaction(self, key: object, begin: Callable[[], TransactionT]) -> TransactionT:
        """The step's transaction for `key`, such as a database's URL. It is committed or rolled back later."""
        with self._guard:
            if key not in self._transactions:
                self._transactions[key] = begin()
            found: TransactionT = self._transactions[key]
            return found

    def commit(self, before_unrepeatable: "Callable[[list[Pending]], None]") -> "list[Pending]":
        """Seal the files and commit the transactions. Gives the renames that are still to do."""
        pending = [staged.seal() for staged in self._staged]
        if not all(transaction.is_repeatable for transaction in self._transactions.values()):
            before_unrepeatable(pending)
        has_acted = False
        for key, transaction in list(self._transactions.items()):
            try:
                transaction.commit()
            except BaseException:
                is_unknown = getattr(transaction, "may_have_committed", False)
                if has_acted or (is_unknown and not transaction.is_repeatable):
                    self._fall_into_doubt()
                raise
            has_acted |= not transaction.is_repeatable
            del self._transactions[key]
        self._staged.clear()
        self._appends.clear()
        return pending

    def _fall_into_doubt(self) -> None:
        """The sealed files stay, for a resume that is told that the commit went through."""
        self.is_in_doubt = True
        for target in (target for target, is_append in self._appends.items() if not is_append):
            target.pool.release(target)
        self._staged.clear()

    def roll_back(self) -> None:
        # The failure that led here is the one to report.
        for undo in [each.discard for each in self._staged] + [
            each.rollback for each in self._transactions.values()
        ]:
            with suppress(Exception):
                undo()
        self._staged.clear()
        self._appends.clear()
        self._transactions.clear()
