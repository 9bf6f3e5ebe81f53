"""Lets a webhook's caller in, and turns the call into a firing."""

import hashlib
import hmac
import json
import math
import sqlite3
import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from jobflow.errors import JobflowError
from jobflow.masking import map_strings, mask_urls
from jobflow.model import templates
from jobflow.model.document import Document
from jobflow.model.triggers import Trigger, WebhookTrigger
from jobflow.secret_store import find_secret
from jobflow.server.accounts import Accounts
from jobflow.server.errors import HttpError
from jobflow.server.scheduler.catalogue import Scheduled
from jobflow.server.scheduler.firings import MAX_WAITING, Values
from jobflow.server.scheduler.scheduler import Scheduler
from jobflow.server.scheduler.store import Key

CALLS_A_MINUTE = 600
FAILURES_A_MINUTE = 30
MAX_KEY_LENGTH = 255
SIGNATURE_HEADERS = ("x-jobflow-signature", "x-hub-signature-256")


class Hook(NamedTuple):
    job: Scheduled
    trigger: Trigger
    spec: WebhookTrigger

    @property
    def key(self) -> Key:
        return Key(self.job.name, self.trigger.name)


class Webhooks:
    def __init__(self, scheduler: Scheduler, accounts: Accounts) -> None:
        self._scheduler, self._accounts = scheduler, accounts
        self._guard = threading.Lock()
        self._minute = 0
        self._counts: Counter[object] = Counter()

    def admit(self, name: str, headers: Mapping[str, str], body: bytes, address: str) -> tuple[Hook, str]:
        """The webhook, and who calls it. A stranger does not learn whether it exists."""
        hook = self._find(name)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        if caller := self._accounts.by_token(token) if token else None:
            if not caller.may("operator"):
                raise HttpError(403, f"This needs the role operator, and yours is {caller.role}.")
            if hook is None:
                hint = "The schedule lists the webhooks, and the problems of their jobs."
                raise HttpError(404, f'There is no webhook "{name}".', hint)
        else:
            is_wrong = hook is None or not self._knows_secret(hook, token, headers, body)
            # Past the limit a right guess is refused too, or the limit would not slow guessing down.
            self._count((name if hook else None, address), FAILURES_A_MINUTE, "wrong credentials", is_wrong)
            if hook is None or is_wrong:
                hint = "Send an operator's API token or the webhook's secret as a bearer token."
                raise HttpError(401, "The request has no valid credential for this webhook.", hint)
        self._count(name, CALLS_A_MINUTE, "calls")
        return hook, caller.name if caller else f"webhook {name}"

    def _find(self, name: str) -> Hook | None:
        self._scheduler.await_first_scan()
        hooks = (
            Hook(job, trigger, trigger.spec)
            for job in self._scheduler.jobs.values()
            for trigger in job.plan.triggers
            if isinstance(trigger.spec, WebhookTrigger)
            and trigger.spec.webhook == name
            and trigger.spec.enabled
        )
        return next(hooks, None)

    def _count(self, what: object, limit: int, noun: str, counts: bool = True) -> None:
        minute, second = divmod(self._scheduler.clock().timestamp(), 60)
        with self._guard:
            if minute != self._minute:
                self._minute, self._counts = int(minute), Counter()
            if self._counts[what] >= limit:
                wait = math.ceil(60 - second)
                message = f"A webhook takes at most {limit} {noun} a minute."
                raise HttpError(429, message, f"Try again in {wait} seconds.", retryAfter=wait)
            self._counts[what] += counts

    def _secret(self, hook: Hook) -> bytes:
        scheduler, secret, problem = self._scheduler, "", None
        try:
            for _, match in templates.references(hook.spec.secret):
                name = match["name"].removeprefix(templates.SECRET_PREFIX)
                secret = find_secret(scheduler.catalogue.project.root, name).strip()
        except JobflowError as error:
            problem = f'The trigger "{hook.trigger.name}" turned a caller away. {error}'
        scheduler.store.note_problem(
            hook.key, "source", problem, scheduler.clock().timestamp(), hook.spec.profile
        )
        return secret.encode(errors="surrogateescape")

    def _knows_secret(self, hook: Hook, token: str, headers: Mapping[str, str], body: bytes) -> bool:
        secret = self._secret(hook)
        signature = f"sha256={hmac.new(secret, body, 'sha256').hexdigest()}".encode()
        pairs = [(token, secret), *((headers.get(name, ""), signature) for name in SIGNATURE_HEADERS)]
        # Headers arrive as Latin-1, which gives back the bytes that were sent.
        return bool(secret) and any(hmac.compare_digest(sent.encode("latin-1"), own) for sent, own in pairs)

    def fire(
        self, hook: Hook, given: Values, caller: str, request_key: str | None
    ) -> tuple[sqlite3.Row, bool]:
        """The firing, and whether it is new."""
        scheduler, store, columns = self._scheduler, self._scheduler.store, {}
        if request_key is not None:
            if not 0 < len(request_key) <= MAX_KEY_LENGTH:
                raise HttpError(422, f"An Idempotency-Key has 1 to {MAX_KEY_LENGTH} characters.")
            digest = hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()
            columns = {"key": f"webhook {hook.spec.webhook} {request_key}", "digest": digest}
        with scheduler.guard, store.transaction():
            for earlier in store.run("SELECT * FROM firings WHERE key = ?", columns.get("key")):
                if earlier["digest"] != columns["digest"]:
                    raise HttpError(
                        409, "This Idempotency-Key was used with other values.", "Send a new key."
                    )
                return earlier, False
            self._require_open(hook)
            parameters, entries = hook.trigger.values({})
            values = {**parameters, **given[0]}, {**entries, **given[1]}
            hook.trigger.interface.accept_parameters(values[0])
            hook.trigger.interface.accept_entries(values[1])
            _require_entries(hook.trigger, values[1])
            id = scheduler.firings.add(
                hook.job, hook.trigger, values, may_skip=True, subject=caller, **columns
            )
            return store.run("SELECT * FROM firings WHERE id = ?", id)[0], True

    def _require_open(self, hook: Hook) -> None:
        if self._scheduler.is_held(hook.key):
            state = "is paused" if self._scheduler.is_paused(hook.key) else "has a job that fails its check"
            raise HttpError(409, f'The webhook "{hook.spec.webhook}" {state}.', "Nothing was started.")
        if self._scheduler.firings.room(hook.key) <= 0:
            raise HttpError(429, f"{MAX_WAITING:,} calls of this webhook are still waiting.", retryAfter=60)


