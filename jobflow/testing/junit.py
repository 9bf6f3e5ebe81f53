"""Verdicts as JUnit XML, which CI servers show."""

from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from jobflow.testing.runner import Verdict
from jobflow.text import xml_text


def _totals(verdicts: Sequence[Verdict]) -> dict[str, str]:
    return {
        "tests": str(len(verdicts)),
        "failures": str(sum(bool(each.failures) for each in verdicts)),
        "errors": "0",
        "time": f"{sum(each.seconds for each in verdicts):.3f}",
    }


def as_junit(verdicts: Sequence[Verdict]) -> bytes:
    root = Element("testsuites", _totals(verdicts))
    for file, group in groupby(verdicts, lambda each: xml_text(each.case.document.name)):
        members = list(group)
        suite = SubElement(root, "testsuite", _totals(members), name=file)
        for case, failures, log, seconds in members:
            entry = SubElement(
                suite, "testcase", name=xml_text(case.name), classname=file, time=f"{seconds:.3f}"
            )
            if failures:
                text = xml_text("\n\n".join(failures))
                SubElement(entry, "failure", message=text.partition("\n")[0]).text = text
            if log:
                SubElement(entry, "system-out").text = xml_text("\n".join(log))
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"
