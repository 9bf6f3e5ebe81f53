"""Everything that a component needs from the engine. `jobflow.ctl` and `jobflow.storage` are public too."""

from jobflow.ctl import ALL, OK, SKIP, STOP, CtlError, Slot
from jobflow.ctl.types import UNKNOWN, Record, Row, Type, parse_type
from jobflow.ctl.types import Field as RecordField
from jobflow.errors import JobflowError, did_you_mean, import_extra
from jobflow.journal import status
from jobflow.model.check import Check
from jobflow.model.control_files import ControlField, ControlFile, from_strptime, read_control_file
from jobflow.model.declaration import Port, Ports
from jobflow.model.entry_urls import check_entry_urls, named_urls
from jobflow.model.inference import adapter, common_type, opposite, union
from jobflow.model.job import Code, Job, Source
from jobflow.model.project import Project
from jobflow.model.settings import (
    ConnectionName,
    Ctl,
    Duration,
    Executor,
    Headers,
    InlineJob,
    JobUrl,
    Password,
    Script,
    Settings,
    Size,
    Sql,
    Url,
)
from jobflow.model.templates import REFERENCE
from jobflow.model.values import coerce, format_duration, milliseconds, parse_duration, to_json, to_text
from jobflow.reading.documents import DocumentReader, DocumentSettings, NestedSettings
from jobflow.reading.file import CHARSET_HINT, InputFile
from jobflow.reading.headings import filled, text_record
from jobflow.reading.levels import Level, Presence, each_value
from jobflow.reading.reader import Reader, value_reader
from jobflow.reading.settings import ReaderSettings, TextReaderSettings
from jobflow.reading.table import Fault, Table
from jobflow.runtime.action import Action, ActionSettings, Results, Retry
from jobflow.runtime.action_runner import ActionRunner, within_time
from jobflow.runtime.component import Component
from jobflow.runtime.context import Context
from jobflow.runtime.data import DataComponent, Stream
from jobflow.runtime.effects import Effects, Transaction
from jobflow.runtime.embedding import run_subgraph
from jobflow.runtime.failures import Halt, StepFailed
from jobflow.runtime.intake import WRAPPINGS, IntakeFile, canonical_name, content_hash, file_ids
from jobflow.runtime.memory import machine_memory
from jobflow.runtime.overrides import overridable, overridden
from jobflow.runtime.ports import ROWS_PER_BATCH, Input, Output
from jobflow.runtime.programs import RunningProgram
from jobflow.runtime.results import RunResult
from jobflow.runtime.run import RunRequest
from jobflow.runtime.services import Services
from jobflow.runtime.step import Outcome, Step
from jobflow.runtime.tokens import Batch, Group, Origin, Token
from jobflow.text import storable

__all__ = [
    "ALL",
    "CHARSET_HINT",
    "OK",
    "REFERENCE",
    "ROWS_PER_BATCH",
    "SKIP",
    "STOP",
    "UNKNOWN",
    "WRAPPINGS",
    "Action",
    "ActionRunner",
    "ActionSettings",
    "Batch",
    "Check",
    "Code",
    "Component",
    "ConnectionName",
    "Context",
    "ControlField",
    "ControlFile",
    "Ctl",
    "CtlError",
    "DataComponent",
    "DocumentReader",
    "DocumentSettings",
    "Duration",
    "Effects",
    "Executor",
    "Fault",
    "Group",
    "Halt",
    "Headers",
    "InlineJob",
    "Input",
    "InputFile",
    "IntakeFile",
    "Job",
    "JobUrl",
    "JobflowError",
    "Level",
    "NestedSettings",
    "Origin",
    "Outcome",
    "Output",
    "Password",
    "Port",
    "Ports",
    "Presence",
    "Project",
    "Reader",
    "ReaderSettings",
    "Record",
    "RecordField",
    "Results",
    "Retry",
    "Row",
    "RunRequest",
    "RunResult",
    "RunningProgram",
    "Script",
    "Services",
    "Settings",
    "Size",
    "Slot",
    "Source",
    "Sql",
    "Step",
    "StepFailed",
    "Stream",
    "Table",
    "TextReaderSettings",
    "Token",
    "Transaction",
    "Type",
    "Url",
    "adapter",
    "canonical_name",
    "check_entry_urls",
    "coerce",
    "common_type",
    "content_hash",
    "did_you_mean",
    "each_value",
    "file_ids",
    "filled",
    "format_duration",
    "from_strptime",
    "import_extra",
    "machine_memory",
    "milliseconds",
    "named_urls",
    "opposite",
    "overridable",
    "overridden",
    "parse_duration",
    "parse_type",
    "read_control_file",
    "run_subgraph",
    "status",
    "storable",
    "text_record",
    "to_json",
    "to_text",
    "union",
    "value_reader",
    "within_time",
]
