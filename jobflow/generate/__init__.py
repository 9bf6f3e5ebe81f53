"""The files of the repository that are made from the source. `python -m jobflow.generate` writes them."""

from pathlib import Path

from jobflow.catalogue import catalogue
from jobflow.ctl.functions.reference import render_reference
from jobflow.diagram.sheets import sheets_of_job
from jobflow.diagram.svg import as_svg
from jobflow.generate.reference import components_page
from jobflow.generate.schemas import config_schema, job_schema, job_test_schema, to_file
from jobflow.model.loader import Loader
from jobflow.model.project import Project
from jobflow.model.registry import Registry


def generated_files(repository: Path) -> dict[str, str]:
    components = catalogue(Registry(Project(repository)))
    example = Loader(Project(repository / "graphs")).load(repository / "graphs/extract.json")
    return {
        "docs/components.md": components_page(components),
        "docs/ctl-functions.md": render_reference(),
        # The example and the job that does its work, without the small jobs below that.
        "docs/extract.svg": as_svg(sheets_of_job(example, with_children=True)[:2]),
        "schemas/job.schema.json": to_file(job_schema(components)),
        "schemas/project.schema.json": to_file(config_schema()),
        "schemas/test.schema.json": to_file(job_test_schema()),
    }
