"""Sends one alert by mail or to a webhook."""

import socket
from concurrent.futures import Future
from datetime import UTC, datetime
from threading import Thread
from typing import Any

from jobflow.alerts.alert import Alert
from jobflow.errors import JobflowError
from jobflow.masking import Masker
from jobflow.model import templates
from jobflow.model.alerts import Webhook, alert_settings
from jobflow.model.project import Project
from jobflow.model.settings import SettingsT
from jobflow.model.smtp import SmtpSettings
from jobflow.model.values import to_json
from jobflow.runtime.failures import describe
from jobflow.secret_store import find_secret

SEND_SECONDS = 10


class Delivery:
    def __init__(self, project: Project, alert: Alert, moment: float) -> None:
        self._project = project
        self._alert = alert
        self._time = datetime.fromtimestamp(moment, UTC)
        self._masker = Masker()

    def attempt(self, channel: str) -> tuple[bool, str | None]:
        """Whether it was sent, and what went wrong. Takes at most SEND_SECONDS."""
        outcome: Future[tuple[bool, str | None]] = Future()

        def work() -> None:
            try:
                outcome.set_result((True, self._send(channel)))
            except Exception as error:
                outcome.set_result((False, self._masker.mask(str(describe(error)))))

        Thread(target=work, name="jobflow-alert", daemon=True).start()
        try:
            return outcome.result(SEND_SECONDS)
        except TimeoutError:
            return False, f"There was no answer within {SEND_SECONDS} seconds."

    def _send(self, channel: str) -> str | None:
        settings = alert_settings(self._project.config, self._project.profile)
        environment = templates.fill(settings.environment, self._look_up) or self._project.profile
        if channel == "mail" and settings.mail:
            return self._mail(self._filled(settings.mail), environment)
        if channel == "webhook" and settings.webhook:
            self._post(self._filled(settings.webhook), environment)
            return None
        raise JobflowError("It is no longer configured.")

    def _look_up(self, name: str) -> Any:
        if name.startswith(templates.SECRET_PREFIX):
            value = find_secret(self._project.root, name.removeprefix(templates.SECRET_PREFIX))
            self._masker.add(name, value)
            return value
        if name not in self._project.parameters:
            raise JobflowError(f'[alerts] uses "{name}", which is not under [parameters].')
        return templates.fill(self._project.parameters[name].default, self._look_up)

    def _filled(self, settings: SettingsT) -> SettingsT:
        written = settings.model_dump(by_alias=True, exclude_unset=True)
        return settings.model_validate(templates.fill(written, self._look_up))

    def _mail(self, settings: SmtpSettings, environment: str | None) -> str | None:
        from jobflow.mail import Mail, with_connection

        alert, project = self._alert, self._project
        if settings.connection:
            connection = templates.fill(project.connections[settings.connection], self._look_up)
            settings = with_connection(
                settings, {"url": connection} if isinstance(connection, str) else connection
            )
        self._masker.add("smtpPassword", settings.smtp_password or "")
        text = f"{alert.text(environment)}\n\nProject: {project.root}\nHost: {socket.gethostname()}"
        time = f"Time: {self._time.astimezone(project.zone):%Y-%m-%d %H:%M:%S %Z}"
        mail = Mail(settings, alert.subject(environment), f"{self._masker.mask(text)}\n{time}\n")
        refusals = mail.send(project.root, SEND_SECONDS, allows_partial=True)
        return f"The mail server refused {', '.join(refusals)}." if refusals else None

    def _post(self, webhook: Webhook, environment: str | None) -> None:
        import httpx

        from jobflow.mail import tls_context

        alert = self._alert
        # The address of a chat's webhook is its password.
        self._masker.add("webhook", webhook.url)
        self._masker.notice_headers(webhook.headers)
        body = {
            "event": alert.event,
            "runId": alert.run_id,
            "job": alert.job,
            "status": alert.status,
            "cause": self._masker.mask(alert.cause),
            "environment": environment,
            "project": str(self._project.root),
            "host": socket.gethostname(),
            "time": to_json(self._time),
            "text": self._masker.mask(alert.text(environment)),
        }
        trust = tls_context(self._project.root, webhook.ca_file)
        with httpx.stream(
            "POST", webhook.url, json=body, headers=webhook.headers, verify=trust, timeout=SEND_SECONDS
        ) as response:
            if not response.is_success:
                raise JobflowError(f"{response.url.host} answered {response.status_code}.")
