"""One message, as a transform sees it."""

from collections.abc import Sequence
from json import JSONDecodeError, JSONDecoder
from typing import Any, NamedTuple

_decode = JSONDecoder().decode


class Rejection(Exception):
    """Says that a message cannot be used. Make one with `Message.reject`."""

    def __init__(self, message: Message, reason: str) -> None:
        super().__init__(reason)
        self.message = message


class Message(NamedTuple):
    payload: bytes | None
    """None for a tombstone."""
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()
    """In order. A name may repeat."""
    source: str = "file"
    """`kafka`, `pulsar` or `file`."""
    topic: str = ""
    """For a file, its name."""
    partition: int = 0
    offset: int = 0
    """For a file, the line number. For Pulsar, how many messages were read before it."""
    id: str | None = None
    """For Pulsar, the message id, as `ledger:entry:index`."""
    timestamp: int | None = None
    """Milliseconds since 1970. Lines of a file have none."""
    batch_index: int = 0
    decoded_key: bytes | None = None
    """As JSON, where the stream has decoded it by its schema."""
    decoded_value: bytes | None = None
    """The same for the payload."""

    def text(self) -> str:
        """The payload as UTF-8 text, or the decoded value as JSON. Else it rejects the message."""
        if self.payload is None:
            raise self.reject(
                "the message is a tombstone; check `message.payload` before reading it"
            )
        try:
            return (self.decoded_value or self.payload).decode()
        except UnicodeDecodeError as error:
            raise self.reject(f"the payload is not UTF-8 text: {error}") from None

    def json(self) -> Any:
        """The payload read as JSON, or the decoded value. Else it rejects the message."""
        try:
            return _decode(self.text())
        except JSONDecodeError as error:
            raise self.reject(f"the payload is not JSON: {error}") from None

    def key_json(self) -> Any:
        """The same for the key."""
        if self.key is None:
            raise self.reject("the message has no key")
        try:
            return _decode((self.decoded_key or self.key).decode())
        except ValueError as error:
            raise self.reject(f"the key is not JSON: {error}") from None

    def header(self, name: str) -> bytes | None:
        """The value of the last header with this name."""
        return dict(self.headers).get(name)

    def reject(self, reason: str) -> Rejection:
        """Raise it, or return or yield it among the statements."""
        return Rejection(self, reason)
