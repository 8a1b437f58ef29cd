"""The self-organizing memory: rows of real numbers, stored at rows of real numbers."""

import warnings
from typing import Literal

import numpy as np
import numpy.typing as npt

from sdm._arrays import Rows, check_paired, check_passes
from sdm._handle import Handle, Kind, Load, Progress
from sdm._messages import MAX_CHANGE_BYTES, build, gather
from sdm.connection import Connection
from sdm.continuous_results import ContinuousLocations, ContinuousRecall
from sdm.errors import SdmWarning
from sdm.v1 import continuous_service_pb2 as api
from sdm.v1.continuous_pb2 import ContinuousSettings, ContinuousState, TemperatureSchedule

Model = Literal["linear", "paper"]
# For the paper model: a constant, or a start and an end between which it falls during the load.
Temperature = float | tuple[float, float]


def model_settings(
    model: Model, locations: int | None, seed: int, gain: float | None
) -> ContinuousSettings:
    return build(ContinuousSettings, model=model, locations=locations, seed=seed, gain=gain)


def schedule(temperature: Temperature | None, rows: int) -> TemperatureSchedule | None:
    if temperature is None:
        return None
    if isinstance(temperature, (tuple, list)):
        start, end = temperature
        return build(TemperatureSchedule, start=start, end=end, rows=rows)
    return build(TemperatureSchedule, start=temperature)


def rows_per_call(learned: ContinuousState, width: int) -> int:
    """As in the C++ client: a quarter of the limit, so that the memory's other users wait less."""
    return max(1, min(learned.max_call_rows // 4, (MAX_CHANGE_BYTES - 1024) // (8 * width)))


class ContinuousMemory(Handle[api.ContinuousMemory]):
    """Its columns have no names: those of a frame count by their position."""

    _kind = Kind(
        create=(api.CreateContinuousMemoryRequest, api.CreateContinuousMemoryResponse),
        get=(api.GetContinuousMemoryRequest, api.GetContinuousMemoryResponse),
        field="continuous_memory",
    )

    def __init__(self, connection: Connection, description: api.ContinuousMemory) -> None:
        super().__init__(connection, description)
        self.config = description.config
        width = self.config.address_width + self.config.data_width
        self._rows_per_call = rows_per_call(description.learned, width)

    @classmethod
    def create(
        cls,
        connection: Connection,
        name: str,
        *,
        address_width: int,
        data_width: int,
        model: Model = "linear",
        locations: int | None = None,
        seed: int = 0,
        gain: float | None = None,
        _dry_run: bool = False,
    ) -> "ContinuousMemory":
        config = build(
            api.ContinuousConfig,
            address_width=address_width,
            data_width=data_width,
            settings=model_settings(model, locations, seed, gain),
        )
        return cls._create(connection, name, config, _dry_run)

    def write(
        self,
        addresses: npt.ArrayLike,
        data: npt.ArrayLike,
        *,
        passes: int = 1,
        temperature: Temperature | None = None,
        request_id: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Learns the rows in order.

        All rows are checked before any is sent. A repeat under one `request_id` counts once.
        """
        check_passes(passes)
        cues = Rows.parse("addresses", addresses, self.config.address_width)
        items = Rows.parse("data", data, self.config.data_width)
        check_paired(cues, items)
        where, what = cues.reals(), items.reals()
        step = self._rows_per_call
        cooling = schedule(temperature, passes * len(cues))
        wild: list[int] = []
        with Load(self._connection, request_id, passes * len(cues), progress) as load:
            for start in list(range(0, len(cues), step)) * passes:
                chunk = slice(start, start + step)
                request = self._request(api.WriteContinuousRequest, temperature=cooling)
                request.addresses.extend(where[chunk].ravel().tolist())
                request.data.extend(what[chunk].ravel().tolist())
                reply = load.send(request, len(where[chunk]), api.WriteContinuousResponse)
                wild += (start + row for row in reply.wild_rows)
                cooling = None
        if wild:
            problem = f"rows {sorted(set(wild))[:16]} have a value far outside its column's range"
            effect = "they shape no other answer unless more like them follow"
            warnings.warn(f"{problem}; {effect}", SdmWarning, stacklevel=2)

    def read(
        self, addresses: npt.ArrayLike, *, progress: Progress | None = None
    ) -> ContinuousRecall:
        cues = Rows.parse("addresses", addresses, self.config.address_width)
        where, step = cues.reals(), self._rows_per_call
        replies = []
        for start in range(0, len(cues), step):
            request = self._request(api.ReadContinuousRequest)
            request.addresses.extend(where[start:start + step].ravel().tolist())
            replies.append(self._connection.call(request, api.ReadContinuousResponse))
            if progress:
                progress(min(start + step, len(cues)), len(cues))
        data = gather(replies, "data", np.float64).reshape(-1, self.config.data_width)
        distances = gather(replies, "distances", np.float64)
        return ContinuousRecall(cues.shaped(data), cues.shaped(distances), cues.index)

    def stats(self) -> api.ContinuousMemory:
        return self._describe()

    def export(self) -> ContinuousLocations:
        """The locations in use."""
        request = self._request(api.ExportContinuousMemoryRequest)
        parts = self._connection.download(request, api.ExportContinuousMemoryResponse)
        return ContinuousLocations.from_replies(
            [part.locations for part in parts], self.config.address_width, self.config.data_width
        )
