"""What a function returns, into the contract's output."""

from collections.abc import Iterable, Mapping

from encode import LIST, encode, uint
from errors import describe
from sluicebox import Rejection, Statement
from wit_world.exports import transform as wit

TRACED = 10
"""Rejections in a batch that get a stack trace, which is slow to make."""


class Output:
    def __init__(self) -> None:
        self.queries: dict[str, int] = {}
        self.statements: list[int] = []
        self.origins: list[int] = []
        self.parameters: list[bytes] = []
        self.rejections: list[wit.Rejection] = []

    def add(self, outcome: object, origin: int) -> None:
        """Encodes at once, as the function may go on to change what it returned."""
        if isinstance(outcome, Statement):
            query, queries = outcome.query, self.queries
            if outcome.message is not None:
                origin = outcome.message.batch_index
            try:
                parameters = encode(outcome.parameters)
                index = queries.get(query)
                if index is None:
                    index = self._add_query(query)
            except (TypeError, ValueError) as error:
                if origin == -1:
                    raise
                return self.reject(origin, error)
            self.parameters.append(parameters)
            self.statements.append(index)
            self.origins.append(origin)
        elif isinstance(outcome, Rejection):
            self.reject(outcome.message.batch_index, outcome)
        elif isinstance(outcome, Iterable) and not isinstance(outcome, str | Mapping):
            for item in outcome:
                self.add(item, origin)
        elif outcome is not None:
            raise TypeError(f"return a Statement, several or None, not {outcome!r:.80}")

    def reject(self, message: int, error: BaseException) -> None:
        reason = describe(error, traced=len(self.rejections) < TRACED)
        self.rejections.append(wit.Rejection(message, reason))

    def pack(self) -> wit.Output:
        return wit.Output(
            list(self.queries),
            self.statements,
            self.origins,
            wit.Encoding.POSTCARD,
            b"".join([LIST, uint(len(self.parameters)), *self.parameters]),
            self.rejections,
        )

    def _add_query(self, query: object) -> int:
        if not isinstance(query, str):
            raise TypeError(f"a query must be text, not {type(query).__name__}")
        query.encode()  # Refuses half of a surrogate pair, on which the bindings trap.
        index = self.queries[query] = len(self.queries)
        return index
