"""The functions that README.md describes."""

import itertools
import logging
import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

from sluicebox import Duration, Point, Statement, batch_transform, setting, transform

counter = itertools.count()


def value(v):
    return Statement("RETURN $v", v=v)


@transform
def fields(m):
    content = [m.key, m.payload, m.header("h")]
    return value(
        [m.source, m.topic, m.partition, m.offset, m.timestamp, content, m.headers]
    )


@transform
def values(_):
    instant = datetime(2023, 11, 14, 22, 13, 20, 123_000, UTC)
    yield value([-(2**63), 2**63 - 1, 2.0, -0.5, math.inf, 'é"\n😀', True, None])
    yield value(
        [
            date(1969, 12, 31),
            time(1, 2, 3, 4),
            time(1, tzinfo=timezone(timedelta(minutes=-30))),
            instant.replace(tzinfo=None),
            instant.astimezone(timezone(timedelta(hours=2))),
            instant.astimezone(ZoneInfo("Europe/Zagreb")),
            datetime.fromtimestamp(-0.001, UTC),
        ]
    )
    yield value(
        [Duration(14, -2, 3, 500_000_000), Point(4326, 16, 45.5), Point(9157, 1, 2, 3)]
    )
    yield value({"deep": [b"\x00\xff"]})


@transform
def echo(message):
    return value(message.json())


@transform
def keyed(message):
    return value(message.key_json())


def explode():
    raise RuntimeError("on purpose")  # The test looks for this line.


@transform
def obey(message):
    match message.text():
        case "none":
            return None
        case "two":
            return [value(1), Statement("RETURN 2")]
        case "reject":
            raise message.reject("not wanted")
        case "explode":
            explode()
        case "log":
            logging.getLogger().warning("careful")
    return value(next(counter))


@batch_transform
def whole(messages):
    for message in messages:
        if message.text() == "reject":
            yield message.reject("not wanted")
        else:
            yield value(len(messages)).for_message(message)


@transform
def configured(_):
    return value([setting("first"), setting("second", "default")])
