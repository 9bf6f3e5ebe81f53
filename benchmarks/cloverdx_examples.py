"""Import a checkout of cloverdx/cloverdx-examples, run its graphs, and count.

    python benchmarks/cloverdx_examples.py CHECKOUT [--only PATTERN] [--keep FOLDER]

It works on a copy, and never runs a graph that needs an outside service.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from string import Template

from lxml import etree

SERVICES = r"DB_|MONGODB|KAFKA|SALESFORCE|SNOWFLAKE|HTTP_CONN|REST_CONN|WEB_SERVICE|JMS|LDAP|EMAIL_SENDER"
# These make the data that other graphs read, so they come first, in this order.
GENERATORS = ("GenerateCustomers", "GenerateOrders", "GeneratePayments", "GenerateWeblogs")
# One graph fails at random unless it is told not to, and one gives its parameter no value.
ARGUMENTS = {
    "DummyJob": ["-p", "EXECUTION_STATUS=SUCCEED", "-p", "DELAY=1"],
    "24 - ParquetReadWrite": ["-p", "HOW_MANY=1000"],
}
TIME_LIMIT = 600


def nodes_of(graph: Path) -> Iterator[dict[str, str]]:
    """The attributes of each enabled node, with the job's own parameters filled in."""
    tree = etree.parse(graph, etree.XMLParser(resolve_entities=False))
    values = {each.get("name"): each.get("value", "") for each in tree.iter("GraphParameter", "Property")}
    for node in tree.iter("Node"):
        given = dict(node.attrib) | {each.get("name"): each.text or "" for each in node.findall("attr")}
        if given.get("enabled") not in ("disabled", "never"):
            yield {name: Template(text).safe_substitute(values) for name, text in given.items()}


def need_of(node: dict[str, str]) -> str | None:
    is_remote = any(re.match(r"(https?|az-blob|s3|s?ftp)://", value) for value in node.values())
    asks_servers = any(value.upper() in ("DOMAIN", "SMTP") for value in node.values())
    if re.match("EDIFACT|X12|HL7", node["type"]):
        return "EDI or HL7"
    if re.match(SERVICES, node["type"]) or is_remote or asks_servers:
        return "an outside service"
    if any(name.endswith("Class") or "public class" in value for name, value in node.items()):
        return "Java"
    return None


def reason_to_leave_out(graph: Path) -> str | None:
    project = next(each for each in graph.parents if (each / "workspace.prm").exists())
    nodes = list(nodes_of(graph))
    if not nodes:
        return "it has no components"
    for node in nodes:
        if need := need_of(node):
            return f"{need} ({node['type']})"
        for child in project.rglob(Path(node["jobURL"]).name) if "jobURL" in node else ():
            if child != graph and (reason := reason_to_leave_out(child)):
                return reason
    return None


def jobflow(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "jobflow", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT)


def failure(graph: Path) -> str | None:
    result = jobflow("run", graph.with_suffix(".json"), "--json", *ARGUMENTS.get(graph.stem, ()))
    return " ".join(str(json.loads(result.stdout)["error"]).split())[:400] if result.returncode else None


def order(graph: Path) -> tuple[int, Path]:
    return GENERATORS.index(graph.stem) if graph.stem in GENERATORS else len(GENERATORS), graph


def measure(copy: Path, only: str) -> None:
    ran = tried = left_out = 0
    for project in sorted(each.parent for each in copy.glob("*/workspace.prm")):
        graphs = sorted((each for each in project.rglob("*.grf") if re.search(only, str(each))), key=order)
        if graphs:
            (project / "import.log").write_text(
                jobflow("import", project, "--out", project, "--overwrite").stderr
            )
        for graph in graphs:
            if reason := reason_to_leave_out(graph):
                left_out += 1
                print(f"left out  {graph.relative_to(copy)}: {reason}", flush=True)
                continue
            reason = failure(graph)
            ran, tried = ran + (not reason), tried + 1
            print(
                f"FAILS     {graph.relative_to(copy)}: {reason}"
                if reason
                else f"runs      {graph.relative_to(copy)}",
                flush=True,
            )
    print(
        f"{ran} of {tried} graphs import and run ({ran / max(tried, 1):.0%}). {left_out} more are left out."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--only", default="", help="A regular expression for the graphs' paths.")
    parser.add_argument("--keep", type=Path, help="Work in this folder, and keep it.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # The examples' passwords get a key of their own.
        os.environ["XDG_CONFIG_HOME"] = str((options.keep or Path(scratch)).absolute() / "config")
        copy = (options.keep or Path(scratch)) / "examples"
        if not copy.exists():
            shutil.copytree(
                options.checkout, copy, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".git")
            )
        measure(copy, options.only)


if __name__ == "__main__":
    main()
