import asyncio
import codecs
import re
import shlex
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from pydantic import Field

from jobflow import api
from jobflow.api import (
    Action,
    ActionSettings,
    Check,
    ConnectionName,
    JobflowError,
    Record,
    Row,
    Script,
    Slot,
    Step,
    StepFailed,
    Url,
)
from jobflow.storage import Location

from .capture import MAX_CAPTURED_BYTES, Capture
from .script_text import cleaned, interpreter_of, invocation

if TYPE_CHECKING:
    from .remote import RemoteScript

# Linux takes at most 128 KiB in one argument.
MAX_INLINE_LENGTH = 30_000
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class ExecuteScript(Action):
    """Run a script for each token, here or over SSH. It fails if the exit status is not 0.

    Nothing is pasted into the script. Plain parameters, `environmentVariables` and whatever the input
    mapping writes to `$out.environment` arrive as environment variables. Up to 4 MiB of each output
    stream is kept as text; more goes to the file named in `stdOutFile` or `errOutFile`.
    """

    class Settings(ActionSettings):
        script: Script = Field("", description="The script. It runs under `sh`, or what its `#!` line names.")
        script_url: Url | None = Field(
            None, description="A file that holds the script. It wins over `script`."
        )
        interpreter: str | None = Field(
            None,
            description="A command to run the script with, such as `python3 ${}`; `${}` is the script's file.",
        )
        script_file_extension: str = Field("", description="For interpreters that need one.")
        working_directory: str | None = Field(
            None,
            description="By default the project's root; on another host, the URL's folder or the login folder.",
        )
        connection: ConnectionName | None = Field(
            None, description="Run it on this SSH or SFTP connection's host."
        )
        host_url: Url | None = Field(None, description="Run it on this host: `ssh://user@host`.")
        environment_variables: dict[str, str | int | float | bool | None] = Field(
            {}, description="Further variables: the only way to give a script a secret."
        )
        std_in: str | None = Field(None, description="Text for standard input.")
        std_in_file_url: Url | None = Field(None, description="A file for standard input.")
        std_out_file_url: Url | None = Field(None, description="A file for standard output.")
        err_out_file_url: Url | None = Field(None, description="A file for standard error.")
        append: bool = Field(False, description="Add to those two files rather than replace them.")
        data_charset: str = Field("utf-8", description="The encoding of the three streams.")

    result = Record.of(
        stdOut="string",
        errOut="string",
        exitValue="integer",
        reachedTimeout="boolean",
        stdOutFile="string",
        errOutFile="string",
        errException="string",
        errMessage="string",
    )

    def arguments(self, check: Check[Settings]) -> list[Slot]:
        return [Slot(Record(), "environment", open=True)]

    def check(self, check: Check[Settings]) -> None:
        super().check(check)
        settings = check.settings
        is_from_elsewhere = "scriptURL" in check.node.written or self.assigned(0) & {"script", "scriptURL"}
        if not (is_from_elsewhere or "script" in check.node.written or "script" in check.unknown):
            check.missing.add("script")
        words = set(_VARIABLE.findall(settings.script))
        if is_from_elsewhere or "RUN_DIR" in words:
            check.refer("RUN_DIR", "script")
        passed = settings.environment_variables.keys() | self.assigned(1)
        for name, parameter in check.interface.parameters.items():
            if parameter.secure and name not in passed and re.search(rf"\$\{{?{name}\b", settings.script):
                hint = f'Add "environmentVariables": {{"{name}": "${{{name}}}"}}.'
                check.warning(f'"{name}" is secure, so the script does not get it.', hint, setting="script")
        try:
            codecs.lookup(settings.data_charset)
        except LookupError:
            if "dataCharset" not in check.unknown:
                check.error(f'There is no encoding "{settings.data_charset}".', setting="dataCharset")

    def depends_on(self, step: Step[Settings]) -> Any:
        """The script's file, and the parameters that it mentions."""
        text = step.settings.script
        if url := step.settings.script_url:
            with suppress(JobflowError, OSError):
                path = _script_file(step, url).local_path
                text = path.read_text(errors="replace") if path else ""
        # A replayed step reads nothing else, and the passwords in its recorded output must be put back.
        step.run.session.masker.notice(text)
        mentioned = {name: value for name, value in _plain_parameters(step).items() if name in text}
        return (text, mentioned) if url or mentioned else None

    def failure_fields(self, error: Exception, message: str) -> Row:
        if not isinstance(error, StepFailed):
            return {"errMessage": message, "errException": message}
        return {"exitValue": 1, "reachedTimeout": True} if error.status == api.status.TIMEOUT else {}

    async def execute(self, step: Step[Settings]) -> Row:
        step.result["reachedTimeout"] = False
        host = step.settings.connection or step.settings.host_url
        # A host that came out empty is no reason to run the script here.
        if not host and {"connection", "hostURL"} & (step.written.keys() | self.assigned(0)):
            raise JobflowError(
                '"hostURL" or "connection" is empty.', "Leave both out to run the script here."
            )
        with ExitStack() as cleanup:
            streams = {"stdOut": Capture(step.project.home), "errOut": Capture(step.project.home)}
            for stream in streams.values():
                cleanup.callback(stream.close)
            try:
                code = await _run(step, streams, cleanup)
            except asyncio.CancelledError:
                await _keep_output(step, streams)
                raise
            await _keep_output(step, streams)
            step.result["exitValue"] = code
            if code:
                said = streams["errOut" if streams["errOut"].size else "stdOut"].tail(
                    step.settings.data_charset, step.mask
                )
                raise StepFailed(f"The script exited with status {code}" + (f": {said}" if said else "."))
        return {}


