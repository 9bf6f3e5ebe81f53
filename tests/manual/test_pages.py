"""The pages as a whole: no example goes untried, and what they point to exists."""

import importlib
import json
import re
import tomllib
from pathlib import Path

import click

from jobflow.cli import main
from tests.manual.pages import CLAIMED, FENCE, PAGES, block, blocks_of, words_of
from tests.projects import REPOSITORY

TREE = block("architecture", "the engine;")
LIVE = block("command-line", "more running")
SET_UP = block("README", "pytest")
FRONT_END = block("designer", "npm ci")

NOT_RUN_HERE = {
    SET_UP: "It installs software. test_packaging.py holds it equal to what CI runs.",
    FRONT_END: "It installs software. Its scripts are looked up below.",
    TREE: "It is a picture of the source tree. Its paths are looked up below.",
    LIVE: "It shows one moment on a terminal, which cli/test_live.py drives. Its wording is looked up below.",
    block("plugins", "class LoadScores"): "intake/test_own_actions.py runs it from the page.",
    block("plugins", '"type": "LoadScores"'): "intake/test_own_actions.py runs it from the page.",
    block("plugins", "class KeyValueReader"): "readers/test_own_reader.py runs it from the page.",
    block("plugins", "entry-points"): "readers/test_own_reader.py installs it from the page.",
}


def prose(page):
    return FENCE.sub("", PAGES[page].read_text())


def test_every_block_is_run_or_listed():
    for path in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"tests.manual.{path.stem}")
    claimed = {(each.page, each.written) for each in CLAIMED}
    untried = [(page, text) for page in PAGES for text in blocks_of(page) if (page, text) not in claimed]
    assert not untried, "Run each with @example in tests/manual/, or give the reason in NOT_RUN_HERE"
    assert [page for page in PAGES if re.search(r"^ *(```|~~~)", prose(page), re.MULTILINE)] == []


def test_what_the_blocks_that_do_not_run_name():
    extras = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    named = re.findall(
        r'(?:"\.|jobflow-engine)\[(\w+)\]', "".join(path.read_text() for path in PAGES.values())
    )
    assert {"dev"} <= set(named) <= set(extras)

    scripts = json.loads((REPOSITORY / "designer/package.json").read_text())["scripts"]
    assert {words[-1] for words in words_of(FRONT_END.text()) if words[0] == "npm"} - {"ci"} <= set(scripts)

    paths = [
        ("jobflow/" if indent else "") + name for indent, name in re.findall(r"^( *)(\S+)", TREE.text(), re.M)
    ]
    assert [path for path in paths if not (REPOSITORY / path).exists()] == []

    source = "".join(path.read_text() for path in REPOSITORY.glob("jobflow/cli/*.py"))
    assert [word for word in re.findall(r"[▶✓·━─]|more|running", LIVE.text()) if word not in source] == []


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page, path in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
            name, _, anchor = link.partition("#")
            target = path.parent / name if name else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page, link))
    assert broken == []


def test_named_files_of_the_repository_exist():
    pattern = r"(?<![\w/.])(?:benchmarks|graphs|jobflow|schemas|tests)/[\w/-]+\.(?:py|json)\b"
    named = {(page, path) for page in PAGES for path in re.findall(pattern, prose(page))}
    assert named
    assert [each for each in named if not (REPOSITORY / each[1]).exists()] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+)\.md\)", prose("README").partition("## Documentation")[2])
    assert set(listed) == set(PAGES) - {"README"}


def options_by_command(command=main, name="jobflow"):
    context = click.Context(command, **command.context_settings)
    found = {
        name: {each for option in command.get_params(context) for each in option.opts + option.secondary_opts}
    }
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            found |= options_by_command(command.get_command(context, each), f"{name} {each}")
    return found


# Dask's option, the benchmarks', and CTL's operator.
FOREIGN = {"--local-directory", "--full", "--x"}


def test_commands_and_options_in_running_text_exist():
    known, unknown = options_by_command(), []
    for page in PAGES:
        for span in re.findall(r"`([^`]+)`", prose(page)):
            words = span.split()
            command = " ".join(words if words[:1] == ["jobflow"] else ["jobflow", *words])
            while command not in known:
                command = command.rpartition(" ")[0]
            if words[:1] == ["jobflow"] and command == "jobflow" and re.match(r"jobflow\s+[a-z]", span):
                unknown.append((page, span))
            elif command != "jobflow" or re.match(r"jobflow\s|--[a-z]", span):
                allowed = FOREIGN.union(*known.values()) if span.startswith("--") else known[command]
                unknown += [
                    (page, span) for word in words if re.match(r"--?[a-zA-Z]", word) and word not in allowed
                ]
    assert unknown == []
