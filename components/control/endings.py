"""Success and Fail: where tokens end."""

from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import Check, Component, Context, Ctl, Halt, Port, Ports, Record, Slot, Token

_MAPPING = "Reads `$in.0`; writes `$out.0.{}`, and output entries as `$out.dictionary` or `dictionary`."


class _Ending(Component):
    inputs = Ports(Port("in", "With no edge, it acts once, when its phase starts."))
    message_field: str

    def check(self, check: Check[Any]) -> None:
        message = Slot(Record.of(**{self.message_field: "string"}))
        targets = {0: message, 1: Slot(check.interface.outputs, "dictionary")}
        self._mapping = (
            check.program("mapping", check.input_slots(), targets) if check.settings.mapping else None
        )

    def end(self, context: Context[Any], token: Token, mapped: str | None) -> None:
        raise NotImplementedError

    async def run(self, context: Context[Any]) -> None:
        mapping = self._mapping and context.start(self._mapping)

        async def handle(token: Token) -> None:
            message: dict[str, str] = {}
            if not mapping or mapping.transform(token, (token.row,), (message, context.dictionary)):
                self.end(context, token, message.get(self.message_field))

        await context.for_each_token(handle)


class Success(_Ending):
    """Consume tokens, and log a message for each if there is one. It does not end the job."""

    class Settings(api.Settings):
        message: str = Field("", description="Logged for each token, unless the mapping gives another.")
        warning: bool = Field(
            False, description="Make the message a warning of the run, which can raise an alert."
        )
        mapping: Ctl = Field("", description=_MAPPING.format("message"))

    message_field = "message"

    def end(self, context: Context[Settings], token: Token, mapped: str | None) -> None:
        if message := mapped or context.settings.message:
            (context.warn if context.settings.warning else context.log)(message)


class Fail(_Ending):
    """Fail the job at the first token.

    The message is the mapped one. Otherwise it is the setting, followed by the cause that the token
    carries: its `errorMessage` field, or the last failure on its way.
    """

    class Settings(api.Settings):
        error_message: str = Field("", description="Why the job fails.")
        mapping: Ctl = Field("", description=_MAPPING.format("errorMessage"))

    message_field = "errorMessage"
    fails_job = True

    def end(self, context: Context[Settings], token: Token, mapped: str | None) -> None:
        written, cause = context.settings.error_message, token.row.get("errorMessage") or token.lineage.cause
        combined = f"{written.rstrip('.: ')}: {cause}" if written and cause else written or cause
        raise Halt(mapped or str(combined or "user abort"), token=token)
