"""The sql_loader plugin: a DatabaseWriter for plain delimited data, and otherwise a call of sqlldr."""

import re

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Json
from jobflow.importers.etlp.connections import password_of
from jobflow.importers.etlp.items import Item, chain, on_the_file
from jobflow.importers.etlp.loading import archiving, reader, writer
from jobflow.importers.etlp.section import Parts, Reference, template
from jobflow.importers.etlp.shell import Script

_MODES = ("append", "insert", "replace", "truncate")
_FILES = {"logfile": "log", "badfile": "bad", "discardfile": "discard"}
# They change how SQL*Loader works, but not what it loads.
_TUNING = ("direct", "parallel", "rows", "bindsize", "readsize", "silent", "streamsize", "multithreading")
_DEFAULT_ERRORS = 50
_MARK = r"""('[^']+'|"[^"]+"|x'[0-7][\da-f]')"""
_PLAIN = re.compile(
    rf"(?is)\s*fields\s+terminated\s+by\s*{_MARK}(?:\s*optionally\s+enclosed\s+by\s*{_MARK})?"
    r"(\s*trailing\s+nullcols)?\s*\((.*)\)\s*"
)
_COLUMN = re.compile(
    r"(?i)\s*([a-z]\w*)(?:\s+(?:char|(?:integer|decimal|float)\s+external)(?:\s*\(\s*\d+\s*\))?)?\s*"
)
_FILE_ID = re.compile(r"""(?i)\s*(\w+)\s+constant\s+(["']?)%file_id%\2\s*""")
# A step can warn only by failing.
_WARN = {
    "type": "ExecuteScript",
    "script": '[ -z "$TEXT" ] || { echo "$TEXT"; exit 2; }',
    "onError": "warn",
    "repeatable": True,
}


def sql_loader(item: Item) -> Json:
    item.accept("controlfile", "user_id", *_FILES, *(f"keep_{name}" for name in (*_FILES, "controlfile")))
    item.accept("is_warning_error")
    item.required("specification")
    mode, options = item.text("mode").lower() or "append", item.inner("parameters")
    if mode not in _MODES:
        raise JobflowError(f'"mode" is none of {", ".join(_MODES)}.')
    return _as_writer(item, mode, options) or _as_command(item, mode, options)


def _character(mark: str) -> str:
    return chr(int(mark[2:-1], 16)) if mark[0] in "xX" else mark[1:-1]


def _as_writer(item: Item, mode: str, options: Item) -> Json | None:
    """None if only SQL*Loader can do it."""
    section, plain = item.section, _PLAIN.fullmatch(item.text("specification"))
    is_tuned_only = all(each.key in (*_TUNING, "skip") for each in options.block.values)
    if not plain or not is_tuned_only or item.block.text("user_id"):
        return None
    columns = plain[4].split(",")
    ids = [match[1] for each in columns if (match := _FILE_ID.fullmatch(each))]
    names = [match[1] for each in columns if (match := _COLUMN.fullmatch(each))]
    if len(ids) > 1 or not names or len(ids) + len(names) < len(columns):
        return None
    table, quote = template(item.required("table")), _character(plain[2]) if plain[2] else ""
    read = reader(
        _character(plain[1]), quote, options.number("skip"), trims=bool(quote), is_ragged=bool(plain[3])
    )
    load = writer(section, table, next(iter(ids), None)) | ({"mode": "replace"} if mode in _MODES[2:] else {})
    components = {"read": read, "load": load}
    edges = [
        {
            "from": "read",
            "to": "load",
            "record": section.record(section.known(table), dict.fromkeys(names, "string")),
        }
    ]
    if not item.flag("is_warning_error"):
        read |= {"badRows": "skip", "maxErrors": _DEFAULT_ERRORS}
        components |= _refused_rows(item)
        edges += chain("load:error", "refused") + chain("load:error", "count", "warn")
    components["archive"] = archiving(section) | {"phase": 1}
    if mode == "insert":
        components = {id: each | {"phase": each.get("phase", 0) + 1} for id, each in components.items()}
        query = f"select count(*) as found from {section.known(table)} having count(*) > 0"
        components["look"] = {"type": "DatabaseReader", "connection": section.database(), "sqlQuery": query}
        components["occupied"] = {
            "type": "Fail",
            "errorMessage": f"{table} must be empty in the mode insert.",
        }
        edges += chain("look", "occupied")
    item.note(
        "This load became a DatabaseWriter, which writes no control, log or discard file.", "specification"
    )
    return on_the_file("graph", components, edges, moves_it=True)


