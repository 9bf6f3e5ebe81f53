"""Composes and sends mail, for EmailSender and for alerts."""

import ipaddress
import mimetypes
import re
import smtplib
import socket
import ssl
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from email import policy, utils
from email.errors import NonASCIILocalPartDefect, ObsoleteHeaderDefect
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from jobflow.errors import JobflowError
from jobflow.model.settings import validate
from jobflow.model.smtp import Addresses, AnyCase, SmtpSettings

__all__ = ["AnyCase", "Mail", "MailRefused", "SmtpSettings", "port_of", "tls_context", "with_connection"]

_PORTS = {"starttls": 587, "ssl": 465}
# Bodies are encoded to 7 bits, which every server takes.
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_BLOCK_SIZE = 1 << 16
# A line may hold 998 characters, and a subject need have no space to fold at.
_LONGEST_PLAIN_SUBJECT = 900
_OPTION_NAMES = {"user": "smtpUser", "password": "smtpPassword"}


class MailRefused(JobflowError):
    """The mail was certainly not sent."""

    def __init__(self, message: str, hint: str | None = None, *, is_temporary: bool = False) -> None:
        super().__init__(message, hint)
        self.is_temporary = is_temporary


def tls_context(root: Path, ca_file: str | None, *, verify: bool = True) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=root / ca_file if ca_file else None)
    except OSError as error:
        raise JobflowError(f'Cannot read certificates from "{ca_file}": {error.strerror}.') from None
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def with_connection(settings: SmtpSettings, connection: Mapping[str, Any]) -> SmtpSettings:
    """The settings, with what they leave out taken from an smtp: or smtps: connection."""
    subject = f'The connection "{settings.connection}"'
    try:
        url = urlsplit(connection["url"])
        given: dict[str, Any] = {"smtpServer": url.hostname, "smtpPort": url.port}
    except ValueError:
        raise MailRefused(f"{subject} has no valid URL.") from None
    if url.scheme not in ("smtp", "smtps") or not url.hostname:
        raise MailRefused(f"{subject} is no mail server.", "Write it as smtp://user:password@host:port.")
    given |= {"smtpUser": unquote(url.username or ""), "smtpPassword": unquote(url.password or "")}
    given |= {"connSecurity": "ssl"} if url.scheme == "smtps" else {}
    options = {**dict(parse_qsl(url.query)), **connection}
    given |= {_OPTION_NAMES.get(name, name): value for name, value in options.items() if name != "url"}
    merged, mistakes = validate(SmtpSettings, given)
    for mistake in mistakes:
        raise MailRefused(f"{subject} cannot be used: {mistake.message}", mistake.hint)
    own = settings.model_fields_set & SmtpSettings.model_fields.keys()
    return merged.model_copy(update={name: getattr(settings, name) for name in own})


def port_of(settings: SmtpSettings) -> int:
    return settings.smtp_port or _PORTS.get(settings.conn_security, 25)


def _addresses(written: Addresses, setting: str) -> list[Address]:
    found: list[Address] = []
    for text in [written] if isinstance(written, str) else written:
        error = MailRefused(f'"{setting}" holds {text!r}, which is not a list of mail addresses.')
        # Semicolons separate too, outside quoted names.
        text = re.sub(r'("[^"]*")|;', lambda match: match[1] or ",", text or "").strip(" ,")
        try:
            header: Any = policy.default.header_factory("To", text)
        except (ValueError, IndexError, AttributeError):
            raise error from None
        harmless = ObsoleteHeaderDefect | NonASCIILocalPartDefect
        if len(text.splitlines()) > 1 or not all(isinstance(each, harmless) for each in header.defects):
            raise error
        found += header.addresses
    return found


def _one_line(text: str) -> str:
    """Also keeps the text from being read as an encoded word, which could hold anything."""
    return " ".join(text.splitlines()).replace("=?", "= ?")


def _text(text: str) -> str:
    return text.encode(errors="replace").decode()


