from contextlib import suppress

from pydantic import Field

from jobflow.api import Action, ActionSettings, Check, Record, Row, Size, Step, StepFailed, Url
from jobflow.mail import Mail, MailRefused, SmtpSettings, port_of, with_connection
from jobflow.storage import Location

from .limits import silence_limit


class EmailSender(Action):
    """Send a mail."""

    class Settings(SmtpSettings, ActionSettings):
        subject: str = Field("", description="The subject. Line breaks become spaces.")
        body: str = Field("", description="The message, as plain text.")
        html_body: str = Field("", description="The message, as HTML.")
        attachments: Url | list[Url] = Field("", description="Files to attach. Wildcards are allowed.")
        allow_empty: bool = Field(False, description="Send the mail even if a wildcard matches nothing.")
        max_attachment_size: Size = Field(50_000_000, description="The most that all attachments may hold.")

    result = Record.of(messageId="string", recipients="list[string]", attachmentCount="integer")
    mapped_as_variant = ("attachments",)

    def check(self, check: Check[Settings]) -> None:
        super().check(check)
        given = check.node.written.keys() | self.assigned(0)
        if not given & {"smtpServer", "connection"}:
            check.error('"smtpServer" or "connection" is required.', code="missing")
        if not given & {"to", "cc", "bcc"}:
            check.error('"to" is required.', code="missing")

    def work(self, step: Step[Settings]) -> Row:
        try:
            return _send(step)
        except MailRefused as error:
            step.may_have_acted = False
            raise StepFailed(error.message, error.hint, is_final=not error.is_temporary) from error


def _send(step: Step[EmailSender.Settings]) -> Row:
    settings = step.settings
    server: SmtpSettings = settings
    if settings.connection:
        server = with_connection(settings, step.connection(settings.connection))
        step.keep_secret("smtpPassword", server.smtp_password or "")
    if settings.smtp_server or (settings.connection and settings.smtp_port):
        step.admit(f"smtp://{server.smtp_server}:{port_of(server)}")
    mail = Mail(server, *map(step.mask, (settings.subject, settings.body, settings.html_body)))
    files, room = _attachments(step), settings.max_attachment_size
    for file in files:
        step.check_cancelled()
        with file.open_read() as stream:
            content = stream.read(room + 1)
        if (room := room - len(content)) < 0:
            message = f"With {file}, the attachments hold more than {settings.max_attachment_size:,} bytes."
            raise MailRefused(message, 'Compress them, or raise "maxAttachmentSize".')
        mail.attach(step.mask(file.name), _masked(step, file, content))
    mail.send(step.project.root, silence_limit(settings), step.about_to_act)
    return {"messageId": mail.id, "recipients": mail.recipients, "attachmentCount": len(files)}


def _attachments(step: Step[EmailSender.Settings]) -> list[Location]:
    urls, found = step.settings.attachments, []
    for url in filter(None, [urls] if isinstance(urls, str) else urls):
        files = [each for each in step.files.expand(url) if not each.describe().is_directory]
        if not files and not step.settings.allow_empty:
            raise StepFailed(f"No file to attach matches {url}.", 'Set "allowEmpty" to send the mail anyway.')
        found += files
    return list(dict.fromkeys(found))


def _masked(step: Step[EmailSender.Settings], file: Location, content: bytes) -> bytes:
    """Only text is masked: a change would damage any other file."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in content and (masked := step.mask(content.decode()).encode()) != content:
            step.warn(f"A secret in the attachment {file.name} was masked.")
            return masked
    return content
