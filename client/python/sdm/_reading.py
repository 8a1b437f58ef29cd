"""What a caller may say about how rows are read, and the server's answers in the caller's terms."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from google.protobuf.message import Message

from sdm._batch import Batch
from sdm._cells import column_name
from sdm._messages import M, build
from sdm.connection import Connection
from sdm.errors import InvalidArgumentError, SdmError, SdmWarning
from sdm.v1.rows_pb2 import Note, RowFormat
from sdm.v1.table_pb2 import ColumnSpec

ColumnType = Literal["number", "category", "boolean", "date", "text", "ignored"]

_QUOTED = r'"(?:[^"\\]|\\.)*"'
# A user's text is matched too, so that nothing in it passes for a flag.
_FLAG = re.compile(rf"{_QUOTED}|--([a-z-]+)(?: ({_QUOTED})(?:=(\w+))?| (point|comma|dmy))?")


def names(given: Any) -> list[str]:
    """One column's name, or a list of them."""
    return [column_name(key) for key in (given if isinstance(given, (list, set)) else [given])]


def row_format(
    *,
    missing: str | float | Iterable[str | float] = (),
    decimal: Literal["point", "comma"] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    types: Mapping[Any, ColumnType] | None = None,
    periods: Mapping[Any, float] | None = None,
    ignore: Any = None,
    match_case: bool = False,
    add_columns: bool = False,
    label_delay: int | None = None,
    key: Any = None,
) -> RowFormat:
    """The keywords are the CLI's flags."""
    specs = [
        build(ColumnSpec, name=column_name(name), type=kind)
        for name, kind in (types or {}).items()
        if kind != "number" or name not in (periods or {})
    ]
    for name, period in (periods or {}).items():
        specs.append(build(ColumnSpec, name=column_name(name), type="cyclic", period=period))
    words = [missing] if isinstance(missing, (str, int, float)) else missing
    return build(
        RowFormat,
        missing_words=[str(word) for word in words],
        decimal_mark=decimal,
        date_order=date_order,
        types=specs,
        ignored=None if ignore is None else names(ignore),
        match_case=match_case,
        add_unknown_columns=add_columns,
        label_delay=label_delay,
        key=None if key is None else column_name(key),
    )


def survey(connection: Connection, first: Message, batch: Batch, reply: type[M]) -> M:
    """Has the server decide how to read all of `batch`, and check it."""
    chunks = batch.chunks()

    def rest() -> Iterator[Message]:
        for again in [False, True][: len(chunks)]:
            for chunk in chunks:
                yield type(first)(columns=batch.messages(chunk), again=again)

    first.MergeFrom(type(first)(columns=batch.messages(slice(0))))
    with explained(batch):
        return connection.upload(first, rest, reply)


@contextmanager
def explained(batch: Batch, first_row: int = 0) -> Iterator[None]:
    """The server numbers the rows of one call, but the caller knows only the whole table."""
    try:
        yield
    except SdmError as error:
        if isinstance(error, InvalidArgumentError) or error.code == "FAILED_PRECONDITION":
            error.args = (_reword(str(error), batch, first_row),)
        raise


def warn(notes: Iterable[Note], batch: Batch, depth: int = 1) -> None:
    """Of the first warning about each column. The user's code is `depth` calls above the caller."""
    for note in {n.column: n for n in reversed(list(notes)) if n.warns}.values():
        warnings.warn(_reword(note.text, batch, 0), SdmWarning, stacklevel=2 + depth)


def _reword(text: str, batch: Batch, first_row: int) -> str:
    def row(match: re.Match[str]) -> str:
        number = first_row + int(match[1])
        label = number if batch.index is None else batch.index[number : number + 1].tolist()[0]
        return f"row {number}" + ("" if str(label) == str(number) else f" (index {label})")

    def keyword(match: re.Match[str]) -> str:
        flag, name, kind, word = match.groups()
        if flag is None:
            return match[0]
        if kind:
            return f'types={{{name}: "{kind}"}}'
        switch = "True" if flag in ("match-case", "allow-absent-columns", "add-columns") else ""
        return f"{flag.replace('-', '_')}={name or word and repr(word) or switch}"

    return _FLAG.sub(keyword, re.sub(r"^row (\d+)", row, text))
