"""A memory that learns to predict one column of a table from the others, row by row."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from sdm._batch import Batch
from sdm._cells import Cells
from sdm._handle import Handle, Kind, Load, Progress
from sdm._messages import build, enum_words
from sdm.connection import Connection
from sdm.errors import InvalidArgumentError
from sdm.table_results import LearnResult, Predictions
from sdm.v1 import table_pb2 as schema
from sdm.v1 import table_service_pb2 as api

ColumnType = Literal["number", "category", "boolean", "date", "ignored"]
# A frame, a 2-D or structured array, a dict of columns, a list of dicts, or one dict of values.
Table = npt.ArrayLike | Mapping[Any, Any] | Sequence[Mapping[Any, Any]]

_TYPES = enum_words(schema.DESCRIPTOR.enum_types_by_name["ColumnType"])
_ROW_OF_REQUEST = re.compile(r"row (\d+) of the batch \(from 0\)")


class TableMemory(Handle[schema.TableMemory]):
    """Columns match by name, and those of a plain array by position. None, NaN, pandas.NA and ""
    are missing cells, and so are those that a row's dict leaves out.
    """

    _kind = Kind(
        create=(api.CreateTableMemoryRequest, api.CreateTableMemoryResponse),
        get=(api.GetTableMemoryRequest, api.GetTableMemoryResponse),
        field="table_memory",
    )

    def __init__(self, connection: Connection, description: schema.TableMemory) -> None:
        super().__init__(connection, description)
        self.config = description.config
        self.label = description.config.label
        self.columns = [column.name for column in description.config.columns]
        self._used_columns = [
            c.name for c in description.config.columns if c.type != schema.COLUMN_TYPE_IGNORED
        ]

    @classmethod
    def create(
        cls,
        connection: Connection,
        name: str,
        *,
        label: str | int,
        columns: Table | Collection[str],
        types: Mapping[str, ColumnType] | None = None,
        periods: Mapping[str, float] | None = None,
        label_type: Literal["classes", "number"] | None = None,
        rule: Literal["gradient", "rogers"] = "gradient",
        locations: int | None = None,
        evolve: bool | None = None,
        match_case: bool = False,
        seed: int = 0,
        _dry_run: bool = False,
    ) -> "TableMemory":
        """`columns` are names, or rows to take the names and types from (they are not learned).

        `types` overrides what is inferred. `periods` makes columns cyclic: 24 for hours.
        """
        found = _sample_columns(columns)
        label = _match(str(label), [cells.name for cells in found]) or str(label)
        config = build(
            schema.TableConfig,
            label=label,
            label_type=label_type or _label_type(found, label),
            columns=_specs([c for c in found if c.name != label], types or {}, periods or {}),
            rule=rule,
            locations=locations,
            evolve=evolve,
            match_case=match_case,
            seed=seed,
        )
        return cls._create(connection, name, config, _dry_run)

    def learn(
        self,
        rows: Table,
        labels: npt.ArrayLike | None = None,
        *,
        request_id: str | None = None,
        progress: Progress | None = None,
    ) -> LearnResult:
        """Predicts, scores and then learns each row. Give `labels` if the rows do not hold them.

        A repeat under one `request_id` counts once.
        """
        batch = self._parse(rows)
        if labels is not None:
            column = Cells.parse(self.label, labels if np.ndim(labels) == 1 else np.ravel(labels))
            batch = replace(batch, columns=[*batch.columns, column])
        chunks = batch.chunks()
        if len(chunks) > 1:
            self._check_types(batch)
        replies = []
        with Load(self._connection, request_id, len(batch), progress) as load:
            for chunk in chunks:
                request = self._request(api.LearnTableRequest)
                request.columns.extend(batch.messages(chunk))
                with _rows_counted_from(chunk.start):
                    reply = load.send(request, chunk.stop - chunk.start, api.LearnTableResponse)
                replies.append(reply)
        return LearnResult.from_replies(replies)

    def predict(self, rows: Table, *, progress: Progress | None = None) -> Predictions:
        """Learns nothing, and ignores a label column."""
        batch = self._parse(rows)
        chunks = batch.chunks()
        if len(chunks) > 1:
            self._check_types(batch, with_label=False)
        replies = []
        for chunk in chunks:
            request = self._request(api.PredictTableRequest)
            request.columns.extend(batch.messages(chunk))
            with _rows_counted_from(chunk.start):
                replies.append(self._connection.call(request, api.PredictTableResponse))
            if progress:
                progress(chunk.stop, len(batch))
        return Predictions.from_replies(batch, replies)

    def explain(self) -> list[schema.ColumnImportance]:
        """Which columns and values matter, the most important first."""
        request = self._request(api.ExplainTableRequest)
        return list(self._connection.call(request, api.ExplainTableResponse).columns)

    def stats(self) -> schema.TableMemory:
        """The schema, with the inferred types, and the score over all rows so far."""
        return self._describe()

    def _parse(self, rows: Table) -> Batch:
        batch = Batch.parse(rows, self.columns)
        if not batch.from_dicts:
            given = {cells.name for cells in batch.columns}
            if absent := [name for name in self._used_columns if _match(name, given) is None]:
                raise InvalidArgumentError(
                    f"the rows lack the columns {absent!r:.200}; if unknown, add them as None"
                )
        elif batch.single and not batch.columns:
            raise InvalidArgumentError("the row has no columns; give at least one, if only as None")
        return batch

    def _check_types(self, batch: Batch, with_label: bool = True) -> None:
        """The server would find a stray word only once the chunks before it had gone in."""
        config = self.stats().config
        types = {column.name: _TYPES.get(column.type) for column in config.columns}
        if with_label and config.label_type == schema.LABEL_TYPE_NUMBER:
            types[self.label] = "number"
        for cells in batch.columns:
            if (name := _match(cells.name, types)) is not None:
                cells.check(types[name])


@contextmanager
def _rows_counted_from(first: int) -> Iterator[None]:
    """The server numbers the rows of one request, but the caller knows only the whole table."""
    try:
        yield
    except InvalidArgumentError as error:
        error.args = (_ROW_OF_REQUEST.sub(lambda row: f"row {first + int(row[1])}", str(error), 1),)
        raise


def _match(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that the server would take `name` for."""

    def loosely(text: str) -> str:
        return re.sub("[-_. ]", "", text).lower()

    if name in names:
        return name
    return next((other for other in names if loosely(other) == loosely(name)), None)


