"""The records that a CTL setting reads and writes, as its compiled program has them."""

from collections.abc import Iterable

from jobflow.ctl import Slot
from jobflow.model.job import Code, Job
from jobflow.model.project import Project
from jobflow.server.design import models
from jobflow.server.design.drafts import check_draft, component_of, job_inside, with_setting
from jobflow.server.design.report import described_record

# Components compile only the settings that hold something. Whether this is valid there does not matter.
STAND_IN = ";"
# Long records of jobflow's own, which would bury the fields that the user declared.
LISTED_LAST = ("result", "tracking")


def _code(job: Job, id: str, setting: str) -> Code | None:
    return next((code for code in component_of(job, id).codes if code.setting == setting), None)


def _slot(side: str, number: int, slot: Slot, assigned: Iterable[str] = ()) -> models.Slot:
    record = described_record(slot.record)
    return models.Slot(
        name=record.name,
        fields=record.fields,
        reference=f"{side}.{slot.name or number}",
        is_open=slot.open,
        assigned=sorted(assigned),
    )


def scope_of(project: Project, job: Job, draft: models.SettingDraft) -> models.Scope:
    id, setting = draft.component, draft.setting
    code = _code(job, id, setting)
    if code is None:
        filled = check_draft(project, draft.path, with_setting(job, id, setting, STAND_IN))
        code = _code(job_inside(filled, draft.inside), id, setting)
    if code is None:
        return models.Scope(reads=[], writes=[])
    program = code.program
    written = {
        number: slot._replace(
            record=program.outputs.get(number, slot.record), open=number in code.open_outputs
        )
        for number, slot in program.scope.outputs.items()
    }
    read = sorted(program.scope.inputs.items(), key=lambda each: each[1].name in LISTED_LAST)
    return models.Scope(
        reads=[_slot("$in", number, slot) for number, slot in read],
        writes=[_slot("$out", n, slot, program.assigned.get(n, ())) for n, slot in written.items()],
    )
