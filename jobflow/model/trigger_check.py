"""Checks `triggers` and `expectBy`. Only a job that has one of them imports this."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta, tzinfo
from typing import Any

from jobflow.errors import JobflowError, did_you_mean
from jobflow.masking import mask_urls
from jobflow.model import templates
from jobflow.model.cron import Cron
from jobflow.model.diagnostics import Diagnostic
from jobflow.model.document import Pointer
from jobflow.model.interface import Interface
from jobflow.model.job import Job
from jobflow.model.project import Project, find_zone
from jobflow.model.settings import SettingsT, validate
from jobflow.model.triggers import (
    MAX_TRIGGERS,
    NOT_SCHEDULED,
    SPECS,
    Accepted,
    CronTrigger,
    ExpectBy,
    FileTrigger,
    Plan,
    Trigger,
    TriggerSpec,
    WebhookTrigger,
)

MIN_POLL_INTERVAL = timedelta(milliseconds=100)


def check_plan(job: Job, project: Project) -> Plan:
    """Reports the problems to the job, and gives what is sound."""
    return _PlanCheck(job, project).plan()


def _sample_facts(spec: TriggerSpec) -> dict[str, Any]:
    if isinstance(spec, FileTrigger):
        return {"TRIGGER_FILES": ["a.csv"]} | (
            {} if spec.batch else {"TRIGGER_FILE": "a.csv", "TRIGGER_FILE_NAME": "a.csv"}
        )
    return {"SCHEDULED_TIME": "2000-01-01T00:00:00+00:00"} if isinstance(spec, CronTrigger) else {}


class _PlanCheck:
    def __init__(self, job: Job, project: Project) -> None:
        self._job, self._project = job, project
        self._names: set[str] = set()

    def plan(self) -> Plan:
        written = self._job.spec.triggers
        if self._job.base:
            message = "A job written inside a component cannot have triggers or expectBy."
            self._report((), message, "Move them to the job around it.")
            return Plan([], None)
        if not self._project.is_job_folder(folder := self._job.path.parent):
            place = self._job.document.place(("triggers" if written else "expectBy",), key=True)
            hint = self._project.job_folder_hint(folder)
            self._job.add(Diagnostic(place, "not-scheduled", NOT_SCHEDULED, hint, severity="warning"))
        if len(written) > MAX_TRIGGERS:
            self._report(("triggers",), f"A job may have at most {MAX_TRIGGERS} triggers.")
        found = [self._trigger(("triggers", n), raw) for n, raw in enumerate(written[:MAX_TRIGGERS])]
        return Plan([each for each in found if each], self._deadline())

    def _report(self, pointer: Pointer, message: str, hint: str | None = None) -> None:
        self._job.report(self._job.base + pointer, "bad-trigger", message, hint)

    @contextmanager
    def _at(self, *pointer: str | int) -> Iterator[None]:
        try:
            yield
        except JobflowError as error:
            self._report(pointer, error.message, error.hint)

    def _validated(self, pointer: Pointer, model: type[SettingsT], raw: dict[str, Any]) -> SettingsT | None:
        spec, mistakes = validate(model, raw)
        for inner, code, message, hint in mistakes:
            self._job.report(pointer + inner, code, message, hint, key=code == "unknown-setting")
        return None if mistakes else spec

    def _zone(self, pointer: Pointer, name: str | None) -> tzinfo:
        with self._at(*pointer, "timeZone"):
            return find_zone(name) if name is not None else self._project.zone
        return self._project.zone

    def _deadline(self) -> Cron | None:
        raw, pointer = self._job.spec.expect_by, ("expectBy",)
        if raw is None:
            return None
        if spec := self._validated(pointer, ExpectBy, {"time": raw} if isinstance(raw, str) else raw):
            zone = self._zone(pointer, spec.time_zone)
            with self._at(*pointer, "time" if spec.cron is None else "cron"):
                if (spec.time is None) == (spec.cron is None):
                    raise JobflowError('Give either "time" or "cron".')
                return Cron.daily_or_cron(spec.time or spec.cron or "", zone)
        return None

    def _spec(self, pointer: Pointer, raw: dict[str, Any]) -> TriggerSpec | None:
        kinds = [kind for kind in SPECS if kind in raw] or [kind for kind in SPECS if kind == raw.get("type")]
        if len(kinds) == 1:
            return self._validated(pointer, SPECS[kinds[0]], raw)
        guesses = (did_you_mean(str(word), SPECS) for word in (raw.get("type", ""), *raw) if not kinds)
        message = 'A trigger has exactly one of "cron", "file" and "webhook".'
        self._report(pointer, message, next(filter(None, guesses), None))
        return None

    def _trigger(self, pointer: Pointer, raw: dict[str, Any]) -> Trigger | None:
        problems_before = len(self._job.diagnostics)
        spec = self._spec(pointer, raw)
        if spec is None or (interface := self._interface(pointer, spec)) is None:
            return None
        trigger = Trigger(self._name(pointer, spec), spec, interface)
        if isinstance(spec, CronTrigger):
            zone = self._zone(pointer, spec.time_zone)
            with self._at(*pointer, "cron"):
                trigger = trigger._replace(cron=Cron(spec.cron, zone))
        elif isinstance(spec, FileTrigger):
            self._check_file(pointer, spec, interface)
        elif isinstance(spec, WebhookTrigger):
            self._check_webhook(pointer, spec, interface)
        if "unknown-parameter" not in self._job.muted:
            self._check_values(pointer, trigger)
        return trigger if len(self._job.diagnostics) == problems_before else None

    def _interface(self, pointer: Pointer, spec: TriggerSpec) -> Interface | None:
        # A disabled trigger may belong to a profile that this copy of the project lacks.
        if spec.profile in (None, self._project.profile) or not spec.enabled:
            return self._job.interface
        with self._at(*pointer, "profile"):
            project = Project(self._project.root, spec.profile)
            return Interface(self._job.spec, self._job.document, (), project)
        return None

    def _name(self, pointer: Pointer, spec: TriggerSpec) -> str:
        """Not its position, so that its pause and its history stay with it when others are added."""
        source = mask_urls(" ".join(getattr(spec, spec.kind).split()))
        name = first = spec.name or (source if isinstance(spec, WebhookTrigger) else f"{spec.kind} {source}")
        if name in self._names and (spec.name or isinstance(spec, WebhookTrigger)):
            self._report((*pointer, "name" if spec.name else "webhook"), f'Two triggers are named "{name}".')
        count = 1
        while name in self._names:
            name = f"{first} ({(count := count + 1)})"
        self._names.add(name)
        return name

    def _check_file(self, pointer: Pointer, spec: FileTrigger, interface: Interface) -> None:
        if spec.connection is not None and spec.connection not in interface.connections and spec.enabled:
            hint = did_you_mean(spec.connection, interface.connections) or 'Declare it under "connections".'
            self._report((*pointer, "connection"), f'There is no connection "{spec.connection}".', hint)
        if spec.poll_interval is not None and spec.poll_interval < MIN_POLL_INTERVAL:
            self._report(
                (*pointer, "pollInterval"), "This must be at least 100ms.", 'Give a unit, as in "30s".'
            )
        known = [*interface.parameters, "PROJECT_DIR"]
        for _, match in templates.references(spec.file):
            if (name := match["name"]) not in known and not name.startswith(templates.SECRET_PREFIX):
                self._report(
                    (*pointer, "file"), f'There is no parameter "{name}".', did_you_mean(name, known)
                )

    def _check_webhook(self, pointer: Pointer, spec: WebhookTrigger, interface: Interface) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", spec.webhook):
            hint = 'Use up to 100 letters, digits, ".", "_" and "-".'
            self._report((*pointer, "webhook"), f'"{spec.webhook}" cannot be part of an address.', hint)
        reference = rf"\$\{{{templates.SECRET_PREFIX}{templates.NAME}\}}"
        if spec.secret is not None and not re.fullmatch(reference, spec.secret):
            # Placed at the trigger, so that the excerpt does not repeat the secret.
            self._report(
                pointer, 'Write "secret" as ${secret:NAME}: anyone who can view the job sees its text.'
            )
        for index, name in enumerate(spec.accept.parameters if spec.accept else ()):
            with self._at(*pointer, "accept", "parameters", index):
                interface.accept_parameters({name: None}, complete=False)
        for index, name in enumerate(spec.accept.dictionary if spec.accept else ()):
            with self._at(*pointer, "accept", "dictionary", index):
                interface.accept_entries({name: None})

    def _check_values(self, pointer: Pointer, trigger: Trigger) -> None:
        spec, interface, facts = trigger.spec, trigger.interface, _sample_facts(trigger.spec)
        problems_before = len(self._job.diagnostics)
        bare = spec.model_copy(update={"parameters": {}, "dictionary": {}})
        for section in ("parameters", "dictionary"):
            for name, value in getattr(spec, section).items():
                alone = trigger._replace(spec=bare.model_copy(update={section: {name: value}}))
                with self._at(*pointer, section, name):
                    parameters, entries = alone.values(facts)
                    if section == "parameters":
                        interface.accept_parameters({name: parameters[name]}, complete=False)
                    else:
                        interface.accept_entries({name: entries[name]})
        named = (spec.accept if isinstance(spec, WebhookTrigger) else None) or Accepted()
        for name in (*spec.parameters, *named.parameters):
            if name in interface.parameters and interface.parameters[name].secure:
                message = f'A trigger cannot set "{name}": it is secure, and a waiting firing is stored.'
                self._report(pointer, message, "Give the parameter a default of ${secret:NAME}.")
        if len(self._job.diagnostics) == problems_before and spec.enabled:
            with self._at(*pointer):
                parameters, entries = trigger.values(facts)
                interface.accept_parameters(parameters, complete=False)
                interface.accept_entries(entries)
                self._check_complete(pointer, trigger, set(parameters), set(entries))

    def _check_complete(self, pointer: Pointer, trigger: Trigger, given: set[str], entries: set[str]) -> None:
        interface, accepted = trigger.interface, trigger.accepted()
        for name, parameter in interface.parameters.items():
            if (
                parameter.required
                and parameter.default is None
                and name not in {*given, *accepted.parameters}
            ):
                message = f'The job needs the parameter "{name}", which this trigger does not give.'
                self._report(pointer, message, 'Add it to the "parameters" of the trigger.')
        for name in trigger.needed_entries():
            if name not in {*entries, *accepted.dictionary}:
                message = f'The job needs the input entry "{name}", which this trigger does not give.'
                self._report(pointer, message, 'Add it to the "dictionary" of the trigger.')
