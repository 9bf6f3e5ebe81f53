from datetime import tzinfo
from itertools import islice
from pathlib import Path
from typing import Any

import click

from jobflow.cli import options
from jobflow.cli.history import local_time, put, put_table
from jobflow.cli.output import json_printer, say
from jobflow.errors import JobflowError
from jobflow.journal import audit
from jobflow.journal.store import Journal
from jobflow.model.project import Project
from jobflow.runtime.history import open_history
from jobflow.runtime.intake import canonical_name

DEFAULT_LINES = 50


@click.command()
@click.argument("name", default="*")
@options.project
@options.as_json
@options.query
def files(name: str, folder: Path, as_json: bool, query: str | None) -> None:
    """List the files that were processed, newest first, or show every step on one, across runs.

    NAME is a file's name or id, or a pattern such as "orders-*" or "incoming/acme/*".
    """
    print_json = json_printer(query) if as_json or query else None
    project = Project.around(folder)
    named, listed = [], []
    if Journal.exists(project.home):
        with open_history(project) as history:
            journal = history.journal
            named = audit.find(journal, project.scope, name, canonical_name(name))
            found = named or audit.files(journal, project.scope, name)
            listed = list(islice(found, None if print_json else DEFAULT_LINES + 1))
            for file in listed if print_json or named else ():
                file["steps"] = audit.history(journal, file["fileId"])
    if not listed and not set(name) & set("*?"):
        raise JobflowError(
            f'No file "{name}" has been processed in {project.root}.', "`jobflow files` lists them."
        )
    if print_json:
        print_json(listed)
    elif named:
        for file in listed[:DEFAULT_LINES]:
            put(f"File {file['fileId']}: {file['name']}" + (file["source"] and f", from {file['source']}"))
            _print_steps(file["steps"], project.zone)
    elif listed:
        _print_files(listed, project.zone)
    else:
        say("No files found.")
    if len(listed) > DEFAULT_LINES and not print_json:
        say(f"These are the newest {DEFAULT_LINES}; give a pattern, or use --json for all.")


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def _print_files(listed: list[dict[str, Any]], zone: tzinfo) -> None:
    rows = [
        (
            str(each["fileId"]),
            each["name"],
            each["source"],
            each["status"] or "",
            local_time(each["time"], zone) if each["time"] else "",
            _one_line(each["message"]),
        )
        for each in listed[:DEFAULT_LINES]
    ]
    put_table([("ID", "FILE", "FROM", "STATUS", f"LAST STEP ({zone})", ""), *rows])


def _print_steps(steps: list[dict[str, Any]], zone: tzinfo) -> None:
    rows = [
        (
            *(
                local_time(each["time"], zone),
                str(each["rootRunId"]),
                each["name"],
                each["component"],
                each["status"],
            ),
            *("" if each["recordCount"] is None else f"{each['recordCount']:,}", _one_line(each["message"])),
        )
        for each in steps
    ]
    put_table([(f"TIME ({zone})", "RUN", "NAME", "STEP", "STATUS", "RECORDS", ""), *rows])
