"""The plugins that read delimited files by a control file: validate and csv_loader."""

from pathlib import Path

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Json, literal
from jobflow.importers.etlp.application import MAIL_SERVER
from jobflow.importers.etlp.items import Item, chain, on_the_file
from jobflow.importers.etlp.section import Section, template
from jobflow.model.control_files import ControlFile, parse_control_file
from jobflow.model.document import read_text

# Text::CSV's options that are about writing or diagnostics, or ask for what the reader does anyway.
_HARMLESS = (
    *("binary", "eol", "always_quote", "quote_space", "quote_null", "quote_binary", "auto_diag"),
    *("diag_verbose", "keep_meta_info", "blank_is_undef", "empty_is_undef", "decode_utf8"),
)


def reader(delimiter: str, quote: str, skip: float, *, trims: bool, is_ragged: bool) -> Json:
    settings = {
        "quoteCharacter": quote != '"' and quote,
        "skipRows": int(skip),
        "trim": trims,
        "ignoreFieldCount": is_ragged,
    }
    return {
        "type": "FlatFileReader",
        "fileURL": "dict:path",
        "unpack": False,
        "allowEmpty": True,
        "header": False,
        "delimiter": literal(delimiter.replace("\\t", "\t")),
        **({} if quote else {"quotedStrings": False}),
        **{name: value for name, value in settings.items() if value},
    }


def writer(section: Section, table: str, id_column: str | None) -> Json:
    """Without the ledger, since ETLp loads a file as often as it comes."""
    component = {"type": "DatabaseWriter", "connection": section.database(), "table": table, "ledger": False}
    return component | ({"fileIdColumn": id_column} if id_column else {})


def archiving(section: Section) -> Json:
    return {
        "type": "MoveFiles",
        "targetURL": f"{section.setting('archive_dir')}/",
        "makeParentDirs": True,
        "inputMapping": "$out.0.sourceURL = dictionary.path;",
        "outputMapping": "dictionary.path = $in.result.path;",
    }


def _csv_reader(item: Item) -> Json:
    options = item.inner("csv_options")
    options.accept(*_HARMLESS)
    delimiter = options.text("sep_char", "sep") if options.block.find("sep_char", "sep") else ","
    quote = options.text("quote_char", "quote") if options.block.find("quote_char", "quote") else '"'
    if not delimiter:
        todo = "Put white space in double quotes, write # as \\#, and import again."
        item.problem(options.origin("sep_char", "sep"), '"sep_char" is empty.', todo)
    if options.text("escape_char") not in ("", '"', quote):
        todo = "The reader takes only doubled quotes. Remove the key if the files escape nothing."
        item.problem(options.origin("escape_char"), '"escape_char" is not the quote character.', todo)
    options.accept(*(each.key for each in options.block.values if each.text == "0"))
    trims = options.flag("allow_whitespace")
    options.report_the_rest()
    return reader(
        delimiter, quote, item.number("skip"), trims=trims, is_ragged=item.flag("ignore_field_count")
    )


def _control_file(section: Section) -> tuple[str, ControlFile]:
    url = section.setting("controlfile")
    if section.has("controlfile_dir"):
        url = f"{section.setting('controlfile_dir')}/{url}"
    elif not Path(section.known(url)).is_absolute():
        url = f"${{app_root}}/conf/control/{url}"
    path = Path(section.known(url))
    return url, parse_control_file(read_text(path, str(path)), path.name)


def validate(item: Item) -> Json:
    if item.text("file_type").lower() not in ("csv", ""):
        raise JobflowError('"file_type" is not csv, the only one that ETLp has.')
    components = {
        "read": _csv_reader(item),
        "validate": {"type": "Validate", "controlFile": _control_file(item.section)[0]},
    }
    validation = on_the_file("graph", components, chain(*components))
    return _with_mail(item, validation, to) if (to := template(item.parts("email_alerts"))) else validation


def _with_mail(item: Item, validation: Json, to: str) -> Json:
    section = item.section
    section.connections["mail"] = "${mail_url}"
    section.parameters["mail_url"] = f"smtp://{MAIL_SERVER}"
    item.note(
        f'Errors are mailed through {MAIL_SERVER}. The parameter "mail_url" can name another server.',
        "email_alerts",
    )
    sender = section.application.environment.text("email_sender")
    mail = {
        "type": "EmailSender",
        "connection": "mail",
        "to": to,
        **({"from": literal(sender)} if sender else {}),
        "inputMapping": '$out.0.subject = "Error Validating " + dictionary.name; $out.0.body = $in.0.errorMessage;',
        "outputMapping": "$out.0.errorMessage = $in.0.errorMessage;",
        "onError": "warn",
    }
    components = {"validate": validation, "mail": mail, "invalid": {"type": "Fail"}}
    return on_the_file("jobflow", components, chain("validate:error", "mail", "invalid"))


def csv_loader(item: Item) -> Json:
    section = item.section
    item.accept("file_type")
    read, load = _csv_reader(item), writer(section, section.setting("table_name"), "file_id")
    url, control = _control_file(section)
    # As in ETLp, the database converts all text but dates, and SQLite takes those as they are too.
    fields: Json = {
        field.name: {"type": "date", "format": field.format}
        if field.format and not section.uses("sqlite")
        else "string"
        for field in control.record()
    }
    edges = [{"from": "read", "to": "load", "record": section.record(Path(section.known(url)).stem, fields)}]
    components = {"read": read, "load": load, "archive": archiving(section) | {"phase": 1}}
    return on_the_file("graph", components, edges, moves_it=True)
