"""What the classes for each kind of memory share."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from google.protobuf.message import Message

from sdm._messages import M, build, random_id
from sdm.client import delete_memory
from sdm.connection import Connection
from sdm.errors import SdmError
from sdm.v1.memory_pb2 import Memory

H = TypeVar("H", bound="Handle[Any]")
# The message that describes a memory of one kind.
D = TypeVar("D", bound=Message)

# Told how many rows are done, of how many.
Progress = Callable[[int, int], object]

# After these, the change may or may not have been made.
_IN_DOUBT = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "INTERNAL", "UNKNOWN")


@dataclass(frozen=True)
class Kind:
    """The requests and replies that create and get a memory of one kind."""

    create: tuple[type[Message], type[Message]]
    get: tuple[type[Message], type[Message]]
    field: str  # Of the description, in both replies.


class Handle(Generic[D]):
    """One memory. It never reaches a later memory of the same name.

    `description` is as of the create or open, with the defaults filled in.
    """

    _kind: ClassVar[Kind]
    create: ClassVar[Callable[..., Any]]

    def __init__(self, connection: Connection, description: D) -> None:
        self.description = description
        self._connection = connection
        self._memory: Memory = description.memory

    @classmethod
    def open(cls: type[H], connection: Connection, name: str) -> H:
        request, reply = cls._kind.get
        return cls._from_reply(connection, connection.call(build(request, name=name), reply))

    @classmethod
    def plan(cls, connection: Connection, name: str, **settings: Any) -> D:
        """A dry run of `create`: describes the memory and its cost, and creates nothing."""
        description: D = cls.create(connection, name, **settings, _dry_run=True).description
        return description

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} at {self._connection.server}>"

    @property
    def name(self) -> str:
        return self._memory.name

    def delete(self) -> None:
        delete_memory(self._connection, self._memory)

    @classmethod
    def _create(
        cls: type[H], connection: Connection, name: str, config: Message, dry_run: bool
    ) -> H:
        kind, reply = cls._kind.create
        request = create_request(kind, name, config, dry_run)
        return cls._from_reply(connection, connection.call(request, reply))

    @classmethod
    def _from_reply(cls: type[H], connection: Connection, reply: Message) -> H:
        return cls(connection, getattr(reply, cls._kind.field))

    def _describe(self) -> D:
        """The description as it is now."""
        request, reply = self._kind.get
        now: D = getattr(self._connection.call(self._request(request), reply), self._kind.field)
        return now

    def _request(self, kind: type[M], /, **fields: Any) -> M:
        return build(kind, name=self.name, memory_id=self._memory.id, **fields)


def create_request(kind: type[M], name: str, config: Message, dry_run: bool) -> M:
    return build(kind, name=name, config=config, request_id=random_id(), validate_only=dry_run)


class Load:
    """One job that is cut into several changes. Their ids follow from the load's, so sending the
    same rows again under the same id skips the changes that went in and makes the rest.

    As a context manager, it adds to a failure how far the load got and how to resume it.
    """

    def __init__(
        self, connection: Connection, request_id: str | None, rows: int, progress: Progress | None
    ) -> None:
        self.id = request_id or f"load-{int(time.time()):08x}-{random_id()}"
        self._mark = "" if request_id else "+"  # It tells the server that this is no repeat.
        self._connection = connection
        self._progress = progress
        self._rows = rows
        self._rows_done = 0
        self._rows_in_flight = 0
        self._changes = 0

    def send(self, request: Message, rows: int, reply: type[M]) -> M:
        request_id = f"{self._mark}{self.id}/{self._changes}"
        request.MergeFrom(build(type(request), request_id=request_id))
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
            + ". None will count twice if you send all the same rows again with "
            + f"request_id={self.id!r}"
        )
