"""The record of who did what."""

import json
import logging
import time
from typing import Any, NamedTuple

from jobflow.journal.store import JournalError
from jobflow.server.database import ServerDatabase

ACCOUNT_ACTIONS = (
    "login",
    "add-user",
    "remove-user",
    "set-role",
    "set-password",
    "add-token",
    "revoke-token",
)


class AuditFilter(NamedTuple):
    user: str | None
    action: str | None
    subject: str | None
    with_accounts: bool


class Audit:
    def __init__(self, database: ServerDatabase) -> None:
        self._database = database

    def record(self, user: str, action: str, subject: str = "", **details: Any) -> None:
        """Viewers can read this, so give it no parameter's value."""
        sql = "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)"
        try:
            self._database.change(sql, time.time(), user, action, subject, json.dumps(details))
        except JournalError as error:
            # What it records has happened, so the caller must not be told that it failed.
            logging.getLogger(__name__).error("Not audited: %r. %s", (user, action, subject, details), error)

    def entries(self, wanted: AuditFilter, before: int, limit: int) -> list[dict[str, Any]]:
        rows = self._database.read(
            "SELECT *, (SELECT run_id FROM queue WHERE queue.id = json_extract(details, '$.entry')) AS run_id"
            " FROM audit WHERE user = coalesce(?, user) AND action = coalesce(?, action)"
            f" AND subject = coalesce(?, subject) AND (? OR action NOT IN {ACCOUNT_ACTIONS})"
            " AND id < ? ORDER BY id DESC LIMIT ?",
            *(*wanted, before, limit),
        )
        return [dict(row) | {"details": json.loads(row["details"])} for row in rows]
