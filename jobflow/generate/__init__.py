"""The files of the repository that are made from the source. `python -m jobflow.generate` writes them."""

from pathlib import Path

from jobflow.catalogue import catalogue
from jobflow.ctl.functions.reference import render_reference
from jobflow.generate.reference import components_page
from jobflow.generate.schemas import config_schema, job_schema, to_file
from jobflow.model.project import Project
from jobflow.model.registry import Registry


def generated_files(repository: Path) -> dict[str, str]:
    components = catalogue(Registry(Project(repository)))
    return {
        "docs/components.md": components_page(components),
        "docs/ctl-functions.md": render_reference(),
        "schemas/job.schema.json": to_file(job_schema(components)),
        "schemas/project.schema.json": to_file(config_schema()),
    }
