"""Memgraph's API for stream transformations, so that they run here unchanged."""

import datetime
import inspect
import logging
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence

import sluicebox
from sluicebox.function import Shape, mark

SOURCE_TYPE_KAFKA = "SOURCE_TYPE_KAFKA"
SOURCE_TYPE_PULSAR = "SOURCE_TYPE_PULSAR"

# For annotations.
Any = typing.Any
List = list
Map = Mapping
Nullable = typing.Optional
Number = int | float
Date = datetime.date
LocalTime = datetime.time
LocalDateTime = ZonedDateTime = datetime.datetime
Duration = datetime.timedelta


class InvalidMessageError(Exception):
    """The message's source has no such field."""


class InvalidContextError(Exception):
    """A transformation asked for the graph."""


class Message:
    """A line of a file passes for a Kafka message."""

    __slots__ = ("_message",)

    def __init__(self, message: sluicebox.Message) -> None:
        self._message = message

    def is_valid(self) -> bool:
        return True

    def source_type(self) -> str:
        is_pulsar = self._message.source == "pulsar"
        return SOURCE_TYPE_PULSAR if is_pulsar else SOURCE_TYPE_KAFKA

    def payload(self) -> bytes:
        return self._message.decoded_value or self._message.payload or b""

    def topic_name(self) -> str:
        return self._message.topic

    def key(self) -> bytes:
        return self._from_kafka("key").decoded_key or self._message.key or b""

    def timestamp(self) -> int:
        """Milliseconds since 1970, or -1 if it has none."""
        timestamp = self._from_kafka("timestamp").timestamp
        return -1 if timestamp is None else timestamp

    def offset(self) -> int:
        return self._from_kafka("offset").offset

    def _from_kafka(self, field: str) -> sluicebox.Message:
        if self._message.source == "pulsar":
            raise InvalidMessageError(
                f"mgp gives no {field} for a Pulsar message; `sluicebox.Message` does"
            )
        return self._message


class Messages:
    def __init__(self, messages: Sequence[sluicebox.Message]) -> None:
        self._messages = messages

    def is_valid(self) -> bool:
        return True

    def total_messages(self) -> int:
        return len(self._messages)

    def message_at(self, index: int) -> Message:
        return Message(self._messages[index])


class TransCtx:
    def is_valid(self) -> bool:
        return True

    @property
    def graph(self) -> typing.NoReturn:
        raise InvalidContextError(
            "a transform runs in a sandbox and cannot read the graph, so there is no "
            "context.graph. Do the lookup in the query, with MATCH"
        )


class Record:
    __slots__ = ("fields",)

    def __init__(self, **fields: Any) -> None:
        self.fields = fields


class Logger:
    debug, trace = staticmethod(logging.debug), staticmethod(logging.debug)
    info, warning = staticmethod(logging.info), staticmethod(logging.warning)
    error, critical = staticmethod(logging.error), staticmethod(logging.critical)


def transformation(function: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a function that takes the messages, optionally after a context."""
    context = [TransCtx()] * (len(inspect.signature(function).parameters) > 1)

    def over_batch(messages: list[sluicebox.Message]) -> Iterator[sluicebox.Statement]:
        returned = function(*context, Messages(messages))
        if isinstance(returned, Record | Mapping | str):
            returned = [returned]
        return map(_statement, returned or ())

    return mark(function, Shape(over_batch, takes_batch=True))


def _statement(record: object) -> sluicebox.Statement:
    if not isinstance(record, Record):
        raise TypeError(f"return mgp.Record or a list of them, not {record!r:.80}")
    if record.fields.keys() != {"query", "parameters"}:
        raise TypeError(
            "a record needs exactly the fields query and parameters (which may be "
            f"None), and this one has: {', '.join(record.fields)}"
        )
    return sluicebox.Statement(record.fields["query"], record.fields["parameters"])


def read_proc(function: Callable[..., Any]) -> Callable[..., Any]:
    """Procedures and functions may share a file with transformations, but never run."""
    return function


write_proc = function = read_proc


def add_batch_read_proc(*_: object) -> None:
    """As for `read_proc`."""


add_batch_write_proc = add_batch_read_proc


def __getattr__(name: str) -> type:
    """The rest of Memgraph's classes are for procedures, which name them but never run."""
    if not name[0].isupper():
        raise AttributeError(f"mgp has no {name} here, where only transformations run")
    return type(name, (Exception if name.endswith("Error") else object,), {})
