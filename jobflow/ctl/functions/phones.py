"""Phone numbers"""

from typing import Any

from jobflow.ctl.environment import CtlError
from jobflow.ctl.functions.guards import guarded
from jobflow.ctl.functions.table import function
from jobflow.errors import import_extra

_STYLES = ("E164", "INTERNATIONAL", "NATIONAL", "RFC3966")


def _valid(text: str | None, region: str | None) -> Any:
    library = import_extra("phonenumbers", "phone")
    try:
        number = library.parse(text, region or None)
    except library.NumberParseException:
        return None
    return number if library.is_valid_number(number) else None


@function("boolean isPhoneNumber(string text, string region)")
def is_phone_number(text: str | None, region: str | None) -> bool:
    """Whether it is a valid number, dialled in a region such as `US`. It needs the extra `phone`."""
    return _valid(text, region) is not None


@guarded("string formatPhoneNumber(string text, string region, string style)", null=None)
def format_phone_number(text: str, region: str, style: str) -> str:
    """A valid number in the style `E164`, `INTERNATIONAL`, `NATIONAL` or `RFC3966`."""
    number, library = _valid(text, region), import_extra("phonenumbers", "phone")
    if number is None or style not in _STYLES:
        raise CtlError(f'"{text}" cannot be written as a phone number in the style {style}.')
    return str(library.format_number(number, getattr(library.PhoneNumberFormat, style)))