def _plain_parameters(step: Step[Any]) -> dict[str, str]:
    """The parameters that hold no secret, as text. Worked out once for each run."""

    def work_out() -> dict[str, str]:
        texts = {name: api.to_text(value) for name, value in step.parameters.items() if value is not None}
        return {
            name: text
            for name, text in texts.items()
            if ":" not in name and not step.run.bindings.holds_secret(name)
        }

    return step.run.once(_plain_parameters, work_out)


def _variables(step: Step[ExecuteScript.Settings]) -> dict[str, str]:
    variables = dict(_plain_parameters(step))
    for name, value in (step.settings.environment_variables | step.mapped["environment"]).items():
        if not _VARIABLE.fullmatch(name):
            raise JobflowError(f'"{name}" cannot be the name of an environment variable.')
        variables[name] = api.to_text(value)
    for name in (name for name, value in variables.items() if "\0" in value):
        raise JobflowError(f'The variable "{name}" holds a NUL character.', 'Pass such data in "stdIn".')
    return variables


def _script_file(step: Step[Any], url: str) -> Location:
    """A script of the project travels to a worker that does not have it."""
    file = step.files.locate(url)
    if (
        file.local_path
        and not file.local_path.exists()
        and (sent := step.project.code_path(file.local_path)).exists()
    ):
        return step.files.locate(str(sent))
    return file


def _read(step: Step[Any], url: str) -> bytes:
    with _script_file(step, url).open_read() as stream:
        return stream.read()


def _suffix(settings: ExecuteScript.Settings) -> str:
    extension = settings.script_file_extension.lstrip(".")
    return extension and f".{extension}"


def _local_command(step: Step[ExecuteScript.Settings], written: bytes, cleanup: ExitStack) -> str:
    """The shell code that runs the script."""
    settings, code = step.settings, cleaned(written)
    interpreter = interpreter_of(code, settings.interpreter)
    # Anyone on the machine can read a command line, so a script that holds a secret goes in a file.
    is_plain = len(code) < MAX_INLINE_LENGTH and step.mask(settings.script) == settings.script
    if not (interpreter or settings.script_url) and is_plain:
        return code.decode(errors="surrogateescape")
    path = _script_file(step, settings.script_url).local_path if settings.script_url else None
    if path is None or code != written:
        from .copies import temporary_copy

        path = cleanup.enter_context(temporary_copy(code, _suffix(settings) or (path.suffix if path else "")))
    return invocation(interpreter, shlex.quote(str(path)))


