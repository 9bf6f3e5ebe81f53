"""Actions: components that do one recorded step for each token."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from jobflow import ctl
from jobflow.ctl.types import Field as RecordField
from jobflow.ctl.types import Record, Row
from jobflow.model.check import Check
from jobflow.model.declaration import Port, Ports
from jobflow.model.job import Code
from jobflow.model.settings import Ctl, Duration, Settings
from jobflow.runtime.action_runner import ActionRunner
from jobflow.runtime.component import Component
from jobflow.runtime.context import Context
from jobflow.runtime.failures import StepFailed
from jobflow.runtime.overrides import overridable
from jobflow.runtime.services import Services
from jobflow.runtime.step import Step

if TYPE_CHECKING:
    from jobflow.runtime.run import RunRequest

MAX_RETRY_DELAY_SECONDS = 86_400
COMMON_RESULT = Record.of(
    status="string", startTime="date", endTime="date", duration="long", errorMessage="string"
)

# One result, or one for each token to send on. A StepFailed among them goes the way of a failure.
# Two keys are special: "withheld" maps fields too large to keep to the reason, and "shown" holds
# values that mappings see in place of those by which the result is routed.
Results = Row | Iterable[Row | StepFailed]


class Retry(Settings):
    attempts: int = Field(3, ge=1, description="How many times to try, the first included.")
    delay: Duration = Field("1s", validate_default=True, description="The pause before the second attempt.")
    backoff: float = Field(2, ge=1, description="Each pause is this many times the one before, up to a day.")

    def pauses(self) -> Iterator[float]:
        """The seconds before each further attempt."""
        seconds = self.delay.total_seconds()
        while True:
            yield seconds
            seconds = min(seconds * self.backoff, MAX_RETRY_DELAY_SECONDS)


class ActionSettings(Settings):
    input_mapping: Ctl = Field(
        "", description="Sets settings for each token: reads `$in.0`, writes `$out.0`."
    )
    output_mapping: Ctl = Field(
        "", description="Fills `$out.0` from `$in.0` and `$in.result` after a success."
    )
    error_mapping: Ctl = Field(
        "", description="Fills `$out.1` from `$in.0` and `$in.result` after a failure."
    )
    redirect_error_output: bool = Field(
        False, description="Send failures to `out`, through the output mapping."
    )
    stop_on_fail: bool = Field(True, description="After a failure, send later tokens to `error` untried.")
    on_error: Literal["fail", "warn", "die", "skip", "ignore"] = Field(
        "fail",
        description='With "warn", a failure becomes a warning and the token goes on to `out`. '
        "The last three override ProcessFiles' choice for this step.",
    )
    executors_number: int = Field(1, ge=1, le=1000, description="How many tokens to work on at once.")
    timeout: Duration | None = Field(
        None, description="The longest that one attempt may take; 0 is no limit."
    )
    retry: Retry | None = Field(None, description="Try again after a failure.")
    repeatable: bool | None = Field(
        None, description="Whether a resume may repeat a step that a crash cut off."
    )


class Action(Component):
    """Declare settings and result, and implement `work` (blocking) or `execute` (asynchronous).

    Mappings, routing, retry, timeout, concurrency and the journal are the runtime's.
    """

    Settings: ClassVar[type[ActionSettings]] = ActionSettings
    inputs = Ports(Port("in", "One step for each token. With no edge, one step in all."))
    outputs = Ports(
        Port("out", "Successes."), Port("error", "Failures. With no edge, a failure fails the job.")
    )
    sure_output = "out"
    # The result's fields beside the common ones. `check` may replace it on the instance.
    result: Record = Record()
    # Whether a step that a crash cut off may run again unasked, unless the job says otherwise.
    repeatable: ClassVar[bool] = False
    # Set if the work reads `step.token.row`, which then counts as the step's input.
    reads_token: ClassVar[bool] = False
    # Set if the work moves or deletes files.
    is_destructive: ClassVar[bool] = False
    # Set if `execute` honours `timeout` itself.
    keeps_own_time: ClassVar[bool] = False
    # Second names under which the input mapping may write settings.
    mapping_aliases: ClassVar[dict[str, str]] = {}
    # Settings to which the input mapping may give one value or a list.
    mapped_as_variant: ClassVar[tuple[str, ...]] = ()

    input_mapping: Code | None = None
    # By port.
    mappings: dict[str, Code]

    def arguments(self, check: Check[Any]) -> list[ctl.Slot]:
        """Named records that the input mapping writes, as `$out.1` and up. They arrive in `step.mapped`."""
        return []

    def details(self, check: Check[Any]) -> list[ctl.Slot]:
        """Named records that the other mappings read, as `$in.2` and up."""
        return []

    def detail(self, step: Services, name: str, result: Row) -> Row:
        """One of those records. By default the result holds it under its name."""
        return result.get(name) or {}

    def failure_fields(self, error: Exception, message: str) -> Row:
        """Result fields to set after any failure, a timeout included."""
        return {}

    def depends_on(self, step: Step[Any]) -> Any:
        """Whatever else decides what this step does. If it differs at a resume, the step runs again."""
        return None

    def child(self, step: Step[Any]) -> "RunRequest | None":
        """The child job that this step runs, if any, so that a resume can look inside it."""
        return None

    @property
    def runs_child(self) -> bool:
        return type(self).child is not Action.child

    def is_repeatable(self, settings: Any) -> bool:
        return self.repeatable if settings.repeatable is None else bool(settings.repeatable)

    def retries(self, settings: Any) -> tuple[int, Iterator[float]]:
        """The number of attempts, and the seconds between them."""
        return (settings.retry.attempts, settings.retry.pauses()) if settings.retry else (1, iter(()))

    def work(self, step: Step[Any]) -> Results:
        """Do the step, in a thread. Raise to fail it."""
        raise NotImplementedError

    async def execute(self, step: Step[Any]) -> Results:
        def collect() -> Results:
            results = self.work(step)
            return results if isinstance(results, dict | list) else list(results)

        return await step.blocking(collect)

    def check(self, check: Check[Any]) -> None:
        """An override calls this once it has settled `result`."""
        self.result = COMMON_RESULT + self.result
        token = {0: ctl.Slot(check.input)} if check.input else {}
        self.argument_slots = self.arguments(check)
        self.detail_slots = self.details(check)
        if check.settings.input_mapping:
            own = overridable(self.Settings)
            own += Record.of(**dict.fromkeys(self.mapped_as_variant, "variant"))
            own += Record(RecordField(alias, own[name].type) for alias, name in self.mapping_aliases.items())
            targets = dict(enumerate([ctl.Slot(own), *self.argument_slots]))
            self.input_mapping = check.program("inputMapping", token, targets)
            check.missing -= self.assigned(0) if not self.input_mapping.program.problems else check.missing
        sources = token | dict(enumerate([ctl.Slot(self.result, "result"), *self.detail_slots], 1))
        self.mappings = {}
        for number, (port, setting) in enumerate((("out", "outputMapping"), ("error", "errorMapping"))):
            record = (check.input or Record()) + self.result
            if check.source(setting).text:
                self.mappings[port] = check.program(setting, sources, {number: check.output_slot(port)})
                record = self.mappings[port].program.outputs[number]
            check.provide(port, record)
        _check_routing(check)

    def assigned(self, slot: int) -> set[str]:
        """The fields of `$out.N` that the input mapping may set."""
        names = self.input_mapping.program.assigned.get(slot, ()) if self.input_mapping else ()
        return {self.mapping_aliases.get(name, name) if slot == 0 else name for name in names}

    async def run(self, context: Context[Any]) -> None:
        await context.for_each_token(ActionRunner(self, context).handle, context.settings.executors_number)


def _check_routing(check: Check[ActionSettings]) -> None:
    settings = check.settings
    redirected_by = "redirectErrorOutput" if settings.redirect_error_output else None
    if (
        setting := "onError" if settings.on_error in ("warn", "ignore") else redirected_by
    ) and "error" in check.outputs:
        hint = "Remove the setting, or the edge from the error port."
        check.error("Failures go to `out`, so the error port would never be used.", hint, setting=setting)
    elif redirected_by and settings.on_error not in ("warn", "ignore") and "out" not in check.outputs:
        message = "Nothing is connected to `out`, so a failure still fails the job."
        check.warning(message, 'To carry on regardless, use "onError": "warn".', setting=redirected_by)
    elif check.node.written.get("stopOnFail") is False and not (
        redirected_by or settings.on_error != "fail" or "error" in check.outputs
    ):
        message = "Nothing is connected to `error`, so the first failure still ends the job."
        hint = (
            'To try every token and fail afterwards, set "redirectErrorOutput" and lead `out` to a Barrier.'
        )
        check.warning(message, hint, setting="stopOnFail")
