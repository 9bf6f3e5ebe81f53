"""From gpg's status lines, which its doc/DETAILS describes, to a cause and a hint."""

from collections.abc import Sequence
from typing import NamedTuple

Fault = tuple[str, str]

# Error codes of libgpg-error: a bad passphrase, and none.
_PASSPHRASE_CODES = (11, 177)
_WRONG_PASSPHRASE = "the passphrase is wrong or missing", 'Check "passphrase".'
_NEW_KEY = "Ask its owner for the current key."
_FLAWED_SIGNATURES = {
    "BADSIG": ("its signature by the key {} does not match its content", "Ask the sender for it again."),
    "EXPKEYSIG": ("it is signed by the key {}, which has expired", _NEW_KEY),
    "REVKEYSIG": ("it is signed by the key {}, which is revoked", _NEW_KEY),
    "EXPSIG": ("its signature by the key {} has expired", "Ask the sender for it again."),
    "NO_PUBKEY": (
        "it is signed by the key {}, which is not the signer's key",
        'If the sender confirms that key, add it to "signerKeyFile".',
    ),
}


class Report(NamedTuple):
    succeeded: bool
    # The words of each status line, by its first one.
    status: dict[str, list[list[str]]]
    complaint: str

    def key_ids(self, name: str) -> list[str]:
        return [words[0] for words in self.status.get(name, ())]

    @property
    def has_wrong_passphrase(self) -> bool:
        lines = [*self.status.get("ERROR", ()), *self.status.get("FAILURE", ())]
        codes = [words[1].partition("_")[0] for words in lines if words[1:]]
        return any(code.isdecimal() and int(code) & 0xFFFF in _PASSPHRASE_CODES for code in codes)


def encryption_fault(report: Report) -> Fault | None:
    if report.succeeded:
        return None
    if report.has_wrong_passphrase:
        return _WRONG_PASSPHRASE
    for _, *name in (*report.status.get("INV_RECP", ()), *report.status.get("INV_SGNR", ())):
        if "KEYEXPIRED" in report.status:
            return f"the key {' '.join(name)} has expired", _NEW_KEY
    return report.complaint, 'Check the keys, "passphrase" and "recipients".'


def decryption_fault(report: Report, signers: Sequence[str]) -> Fault | None:
    if "--max-output" in report.complaint:
        return "it is larger than the limit", 'Raise "maxSize".'
    if "BADSIG" in report.status:  # gpg stops there.
        return _why_not_signed(report)
    if "DECRYPTION_OKAY" not in report.status:
        return _why_not_decrypted(report)
    if signers and not _is_signed(report, signers):
        return _why_not_signed(report)
    return None if report.succeeded else (report.complaint, "Ask the sender for it again.")


def _why_not_decrypted(report: Report) -> Fault:
    status, recipients = report.status, report.key_ids("ENC_TO")
    if report.succeeded:
        return "it is not encrypted", "Ask the sender for an encrypted file."
    if "PLAINTEXT" not in status:
        if report.has_wrong_passphrase:
            return _WRONG_PASSPHRASE
        if recipients and set(recipients) <= set(report.key_ids("NO_SECKEY")):
            return (
                f"it is encrypted for the key {' and '.join(recipients)}, which is not the one given",
                "Use that private key, or have the sender encrypt for your current public key.",
            )
    if "not integrity protected" in report.complaint or "--ignore-mdc-error" in report.complaint:
        return "it has no integrity check", "Ask the sender to turn on the integrity packet (MDC)."
    return (
        f"it is cut short, damaged or not OpenPGP ({report.complaint})",
        "Check that all of the file has arrived, or ask for it again.",
    )


def _is_signed(report: Report, signers: Sequence[str]) -> bool:
    # VALIDSIG ends with the primary key's fingerprint, and comes for expired and revoked keys too.
    good = tuple(report.key_ids("GOODSIG"))
    return any(
        words[-1] in signers and words[0].endswith(good) for words in report.status.get("VALIDSIG", ())
    )


def _why_not_signed(report: Report) -> Fault:
    # A good signature here is by our own key.
    for name, (cause, hint) in (_FLAWED_SIGNATURES | {"GOODSIG": _FLAWED_SIGNATURES["NO_PUBKEY"]}).items():
        for key_id in report.key_ids(name):
            return cause.format(key_id), hint
    if "ERRSIG" in report.status:
        return f"its signature cannot be checked ({report.complaint})", "Ask the sender how it was signed."
    return "it is not signed", "Ask the sender to sign it as they encrypt it."
