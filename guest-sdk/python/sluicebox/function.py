"""The shapes that a transform function may have."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .message import Message, Rejection
from .statement import Statement

type Outcome = Statement | Rejection | Iterable[Outcome] | None
"""What a function returns. It may also be a generator."""


SHAPE = "_sluicebox_shape"


class Shape(NamedTuple):
    """How the interpreter calls a marked function."""

    call: Callable[[Any], Outcome]
    takes_batch: bool


def mark[Marked](function: Marked, shape: Shape) -> Marked:
    """The function stays as it is, for other functions and unit tests to call."""
    setattr(function, SHAPE, shape)
    return function


def transform[Single: Callable[[Message], Outcome]](function: Single) -> Single:
    """Marks a function over one message. An exception rejects that message."""
    return mark(function, Shape(function, takes_batch=False))


def batch_transform[Batch: Callable[[list[Message]], Outcome]](
    function: Batch,
) -> Batch:
    """Marks a function over the whole batch."""
    return mark(function, Shape(function, takes_batch=True))
