"""A memory that learns to predict one column of a table from the others, row by row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from sdm._batch import ROWS_PER_CALL, Batch
from sdm._cells import Cells, column_name
from sdm._handle import Handle, Kind, Load, Progress
from sdm._messages import M, build
from sdm._reading import ColumnType, explained, row_format, survey, warn
from sdm.connection import Connection
from sdm.errors import InvalidArgumentError
from sdm.table_results import LearnResult, Predictions
from sdm.v1 import rows_pb2
from sdm.v1 import table_pb2 as schema
from sdm.v1 import table_service_pb2 as api

# A frame, a 2-D or structured array, a dict of columns, a list of dicts, or one dict of values.
Table = npt.ArrayLike | Mapping[Any, Any] | Sequence[Mapping[Any, Any]]

# So many rows fit a reply whatever the classes.
_ALWAYS_FIT = 256


class TableMemory(Handle[schema.TableMemory]):
    """Columns match by name, and those of a plain array by position. None, NaN, pandas.NA and ""
    are missing cells, and so are those that a row's dict leaves out.

    The `reading` keywords are `missing`, `decimal`, `date_order`, `types`, `ignore`,
    `match_case`, `add_columns` and `label_delay`, as the CLI's flags of those names.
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

    @classmethod
    def create(
        cls,
        connection: Connection,
        name: str,
        *,
        label: Any,
        columns: Table | Collection[Any],
        types: Mapping[Any, ColumnType] | None = None,
        periods: Mapping[Any, float] | None = None,
        label_type: Literal["classes", "number"] | None = None,
        rule: Literal["gradient", "rogers"] = "gradient",
        locations: int | None = None,
        evolve: bool | None = None,
        match_case: bool = False,
        seed: int = 0,
        label_delay: int | None = None,
        _dry_run: bool = False,
        **reading: Any,
    ) -> "TableMemory":
        """`columns` are names, or rows to take the names and types from (they are not learned).

        `types` overrides what is inferred. `periods` makes columns cyclic: 24 for hours.
        """
        sample = _sample(columns)
        given = {column_name(key) for key in [label, *(types or {}), *(periods or {})]}
        categories = [c.name for c in sample.columns if c.declared_category and c.name not in given]
        kinds: dict[Any, Any] = {**dict.fromkeys(categories, "category"), **(types or {})}
        if any(c.declared_category and c.name == column_name(label) for c in sample.columns):
            label_type = label_type or "classes"
        config = build(
            schema.TableConfig,
            label=column_name(label),
            label_type=label_type,
            rule=rule,
            locations=locations,
            evolve=evolve,
            match_case=match_case,
            seed=seed,
            label_delay=label_delay,
        )
        first = api.SurveyTableRequest(
            config=config,
            format=row_format(types=kinds, periods=periods, **reading),
            purpose=rows_pb2.SURVEY_PURPOSE_CREATE,
        )
        found = survey(connection, first, sample, api.SurveyTableResponse)
        warn(found.notes, sample)
        return cls._create(connection, name, found.config, _dry_run)

    def learn(
        self,
        rows: Table,
        labels: npt.ArrayLike | None = None,
        *,
        request_id: str | None = None,
        progress: Progress | None = None,
        **reading: Any,
    ) -> LearnResult:
        """Predicts, scores and then learns each row. Give `labels` if the rows do not hold them.

        A repeat under one `request_id` counts once.
        """
        batch = Batch.parse(rows, self.columns)
        if labels is not None:
            batch = replace(batch, columns=[*batch.columns, self._labels(labels)])
        result = self._learn(api.LearnTableRequest, batch, request_id, progress, **reading)
        if reading.get("add_columns"):
            self.config = self.stats().config
            self.columns = [column.name for column in self.config.columns]
        return result

    def label_by_key(
        self,
        keys: npt.ArrayLike,
        labels: npt.ArrayLike,
        *,
        request_id: str | None = None,
        progress: Progress | None = None,
        **reading: Any,
    ) -> LearnResult:
        """Scores what `predict` gave under each key against its label, and learns that row."""
        name = "key" if self.label != "key" else "row key"
        column = Cells.parse(name, keys if np.ndim(keys) == 1 else np.ravel(keys))
        batch = Batch([column, self._labels(labels)])
        return self._learn(api.LabelTableRequest, batch, request_id, progress, key=name, **reading)

    def predict(
        self,
        rows: Table,
        *,
        remember_by: Any = None,
        request_id: str | None = None,
        progress: Progress | None = None,
        **reading: Any,
    ) -> Predictions:
        """Learns nothing, and ignores a label column.

        With `remember_by`, the memory keeps each row under its cell in that column, for
        `label_by_key`. A repeat under one `request_id` then counts once.
        """
        batch = Batch.parse(rows, self.columns)
        most = ROWS_PER_CALL if remember_by is None else self._most_learned_rows()
        if len(batch) > _ALWAYS_FIT:
            most = min(most, max(self.stats().max_predict_rows, _ALWAYS_FIT))
        chunks = batch.chunks(most)
        purpose = rows_pb2.SURVEY_PURPOSE_PREDICT
        found = self._survey(batch, len(chunks), purpose, key=remember_by, **reading)
        if remember_by is not None:
            replies = self._send(
                api.RememberTableRequest, api.PredictTableResponse, batch, chunks, found.format,
                Load(self._connection, request_id, len(batch), progress),
            )
            warn([note for reply in replies for note in reply.notes], batch)
            return Predictions.from_replies(batch, replies)
        replies = []
        for chunk in chunks:
            request = self._request(api.PredictTableRequest, format=found.format)
            request.columns.extend(batch.messages(chunk))
            with explained(batch, chunk.start):
                replies.append(self._connection.call(request, api.PredictTableResponse))
            if progress:
                progress(chunk.stop, len(batch))
        return Predictions.from_replies(batch, replies)

    def explain(self) -> list[schema.ColumnImportance]:
        """Which columns and values matter, the most important first."""
        request = self._request(api.ExplainTableRequest)
        return list(self._connection.call(request, api.ExplainTableResponse).columns)

    def stats(self) -> schema.TableMemory:
        """The schema, with the inferred types, and the scores over all rows and the latest."""
        return self._describe()

    def _labels(self, labels: npt.ArrayLike) -> Cells:
        return Cells.parse(self.label, labels if np.ndim(labels) == 1 else np.ravel(labels))

    def _most_learned_rows(self) -> int:
        return min(ROWS_PER_CALL, self.description.max_learn_rows or ROWS_PER_CALL)

    def _learn(
        self,
        kind: type[api.LearnTableRequest] | type[api.LabelTableRequest],
        batch: Batch,
        request_id: str | None,
        progress: Progress | None,
        **reading: Any,
    ) -> LearnResult:
        chunks = batch.chunks(self._most_learned_rows())
        by_key = kind is api.LabelTableRequest
        purpose = rows_pb2.SURVEY_PURPOSE_LABEL if by_key else rows_pb2.SURVEY_PURPOSE_UNSPECIFIED
        found = self._survey(batch, len(chunks), purpose, **reading)
        load = Load(self._connection, request_id, len(batch), progress)
        replies = self._send(kind, api.LearnTableResponse, batch, chunks, found.format, load)
        warn([*found.notes, *(note for reply in replies for note in reply.notes)], batch, depth=2)
        return LearnResult.from_replies(replies)

    def _send(
        self,
        kind: type[Any],
        reply: type[M],
        batch: Batch,
        chunks: list[slice],
        format: rows_pb2.RowFormat,
        load: Load,
    ) -> list[M]:
        replies = []
        with load:
            for chunk in chunks:
                request = self._request(kind, format=format)
                request.columns.extend(batch.messages(chunk))
                with explained(batch, chunk.start):
                    replies.append(load.send(request, chunk.stop - chunk.start, reply))
        return replies

    def _survey(
        self,
        batch: Batch,
        chunks: int,
        purpose: Any,
        allow_absent_columns: bool = False,
        **reading: Any,
    ) -> api.SurveyTableResponse:
        """The format under which all chunks are read alike, once all have been checked."""
        if batch.single and not batch.columns:
            raise InvalidArgumentError("the row has no columns; give at least one, if only as None")
        given = row_format(**reading)
        given.require_all_columns = not (batch.from_dicts or allow_absent_columns)
        # The server surveys a lone chunk by itself, and numbers have no spelling.
        if chunks <= 1 or batch.is_plain():
            return api.SurveyTableResponse(format=given)
        first = self._request(api.SurveyTableRequest, format=given)
        first.purpose = purpose
        return survey(self._connection, first, batch, api.SurveyTableResponse)


def _sample(columns: Any) -> Batch:
    if isinstance(columns, str):
        columns = [columns]
    is_levels = getattr(columns, "nlevels", 1) > 1
    if is_levels or not hasattr(columns, "items") and all(np.isscalar(key) for key in columns):
        return Batch([Cells(column_name(key), []) for key in columns])
    return Batch.parse(columns)
