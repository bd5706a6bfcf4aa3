"""The shapes that a transform function may have."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from .message import Message, Rejection
from .statement import Statement

Outcome: TypeAlias = "Statement | Rejection | Iterable[Outcome] | None"
"""What a function returns. It may also be a generator."""

Single = TypeVar("Single", bound=Callable[[Message], Outcome])
Batch = TypeVar("Batch", bound=Callable[[list[Message]], Outcome])

Marked = TypeVar("Marked")

SHAPE = "_sluicebox_shape"


class Shape(NamedTuple):
    """How the interpreter calls a marked function."""

    call: Callable[[Any], Outcome]
    takes_batch: bool


def mark(function: Marked, shape: Shape) -> Marked:
    """The function stays as it is, for other functions and unit tests to call."""
    setattr(function, SHAPE, shape)
    return function


def transform(function: Single) -> Single:
    """Marks a function over one message. An exception rejects that message."""
    return mark(function, Shape(function, takes_batch=False))


def batch_transform(function: Batch) -> Batch:
    """Marks a function over the whole batch."""
    return mark(function, Shape(function, takes_batch=True))