def _standard_input(step: Step[ExecuteScript.Settings], cleanup: ExitStack) -> int:
    import shutil
    import tempfile

    settings = step.settings
    source = step.files.locate(settings.std_in_file_url) if settings.std_in_file_url else None
    if source and source.local_path:
        return cleanup.enter_context(source.local_path.open("rb")).fileno()
    file = cleanup.enter_context(tempfile.TemporaryFile(dir=step.project.home))  # noqa: SIM115
    if source:
        with source.open_read() as stream:
            shutil.copyfileobj(stream, file)
    else:
        file.write((settings.std_in or "").encode(settings.data_charset))
    file.seek(0)
    return file.fileno()


async def _run(step: Step[ExecuteScript.Settings], streams: dict[str, Capture], cleanup: ExitStack) -> int:
    settings, folder = step.settings, step.project.working_folder
    if not (settings.script or settings.script_url):
        raise JobflowError("The script is empty.")
    url = settings.script_url
    code = await step.blocking(_read, step, url) if url else settings.script.encode(errors="surrogateescape")
    step.run.session.masker.notice(code.decode(errors="surrogateescape"))
    has_input = settings.std_in or settings.std_in_file_url
    stdin = await step.blocking(_standard_input, step, cleanup) if has_input else None
    receivers = streams["stdOut"].write, streams["errOut"].write
    if settings.connection or settings.host_url:
        from . import remote

        script = _for_another_host(step, cleaned(code), stdin)
        return await step.blocking(remote.run, step, script, *receivers, grace=remote.STOP_SECONDS + 1)
    if (
        settings.working_directory
        and not (folder := step.project.resolve(settings.working_directory)).is_dir()
    ):
        raise JobflowError(f'The working directory "{folder}" does not exist.')
    command = _local_command(step, code, cleanup)
    step.check_cancelled()
    return await step.processes.run(command, folder, _variables(step), *receivers, stdin)


def _for_another_host(step: Step[ExecuteScript.Settings], code: bytes, stdin: int | None) -> "RemoteScript":
    from .remote import RemoteScript

    settings = step.settings
    variables = {name: value for name, value in _variables(step).items() if _VARIABLE.fullmatch(name)}
    interpreter = interpreter_of(code, settings.interpreter)
    return RemoteScript(
        code, f"script{_suffix(settings)}", interpreter, variables, settings.working_directory, stdin
    )


async def _keep_output(step: Step[ExecuteScript.Settings], streams: dict[str, Capture]) -> None:
    """Also after a failure or a timeout, which is when the output is needed most."""
    settings = step.settings
    targets = {"stdOut": settings.std_out_file_url, "errOut": settings.err_out_file_url}
    for name, stream in streams.items():
        step.result[name] = stream.text(settings.data_charset)
        if targets[name] or stream.has_overflowed:
            # Both streams may name one file, and then the second must not replace the first.
            append = settings.append or (name == "errOut" and targets["errOut"] == targets["stdOut"])
            await step.cleaning_up(_save, step, name, stream, targets[name], append)


def _save(step: Step[Any], name: str, stream: Capture, url: str | None, append: bool) -> None:
    import shutil

    if url:
        target = step.files.locate(url)
        staged = target.stage(append=append, make_dirs=True)
        try:
            shutil.copyfileobj(stream.reread(), staged.stream)
            staged.commit()
        except BaseException:
            staged.discard()
            raise
        where = str(target)
    else:
        path = step.run.folder / f"{name}-{step.run.id}-{step.number}.txt"
        stream.save_masked(path, step.mask)
        where = str(path)
    step.result[f"{name}File"] = where
    if stream.has_overflowed:
        limit = MAX_CAPTURED_BYTES >> 20
        reason = f"the script wrote {stream.size:,} bytes there, past the limit of {limit} MiB. They are in {where}."
        step.result.setdefault("withheld", {})[name] = reason
