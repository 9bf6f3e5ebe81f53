"""JSON and BSON"""

import json
import math
from datetime import UTC, datetime
from decimal import Decimal, DecimalException
from typing import Any

from jobflow.ctl.environment import CtlError
from jobflow.ctl.functions.binary import byte2base64
from jobflow.ctl.functions.guards import guarded
from jobflow.ctl.numbers import LONG_RANGE
from jobflow.ctl.text.display import display, quoted
from jobflow.errors import import_extra


@guarded("variant parseJson(string text)", null=None)
def parse_json(text: str) -> Any:
    """The maps, lists and values of JSON text; a whole number too large for a long is a decimal."""
    try:
        return json.loads(
            text.removeprefix("\ufeff"), parse_int=_whole, parse_float=_finite, parse_constant=_finite
        )
    except json.JSONDecodeError as error:
        raise ValueError(
            f"the text is not JSON at line {error.lineno}, column {error.colno} ({error.msg})"
        ) from None


def _whole(digits: str) -> int | Decimal:
    if len(digits) <= 20 and LONG_RANGE[0] <= int(digits) <= LONG_RANGE[1]:
        return int(digits)
    return Decimal(digits)


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{quoted(text)} is not a number that JSON can hold")
    return value


@guarded("string writeJson(variant item)")
def write_json(value: Any) -> str:
    """A value as compact JSON; dates are ISO 8601 text in UTC, and bytes are Base64."""
    if isinstance(value, dict):
        members = [f"{_json_key(key)}:{write_json(item)}" for key, item in value.items()]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join([write_json(item) for item in value]) + "]"
    if isinstance(value, datetime):
        precision = "microseconds" if value.microsecond % 1000 else "milliseconds"
        return f'"{value.isoformat(timespec=precision).replace("+00:00", "Z")}"'
    if isinstance(value, bytes):
        return f'"{byte2base64(value, False)}"'
    if isinstance(value, str):
        return json.encoder.encode_basestring(value)
    text = display(value, UTC)
    return f'"{text}"' if isinstance(value, float) and not math.isfinite(value) else text


def _json_key(key: Any) -> str:
    text = write_json(key)
    return text if text.startswith('"') else f'"{text}"'


@guarded("variant jmespath(variant item, string expression)")
def search(value: Any, expression: str) -> Any:
    """What a JMESPath expression selects from the value; null if nothing."""
    import jmespath

    try:
        return jmespath.search(expression, value)
    except (ValueError, TypeError) as error:
        reason = str(error).splitlines()[0][:200].rstrip(".:")
        raise CtlError(f"The JMESPath expression {quoted(expression)} failed: {reason}.") from None


@guarded("variant parseBson(byte bytes)", null=None)
def parse_bson(data: bytes) -> Any:
    """The map in a BSON document; an object id becomes text. Needs the `bson` extra."""
    bson = import_extra("bson", "bson")
    try:
        return _from_bson(bson.decode(data, bson.CodecOptions(tz_aware=True, tzinfo=UTC)), bson)
    except bson.errors.BSONError as error:
        raise ValueError(f"the bytes are not BSON ({error})") from None


def _from_bson(value: Any, bson: Any) -> Any:
    if isinstance(value, dict):
        return {key: _from_bson(item, bson) for key, item in value.items()}
    if isinstance(value, list):
        return [_from_bson(item, bson) for item in value]
    if isinstance(value, bson.Decimal128):
        return value.to_decimal() if value.to_decimal().is_finite() else float(value.to_decimal())
    if value is None or isinstance(value, bool | float | datetime):
        return value
    if isinstance(value, int):
        return int(value)
    return bytes(value) if isinstance(value, bytes) else str(value)


@guarded("byte writeBson(variant value)", null=None)
def write_bson(value: Any) -> bytes:
    """A map with string keys as a BSON document. Needs the `bson` extra."""
    bson = import_extra("bson", "bson")
    if not isinstance(value, dict):
        raise ValueError("a BSON document must be a map")
    registry = bson.codec_options.TypeRegistry(fallback_encoder=bson.Decimal128)
    try:
        return bytes(bson.encode(value, codec_options=bson.CodecOptions(type_registry=registry)))
    except (DecimalException, TypeError):
        raise ValueError("it holds a number with too many digits for BSON") from None
    except bson.errors.BSONError as error:
        raise ValueError(str(error)) from None
