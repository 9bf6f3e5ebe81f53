"""Which file a DatabaseWriter is loading, and whether that load is still to be done."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from jobflow import api
from jobflow.api import Check, Context, IntakeFile, JobflowError, Services, Step, Stream
from jobflow.storage import Location

from ..intake.sources import source_of
from .ledger import Ledger, OnChanged
from .reading import Names
from .sessions import Session

if TYPE_CHECKING:
    from .writer import DatabaseWriter

_ENCRYPTED = (".pgp", ".gpg", ".asc", ".enc")
_NAME_IT = 'Name the file in "fileURL", or run this under ProcessFiles.'


def feeding_reader(check: Check[Any]) -> Any:
    """The one reader of files that the component's records come from, if there is just one."""
    readers = [
        node
        for node in check.job.nodes.values()
        if isinstance(node.component, api.Reader)
        and any(edge.target is check.node for edge in node.downstream("out"))
    ]
    return readers[0] if len(readers) == 1 else None


def _sources(stream: "Stream[DatabaseWriter.Settings]", reader: Any) -> list[Location]:
    context, url, connection = stream.context, stream.settings.file_url, None
    if url is None and reader:
        read = reader.resolve(context.parameters, context.dictionary)
        url, connection = read.file_url, read.connection
    urls = api.named_urls(url, context.dictionary)
    return [file for each in urls for file in context.files.expand(each, connection)]


def _as_decrypted(stream: "Stream[DatabaseWriter.Settings]", reader: Any, file: IntakeFile) -> IntakeFile:
    """Encrypting the same content twice gives different bytes, so the ledger goes by what is read."""
    if not (reader and file.name.lower().endswith(_ENCRYPTED)):
        return file
    try:
        found = _sources(stream, reader)
    except JobflowError:  # Such as `zip:(FILE)`, which only the reader understands.
        return file
    if [api.canonical_name(each.name) for each in found] != [api.canonical_name(file.name)]:
        return file
    plain = copy.copy(file)
    plain.content_hash, plain.before_load = (
        api.content_hash(found[0], stream.check_cancelled),
        file.before_load,
    )
    return plain


def file_of(stream: "Stream[DatabaseWriter.Settings]", reader: Any) -> IntakeFile | None:
    """The file that the rows come from, if the ledger or a column needs it."""
    context, settings = stream.context, stream.settings
    if context.file and not settings.file_url:
        if settings.file_source is not None:
            raise JobflowError('"fileSource" has no effect here.', "Set it on the ProcessFiles component.")
        return _as_decrypted(stream, reader, context.file)
    if not (settings.ledger or settings.file_id_column or settings.file_url):
        return None
    found = _sources(stream, reader)
    if len(found) != 1:
        raise JobflowError("The ledger and the file id need the one file that is being loaded.", _NAME_IT)
    [location], canonical = found, api.canonical_name(found[0].name)
    if settings.file_source is not None:
        source, is_named = settings.file_source, True
    elif context.file:
        source, is_named = context.file.source, context.file.is_source_named
    else:
        source, is_named = source_of(context, location.parent), False
    [file_id] = api.file_ids(context.run, [canonical], source)
    content = api.content_hash(location, stream.check_cancelled)
    return IntakeFile(file_id, location.name, canonical, content, source=source, is_source_named=is_named)


def _writers_of_file(owner: Services) -> set[str]:
    """Every component of the jobs that work on this file."""
    runs = [owner.run]
    while runs[-1].file and not runs[-1].request.file and runs[-1].parent:
        runs.append(runs[-1].parent)
    return {f"{job.name}:{id}" for run in runs for job in run.job.family() for id in job.nodes}


def is_due(
    stream: "Stream[DatabaseWriter.Settings]", session: Session, file: IntakeFile, fields: api.Record
) -> bool:
    """Enter the load in the ledger. False if it is there already."""
    context, settings = stream.context, stream.settings

    def id_column() -> str:
        named = [
            settings.field_map.get(name, name)
            for name in fields.fields
            if name.lower() in ("fileid", "file_id")
        ]
        columns = (
            [each.name for each in driver.columns(driver.table_name(settings.table))]
            if settings.table
            else []
        )
        place = Names(columns).find(settings.file_id_column or next(iter(named), ""))
        if place is None:
            raise JobflowError(
                "Replacing a file's rows needs the column that holds its id.", 'Set "fileIdColumn".'
            )
        return driver.quote(columns[place])

    # Before any wait for a lock, during which the sender could replace the file.
    file.before_load()
    with session.using(stream.check_cancelled, writes=True) as driver:
        target = driver.identity(driver.table_name(settings.table)) if settings.table else "(SQL)"
        part, load = settings.ledger_part, context.run.caller_token
        is_upsert = settings.mode == "upsert"
        return claim(context, session, file, target, part, load, settings.on_changed, id_column, is_upsert)


def claim(
    owner: Context[Any] | Step[Any],
    session: Session,
    file: IntakeFile,
    target: str,
    part: str,
    load: object,
    on_changed: OnChanged,
    id_column: Callable[[], str],
    is_upsert: bool = False,
) -> bool:
    """Within `session.using`. `load` is equal for the attempts at one load, and differs between two."""
    writer = f"{owner.run.job.name}:{owner.component}" + (f"/{part}" if part else "")

    def is_sibling(other: str) -> bool:
        return any(other == each or other.startswith(f"{each}/") for each in _writers_of_file(owner))

    if file.loads.setdefault((session.pool.address, target, writer), load) != load:
        raise JobflowError(
            f"This writer has loaded a part of {file.name}, so the ledger would take this one for a repeat.",
            'Tell the parts apart with "ledgerPart", or set "ledger" to false.',
        )
    return Ledger(session, target, file, writer, owner).claim(on_changed, is_sibling, id_column, is_upsert)
