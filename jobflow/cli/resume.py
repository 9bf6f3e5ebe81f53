import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

import click

from jobflow.cli import options
from jobflow.cli.history import put_table
from jobflow.cli.output import json_printer, plural, printable
from jobflow.cli.running import Display, RunCommand, present, running_options
from jobflow.model.project import Project
from jobflow.runtime import resume as resuming
from jobflow.runtime.launch import Options
from jobflow.runtime.replay import Plan, Verdict
from jobflow.runtime.results import RunResult


def _ask(name: str) -> str:
    answer: str = click.prompt(f"{name} (not stored)", hide_input=True, err=True)
    return answer


@click.command(cls=RunCommand)
@click.argument("run_id", metavar="RUN", type=click.IntRange(1, 2**63 - 1))
@options.parameters
@options.dictionary
@options.profile
@options.project
@click.option(
    "--from", "start_from", metavar="COMPONENT", help="Run this component again, and all that follows it."
)
@click.option(
    "--in-doubt", type=click.Choice(["rerun", "skip"]), help="What to do with steps that a crash cut off."
)
@click.option(
    "--keep-finished", is_flag=True, help="Keep what has finished, even if the job has changed since."
)
@click.option("--dry-run", is_flag=True, help="Show what would be reused and what would run.")
@running_options
def resume(
    run_id: int,
    parameters: dict[str, str],
    dictionary: dict[str, str],
    profile: str | None,
    folder: Path,
    start_from: str | None,
    in_doubt: Literal["rerun", "skip"] | None,
    keep_finished: bool,
    dry_run: bool,
    executor: str | None,
    **shown: Any,
) -> None:
    """Carry on with a run that failed, was stopped or died, without repeating finished steps."""
    display = Display(**shown)
    ask = _ask if sys.stdin and sys.stdin.isatty() else None
    request = resuming.ResumeRequest(
        run_id, parameters, dictionary, start_from, in_doubt, ask, keeps_finished=keep_finished
    )
    if dry_run:
        _show_outlook(resuming.preview(Project.around(folder, profile), request), run_id, display)
        return
    plans = []

    def start(how: Options) -> RunResult:
        result, done = resuming.resume(
            Project.around(folder, profile), request, how._replace(executor=executor)
        )
        plans.append(done)
        return result

    present(display, start, lambda: _reuse_summary(plans[0]))


def _reuse_summary(plan: Plan) -> str:
    reused = {path: plan.counts[path, Verdict.REUSED] for path in plan.paths(Verdict.REUSED)}
    names = ", ".join(path if count == 1 else f"{path} ({count:,})" for path, count in reused.items())
    return f"Reused {plural(sum(reused.values()), 'finished step')}" + (f": {names}" if names else ".")


def _show_outlook(outlook: resuming.Outlook, run_id: int, display: Display) -> None:
    steps = [
        {
            "component": path,
            "action": "reuse" if verdict is Verdict.REUSED else "run",
            "reason": verdict.value,
            "steps": count,
        }
        for (path, verdict), count in outlook.plan.counts.items()
    ]
    obstacles = [str(each) for each in outlook.obstacles]
    if display.as_json or display.query:
        json_printer(display.query)({"runId": run_id, "plan": steps, "obstacles": obstacles})
        return
    put_table(_plan_rows(outlook.plan))
    print("Then it would run whatever follows. Nothing was changed.")
    for obstacle in obstacles:
        print(printable(f"\nAs it stands, the resume would stop. {obstacle}"))


def _plan_rows(plan: Plan) -> list[tuple[str, str, str, str]]:
    """A row for each component, with the steps of its child jobs indented below it."""
    order: dict[tuple[str, ...], tuple[int, ...]] = {(): ()}
    counts: defaultdict[tuple[str, ...], dict[Verdict, int]] = defaultdict(dict)
    for (path, verdict), count in plan.counts.items():
        ids = tuple(path.split("/"))
        counts[ids][verdict] = count
        for length in range(1, len(ids) + 1):
            order.setdefault(ids[:length], (*order[ids[: length - 1]], len(order)))
    rows = [("COMPONENT", "REUSE", "RUN", "WHY")]
    for ids in sorted(order, key=order.__getitem__)[1:]:
        reused, others = counts[ids].pop(Verdict.REUSED, 0), counts[ids]
        why = ", ".join(
            f"{f'{count:,} ' if len(others) > 1 else ''}{each.value}" for each, count in others.items()
        )
        name = "  " * (len(ids) - 1) + ids[-1].replace("phase:", "phase ")
        rows.append((name, f"{reused:,}", f"{sum(others.values()):,}", why))
    return rows