def _require_entries(trigger: Trigger, entries: Mapping[str, Any]) -> None:
    for name in trigger.needed_entries():
        if entries.get(name) is None:
            raise HttpError(422, f'The job needs the input entry "{name}".', 'Send it under "dictionary".')


def read_values(hook: Hook, body: bytes) -> Values:
    """The parameters and entries in a request's body, if the webhook accepts them all."""
    try:
        sent = Document("The request", body.decode("utf-8-sig")).value if body.strip() else {}
    except (JobflowError, UnicodeDecodeError):
        sent = None
    accepted = hook.trigger.accepted().model_dump()
    if not (
        isinstance(sent, dict) and all(name in accepted and isinstance(sent[name], dict) for name in sent)
    ):
        raise HttpError(422, 'The body must be empty, or JSON such as {"parameters": {}, "dictionary": {}}.')
    for section, values in sent.items():
        for name in values.keys() - accepted[section]:
            hint = f"It accepts: {', '.join(accepted[section]) or 'none'}."
            raise HttpError(422, f'This webhook does not accept "{name[:100]}" in "{section}".', hint)
    if map_strings(sent, mask_urls) != sent:
        raise HttpError(
            422, "A value holds a URL with a password, which would be stored.", "Use a connection."
        )
    return sent.get("parameters", {}), sent.get("dictionary", {})
