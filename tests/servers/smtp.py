"""aiosmtpd on loopback: plain, with STARTTLS or with implicit TLS."""

import asyncio
import contextlib
import email
import email.policy

import pytest

from tests.servers.base import HOST, PASSWORD, free_port
from tests.servers.http import server_tls


class Mailbox:
    """Refuses recipients named "nobody", and never confirms a mail to "slow"."""

    def __init__(self, port):
        self.port, self.ca_file = port, None
        self.messages, self.recipients, self.logins = [], [], []

    @property
    def settings(self):
        return {"smtpServer": HOST, "smtpPort": self.port}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        if envelope.rcpt_tos[0].startswith("slow"):
            await asyncio.sleep(60)
        return "250 OK"

    def authenticate(self, server, session, envelope, mechanism, given):
        from aiosmtpd.smtp import AuthResult

        self.logins.append((given.login.decode(), bool(server.transport.get_extra_info("ssl_object"))))
        return AuthResult(success=given.password.decode() == PASSWORD, handled=False)


@contextlib.contextmanager
def run_mail_server(security=None, tls_folder=None, port=None):
    from aiosmtpd.controller import Controller

    box, options = Mailbox(port or free_port()), {}
    if security:
        context, box.ca_file = server_tls(tls_folder)
        options = {"ssl_context" if security == "ssl" else "tls_context": context}
    controller = Controller(
        box,
        HOST,
        box.port,
        server_hostname="test",
        authenticator=box.authenticate,
        auth_require_tls=False,
        **options,
    )
    controller.start()
    try:
        yield box
    finally:
        controller.stop()


@pytest.fixture
def smtp():
    with run_mail_server() as box:
        yield box
