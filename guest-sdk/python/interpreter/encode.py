"""Values into the contract's postcard encoding."""

import dataclasses
import json.encoder
import struct
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NoReturn
from zoneinfo import ZoneInfo

from sluicebox import Duration, Point

FLOAT, TEXT, LIST, MAP, BYTES, DATE, LOCAL_TIME, TIME = (
    bytes([tag]) for tag in range(3, 11)
)
LOCAL_DATETIME, DATETIME, ZONED_DATETIME, DURATION, POINT_2D, POINT_3D, JSON = (
    bytes([tag]) for tag in range(11, 18)
)
EPOCH, SECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(seconds=1)


def _not_json(_: object) -> NoReturn:
    raise TypeError


# `json.dumps` makes this anew for each value, which takes as long as using it.
_to_json = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
    None, _not_json, json.encoder.encode_basestring, None, ":", ",", False, False, False
)


def uint(number: int) -> bytes:
    if number < 0x80:
        return number.to_bytes()
    return (number & 0x7F | 0x80).to_bytes() + uint(number >> 7)


def encode(value: object) -> bytes:
    """Whatever JSON can hold goes as JSON, since that encoder is written in C."""
    try:
        text = "".join(_to_json(value, 0)).encode()
    except TypeError, ValueError:
        return _typed(value)
    return JSON + uint(len(text)) + text


def _typed(value: Any) -> bytes:
    match value:
        case Mapping():
            entries = (_entry(key, item) for key, item in value.items())
            return MAP + uint(len(value)) + b"".join(entries)
        case list() | tuple():
            return LIST + uint(len(value)) + b"".join(map(encode, value))
        case float():
            return FLOAT + struct.pack("<d", value)
        case str():
            raise ValueError(
                f"{value!a:.80} has half of a surrogate pair, so is no text"
            )
        case bytes() | bytearray() | memoryview():
            return BYTES + _sized(bytes(value))
        case datetime():
            return _datetime(value)
        case date():
            return DATE + _ints((value - EPOCH.date()).days)
        case time():
            return _time(value)
        case timedelta():
            # Python gives -1 s as -1 day and 86,399 s, which Cypher would keep apart.
            sign, size = -1 if value.days < 0 else 1, abs(value)
            parts = size.days, size.seconds, size.microseconds * 1000
            return DURATION + _ints(0, *(sign * part for part in parts))
        case Duration(months, days, seconds, nanos):
            return DURATION + _ints(months, days, seconds, nanos)
        case Point(srid, x, y, None):
            return POINT_2D + uint(srid) + struct.pack("<2d", x, y)
        case Point(srid, x, y, z):
            return POINT_3D + uint(srid) + struct.pack("<3d", x, y, z)
        case _ if dataclasses.is_dataclass(value):
            fields = dataclasses.fields(value)
            return encode({field.name: getattr(value, field.name) for field in fields})
    raise TypeError(
        f"a parameter cannot be of type {type(value).__name__}; "
        "convert it with str(), float(), list() or the like"
    )


def _datetime(value: datetime) -> bytes:
    offset = value.utcoffset()
    since = (value.replace(tzinfo=UTC) if offset is None else value) - EPOCH
    instant = _ints(since // SECOND) + uint(since.microseconds * 1000)
    if offset is None:
        return LOCAL_DATETIME + instant
    if isinstance(value.tzinfo, ZoneInfo) and value.tzinfo.key:
        return ZONED_DATETIME + instant + _sized(value.tzinfo.key.encode())
    return DATETIME + instant + _ints(offset // SECOND)


def _time(value: time) -> bytes:
    seconds = (value.hour * 60 + value.minute) * 60 + value.second
    nanos = _ints(seconds * 10**9 + value.microsecond * 1000)
    if value.tzinfo is None:
        return LOCAL_TIME + nanos
    if (offset := value.utcoffset()) is None:
        raise ValueError("a time of day needs a fixed offset, not a named zone")
    return TIME + nanos + _ints(offset // SECOND)


def _entry(key: object, item: object) -> bytes:
    try:
        return _key(key) + encode(item)
    except TypeError as error:
        raise TypeError(f"{key}: {error}") from None


def _key(key: object) -> bytes:
    """A number, a boolean or None becomes text, as it does in JSON."""
    if isinstance(key, int | float | None):
        key = json.dumps(key)
    if not isinstance(key, str):
        raise TypeError(f"a map's keys must be text, not {type(key).__name__}")
    return TEXT + _sized(key.encode())


def _ints(*numbers: int) -> bytes:
    return b"".join(uint(2 * n if n >= 0 else -2 * n - 1) for n in numbers)


def _sized(content: bytes) -> bytes:
    return uint(len(content)) + content
