"""The fenced blocks of README.md and docs/, and the means to run one."""

import json
import re
import shlex
import subprocess
import textwrap
from contextlib import redirect_stderr, redirect_stdout
from tempfile import TemporaryFile
from typing import NamedTuple

import pytest

from jobflow.cli import main
from tests.projects import REPOSITORY

PAGES = {path.stem: path for path in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]}
FENCE = re.compile(r"^( *)```\w*\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
# A URL with a host, or an example's host name that is not part of a mail address.
_HOST = re.compile(r"\w+://[^/\s\0]\S*|[\w-]+\.example\.\w+")

CLAIMED = []


def blocks_of(page):
    return [textwrap.dedent(text) for _, text in FENCE.findall(PAGES[page].read_text())]


class Block(NamedTuple):
    page: str
    mark: str

    @property
    def written(self):
        found = [text for text in blocks_of(self.page) if self.mark in text]
        assert len(found) == 1, f"{len(found)} blocks of {self.page}.md hold {self.mark!r}"
        return found[0]

    def text(self, swaps=None):
        """The text with `swaps` made. These must replace every host, so that only a test's own server is reached."""
        text = rest = self.written
        for old, new in (swaps or {}).items():
            assert old in text, f"The example no longer has {old!r}"
            text, rest = text.replace(old, str(new)), rest.replace(old, "\0")
        assert not _HOST.findall(rest), "Swap each host for a server on loopback"
        return text

    def json(self, swaps=None):
        """A whole object, or the members that the page shows without their braces."""
        text = self.text(swaps)
        return json.loads(text if text.startswith("{") else f"{{{text}}}")

    def python(self, **names):
        exec(self.text(), names)
        return names

    def commands(self, swaps=None):
        """Run each line, a `jobflow` command, in this process. Gives what each printed."""
        return [jobflow(*words[1:]).stdout for words in words_of(self.text(swaps))]

    def shell(self, swaps=None):
        done = subprocess.run(
            ["sh", "-ec", self.text(swaps)], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout


def block(page, mark):
    """Claim the one block of the page that holds `mark`. Call it on import, so that test_pages.py sees the claim."""
    CLAIMED.append(Block(page, mark))
    return CLAIMED[-1]


def example(*blocks):
    """Give a test its blocks, as the argument `shown`: one, or a tuple of them."""
    return pytest.mark.parametrize("shown", [blocks if blocks[1:] else blocks[0]], ids=[blocks[0].page])


def words_of(script):
    lines = script.replace("\\\n", " ").replace("&&", "\n").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


class Printed(NamedTuple):
    stdout: str
    output: str  # Of both streams.


def jobflow(*arguments, status=0):
    """Run a command in this process. Its streams are files, since a run writes to their descriptors."""
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        with redirect_stdout(stdout), redirect_stderr(stderr), pytest.raises(SystemExit) as ended:
            main(arguments)
        stdout.seek(0)
        stderr.seek(0)
        printed = Printed(text := stdout.read(), stderr.read() + text)
    assert (ended.value.code or 0) == status, printed.output
    return printed


def flow(project, components, feed=(), keep=(), *edges, kind="graph", **keys):
    """Run components between flat files, and give the lines that left each port in `keep`.

    `feed` maps a port to a record and its rows. A port in `keep` may be followed by a record's name.
    """
    components, edges = dict(components), [*edges, *keys.pop("edges", ())]
    records = dict(keys.pop("records", {}))
    for number, (port, (record, *rows)) in enumerate(dict(feed).items()):
        project.write(f"fed{number}.csv", "".join(f"{row}\n" for row in rows))
        components[f"feed{number}"] = {
            "type": "FlatFileReader",
            "fileURL": f"fed{number}.csv",
            "header": False,
        }
        records[f"Fed{number}"] = record
        edges.append(f"feed{number} > {port} Fed{number}")
    for number, end in enumerate(keep):
        port, _, record = end.partition(" ")
        components[f"keep{number}"] = {
            "type": "FlatFileWriter",
            "fileURL": f"kept{number}.csv",
            "header": False,
        }
        edges.append(f"{port} > keep{number} {record}")
    project.job(components, *edges, kind=kind, records=records, **keys)
    project.succeed()
    return [line for number in range(len(keep)) for line in project.lines(f"kept{number}.csv")]


def script(text, **settings):
    return {"type": "ExecuteScript", "script": text, **settings}


def mapping(code):
    return {"type": "Map", "transform": code}
