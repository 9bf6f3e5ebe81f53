"""The shape of `triggers` and `expectBy`, and the values that a firing gives to its job."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from jobflow.errors import JobflowError
from jobflow.model import templates
from jobflow.model.cron import Cron
from jobflow.model.interface import Interface, Parameters
from jobflow.model.settings import ConnectionName, Duration, Password, Settings, Url

MAX_TRIGGERS = 100
NOT_SCHEDULED = "The server does not schedule this job, as it is not in a job folder."
MAX_MISSED = 1000

Overlap = Literal["skip", "queue", "allow"]
_OVERLAP = "What to do while the job has a run waiting or alive."
_ZONE = "The zone of its times, if it is not the project's."

# What a firing knows, by the name of the parameter that receives it, with the input entry that does.
FACT_ENTRIES = {
    "TRIGGER_NAME": "triggerName",
    "SCHEDULED_TIME": "scheduledTime",
    "TRIGGER_FILE": "path",
    "TRIGGER_FILE_NAME": "name",
    "TRIGGER_FILES": "paths",
}


class TriggerSpec(Settings):
    kind: ClassVar[str]

    name: str | None = Field(None, min_length=1, max_length=200, description="Its name in lists and history.")
    description: str = ""
    enabled: bool = Field(True, description="A disabled trigger never fires.")
    parameters: dict[str, Any] = Field({}, description="The parameters of its runs.")
    dictionary: dict[str, Any] = Field({}, description="The input entries of its runs.")
    profile: str | None = Field(None, description="The profile of jobflow.toml for its runs.")
    overlap: Overlap = Field("queue", description=_OVERLAP)


class CronTrigger(TriggerSpec):
    kind = "cron"

    type: Literal["cron"] = "cron"
    cron: str = Field(
        description='Minute, hour, day, month and weekday, as in "30 2 * * *".', examples=["0 2 * * *"]
    )
    time_zone: str | None = Field(None, description=_ZONE)
    overlap: Overlap = Field("skip", description=_OVERLAP)
    missed: Literal["none", "latest", "all"] = Field(
        "latest", description="Which of the times that passed while the server was down to run."
    )
    max_missed: int = Field(24, ge=1, le=MAX_MISSED, description='How many of the latest times "all" runs.')


class FileTrigger(TriggerSpec):
    kind = "file"

    type: Literal["file"] = "file"
    file: Url = Field(min_length=1, description="A file, a folder or a pattern, local or remote.")
    connection: ConnectionName | None = Field(None, description="The connection that `file` starts from.")
    settle: Duration = Field(
        "5s", validate_default=True, description="How long a file's size and time must stay the same."
    )
    poll_interval: Duration | None = Field(None, description="How often to look: 1s, or 30s on a server.")
    batch: bool = Field(False, description="One run for all files that have settled, not one for each.")


class Accepted(Settings):
    parameters: list[str] = Field(default=[], description="The parameters that a caller may set.")
    dictionary: list[str] = Field(default=[], description="The input entries that a caller may set.")


class WebhookTrigger(TriggerSpec):
    kind = "webhook"

    type: Literal["webhook"] = "webhook"
    webhook: str = Field(description="The last part of its address, /api/webhooks/NAME.")
    secret: Password | None = Field(None, description="A ${secret:NAME} that lets a caller in.")
    accept: Accepted | None = Field(
        None, description="What a caller may set. By default: input entries, and required parameters."
    )


SPECS: dict[str, type[TriggerSpec]] = {each.kind: each for each in (CronTrigger, FileTrigger, WebhookTrigger)}


class ExpectBy(Settings):
    time: str | None = Field(None, description='A time of day, as in "06:00".')
    cron: str | None = Field(None, description="A cron expression, in place of `time`.")
    time_zone: str | None = Field(None, description=_ZONE)


class Trigger(NamedTuple):
    """A trigger that has passed the check."""

    name: str
    spec: TriggerSpec
    # The job's declarations under the trigger's profile.
    interface: Interface
    cron: Cron | None = None

    def values(self, facts: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The parameters and entries of a run: the facts that the job declares, then the trigger's own."""
        facts = {"TRIGGER_NAME": self.name, **facts}
        interface = self.interface
        parameters = {name: value for name, value in facts.items() if name in interface.parameters}
        entries = {
            FACT_ENTRIES[n]: value for n, value in facts.items() if FACT_ENTRIES[n] in interface.inputs
        }
        defaults = Parameters(interface, {}, _not_for_a_trigger)

        def lookup(name: str) -> Any:
            if name in facts:
                return facts[name]
            is_plain = name in interface.parameters and not interface.parameters[name].secure
            return defaults[name] if is_plain else _not_for_a_trigger(name)

        own = templates.fill([self.spec.parameters, self.spec.dictionary], lookup)
        return parameters | own[0], entries | own[1]

    def needed_entries(self) -> list[str]:
        return [
            name
            for name, entry in self.interface.entries.items()
            if entry.required and entry.input and entry.default is None and not entry.persistent
        ]

    def accepted(self) -> Accepted:
        """What the caller of a webhook may set. A default is the author's choice, so it is not open."""
        if isinstance(self.spec, WebhookTrigger):
            if self.spec.accept:
                return self.spec.accept
            parameters, entries = self.values({})
            declared = self.interface.parameters.items()
            needed = (
                name for name, each in declared if each.required and each.default is None and not each.secure
            )
            return Accepted(
                parameters=[name for name in needed if name not in parameters],
                dictionary=[name for name in self.interface.inputs.fields if name not in entries],
            )
        return Accepted()


class Plan(NamedTuple):
    """When a job is to start, and by when it is to have succeeded."""

    triggers: list[Trigger]
    deadline: Cron | None


def _not_for_a_trigger(name: str) -> Any:
    is_secret = name.startswith(templates.SECRET_PREFIX)
    hint = "Make the secret the default of a parameter." if is_secret else None
    raise JobflowError(f'"${{{name}}}" has no value in this trigger.', hint)
