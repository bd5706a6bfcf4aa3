"""Write a Sluicebox transform as one plain function, from a Message to Statements.

    @transform
    def bikes(message: Message) -> Statement:
        return Statement("MERGE (:Bike {serial: $serial})", message.json())

It is ordinary Python, so a unit test can call it: `bikes(Message(b'{"serial": "B7"}'))`.
Log with `logging` or `print`.
"""

from .function import Outcome, batch_transform, transform
from .message import Message, Rejection
from .settings import Misconfigured, setting, settings
from .statement import Statement
from .values import Duration, Point

__all__ = [
    "Duration",
    "Message",
    "Misconfigured",
    "Outcome",
    "Point",
    "Rejection",
    "Statement",
    "batch_transform",
    "setting",
    "settings",
    "transform",
]
