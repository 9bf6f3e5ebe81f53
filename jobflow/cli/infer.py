import json
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click

from jobflow.cli import options, output
from jobflow.cli.output import plural, say
from jobflow.errors import JobflowError
from jobflow.model.project import Project
from jobflow.model.registry import Registry
from jobflow.model.settings import settings_of, validate
from jobflow.reading.file import InputFile
from jobflow.reading.finding import open_files
from jobflow.reading.inferring import propose, sample_texts
from jobflow.reading.reader import Reader
from jobflow.storage import Files


def _reader(registry: Registry, name: str | None, file: str) -> type[Reader]:
    if name:
        named = registry.load(name)
        if not issubclass(named, Reader):
            raise JobflowError(f"{name} does not read files.")
        return named
    types = [registry.load(each) for each in registry.names() if each.endswith("Reader")]
    readers = {suffix: each for each in types if issubclass(each, Reader) for suffix in each.suffixes}
    suffixes = [*reversed(Path(file.lower().rstrip(")")).suffixes), ".txt"]
    return next(readers[suffix] for suffix in suffixes if suffix in readers)


def _settings(reader: type[Reader], file: str, given: dict[str, str]) -> Any:
    known, raw = settings_of(reader.Settings), dict[str, Any](given)
    for name, text in given.items():
        if name in known and known[name].info.annotation not in (str, str | None):
            with suppress(ValueError):
                raw[name] = json.loads(text)
    settings, mistakes = validate(reader.Settings, raw | {"fileURL": file})
    for mistake in mistakes:
        raise JobflowError(f"{'.'.join(map(str, mistake.pointer))}: {mistake.message}", mistake.hint)
    return settings


@click.command()
@click.argument("file")
@click.option(
    "--reader", "type_name", metavar="TYPE", help="The component, if the file's name does not tell."
)
@options.settings
@click.option("--records", type=click.IntRange(1), default=100_000, help="How many records to look at.")
def infer(file: str, type_name: str | None, settings: dict[str, str], records: int) -> None:
    """Propose a record for a data file."""
    project = Project.around(Path.cwd())
    reader = _reader(Registry(project), type_name, file)()
    chosen = _settings(type(reader), file, settings)
    with closing(Files(Path.cwd())) as files:
        record = reader.first_record(files, [file], chosen, project.zone)
        if not len(record):
            raise JobflowError("The file holds no data to take fields from.")
        with open_files(files, [file], chosen) as found:
            texts, bad = sample_texts(reader, InputFile(next(found), chosen, record, project.zone), records)
    fields, notes = propose(record, texts)
    lines = (f"  {json.dumps({name: spec}, ensure_ascii=False)[1:-1]}" for name, spec in fields.items())
    output.write(sys.stdout, "{\n" + ",\n".join(lines) + "\n}\n")
    for note in notes + [f"{plural(bad, 'bad row')} did not count."] * bool(bad):
        say(note)
