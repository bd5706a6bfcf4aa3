"""A Cypher statement and its parameters."""

from collections.abc import Mapping
from typing import Any, Self

from .message import Message


class Statement:
    """Keep the text fixed and pass values as parameters, in a mapping or by keyword.

    They can never be read as Cypher, and statements with one text are written together.
    """

    __slots__ = ("message", "parameters", "query")

    def __init__(
        self, query: str, parameters: Mapping[str, Any] | None = None, /, **more: Any
    ) -> None:
        self.query = query
        self.parameters = more if parameters is None else {**parameters, **more}
        self.message: Message | None = None

    def for_message(self, message: Message) -> Self:
        """In a function over the batch, says which message to blame if this fails."""
        self.message = message
        return self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Statement):
            return NotImplemented
        return (self.query, self.parameters) == (other.query, other.parameters)

    def __repr__(self) -> str:
        return f"Statement({self.query!r}, {self.parameters!r})"