def _subject(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and len(text) < _LONGEST_PLAIN_SUBJECT
    return Header(text, "us-ascii" if is_plain else "utf-8", header_name="Subject").encode()


def _in_header(address: Address) -> str:
    if address.addr_spec.isascii():
        return utils.formataddr((_one_line(_text(address.display_name)), address.addr_spec))
    return str(address)


def _send_content(smtp: smtplib.SMTP, content: bytes, before_end: Callable[[], None]) -> None:
    """smtplib's `data` allows one timeout for all of a large mail, and hides whether its end was sent."""
    if (reply := smtp.docmd("DATA"))[0] != 354:
        raise smtplib.SMTPDataError(*reply)
    quoted = content.replace(b"\n.", b"\n..").removesuffix(b"\r\n")
    for start in range(0, len(quoted), _BLOCK_SIZE):
        smtp.send(quoted[start : start + _BLOCK_SIZE])
    before_end()
    smtp.send(b"\r\n.\r\n")
    if (reply := smtp.getreply())[0] != 250:
        raise smtplib.SMTPDataError(*reply)


def _is_loopback(smtp: smtplib.SMTP) -> bool:
    return smtp.sock is not None and ipaddress.ip_address(smtp.sock.getpeername()[0]).is_loopback


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


class Mail:
    def __init__(self, settings: SmtpSettings, subject: str, text: str, html: str = "") -> None:
        self._settings = settings
        account = settings.smtp_user if "@" in (settings.smtp_user or "") else None
        senders = _addresses(settings.from_ or account or f"jobflow@{socket.gethostname()}", "from")
        to, cc, bcc = (_addresses(getattr(settings, name), name) for name in ("to", "cc", "bcc"))
        self.recipients = list(dict.fromkeys(each.addr_spec for each in to + cc + bcc))
        if not self.recipients or len(senders) != 1:
            raise MailRefused("A mail needs one sender and at least one recipient.", 'Set "from" and "to".')
        self._sender = senders[0].addr_spec
        self._message = message = EmailMessage(_POLICY)
        replies = _addresses(settings.reply_to, "replyTo")
        self._needs_utf8 = not all(each.addr_spec.isascii() for each in senders + to + cc + bcc + replies)
        # Folded here, since the policy's folding loses spaces and encodes the commas between addresses.
        for name, addresses in (("From", senders), ("To", to), ("Cc", cc), ("Reply-To", replies)):
            if addresses:
                message.set_raw(name, ",\n ".join(map(_in_header, addresses)))
        message.set_raw("Subject", _subject(_one_line(_text(subject))))
        message["Date"] = utils.formatdate(localtime=True)
        message["Message-ID"] = self.id = utils.make_msgid(domain=socket.gethostname())
        if html and not text:
            message.set_content(_text(html), subtype="html")
        else:
            message.set_content(_text(text))
            if html:
                message.add_alternative(_text(html), subtype="html")

    def attach(self, name: str, content: bytes) -> None:
        kind, packing = mimetypes.guess_type(f"file{Path(name).suffix}")
        if not kind or packing or kind.startswith("message/"):
            kind = "application/octet-stream"
        main, _, sub = kind.partition("/")
        self._message.add_attachment(content, maintype=main, subtype=sub, filename=_one_line(_text(name)))

    def send(
        self,
        root: Path,
        seconds: float | None,
        before_end: Callable[[], None] = lambda: None,
        *,
        allows_partial: bool = False,
    ) -> list[str]:
        """Send to every recipient or to none. With `allows_partial`, gives the refusals of the others.

        Until `before_end` is called, the mail has certainly not been delivered.
        """
        server = f"{self._settings.smtp_server}:{port_of(self._settings)}"
        try:
            with closing(self._connect(root, seconds)) as smtp:
                self._log_in(smtp, root)
                refusals = self._address(smtp, allows_partial)
                content = self._message.as_bytes(policy=_POLICY.clone(utf8=self._needs_utf8))
                _send_content(smtp, content, before_end)
                with suppress(OSError):
                    smtp.putcmd("quit")
                return refusals
        except smtplib.SMTPResponseException as error:
            what = "the login" if isinstance(error, smtplib.SMTPAuthenticationError) else "the mail"
            message = f"The mail server {server} refused {what}: {_reply(error.smtp_code, error.smtp_error)}"
            raise MailRefused(message, is_temporary=error.smtp_code < 500) from None
        except ssl.SSLCertVerificationError as error:
            message = f"The certificate of {server} is not trusted: {error.verify_message}."
            raise MailRefused(message, 'Name the certificate to trust in "caFile".') from None
        except smtplib.SMTPNotSupportedError as error:
            raise MailRefused(f"The mail server {server} cannot be used: {error}") from None
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or getattr(error, "reason", None) or error
            if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
                reason = "the server did not answer in time"
            hint = 'Check the server, the port and "connSecurity".'
            raise JobflowError(
                f"Sending mail through {server} failed: {str(reason).rstrip('.')}.", hint
            ) from None

    def _tls(self, root: Path) -> ssl.SSLContext:
        return tls_context(root, self._settings.ca_file, verify=not self._settings.trust_invalid_certificate)

    def _connect(self, root: Path, seconds: float | None) -> smtplib.SMTP:
        settings = self._settings
        if not settings.smtp_server:
            raise MailRefused("No mail server is given.", 'Set "smtpServer" or "connection".')
        host, port, own_name = settings.smtp_server, port_of(settings), socket.gethostname()
        limit: Any = seconds
        if settings.conn_security == "ssl" or (settings.conn_security == "auto" and port == _PORTS["ssl"]):
            return smtplib.SMTP_SSL(host, port, own_name, timeout=limit, context=self._tls(root))
        return smtplib.SMTP(host, port, own_name, limit)

    def _log_in(self, smtp: smtplib.SMTP, root: Path) -> None:
        settings = self._settings
        smtp.ehlo_or_helo_if_needed()
        is_offered = smtp.has_extn("starttls") and not isinstance(smtp, smtplib.SMTP_SSL)
        if settings.conn_security == "starttls" or (settings.conn_security == "auto" and is_offered):
            smtp.starttls(context=self._tls(root))
            smtp.ehlo_or_helo_if_needed()
        if not settings.smtp_user:
            return
        if not (isinstance(smtp.sock, ssl.SSLSocket) or settings.allow_clear_password or _is_loopback(smtp)):
            raise MailRefused(
                f"The connection to {settings.smtp_server} is not encrypted, so the password was not sent.",
                'Use a port with STARTTLS or SSL, or set "allowClearPassword".',
            )
        user, password = settings.smtp_user, settings.smtp_password or ""
        if (user + password).isascii():
            smtp.login(user, password)
            return
        # smtplib's own login takes only ASCII.
        credentials = b64encode(f"\0{user}\0{password}".encode()).decode()
        if (reply := smtp.docmd("AUTH", f"PLAIN {credentials}"))[0] != 235:
            raise smtplib.SMTPAuthenticationError(*reply)

    def _address(self, smtp: smtplib.SMTP, allows_partial: bool) -> list[str]:
        if (reply := smtp.mail(self._sender, ["SMTPUTF8"] if self._needs_utf8 else []))[0] != 250:
            raise smtplib.SMTPSenderRefused(*reply, self._sender)
        replies = {each: smtp.rcpt(each) for each in self.recipients}
        refused = {each: reply for each, reply in replies.items() if reply[0] not in (250, 251)}
        refusals = [f"{each} ({_reply(*reply)})" for each, reply in refused.items()]
        if refused and (not allows_partial or len(refused) == len(replies)):
            raise MailRefused(
                f"The mail server refused {', '.join(refusals)}, so the mail went to nobody.",
                is_temporary=all(code < 500 for code, _ in refused.values()),
            )
        return refusals
