"""The record of who did what."""

import json
import time
from typing import Any

from jobflow.server.database import ServerDatabase


class Audit:
    def __init__(self, database: ServerDatabase) -> None:
        self._database = database

    def record(self, user: str, action: str, subject: str = "", **details: Any) -> None:
        """Viewers can read this, so give it no parameter's value."""
        sql = "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)"
        self._database.change(sql, time.time(), user, action, subject, json.dumps(details))

    def entries(
        self, before: int, limit: int, user: str | None, action: str | None, subject: str | None
    ) -> list[dict[str, Any]]:
        rows = self._database.read(
            "SELECT * FROM audit WHERE id < ? AND user = coalesce(?, user) AND action = coalesce(?, action)"
            " AND subject = coalesce(?, subject) ORDER BY id DESC LIMIT ?",
            *(before, user, action, subject, limit),
        )
        return [dict(row) | {"details": json.loads(row["details"])} for row in rows]
