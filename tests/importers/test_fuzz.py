"""Damaged jobs are imported and checked, never run. Each ends in findings or a message."""

import copy
import shutil
from contextlib import suppress
from random import Random

from lxml import etree

from jobflow import importers
from jobflow.errors import JobflowError
from jobflow.importers.saving import check_saved, save
from tests.mutation import ROUNDS, damaged, showing

from .clover import ctl, edges, job, metadata, node, parameter
from .test_etlp import LOADING, item, iterative, section


def is_imported(project, name):
    shutil.rmtree(project / "new", ignore_errors=True)
    with showing(project.read(name)), suppress(JobflowError):
        conversion = importers.convert(project / name)
        save(conversion, project / "new")
        check_saved(conversion, project / "new")
        return not conversion.problems
    return False


def test_no_damaged_cloverdx_graph_breaks_the_import(project):
    job(
        project,
        parameter("KEY", "key"),
        metadata("M", "key", "n:decimal", "day:date"),
        *(node(id, "DATA_READER", fileURL="${OUT}/in.txt", quotedStrings="true") for id in "AB"),
        node("J", "EXT_HASH_JOIN", joinKey="$key=$key", transform=ctl("$out.0.* = $in.0.*;")),
        node("S", "EXT_SORT", sortKey="${KEY}(d)", enabled="true"),
        node("G", "AGGREGATE", aggregateKey="key", mapping="$key:=$key;$n:=sum($n)"),
        node("W", "DATA_WRITER", fileURL="out.txt"),
        edges("A > J M, B > J:1 M, J > S M, S > G, G > W M"),
    )
    original, chance, imported = etree.parse(project / "graph/g.grf").getroot(), Random(1), 0
    for _ in range(100 * ROUNDS):
        graph = copy.deepcopy(original)
        for element in chance.sample(graph.xpath(".//*[@*]"), 2):
            name, change = chance.choice(element.keys()), chance.randrange(6)
            if change == 0:
                del element.attrib[name]
            elif change == 1:
                element.set(name, chance.choice(graph.xpath(f".//@{name}") or [""]))
            else:
                element.set(name, damaged(element.get(name), chance).replace("\0", ""))
        project.write("graph/g.grf", etree.tostring(graph))
        imported += is_imported(project, "graph/g.grf")
    assert imported


def test_no_damaged_etlp_job_breaks_the_import(project):
    project.write("conf/env.conf", "dsn = DBI:SQLite:dbname=etl.db\n")
    project.write("conf/control/c.ctl", "id N integer\n")
    load = item("sql_loader", "table = t\nspecification = <<END\nfields terminated by ',' (a, b char)\nEND")
    config = "table_name = t\ncontrolfile = c.ctl\nnext = jobs wait"
    original = iterative(*LOADING, load, item("os", "command = echo '%filename%'"), config=config)
    original += section(
        "wait", "serial", "directory = d\ncall = jobs job", item("watch", "file_pattern = *\nduration = 5m")
    )
    chance, imported = Random(1), 0
    for _ in range(60 * ROUNDS):
        project.write("conf/jobs.conf", damaged(original, chance))
        imported += is_imported(project, "conf/jobs.conf")
    assert imported
