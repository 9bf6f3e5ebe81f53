"""What the file actions share: settings, and how outcomes become tokens."""

from collections.abc import Callable, Container
from typing import Any

from pydantic import Field

from jobflow.api import Action, ActionSettings, ConnectionName, Record, Row, Step, StepFailed, Url
from jobflow.storage import Location, in_flight

from .operations import Outcome, as_list
from .plans import Overwrite, Plan
from .transfers import Rules, Transfer

FILE_RESULT = Record.of(result="boolean", stackTrace="string", path="string")


class FileAction(Action):
    def failure_fields(self, error: Exception, message: str) -> Row:
        return {"result": False}


class FileSettings(ActionSettings):
    file_url: Url | list[Url] = Field(description="A path or URL, or a list of them.")
    connection: ConnectionName | None = Field(None, description="The connection that relative paths are on.")


class VerboseSettings(ActionSettings):
    verbose_output: bool = Field(False, description="Send a token for each matched file, not one in all.")


class SourceSettings(VerboseSettings):
    source_url: Url | list[Url] = Field(description="A path, URL or wildcard pattern, or a list of them.")
    source_connection: ConnectionName | None = Field(None, description="The connection of a relative source.")
    target_connection: ConnectionName | None = Field(None, description="The connection of a relative target.")
    overwrite: Overwrite = Field(
        "always", description='Whether to replace a file: "update" does so only with a newer one.'
    )
    make_parent_dirs: bool = Field(False, description="Create the target's missing folders.")
    allow_empty: bool = Field(False, description="Succeed when a wildcard matches nothing.")


class TransferAction(FileAction):
    result = FILE_RESULT + Record.of(
        sourceURL="string", targetURL="string", resultURL="string", fileCount="long", skippedCount="long"
    )

    def transfer(self, step: Step[Any], rules: Rules) -> list[Row | StepFailed]:
        # Results that lie beside their sources would match the wildcard of a repeated step.
        plan, target = self.begin(step, is_kept=rules.moving or step.settings.target_url is None)
        rules = rules._replace(make_parents=step.settings.make_parent_dirs)
        return self.conclude(step, Transfer(rules, plan, step.progress).run(target), target)

    def begin(self, step: Step[Any], is_kept: bool) -> tuple[Plan, Location | None]:
        settings, target = step.settings, None
        step.result.update(sourceURL=";".join(as_list(settings.source_url)), targetURL=settings.target_url)
        if settings.target_url is not None:
            target = step.files.locate(settings.target_url, settings.target_connection)
        urls, connection = settings.source_url, settings.source_connection
        return Plan(step, urls, connection, settings.allow_empty, is_kept, target), target

    def conclude(
        self, step: Step[Any], outcomes: list[Outcome], target: Location | None
    ) -> list[Row | StepFailed]:
        def describe(group: list[Outcome]) -> Row:
            row: Row = {
                "fileCount": sum(each.files for each in group if not (each.error or each.skipped)),
                "skippedCount": sum(each.skipped for each in group),
            }
            return row | self.locate_result(group, target)

        return report(outcomes, step.settings.verbose_output, describe)

    def locate_result(self, group: list[Outcome], target: Location | None) -> Row:
        if len(group) != 1:
            return {"path": target and target.path}
        source, result = group[0].source, group[0].result
        return {"sourceURL": source.url, "resultURL": result and result.url, "path": (result or source).path}


class InPlaceAction(FileAction):
    result = FILE_RESULT + Record.of(fileURL="string", fileCount="long")

    def apply(
        self,
        step: Step[Any],
        locations: list[Location],
        change: Callable[[Location], None],
        finished: Container[Location] = (),
    ) -> list[Row | StepFailed]:
        def work(location: Location) -> None:
            step.check_cancelled()
            if location not in finished:
                change(location)

        step.result["fileURL"] = ";".join(as_list(step.settings.file_url))
        outcomes = [
            Outcome(location, error, done_earlier=location in finished)
            for location, error in zip(locations, in_flight(locations, work), strict=True)
        ]
        return report(outcomes, step.settings.verbose_output, _describe_files)


def _describe_files(group: list[Outcome]) -> Row:
    row: Row = {"fileCount": sum(not each.error for each in group)}
    return row | {"fileURL": group[0].source.url, "path": group[0].source.path} if len(group) == 1 else row


def report(
    outcomes: list[Outcome], verbose: bool, describe: Callable[[list[Outcome]], Row]
) -> list[Row | StepFailed]:
    """One result for each outcome, or one for all that fails if any of them did."""
    results: list[Row | StepFailed] = []
    for group in [[each] for each in outcomes] if verbose else [outcomes]:
        errors = [each.error for each in group if each.error]
        if errors:
            tally = f"{len(errors)} of {len(group)} failed. " if len(group) > 1 else ""
            results.append(StepFailed(tally + errors[0].message, errors[0].hint, result=describe(group)))
        else:
            is_old = verbose and group[0].done_earlier
            results.append({"result": True, **describe(group)} | ({"doneEarlier": True} if is_old else {}))
    return results
