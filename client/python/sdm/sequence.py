"""A memory of trajectories, which learns each row at the rows that came before it."""

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from sdm import _recordings
from sdm._arrays import Reals, Rows, check_passes, is_frame, is_series
from sdm._handle import Handle, Kind, Load, Progress
from sdm._messages import build, gather
from sdm.connection import Connection
from sdm.continuous import Model, Temperature, model_settings, rows_per_call, schedule
from sdm.continuous_results import ContinuousLocations, Rollout
from sdm.errors import InvalidArgumentError
from sdm.v1 import sequence_service_pb2 as api


class SequenceMemory(Handle[api.SequenceMemory]):
    """A recording is an array with a row for each moment, or a frame that has `columns`."""

    _kind = Kind(
        create=(api.CreateSequenceMemoryRequest, api.CreateSequenceMemoryResponse),
        get=(api.GetSequenceMemoryRequest, api.GetSequenceMemoryResponse),
        field="sequence_memory",
    )

    def __init__(self, connection: Connection, description: api.SequenceMemory) -> None:
        super().__init__(connection, description)
        self.config = description.config
        self.columns = list(description.config.columns)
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
        model: Model = "linear",
        locations: int | None = None,
        seed: int = 0,
        gain: float | None = None,
        _dry_run: bool = False,
    ) -> "SequenceMemory":
        """`columns` are the coordinates' names, their number, or a frame (it is not learned).

        Of a frame, time, text and recording ids are left out, and its times give `time_step`.
        Frames of another step are then refused, unless it is 0.
        """
        if isinstance(time_step, datetime.timedelta):
            time_step = time_step.total_seconds()
        if isinstance(columns, (int, np.integer)):
            columns = range(columns)
        elif is_frame(columns) or is_series(columns):
            columns, shown_step = _recordings.layout(columns)
            time_step = shown_step if time_step is None else time_step
        config = build(
            api.SequenceConfig,
            columns=[columns] if isinstance(columns, str) else [str(name) for name in columns],
            history=history,
            time_step=time_step,
            settings=model_settings(model, locations, seed, gain),
        )
        return cls._create(connection, name, config, _dry_run)

    def learn(
        self,
        *recordings: npt.ArrayLike,
        passes: int = 1,
        temperature: Temperature | None = None,
        request_id: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Learns whole recordings, and never joins one to the next.

        All rows are checked before any is sent. A repeat under one `request_id` counts once.
        """
        check_passes(passes)
        checked = self._whole_recordings(recordings, steps=1) * passes
        total = sum(map(len, checked))
        heat = schedule(temperature, total - self.config.history * len(checked))
        step = self._rows_per_call
        with Load(self._connection, request_id, total, progress) as load:
            for rows in checked:
                for start in range(0, len(rows), step):
                    request = self._request(
                        api.LearnSequenceRequest,
                        recording=f"{load.id}/",
                        first_row=start,
                        end_recording=start + step >= len(rows),
                        temperature=heat,
                    )
                    piece = rows[start:start + step]
                    request.rows.extend(piece.ravel().tolist())
                    load.send(request, len(piece), api.LearnSequenceResponse)
                    heat = None

    def feed(
        self,
        recording: str,
        rows: npt.ArrayLike,
        *,
        end: bool = False,
        request_id: str | None = None,
    ) -> None:
        """Learns the next rows of a live recording, which stays open unless `end` is set."""
        values = self._rows("rows", rows)
        step = self._rows_per_call
        with Load(self._connection, request_id, len(values), None) as load:
            for start in range(0, max(len(values), end), step):
                request = self._request(
                    api.LearnSequenceRequest,
                    recording=recording,
                    end_recording=end and start + step >= len(values),
                )
                piece = values[start:start + step]
                request.rows.extend(piece.ravel().tolist())
                load.send(request, len(piece), api.LearnSequenceResponse)

    def predict(self, cue: npt.ArrayLike | str, steps: int) -> Rollout:
        """Goes on from the last rows of `cue`, or from the end of the live recording so named."""
        if steps < 1:
            raise InvalidArgumentError(f"steps cannot be {steps}; give 1 or more")
        source: dict[str, Any] = {"recording": cue}
        if not isinstance(cue, str):
            source = {"cue": self._rows("cue", cue)[-self.config.history:].ravel().tolist()}
        replies = []
        most = self._rows_per_call
        for done in range(0, steps, most):
            source["steps"] = min(most, steps - done)
            request = self._request(api.PredictSequenceRequest, **source)
            replies.append(self._connection.call(request, api.PredictSequenceResponse))
            source = {"continuation": replies[-1].continuation}
        rows = gather(replies, "rows", np.float64).reshape(steps, -1)
        return Rollout(rows, gather(replies, "distances", np.float64), self.columns)

    def score(self, *recordings: npt.ArrayLike, steps: int = 1) -> api.ScoreSequenceResponse:
        """The error of predicting each row from `steps` rows before it. Learns nothing."""
        score = api.ScoreSequenceResponse()
        step = max(1, self._rows_per_call // max(1, steps))
        for rows in self._whole_recordings(recordings, steps):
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

    def _rows(self, what: str, given: Any) -> Reals:
        if is_frame(given):
            given = given.rename(columns=str)
            if missing := [name for name in self.columns if name not in given]:
                raise InvalidArgumentError(
                    f"{what} lacks the columns {missing}; it has {list(given.columns)!r:.200}"
                )
            others = given.drop(columns=self.columns)
            _recordings.check(what, others, self.config.time_step)
            given = given[self.columns]
        elif hasattr(given, "keys") and all(name in given for name in self.columns):
            # A frame's row, or a dict.
            given = np.transpose([given[name] for name in self.columns])
        elif is_series(given) and len(self.columns) == 1:
            _recordings.check(what, given.to_frame().iloc[:, :0], self.config.time_step)
        return Rows.parse(what, given, len(self.columns)).reals()

    def _whole_recordings(self, given: Iterable[npt.ArrayLike], steps: int) -> list[Reals]:
        recordings = [self._rows(f"recording {n}", rows) for n, rows in enumerate(given)]
        if not recordings:
            raise InvalidArgumentError("give at least one recording")
        needed = self.config.history + steps
        for n, rows in enumerate(recordings):
            if len(rows) < needed:
                raise InvalidArgumentError(
                    f"recording {n} has {len(rows)} rows, but with a history of "
                    f"{self.config.history} it needs at least {needed}"
                )
        return recordings
