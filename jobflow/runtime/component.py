"""The base class of all components."""

from typing import TYPE_CHECKING, Any, ClassVar

from jobflow.ctl.types import Record
from jobflow.model.declaration import Declaration
from jobflow.runtime.context import Context

if TYPE_CHECKING:
    from jobflow.runtime.run import Run


class Component(Declaration):
    """Keep what `check` compiles on the instance, and what one run needs in local variables."""

    # It reads or writes the outside world, other than through steps of its own. In a jobflow it then
    # waits for all its input and runs as one step, whose output is recorded before it is sent on.
    touches_outside: ClassVar[bool] = False

    def is_repeatable(self, settings: Any) -> bool:
        """Whether running it again after a crash is harmless. Staged files and transactions always are."""
        return True

    def survey(self, run: "Run", settings: Any) -> Record:
        """For a component that calls `check.survey`: the record of its data now. It may block."""
        raise NotImplementedError

    def adds_to_target(self, settings: Any) -> bool:
        """Whether it appends or inserts. If so, a resumed jobflow spares it the records that it has written.

        A record that it sends on with a `rowNumber`, counted from 1, was refused and not written.
        """
        return False

    async def run(self, context: Context[Any]) -> None:
        """Read the inputs and send to the outputs. The ports are closed afterwards."""
        raise NotImplementedError
