"""Makes sure that the rows which `skipFooterRows` passes over are no records."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from jobflow.api import InputFile, Table
from jobflow.ctl.text.display import quoted

_TOTAL = re.compile(r"\W*((grand |sub-?)?totals?|sum|trailer|footer)\W*", re.IGNORECASE)


def _valid(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"This is not a valid regular expression: {error}") from None
    return pattern


FooterPattern = Annotated[
    Annotated[str, AfterValidator(_valid)] | None,
    Field(description="A regular expression to find in the first of those rows. If it is not there, fail."),
]


def check_footer(file: InputFile[Any], footer: Table) -> None:
    """A file that is cut short ends in records."""
    assert footer.line and footer.raw
    if (pattern := file.settings.footer_pattern) is not None:
        if not (footer.height and re.search(pattern, footer.raw(0) or "")):
            file.line = footer.line(0) if footer.height else None
            found = quoted(footer.raw(0) or "") if footer.height else "nothing"
            message = f'Where the footer should start there is {found}, which does not match "footerPattern".'
            raise file.error(message, "The file may be cut short. Fetch it again.")
        return
    for at in file.valid_rows(footer):
        cells = [column[at] for column in footer.columns.values() if column[at] not in (None, "")]
        if cells and _TOTAL.fullmatch(str(cells[0])):
            continue
        file.line = footer.line(at)
        message = f'"skipFooterRows" passes over {quoted(footer.raw(at) or "")}, which reads as a record.'
        hint = 'The file may be cut short. If that is its footer, set "footerPattern", as in "^Printed".'
        # A lone cell is more likely a note.
        if len(cells) > 1 or len(footer.columns) == 1:
            raise file.error(message, hint)
        file.warn(f"{message} {hint}")
