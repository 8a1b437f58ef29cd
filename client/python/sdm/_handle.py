"""What the classes for each kind of memory share."""

from collections.abc import Callable
from typing import Any

from google.protobuf.message import Message

from sdm._messages import M, build, random_id
from sdm.client import delete_memory
from sdm.connection import Connection
from sdm.errors import SdmError
from sdm.v1.memory_pb2 import Memory

# Told how many rows are done, of how many.
Progress = Callable[[int, int], object]

# After these, the change may or may not have been made.
_IN_DOUBT = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "INTERNAL", "UNKNOWN")


class Handle:
    """One memory. It never reaches a later memory of the same name."""

    def __init__(self, connection: Connection, memory: Memory) -> None:
        self._connection = connection
        self._memory = memory

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} at {self._connection.server}>"

    @property
    def name(self) -> str:
        return self._memory.name

    def delete(self) -> None:
        delete_memory(self._connection, self._memory)

    def _request(self, kind: type[M], /, **fields: Any) -> M:
        if "memory_id" in kind.DESCRIPTOR.fields_by_name:
            fields["memory_id"] = self._memory.id
        return build(kind, name=self.name, **fields)


class Load:
    """One job that is cut into several changes. Their ids follow from the load's, so sending the
    same rows again under the same id skips the changes that went in and makes the rest.

    As a context manager, it adds to a failure how far the load got and how to resume it.
    """

    def __init__(
        self, connection: Connection, request_id: str | None, rows: int, progress: Progress | None
    ) -> None:
        self.id = request_id or random_id()
        self._connection = connection
        self._progress = progress
        self._rows = rows
        self._rows_done = 0
        self._rows_in_flight = 0
        self._changes = 0

    def send(self, request: Message, rows: int, reply: type[M]) -> M:
        request.MergeFrom(build(type(request), request_id=f"{self.id}/{self._changes}"))
        self._rows_in_flight = rows
        outcome = self._connection.call(request, reply)
        self._rows_in_flight = 0
        self._changes += 1
        self._rows_done += rows
        if self._progress:
            self._progress(self._rows_done, self._rows)
        return outcome

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, SdmError):
            doubtful = self._rows_in_flight if error.code in _IN_DOUBT else 0
            if self._rows_done or doubtful:
                error.request_id, error.rows_done = self.id, self._rows_done
                error.args = (f"{error}\n{self._how_to_resume(doubtful)}",)
        elif isinstance(error, KeyboardInterrupt):
            error.args = (self._how_to_resume(self._rows_in_flight),)

    def _how_to_resume(self, doubtful: int) -> str:
        return (
            f"{self._rows_done} rows went in"
            + (f", and the next {doubtful} may have" if doubtful else "")
            + f". To resume, send all the same rows again with request_id={self.id!r}; none will "
            "count twice."
        )