def _refused_rows(item: Item) -> dict[str, Json]:
    url = item.section.from_root(template(item.parts("badfile")) or "log/${dictionary.name}.bad")
    text = '$out.environment.TEXT = "The database refused " + $in.0.rows + " rows. See the bad file.";'
    return {
        "refused": {"type": "FlatFileWriter", "fileURL": url, "createEmptyFiles": False},
        "count": {"type": "Aggregate", "aggregates": {"rows": "count()"}},
        "warn": _WARN | {"inputMapping": text},
    }


def _login(item: Item) -> Parts:
    section, parts = item.section, item.parts("user_id")
    if len(parts) == 1 and isinstance(parts[0], str):
        secret_name = section.conversion.secret(item.origin("user_id"), "SQLLDR_USER_ID", parts[0])[2:-1]
        return [Reference(secret_name, "user_id")]
    if parts:
        return parts
    environment = section.application.environment
    connection = section.connections[section.database()]
    server = (
        connection.get("dsn", connection["url"].removeprefix("oracle:")) if section.uses("oracle") else ""
    )
    if "sid" in connection:
        raise JobflowError('SQL*Loader cannot reach a database by its SID, and the item has no "user_id".')
    password = password_of(environment, section.conversion)
    secret: Parts = [Reference(password[2:-1], "password")] if password else []
    return [environment.text("user") + '/"', *secret, '"' + (server and f"@{server}")]


def _as_command(item: Item, mode: str, options: Item) -> Json:
    script = Script()
    specification = item.parts("specification", more={"file_id": "fileId"})
    control: Parts = ["LOAD DATA\nINTO TABLE ", *item.required("table"), f"\n{mode}\n", *specification]
    files = {key: script.word(parts) for key in ("controlfile", *_FILES) if (parts := item.parts(key))}
    data = script.word([Reference("dictionary.path", "filename")])
    files.setdefault("controlfile", '"$work/load.ctl"')
    arguments = [f"{name}={files[key]}" for key, name in _FILES.items() if key in files]
    arguments += [script.word([f"{each.key}=", *options.parts(each.key)]) for each in options.block.values]
    dropped = [word for key, word in files.items() if not item.flag(f"keep_{key}", default=key in _FILES)]
    lines = [
        "work=$(mktemp -d) || exit",
        "trap 'rm -rf \"$work\"' EXIT",
        f"printf '%s\\n' {script.word(control)} > {files['controlfile']} || exit",
        # A command line would show the password to everyone on the machine.
        f"printf 'userid=%s\\n' {script.word(_login(item))} > \"$work/login\" || exit",
        " ".join(
            [
                'sqlldr parfile="$work/login"',
                f"control={files['controlfile']}",
                f"data={data}",
                *arguments,
                ">&2",
            ]
        ),
        "status=$?",
        *([f"rm -f -- {' '.join(dropped)}"] if dropped else []),
        *(
            []
            if item.flag("is_warning_error")
            else ['[ $status = 2 ] && echo "SQL*Loader rejected rows." && exit']
        ),
        "exit $status",
    ]
    warn = _WARN | {"inputMapping": "$out.environment.TEXT = $in.0.stdOut;"}
    components = {
        "sqlldr": script.component("\n".join(lines)),
        "warn": warn,
        "archive": archiving(item.section),
    }
    step = on_the_file("jobflow", components, chain(*components), moves_it=True)
    step["job"]["dictionary"]["fileId"] = {"type": "long", "input": True}
    step["inputMapping"] += " $out.dictionary.fileId = dictionary.fileId;"
    item.note("This load calls sqlldr, which must be on the PATH.", "specification")
    return step