def _sample_columns(columns: Any) -> list[Cells]:
    if isinstance(columns, str):
        columns = [columns]
    if not hasattr(columns, "items") and all(isinstance(name, (str, int)) for name in columns):
        return [Cells(str(name), []) for name in columns]
    return Batch.parse(columns).columns


def _label_type(found: list[Cells], label: str) -> str | None:
    return "classes" if any(c.name == label and c.holds_names() for c in found) else None


def _specs(
    found: list[Cells], types: Mapping[str, str], periods: Mapping[str, float]
) -> list[schema.ColumnSpec]:
    if both := [name for name in periods if types.get(name, "number") != "number"]:
        raise InvalidArgumentError(
            f"periods makes {both[0]!r} a cyclic number, but types makes it {types[both[0]]!r}; "
            "leave it out of one of them"
        )
    kinds = {**types, **dict.fromkeys(periods, "cyclic")}
    if unknown := [name for name in kinds if all(cells.name != name for cells in found)]:
        raise InvalidArgumentError(f"types or periods names {unknown}, but there is no such column")
    return [
        build(
            schema.ColumnSpec,
            name=cells.name,
            type=kinds.get(cells.name) or ("category" if cells.holds_categories() else None),
            period=periods.get(cells.name),
        )
        for cells in found
    ]
