"""The settings of a mail server, which EmailSender and alerts share."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from jobflow.model.settings import ConnectionName, Password, Settings

AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Addresses = str | list[str]


class SmtpSettings(Settings):
    connection: ConnectionName | None = Field(
        None, description="An `smtp://` or `smtps://` connection, in place of `smtpServer`."
    )
    smtp_server: str | None = Field(None, description="The mail server's host name.")
    smtp_port: int | None = Field(
        None, ge=1, le=65535, description="Its port: by default 25, 587 with STARTTLS, or 465 with SSL."
    )
    smtp_user: str | None = Field(None, description="The account to log in to.")
    smtp_password: Password | None = Field(None, description="Its password.")
    conn_security: Annotated[Literal["auto", "none", "starttls", "ssl"], AnyCase] = Field(
        "auto", description='"auto" is SSL on port 465, and elsewhere STARTTLS if the server offers it.'
    )
    ca_file: str | None = Field(None, description="A PEM file of the certificates to trust.")
    trust_invalid_certificate: bool = Field(False, description="Do not verify the server's certificate.")
    allow_clear_password: bool = Field(
        False, description="Send the password to another machine even without encryption."
    )
    from_: str | None = Field(None, description="The sender: by default the account, or jobflow@ this host.")
    to: Addresses = Field("", description="The recipients, as a list or separated by commas.")
    cc: Addresses = Field("", description="Recipients of a copy.")
    bcc: Addresses = Field("", description="Recipients whom the others do not see.")
    reply_to: Addresses = Field("", description="Where replies go.")
