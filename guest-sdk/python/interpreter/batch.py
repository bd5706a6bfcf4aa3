"""The contract's columns into messages."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, count, islice, repeat

from sluicebox import Message
from wit_world.exports import transform as wit


def unpack(batch: wit.Batch) -> list[Message]:
    """Column by column, so that most loops run in C."""
    partitions = [batch.partitions[index] for index in batch.partition_indexes]
    fields = zip(
        _entries(batch.payloads),
        _entries(batch.keys),
        _headers(batch),
        [partition.source for partition in partitions],
        [partition.topic for partition in partitions],
        [partition.number for partition in partitions],
        batch.offsets,
        _texts(batch.ids),
        [None if millis == -1 else millis for millis in batch.timestamps],
        count(),
        _entries(batch.decoded_keys),
        _entries(batch.decoded_values),
    )
    return list(map(tuple.__new__, repeat(Message), fields))


def _entries(column: wit.Column) -> Iterator[bytes | None]:
    """And then absent ones, without end."""
    content, lengths = column.bytes, column.lengths
    if max(lengths, default=-1) < 0:
        return repeat(None)
    ends = accumulate(map(max, lengths, repeat(0)))
    entries = [
        None if length < 0 else content[end - length : end]
        for length, end in zip(lengths, ends)
    ]
    return chain(entries, repeat(None))


def _texts(column: wit.Column) -> Iterator[str | None]:
    return (
        None if entry is None else entry.decode(errors="replace")
        for entry in _entries(column)
    )


def _headers(batch: wit.Batch) -> Iterable[object]:
    headers = zip(_texts(batch.header_names), _entries(batch.header_values))
    return [tuple(islice(headers, n)) if n else () for n in batch.header_counts]
