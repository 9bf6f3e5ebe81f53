import json

import pytest

from jobflow import JobflowError
from tests.runtime.test_secrets import FORMS
from tests.servers.base import HOST, PASSWORD
from tests.servers.relay import Relay
from tests.servers.smtp import run_mail_server

LOGIN = {"smtpUser": "me", "smtpPassword": PASSWORD}


def mail(project, box, **settings):
    project.job({"mail": {"type": "EmailSender", **box.settings, "to": "a@example.com", **settings}})
    return project


def test_a_full_mail(project, smtp):
    project.write("out/ž [1].csv", "a,b\n")
    project.write("out/b.gz", b"\x1f\x8b\xff")
    settings = {
        "to": '"Doe; J" <a@example.com>; b@example.com',
        "cc": ["c@example.com"],
        "bcc": "d@example.com",
    }
    mail(
        project,
        smtp,
        subject="Přehled\r\nBcc: x@example.com",
        body="žluť",
        htmlBody="<b>hi</b>",
        attachments="out/*",
        **settings,
    ).succeed()
    (message,) = smtp.messages
    assert smtp.recipients == [[f"{name}@example.com" for name in "abcd"]]
    assert (message["Subject"], message["Bcc"]) == ("Přehled Bcc: x@example.com", None)
    assert [message.get_body([kind]).get_content().strip() for kind in ("plain", "html")] == [
        "žluť",
        "<b>hi</b>",
    ]
    attached = {each.get_filename(): each.get_payload(decode=True) for each in message.iter_attachments()}
    assert attached == {"b.gz": b"\x1f\x8b\xff", "ž [1].csv": b"a,b\n"}


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"cc": "nobody@example.com"}, "nobody@example.com (550 No such user)"),
        ({"to": "a@example.com\nBcc: x@example.com"}, "not a list of mail addresses"),
        ({"to": "a@example.com b@example.com"}, "not a list of mail addresses"),
        ({"attachments": "*.csv"}, "No file to attach"),
        ({"attachments": "job.json", "maxAttachmentSize": "0.01kB"}, "more than 10 bytes"),
        ({"connSecurity": "STARTTLS"}, "STARTTLS"),
        (LOGIN | {"smtpPassword": "wrong"}, "refused the login"),
    ],
)
def test_nothing_is_sent_unless_all_can_be(project, smtp, settings, error):
    assert error in mail(project, smtp, **settings).fail()
    assert smtp.messages == []


@pytest.mark.parametrize(("security", "scheme"), [("starttls", "smtp"), ("ssl", "smtps")])
def test_tls_is_verified(project, tmp_path, security, scheme):
    with run_mail_server(security, tmp_path / "tls") as box:
        assert "not trusted" in mail(project, box, connSecurity=security.upper(), **LOGIN).fail()
        connection = {"url": f"{scheme}://me@{HOST}:{box.port}", "password": PASSWORD, "caFile": box.ca_file}
        project.job(
            {"mail": {"type": "EmailSender", "connection": "c", "to": "a@example.com"}},
            connections={"c": connection},
        )
        project.succeed()
        assert (box.logins, len(box.messages)) == ([("me", True)], 1)


def test_a_password_does_not_leave_the_machine_in_clear(project, smtp, monkeypatch):
    monkeypatch.setattr("jobflow.mail._is_loopback", lambda smtp: False)
    assert "password was not sent" in mail(project, smtp, **LOGIN).fail()
    assert smtp.logins == []
    mail(project, smtp, allowClearPassword=True, **LOGIN).succeed()


def test_an_account_may_have_any_letters(project, smtp):
    mail(project, smtp, **LOGIN | {"smtpUser": "žofie"}).succeed()
    assert smtp.logins == [("žofie", False)]


def test_secrets_are_masked(project, smtp, monkeypatch):
    monkeypatch.setenv("JOBFLOW_SECRET_PW", FORMS[0])
    project.write("log.txt", " ".join(FORMS))
    mail(project, smtp, subject="${secret:PW}", body=" ".join(FORMS), attachments="log.txt").succeed()
    assert smtp.messages[0]["Subject"] == "***"
    assert [part.get_content().strip() for part in smtp.messages[0].iter_parts()] == ["*** *** ***"] * 2


def test_an_unconfirmed_mail_is_in_doubt(project, smtp):
    assert (
        "may have taken effect"
        in mail(project, smtp, to="slow@example.com", timeout="500ms", retry={}).fail()
    )
    with pytest.raises(JobflowError, match="in doubt"):
        project.resume()
    assert len(smtp.messages) == 1


def test_a_job_test_sends_no_mail(project, smtp):
    mail(project, smtp).write("job.test.json", json.dumps({}))
    done = project.cli("test")
    assert "outside the test" in done.stdout + done.stderr
    assert smtp.messages == []


@pytest.mark.parametrize(("value", "names"), [('"a"', ["a"]), ('["a", "b;c"]', ["a", "b;c"])])
def test_a_mapping_gives_one_attachment_or_several(project, smtp, value, names):
    for name in names:
        project.write(name, "text")
    mail(project, smtp, inputMapping=f"$out.0.attachments = {value};").succeed()
    assert [each.get_filename() for each in smtp.messages[0].iter_attachments()] == names


def test_long_headers_in_any_letters_and_leading_dots_arrive_whole(project, smtp):
    subject, body = "Müller Zahlungsverkehrsübersicht Übersicht für", "a\n.\n..b\n."
    names = {"a 日本語のレポート": f"u0{'x' * 15}@example.com", "Müller, a": "u1@example.com"}
    to = [f'"{name}" <{address}>' for name, address in names.items()]
    mail(project, smtp, subject=subject, body=body, to=to, cc="Žofie <žofie@example.com>").succeed()
    mail(project, smtp, subject=subject, body=body, to=to).succeed()
    assert smtp.recipients[0][-1] == "žofie@example.com"
    for message in smtp.messages:
        assert (message["Subject"], message.get_content().splitlines()) == (subject, body.splitlines())
        assert {each.display_name: each.addr_spec for each in message["To"].addresses} == names


@pytest.mark.parametrize(("fault", "cause"), [("cut", "failed"), ("freeze", "did not answer in time")])
def test_a_mail_that_broke_off_is_sent_by_a_resume(project, smtp, monkeypatch, fault, cause):
    project.write("large.bin", bytes(4_000_000))
    with Relay(smtp.port, narrow=True) as relay, monkeypatch.context() as patch:
        patch.setattr("jobflow_components.services.limits.SILENCE_SECONDS", 1)
        relay.break_after(50_000, fault)
        assert cause in mail(project, smtp, smtpPort=relay.port, attachments="large.bin").fail()
        relay.mend()
        patch.undo()
        assert project.resume().ok
    assert len(smtp.messages) == 1
