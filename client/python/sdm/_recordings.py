"""Turns a frame into recordings by the server's survey, and a forecast's times into an index."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sdm._arrays import Reals
from sdm._batch import Batch
from sdm._cells import Cells, column_name
from sdm._messages import gather
from sdm._reading import explained
from sdm.connection import Connection
from sdm.v1 import sequence_service_pb2 as api


@dataclass(frozen=True, eq=False)
class Recording:
    rows: Reals
    series: dict[str, Any] = field(default_factory=dict)  # The cells that name it.
    interleaved: bool = False
    latest: bool = True
    clock: bytes = b""


def named_columns(frame: Any) -> tuple[list[tuple[str, Any]], int]:
    """A frame's columns, after those levels of its index that may be time or name series.

    Also gives the number of those levels.
    """
    columns = [(column_name(key), column) for key, column in frame.items()]
    levels = []
    for number, key in enumerate(frame.index.names):
        level = frame.index.get_level_values(number)
        name = "index" if key is None else column_name(key)
        if (key is not None or level.dtype.kind not in "iuf") and name not in dict(columns):
            levels.append((name, level.to_series()))
    return levels + columns, len(levels)


def as_batch(columns: list[tuple[str, Any]], index: Any, coordinates: Sequence[str]) -> Batch:
    """A duration that is no coordinate goes as the moment so long after 1970 began."""

    def cells(name: str, column: Any) -> Cells:
        is_duration = column.dtype.kind == "m" and name not in coordinates
        return Cells.parse(name, column + np.datetime64(0, "s") if is_duration else column)

    return Batch([cells(*column) for column in columns], index=index)


def coordinates(connection: Connection, batch: Batch, survey: api.SurveySequenceResponse) -> Reals:
    """In the order of the batch's rows."""
    chosen = [batch.columns[column].values for column in survey.roles.coordinates]
    if not any(isinstance(values, list) for values in chosen):
        return np.column_stack(chosen)
    replies = []
    for chunk in batch.chunks():
        request = api.ParseSequenceRequest(
            format=survey.format, roles=survey.roles, columns=batch.messages(chunk)
        )
        with explained(batch, chunk.start):
            replies.append(connection.call(request, api.ParseSequenceResponse))
    return gather(replies, "rows", np.float64).reshape(-1, len(chosen))


def arrange(
    rows: Reals, columns: list[tuple[str, Any]], survey: api.SurveySequenceResponse
) -> list[Recording]:
    recordings = []
    for found in survey.recordings:
        first, count, step = np.reshape(list(found.runs), (-1, 3)).T
        within = np.arange(found.rows) - np.repeat(count.cumsum() - count, count)
        order = np.repeat(first, count) + within * np.repeat(step, count)
        values = rows[order]
        values[order < 0] = np.nan  # The frame lacks these rows.
        series = {columns[i][0]: columns[i][1].iloc[found.named_row] for i in survey.roles.series}
        recordings.append(
            Recording(values, series, survey.roles.interleaved, found.latest, found.clock)
        )
    return recordings


def forecast_index(
    columns: dict[str, Any], parts: Sequence[tuple[Recording, api.PredictSequenceResponse]]
) -> Any:
    """The series and the time of each predicted row, typed as in `columns`. None without either."""
    import pandas

    def keys(recording: Recording, reply: api.PredictSequenceResponse) -> Any:
        times = {
            column.name: _like(columns.get(column.name), column, reply.local_times)
            for column in reply.times
        }
        return pandas.DataFrame(recording.series | times, index=range(len(reply.distances)))

    if not any(recording.series or reply.times for recording, reply in parts):
        return None
    table = pandas.concat([keys(*part) for part in parts])
    return table.set_index(list(table)).index


def _like(source: Any, column: Any, is_local: bool) -> Any:
    import pandas

    dtype = getattr(source, "dtype", np.dtype(object))
    if not column.texts:
        numbers = np.array(column.numbers)
        return numbers.round().astype(np.int64) if dtype.kind in "iu" else numbers
    if dtype.kind not in "mM" and not isinstance(dtype, pandas.PeriodDtype):
        return list(column.texts)
    times = pandas.DatetimeIndex([pandas.Timestamp(text) for text in column.texts])
    if isinstance(dtype, pandas.PeriodDtype):
        return times.to_period(dtype.freq)
    if dtype.kind == "m":
        return times - pandas.Timestamp(0)
    if (zone := getattr(dtype, "tz", None)) is None:
        return times
    if not is_local:
        return times.tz_convert(zone)
    first_of_two = np.ones(len(times), bool)
    return times.tz_localize(None).tz_localize(zone, first_of_two, "shift_forward")
