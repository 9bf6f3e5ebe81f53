"""The [alerts] table of jobflow.toml."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from jobflow.errors import did_you_mean
from jobflow.model.settings import Duration, Headers, Mistake, Settings, validate
from jobflow.model.smtp import SmtpSettings

if TYPE_CHECKING:
    from jobflow.model.project import Config

Event = Literal["failed", "warning", "overlong", "dead", "aborted", "refused", "late"]
EVENTS: tuple[Event, ...] = get_args(Event)
CHANNELS = ("mail", "webhook")
# False turns a channel off, as a profile may want to.
_OffIfFalse = BeforeValidator(lambda value: None if value is False else value)


class Webhook(Settings):
    url: str
    headers: Headers = Field({})
    ca_file: str | None = None


class AlertSettings(Settings):
    enabled: bool = True
    events: list[Event] = Field(list(EVENTS))
    environment: str | None = None
    warn_after: Duration | None = None
    mail: Annotated[SmtpSettings | None, _OffIfFalse] = None
    webhook: Annotated[Webhook | None, _OffIfFalse] = None

    @property
    def channels(self) -> list[str]:
        return [name for name in CHANNELS if self.enabled and getattr(self, name)]

    def wants(self, event: str) -> bool:
        """`events` has no say over those of other senders, such as the server."""
        return event in self.events or event not in EVENTS


def _written(config: "Config", profile: str | None) -> dict[str, Any]:
    """A profile's keys replace those of [alerts], in the channels' tables too."""
    merged: dict[str, Any] = {}
    for table in (config.alerts, config.profiles[profile].alerts if profile else {}):
        for key, value in table.items():
            if key == "webhook" and isinstance(value, str):
                value = {"url": value}
            are_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if are_tables else value
    return merged


def alert_settings(config: "Config", profile: str | None) -> AlertSettings:
    return AlertSettings.model_validate(_written(config, profile if profile in config.profiles else None))


def alert_mistakes(config: "Config") -> list[Mistake]:
    found: dict[str, Mistake] = {}
    for profile in (None, *config.profiles):
        table = ("profiles", profile, "alerts") if profile else ("alerts",)
        settings, mistakes = validate(AlertSettings, _written(config, profile))
        connections = config.connections | (config.profiles[profile].connections if profile else {})
        if not mistakes and settings.mail:
            mistakes = _mail_mistakes(settings.mail, connections)
        for mistake in mistakes:
            found.setdefault(mistake.message, mistake._replace(pointer=(*table, *mistake.pointer)))
    return list(found.values())


def _mail_mistakes(mail: SmtpSettings, connections: dict[str, Any]) -> list[Mistake]:
    if not mail.to:
        return [Mistake(("mail",), "missing", '"to" is required.')]
    if not (mail.smtp_server or mail.connection):
        return [Mistake(("mail",), "missing", '"smtpServer" or "connection" is required.')]
    if mail.connection and mail.connection not in connections:
        message = f'There is no connection "{mail.connection}".'
        return [
            Mistake(("mail", "connection"), "bad-value", message, did_you_mean(mail.connection, connections))
        ]
    return []
