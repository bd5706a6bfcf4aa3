"""A Cypher statement and its parameters."""

from dataclasses import asdict, is_dataclass
from typing import Any

from .message import Message


class Statement:
    """Keep the text fixed and pass values as parameters, by keyword or together.

    Together, they are a mapping or a dataclass.
    They can never be read as Cypher, and statements with one text are written together.
    """

    __slots__ = ("message", "parameters", "query")

    def __init__(self, query: str, parameters: Any = None, **more: Any) -> None:
        if type(parameters) is not dict and is_dataclass(type(parameters)):
            parameters = asdict(parameters)
        self.query = query
        self.parameters = more if parameters is None else {**parameters, **more}
        self.message: Message | None = None

    def for_message(self, message: Message) -> Statement:
        """In a function over the batch, says which message to blame if this fails."""
        self.message = message
        return self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Statement):
            return NotImplemented
        return (self.query, self.parameters) == (other.query, other.parameters)

    def __repr__(self) -> str:
        return f"Statement({self.query!r}, {self.parameters!r})"
