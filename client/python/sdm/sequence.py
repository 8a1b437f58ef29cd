"""A memory of trajectories, which learns each row at the rows that came before it."""

import datetime
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from sdm import _recordings
from sdm._arrays import Reals, Rows, check_passes, is_frame, is_series
from sdm._batch import Batch
from sdm._handle import Handle, Kind, Load, Progress
from sdm._messages import build, gather
from sdm._reading import names, row_format, survey, warn
from sdm._recordings import Recording
from sdm.connection import Connection
from sdm.continuous import Model, Temperature, model_settings, rows_per_call, schedule
from sdm.continuous_results import ContinuousLocations, Rollout
from sdm.errors import InvalidArgumentError, SdmWarning
from sdm.v1 import sequence_service_pb2 as api
from sdm.v1.rows_pb2 import SURVEY_PURPOSE_CREATE, SURVEY_PURPOSE_PREDICT


class SequenceMemory(Handle[api.SequenceMemory]):
    """A recording is an array with a row for each moment, or a frame that has `columns`.

    A frame is read as a file is: it may be in any order, and hold several recordings. The `reading`
    keywords are `missing`, `decimal`, `date_order`, `ignore` and `split`, as the CLI's flags.
    NaN is a missing value.
    """

    _kind = Kind(
        create=(api.CreateSequenceMemoryRequest, api.CreateSequenceMemoryResponse),
        get=(api.GetSequenceMemoryRequest, api.GetSequenceMemoryResponse),
        field="sequence_memory",
    )

    def __init__(self, connection: Connection, description: api.SequenceMemory) -> None:
        super().__init__(connection, description)
        self.config = description.config
        self.columns = list(description.config.columns)
        self._cue_rows = description.cue_rows
        self._rows_per_call = rows_per_call(description.learned, len(self.columns))

    @classmethod
    def create(
        cls,
        connection: Connection,
        name: str,
        *,
        columns: Iterable[object] | int,
        history: int | None = None,
        time_step: float | datetime.timedelta | None = None,
        periods: Mapping[Any, float] | None = None,
        model: Model = "linear",
        locations: int | None = None,
        seed: int = 0,
        gain: float | None = None,
        _dry_run: bool = False,
        **reading: Any,
    ) -> "SequenceMemory":
        """`columns` are the coordinates' names, their number, or a frame (it is not learned).

        Of a frame, time, text and recording ids are left out, and its times give `time_step`.
        Frames of another step are then refused, unless it is 0. `periods` names the columns that
        wrap around, as in {"heading": 360}. Without `history`, the memory chooses its own.
        """
        if isinstance(time_step, datetime.timedelta):
            time_step = time_step.total_seconds()
        settings = model_settings(model, locations, seed, gain)
        config = build(api.SequenceConfig, history=history, settings=settings)
        frame: Any = columns
        if isinstance(columns, (int, np.integer)):
            config.columns.extend(map(str, range(columns)))
        elif not is_frame(frame) and not is_series(frame):
            config.columns.extend([columns] if isinstance(columns, str) else names(list(columns)))
        else:
            frame = frame.to_frame() if is_series(frame) else frame
            if frame.empty:
                config.columns.extend(names(list(frame.select_dtypes(["number", "bool"]))))
            else:
                first = api.SurveySequenceRequest(config=config, purpose=SURVEY_PURPOSE_CREATE)
                given, first.index_columns = _recordings.named_columns(frame)
                batch = _recordings.as_batch(given, frame.index, [])
                config = _survey(connection, first, batch, periods=periods, **reading).config
        if periods:
            wrapping = dict(zip(names(list(periods)), periods.values()))
            if unknown := [key for key in wrapping if key not in config.columns]:
                raise InvalidArgumentError(f"periods has {unknown[0]!r}, which is not a column")
            config.periods[:] = [wrapping.get(column, 0) for column in config.columns]
        if time_step is not None:
            config.time_step = build(api.SequenceConfig, time_step=time_step).time_step
        return cls._create(connection, name, config, _dry_run)

    def learn(
        self,
        *recordings: npt.ArrayLike,
        passes: int = 1,
        temperature: Temperature | None = None,
        request_id: str | None = None,
        progress: Progress | None = None,
        **reading: Any,
    ) -> None:
        """Learns whole recordings, and never joins one to the next.

        All rows are checked before any is sent, and a recording that is too short is skipped with
        a warning. A repeat under one `request_id` counts once.
        """
        check_passes(passes)
        checked = self._whole_recordings(recordings, 1, reading) * passes
        total = sum(map(len, checked))
        cooling = schedule(temperature, total - self.config.history * len(checked))
        step = self._rows_per_call
        with Load(self._connection, request_id, total, progress) as load:
            for rows in checked:
                for start in range(0, len(rows), step):
                    request = self._request(
                        api.LearnSequenceRequest,
                        recording=f"{load.id}/",
                        first_row=start,
                        end_recording=start + step >= len(rows),
                        temperature=cooling,
                    )
                    piece = rows[start:start + step]
                    request.rows.extend(piece.ravel().tolist())
                    load.send(request, len(piece), api.LearnSequenceResponse)
                    cooling = None

    def feed(
        self,
        recording: str,
        rows: npt.ArrayLike,
        *,
        end: bool = False,
        request_id: str | None = None,
        **reading: Any,
    ) -> None:
        """Learns the next rows of a live recording, which stays open unless `end` is set.

        Series that run side by side in a frame are each a recording, named `recording/SERIES`.
        """
        parts, _ = self._read(rows, "rows", reading)
        step = self._rows_per_call
        total = sum(len(part.rows) for part in parts)
        with Load(self._connection, request_id, total, None) as load:
            for part in parts:
                series = map(str, part.series.values()) if part.interleaved else []
                name = "/".join([recording, *series])
                ends = end or not (part.latest if part.interleaved else part is parts[-1])
                for start in range(0, max(len(part.rows), ends), step):
                    request = self._request(
                        api.LearnSequenceRequest,
                        recording=name,
                        end_recording=ends and start + step >= len(part.rows),
                    )
                    piece = part.rows[start:start + step]
                    request.rows.extend(piece.ravel().tolist())
                    load.send(request, len(piece), api.LearnSequenceResponse)

    def predict(
        self, cue: npt.ArrayLike | str, steps: int, *, interval: float | None = None, **reading: Any
    ) -> Rollout:
        """Goes on from the last rows of `cue`, or from the end of the live recording so named.

        Each series of a frame is continued. With `interval`, the result has bounds that should
        enclose that percentage of the true values.
        """
        if steps < 1:
            raise InvalidArgumentError(f"steps cannot be {steps}; give 1 or more")
        if interval is not None and not 1 <= interval < 100:
            raise InvalidArgumentError(f"interval cannot be {interval}; give a percentage like 90")
        index = None
        if isinstance(cue, str):
            replies = self._continue({"recording": cue}, steps, interval)
        else:
            history = self.config.history
            found, columns = self._read(cue, "cue", reading, SURVEY_PURPOSE_PREDICT)
            parts = [
                (part, reply)
                for part in self._long_enough([part for part in found if part.latest], history)
                for reply in self._continue(
                    {"cue": part.rows[-self._cue_rows:].ravel().tolist(), "clock": part.clock},
                    steps,
                    interval,
                )
            ]
            replies = [reply for _, reply in parts]
            index = _recordings.forecast_index(dict(columns), parts) if columns else None
        rows, *ends = (
            gather(replies, field, np.float64).reshape(-1, len(self.columns))
            for field in (["rows", "lows", "highs"] if interval else ["rows"])
        )
        return Rollout(rows, gather(replies, "distances", np.float64), self.columns, index, *ends)

    def score(
        self, *recordings: npt.ArrayLike, steps: int = 1, **reading: Any
    ) -> api.ScoreSequenceResponse:
        """The error of predicting each row from `steps` rows before it. Learns nothing."""
        score = api.ScoreSequenceResponse()
        step = max(1, self._rows_per_call // max(1, steps))
        for rows in self._whole_recordings(recordings, steps, reading):
            for start in range(0, len(rows), step):
                request = self._request(
                    api.ScoreSequenceRequest,
                    steps=steps,
                    continuation=score.continuation,
                    new_recording=start == 0 and bool(score.continuation),
                )
                request.rows.extend(rows[start:start + step].ravel().tolist())
                score = self._connection.call(request, api.ScoreSequenceResponse)
        score.ClearField("continuation")
        return score

    def stats(self) -> api.SequenceMemory:
        return self._describe()

    def export(self) -> ContinuousLocations:
        """The locations in use. Each address is a history of rows, oldest first."""
        request = self._request(api.ExportSequenceMemoryRequest)
        parts = self._connection.download(request, api.ExportSequenceMemoryResponse)
        width = len(self.columns)
        return ContinuousLocations.from_replies(
            [part.locations for part in parts], width * self.config.history, width
        )

    def _continue(
        self, source: dict[str, Any], steps: int, interval: float | None
    ) -> list[api.PredictSequenceResponse]:
        replies = []
        most = self._rows_per_call
        for done in range(0, steps, most):
            source["steps"] = min(most, steps - done)
            request = self._request(api.PredictSequenceRequest, interval=interval, **source)
            replies.append(self._connection.call(request, api.PredictSequenceResponse))
            source = {"continuation": replies[-1].continuation, "clock": replies[-1].clock}
        return replies

    def _read(
        self, given: Any, what: str, reading: dict[str, Any], purpose: Any = 0
    ) -> tuple[list[Recording], list[tuple[str, Any]]]:
        """The recordings in an array or a table, and the columns of a frame."""
        columns: list[tuple[str, Any]] = []
        levels = 0
        is_row = hasattr(given, "keys") and all(name in given for name in self.columns)
        if is_series(given) and not is_row and len(self.columns) == 1:
            given = given.to_frame(self.columns[0])
        if is_frame(given):
            columns, levels = _recordings.named_columns(given)
            batch = _recordings.as_batch(columns, given.index, self.columns)
        elif is_row:
            batch = Batch.parse({name: given[name] for name in self.columns})
        else:
            parsed = Rows.parse(what, given, len(self.columns))
            return [Recording(parsed.reals(may_be_missing=True))], []

        values = {cells.name: cells.values for cells in batch.columns}
        if len(batch) == 0:
            return [Recording(np.empty((0, len(self.columns))))], []
        # Bare coordinates leave the server nothing to find.
        if sorted(values) == sorted(self.columns) and batch.is_plain() and not self.config.units:
            rows = np.column_stack([values[name] for name in self.columns])
            if not reading and not np.isnan(rows).any():
                return [Recording(rows)], []
        first = self._request(api.SurveySequenceRequest, index_columns=levels)
        first.purpose = purpose
        found = _survey(self._connection, first, batch, **reading)
        rows = _recordings.coordinates(self._connection, batch, found)
        return _recordings.arrange(rows, columns, found), columns

    def _whole_recordings(
        self, given: Iterable[npt.ArrayLike], steps: int, reading: dict[str, Any]
    ) -> list[Reals]:
        recordings = [
            part
            for n, rows in enumerate(given)
            for part in self._read(rows, f"recording {n}", reading)[0]
        ]
        if not recordings:
            raise InvalidArgumentError("give at least one recording")
        return [part.rows for part in self._long_enough(recordings, self.config.history + steps)]

    def _long_enough(self, recordings: list[Recording], needed: int) -> list[Recording]:
        kept = [part for part in recordings if len(part.rows) >= needed]
        if len(kept) < len(recordings):
            n, short = next(item for item in enumerate(recordings) if len(item[1].rows) < needed)
            problem = (
                f"recording {short.series or n} has {len(short.rows)} rows, but with a history of "
                f"{self.config.history} it needs at least {needed}"
            )
            if not kept:
                raise InvalidArgumentError(problem)
            skipped = f"skipped {len(recordings) - len(kept)} of {len(recordings)} as too short"
            warnings.warn(f"{problem}; {skipped}", SdmWarning, stacklevel=3)
        return kept


def _survey(
    connection: Connection,
    first: api.SurveySequenceRequest,
    batch: Batch,
    split: Any = None,
    **reading: Any,
) -> api.SurveySequenceResponse:
    first.format.CopyFrom(row_format(**reading))
    first.split.extend([] if split is None else names(split))
    found = survey(connection, first, batch, api.SurveySequenceResponse)
    warn(found.notes, batch)
    return found
