from pathlib import Path

import click

from jobflow.catalogue import Json, describe
from jobflow.cli import options
from jobflow.cli.output import json_printer, printable, say
from jobflow.errors import JobflowError
from jobflow.generate.reference import default_of, ports_of
from jobflow.model.project import Project
from jobflow.model.registry import Registry


@click.command()
@click.argument("name", metavar="[TYPE]", required=False)
@options.project
@options.as_json
@options.query
def components(name: str | None, folder: Path, as_json: bool, query: str | None) -> None:
    """List the component types, the project's own included, or describe one."""
    registry = Registry(Project.around(folder))
    print_json = json_printer(query) if as_json or query else None
    if name is not None:
        (print_json or _show_one)(describe(name, registry.load(name)))
    else:
        (print_json or _show_all)(loadable_types(registry))


def loadable_types(registry: Registry) -> list[Json]:
    """One broken plugin does not hide the others."""
    found = []
    for name in registry.names():
        try:
            found.append(describe(name, registry.load(name)))
        except JobflowError as error:
            say(f"Warning: {error}")
    return found


def _show_all(types: list[Json]) -> None:
    page = click.HelpFormatter(max_width=120)
    for family in sorted({each["family"] for each in types}):
        with page.section(family):
            page.write_dl([(each["type"], each["summary"]) for each in types if each["family"] == family])
    print(printable(page.getvalue()), end="")


def _show_one(component: Json) -> None:
    page = click.HelpFormatter(max_width=120)
    page.write_text(f"{component['type']}: {component['description']}")
    if component["action"]:
        page.write_paragraph()
        usual = "repeatable by default" if component["repeatable"] else "not repeatable by default"
        page.write_text("An action." if "repeatable" in component["description"] else f"An action, {usual}.")
    settings = component["settings"]
    sections = {
        "Ports": [(side, ports_of(component[side])) for side in ("inputs", "outputs")],
        "Settings": [_setting(each) for each in settings if not each["common"]],
        "Settings of every action": [_setting(each) for each in settings if each["common"]],
        "Result": [(each["name"], each["type"]) for each in component["result"]],
    }
    for title, rows in sections.items():
        if rows:
            with page.section(title):
                page.write_dl(rows)
    print(printable(page.getvalue().replace("`", "")), end="")


def _setting(setting: Json) -> tuple[str, str]:
    default = default_of(setting)
    note = f"; {'' if setting['required'] else 'default '}{default}" if default else ""
    return setting["name"], f"{setting['description']} [{setting['type']}{note}]".lstrip()
