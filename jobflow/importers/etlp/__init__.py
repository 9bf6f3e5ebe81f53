"""Converts an ETLp job file: each section becomes a job."""

from pathlib import Path

from jobflow.importers.conversion import Conversion
from jobflow.importers.etlp.application import Application
from jobflow.importers.etlp.jobs import convert_section
from jobflow.importers.etlp.section import Section


def convert(source: Path) -> Conversion:
    application = Application(source.absolute())
    while application.pending:
        name, block = application.pending.pop(0)
        application.conversion.jobs[name] = convert_section(Section(application, block))
    return application.conversion
