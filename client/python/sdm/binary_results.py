"""What a binary memory's calls return."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from sdm._arrays import Bits, Counts, Reals, Rows, unpack_bits
from sdm._binary_rows import MAX_KEY_BYTES, parse_keys, whole_numbers
from sdm._messages import MAX_CHANGE_BYTES, enum_words, gather
from sdm.errors import InvalidArgumentError
from sdm.v1 import binary_service_pb2 as api

if TYPE_CHECKING:
    import pandas

# By number. Any that is newer than this client takes the last.
_OUTCOMES = np.array(
    ["unknown", *enum_words(api.DESCRIPTOR.enum_types_by_name["ReadOutcome"]).values(), "unknown"]
)


@dataclass(frozen=True)
class WriteResult:
    rows: int
    unstored_rows: int  # These selected no location, and so cannot be read back.
    checked_rows: int = 0
    misread_rows: int = 0  # Of those checked, these did not read back as written.


@dataclass(frozen=True)
class EraseResult:
    erased_locations: int
    missing_rows: int  # These addresses or keys named no location.


@dataclass(frozen=True, eq=False)
class Match:
    """A location of a growing memory that is near a cue."""

    key: str | None
    distance: int
    data: Bits


@dataclass(frozen=True)
class BinaryStats:
    """The figures of `sdm stats`. Those that a memory of its sort lacks are 0."""

    locations: int
    keyed_locations: int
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
            locations=memory.config.locations,
            keyed_locations=reply.keyed_locations,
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
    # These are None for a fixed memory, and are of the cues as given, whatever the iterations.
    keys: npt.NDArray[np.object_] | None  # Of the nearest location: a str, or None if it has none.
    distances: Counts | None  # To that location.
    familiar: npt.NDArray[np.bool_] | None  # Whether the cue is a stored row with noise.
    matches: npt.NDArray[np.object_] | None  # For each cue, a list of Match, nearest first.
    _index: Any = field(repr=False)

    @classmethod
    def from_replies(
        cls,
        cues: Rows,
        request: api.ReadRequest,
        replies: Sequence[api.ReadResponse],
        config: api.BinaryConfig,
    ) -> "BinaryRecall":
        def for_each_cue(name: str, dtype: Any = np.int64) -> Any:
            if cues.single:
                return dtype(getattr(replies[0], name)[0])
            return gather(replies, name, dtype)

        def for_each_bit(name: str) -> Any:
            return cues.shaped(gather(replies, name, np.float64).reshape(-1, config.data_bits))

        def locations() -> Any:
            ends = gather(replies, "selected_counts", np.int64).cumsum()
            runs = np.split(gather(replies, "selected", np.int64), ends)
            return cues.shaped(np.fromiter(runs, object, len(cues)))

        def matches() -> Any:
            parts = [match for reply in replies for match in reply.matches]
            data = unpack_bits(b"".join(match.data for match in parts), bits)
            found = (Match(part.key or None, part.distance, row) for part, row in zip(parts, data))
            counts = gather(replies, "match_counts", np.int64)
            lists = ([next(found) for _ in range(count)] for count in counts)
            return cues.shaped(np.fromiter(lists, object, len(cues)))

        def keys() -> Any:
            found = [key or None for reply in replies for key in reply.keys[:]]
            return found[0] if cues.single else np.array(found, object)

        bits, grows = config.data_bits, config.addresses == api.ADDRESS_KIND_GROWN
        return cls(
            data=cues.shaped(unpack_bits(b"".join([reply.data for reply in replies]), bits)),
            written_locations=for_each_cue("written_locations"),
            outcomes=_OUTCOMES.take(for_each_cue("outcomes"), mode="clip"),
            iterations=for_each_cue("iterations"),
            sums=for_each_bit("sums") if request.with_sums else None,
            probabilities=for_each_bit("probabilities") if request.with_probabilities else None,
            selected=locations() if request.with_selected else None,
            keys=keys() if grows else None,
            distances=for_each_cue("distances") if grows else None,
            familiar=for_each_cue("familiar", np.bool_) if grows else None,
            matches=matches() if request.matches else None,
            _index=cues.index,
        )

    def to_frame(self) -> "pandas.DataFrame":
        """`data`, with the cues' index if they were a frame."""
        import pandas

        return pandas.DataFrame(np.atleast_2d(self.data), index=self._index)


@dataclass(frozen=True, eq=False)
class BinaryLocations:
    """Each field but the header has one entry for each location."""

    addresses: Bits
    counters: npt.NDArray[np.signedinteger[Any]]  # Only as wide as needed: widen before adding.
    writes: Counts
    keys: list[str] | None  # Of a growing memory. An empty key is none.
    header: api.BinaryExportHeader = field(repr=False)  # The settings and totals.

    @classmethod
    def from_replies(cls, replies: Iterable[api.ExportBinaryMemoryResponse]) -> "BinaryLocations":
        # The counters may take gigabytes, so they grow in place and are never copied.
        addresses, counters, writes = [], bytearray(), []
        keys: list[str] = []
        header = api.BinaryExportHeader()
        for reply in replies:
            header.MergeFrom(reply.header)
            addresses.append(reply.addresses)
            counters += reply.counters
            writes.append(gather([reply], "writes", np.int64))
            keys += reply.keys
        config = header.config
        return cls(
            unpack_bits(b"".join(addresses), config.address_bits),
            np.frombuffer(counters, f"<i{reply.counter_bytes}").reshape(-1, config.data_bits),
            np.concatenate(writes),
            keys if config.addresses == api.ADDRESS_KIND_GROWN else None,
            header,
        )

    def to_messages(
        self,
    ) -> tuple[api.BinaryExportHeader, Callable[[], Iterator[api.ExportBinaryMemoryResponse]]]:
        """Checks the arrays. Gives the header, and a function that yields the parts."""
        config = self.header.config
        where = Rows.parse("addresses", self.addresses, config.address_bits, "bits").packed_bits()
        counters = whole_numbers("counters", self.counters)
        writes = whole_numbers("writes", self.writes)
        keys = [] if self.keys is None else parse_keys(self.keys, len(where))
        if counters.shape != (len(where), config.data_bits) or writes.shape != (len(where),):
            raise InvalidArgumentError(
                f"there are {len(where)} addresses and {config.data_bits} data bits, but counters "
                f"has the shape {counters.shape} and writes {writes.shape}"
            )
        if (writes < 0).any():
            raise InvalidArgumentError(f"writes holds {writes.min()}; none can be negative")
        header = api.BinaryExportHeader()
        header.CopyFrom(self.header)
        header.config.locations = len(where)
        size = counters.itemsize
        step = 2 * MAX_CHANGE_BYTES // (size * config.data_bits + where.shape[1] + MAX_KEY_BYTES)

        def parts() -> Iterator[api.ExportBinaryMemoryResponse]:
            for start in range(0, len(where), step):
                chunk = slice(start, start + step)
                yield api.ExportBinaryMemoryResponse(
                    addresses=where[chunk].tobytes(),
                    writes=writes[chunk].tolist(),
                    counters=counters[chunk].astype(f"<i{size}").tobytes(),
                    counter_bytes=size,
                    keys=keys[chunk],
                )

        return header, parts
