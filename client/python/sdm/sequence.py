"""A memory of trajectories, which learns each row at the rows that came before it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from sdm._arrays import Reals, Rows, check_passes, is_frame
from sdm._handle import Handle, Load, Progress
from sdm._messages import build, gather, random_id
from sdm.connection import Connection
from sdm.continuous import Model, Temperature, rows_per_call, schedule
from sdm.continuous_results import ContinuousLocations, Rollout
from sdm.errors import InvalidArgumentError
from sdm.v1 import sequence_service_pb2 as api
from sdm.v1.continuous_pb2 import ContinuousSettings


class SequenceMemory(Handle):
    """A recording is an array with a row for each moment, or a frame that has `columns`."""

    def __init__(self, connection: Connection, description: api.SequenceMemory) -> None:
        super().__init__(connection, description.memory)
        self.description = description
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
        model: Model = "linear",
        locations: int | None = None,
        seed: int = 0,
        gain: float | None = None,
        dry_run: bool = False,
    ) -> "SequenceMemory":
        """`columns` are the coordinates' names, without time, or their number.

        After a dry run nothing is created, and only `description` is of use.
        """
        if isinstance(columns, (int, np.integer)):
            columns = range(columns)
        config = build(
            api.SequenceConfig,
            columns=[columns] if isinstance(columns, str) else [str(name) for name in columns],
            history=history,
            settings=build(
                ContinuousSettings, model=model, locations=locations, seed=seed, gain=gain
            ),
        )
        request = build(
            api.CreateSequenceMemoryRequest,
            name=name,
            config=config,
            request_id=random_id(),
            validate_only=dry_run,
        )
        reply = connection.call(request, api.CreateSequenceMemoryResponse)
        return cls(connection, reply.sequence_memory)

    @classmethod
    def open(cls, connection: Connection, name: str) -> "SequenceMemory":
        request = build(api.GetSequenceMemoryRequest, name=name)
        reply = connection.call(request, api.GetSequenceMemoryResponse)
        return cls(connection, reply.sequence_memory)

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
        return self.open(self._connection, self.name).description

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
            given = given[self.columns]
        elif hasattr(given, "keys") and all(name in given for name in self.columns):
            # A frame's row, or a dict.
            given = np.transpose([given[name] for name in self.columns])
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
