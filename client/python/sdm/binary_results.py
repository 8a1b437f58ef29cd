"""What a binary memory's calls return."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from sdm._arrays import Bits, Counts, Reals, Rows, unpack_bits
from sdm._messages import enum_words, gather
from sdm.v1 import binary_service_pb2 as api

if TYPE_CHECKING:
    import pandas

_OUTCOMES = enum_words(api.DESCRIPTOR.enum_types_by_name["ReadOutcome"])


@dataclass(frozen=True)
class WriteResult:
    rows: int
    unstored_rows: int  # These selected no location, and so cannot be read back.


@dataclass(frozen=True)
class BinaryStats:
    """The figures of `sdm stats`."""

    writes: int
    unstored_rows: int
    estimated_capacity: int
    load: float  # `writes` over `estimated_capacity`.
    load_skew: float  # About 1 when writes fall evenly.
    mean_selected: float
    expected_selected: float | None  # None unless it follows from the settings.
    unused_share: float
    busiest_location_writes: int
    advice: list[str]  # Empty if nothing is amiss.

    @classmethod
    def from_reply(cls, reply: api.GetBinaryStatsResponse) -> "BinaryStats":
        memory = reply.binary_memory
        expected = memory.expected_selected if memory.HasField("expected_selected") else None
        return cls(
            writes=reply.writes,
            unstored_rows=reply.unstored_rows,
            estimated_capacity=memory.estimated_capacity,
            load=reply.load,
            load_skew=reply.load_skew,
            mean_selected=reply.mean_selected,
            expected_selected=expected,
            unused_share=reply.unused_share,
            busiest_location_writes=reply.busiest_location_writes,
            advice=list(reply.advice),
        )


@dataclass(frozen=True, eq=False)
class BinaryRecall:
    """Each field has one entry for each cue, or is that entry if the cue was a 1-D array."""

    data: Bits
    written_locations: Counts  # Behind the answer. With 0 there is no answer.
    # "read", "no-data", "converged", "cycled" or "out-of-iterations".
    outcomes: npt.NDArray[np.str_]
    iterations: Counts  # The reads made.
    sums: Reals | None
    probabilities: Reals | None
    selected: npt.NDArray[np.object_] | None  # For each cue, an array of locations.
    _index: Any = field(repr=False)

    @classmethod
    def from_replies(
        cls,
        cues: Rows,
        request: api.ReadRequest,
        replies: Sequence[api.ReadResponse],
        config: api.BinaryConfig,
    ) -> "BinaryRecall":
        def for_each_bit(name: str) -> Any:
            return cues.shaped(gather(replies, name, np.float64).reshape(-1, config.data_bits))

        def locations() -> Any:
            ends = gather(replies, "selected_counts", np.int64).cumsum()
            runs = np.split(gather(replies, "selected", np.int64), ends)
            return cues.shaped(np.fromiter(runs, object, len(cues)))

        outcomes = [_OUTCOMES.get(code, "unknown") for reply in replies for code in reply.outcomes]
        return cls(
            data=cues.shaped(unpack_bits(b"".join(r.data for r in replies), config.data_bits)),
            written_locations=cues.shaped(gather(replies, "written_locations", np.int64)),
            outcomes=cues.shaped(np.array(outcomes, np.str_)),
            iterations=cues.shaped(gather(replies, "iterations", np.int64)),
            sums=for_each_bit("sums") if request.with_sums else None,
            probabilities=for_each_bit("probabilities") if request.with_probabilities else None,
            selected=locations() if request.with_selected else None,
            _index=cues.index,
        )

    def to_frame(self) -> "pandas.DataFrame":
        """`data`, with the cues' index if they were a frame."""
        import pandas

        return pandas.DataFrame(np.atleast_2d(self.data), index=self._index)


@dataclass(frozen=True, eq=False)
class BinaryLocations:
    """Each field has one entry for each location."""

    addresses: Bits
    counters: npt.NDArray[np.signedinteger[Any]]  # Only as wide as needed: widen before adding.
    writes: Counts

    @classmethod
    def from_replies(
        cls, replies: Iterable[api.ExportBinaryMemoryResponse], config: api.BinaryConfig
    ) -> "BinaryLocations":
        # The counters may take gigabytes, so they grow in place and are never copied.
        addresses, counters, writes = [], bytearray(), []
        for reply in replies:
            addresses.append(reply.addresses)
            counters += reply.counters
            writes.append(gather([reply], "writes", np.int64))
        return cls(
            unpack_bits(b"".join(addresses), config.address_bits),
            np.frombuffer(counters, f"<i{reply.counter_bytes}").reshape(-1, config.data_bits),
            np.concatenate(writes),
        )
