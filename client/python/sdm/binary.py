"""Rows of bits, stored at and recalled from rows of bits."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from sdm._arrays import Rows, check_paired, check_passes
from sdm._binary_rows import MAX_KEY_BYTES, cut_into_changes, parse_keys, parse_weights
from sdm._handle import Handle, Kind, Load, Progress, create_request
from sdm._messages import MAX_CHANGE_BYTES, MAX_REPLY_BYTES, build, random_id
from sdm.binary_results import BinaryLocations, BinaryRecall, BinaryStats, EraseResult, WriteResult
from sdm.connection import Connection
from sdm.errors import AlreadyExistsError, InvalidArgumentError, NotFoundError, SdmWarning
from sdm.v1 import binary_service_pb2 as api

ReadRule = Literal["sum", "rogers", "log-odds", "centred"]


class BinaryMemory(Handle[api.BinaryMemory]):
    """Takes rows of booleans, of 0 and 1, or of -1 and +1, and gives rows of 0 and 1.

    `description` has the settings, with the defaults filled in, and the estimated capacity.
    """

    _kind = Kind(
        create=(api.CreateBinaryMemoryRequest, api.CreateBinaryMemoryResponse),
        get=(api.GetBinaryMemoryRequest, api.GetBinaryMemoryResponse),
        field="binary_memory",
    )

    def __init__(self, connection: Connection, description: api.BinaryMemory) -> None:
        super().__init__(connection, description)
        self.config = description.config
        self.grows = self.config.addresses == api.ADDRESS_KIND_GROWN
        # As in the C++ client, so that either can resume a load that the other began.
        self._rows_per_call = min(4096 if self.grows else 512, description.max_write_rows)

    @classmethod
    def create(
        cls,
        connection: Connection,
        name: str,
        *,
        address_bits: int | None = None,
        data_bits: int | None = None,
        expected_items: int | None = None,
        locations: int | None = None,
        radius: int | None = None,
        nearest: int | None = None,
        seed: int | None = None,
        addresses: Literal["grown", "generated", "independent"] | None = None,
        write_mode: Literal["add", "correct"] = "add",
        evolve: bool = False,
        patterns: npt.ArrayLike | None = None,
        locations_per_pattern: int | None = None,
        pattern_radius: int | None = None,
        scatter: Literal["uniform", "normal"] | None = None,
        _dry_run: bool = False,
    ) -> "BinaryMemory":
        """Needs `address_bits`, or `patterns` to put the locations around (not to store).

        The memory grows, unless a setting beyond the widths and `expected_items` makes it fixed.
        """
        seeds = None if patterns is None else Rows.parse("patterns", patterns, address_bits, "bits")
        config = build(
            api.BinaryConfig,
            address_bits=address_bits if seeds is None else seeds.values.shape[1],
            data_bits=data_bits,
            expected_items=expected_items,
            locations=locations,
            radius=radius,
            nearest=nearest,
            seed=seed,
            addresses=addresses,
            write_mode=write_mode,
            evolve=evolve,
            locations_per_pattern=locations_per_pattern,
            pattern_radius=pattern_radius,
            scatter=scatter,
        )
        if seeds is None:
            return cls._create(connection, name, config, _dry_run)

        packed = seeds.packed_bits()

        def parts() -> Iterator[api.CreateSeededMemoryRequest]:
            data = packed.tobytes()
            step = MAX_CHANGE_BYTES - MAX_CHANGE_BYTES % max(1, packed.shape[1])
            for start in range(0, len(data), step):
                yield api.CreateSeededMemoryRequest(patterns=data[start:start + step])

        first = create_request(api.CreateSeededMemoryRequest, name, config, _dry_run)
        first.pattern_count = len(packed)
        reply = connection.upload(first, parts, api.CreateSeededMemoryResponse)
        return cls._from_reply(connection, reply)

    @classmethod
    def open_or_create(cls, connection: Connection, name: str, **settings: Any) -> "BinaryMemory":
        """`settings` are those of `create`, and count only if there is no memory of that name."""
        try:
            return cls.open(connection, name)
        except NotFoundError:
            try:
                return cls.create(connection, name, **settings)
            except AlreadyExistsError:  # Another client was first.
                return cls.open(connection, name)

    @classmethod
    def import_(
        cls, connection: Connection, name: str, locations: BinaryLocations
    ) -> "BinaryMemory":
        """Creates a memory from what `export` gave, edited in place or by `dataclasses.replace`."""
        header, parts = locations.to_messages()
        first = build(api.ImportBinaryMemoryRequest, name=name, request_id=random_id())
        first.locations.header.CopyFrom(header)
        reply = connection.upload(
            first,
            lambda: (api.ImportBinaryMemoryRequest(locations=part) for part in parts()),
            api.ImportBinaryMemoryResponse,
        )
        return cls._from_reply(connection, reply)

    def write(
        self,
        addresses: npt.ArrayLike,
        data: npt.ArrayLike | None = None,
        *,
        keys: Iterable[str | int] | None = None,
        weights: npt.ArrayLike | None = None,
        passes: int = 1,
        read_back: bool = True,
        request_id: str | None = None,
        progress: Progress | None = None,
    ) -> WriteResult:
        """Stores each row of `data` at its address, or each address at itself.

        A row replaces the one that had its key, and counts as often as its weight says. Unless
        `read_back` is off, rows that do not read back give a warning.

        All rows are checked before any is sent. A repeat under one `request_id` counts once.
        """
        check_passes(passes)
        cues = Rows.parse("addresses", addresses, self.config.address_bits, "bits")
        where, what = cues.packed_bits(), np.empty((len(cues), 0), np.uint8)
        if data is not None:
            items = Rows.parse("data", data, self.config.data_bits, "bits")
            check_paired(cues, items)
            what = items.packed_bits()
        names = [] if keys is None else parse_keys(keys, len(cues))
        times = [] if weights is None else parse_weights(weights, len(cues))
        row_bytes = where.shape[1] + what.shape[1] + (5 if times else 0)
        chunks = cut_into_changes(len(cues), self._rows_per_call, row_bytes, names)
        unstored = checked = misread = 0
        with Load(self._connection, request_id, passes * len(cues), progress) as load:
            for passes_left in reversed(range(passes)):
                checked = misread = 0
                for chunk in chunks:
                    request = self._request(
                        api.WriteRequest,
                        addresses=where[chunk].tobytes(),
                        data=what[chunk].tobytes(),
                        read_back=read_back and not passes_left,
                    )
                    request.keys.extend(names[chunk])
                    request.weights.extend(times[chunk])
                    reply = load.send(request, len(where[chunk]), api.WriteResponse)
                    unstored += reply.unstored_rows
                    checked += reply.checked_rows
                    misread += reply.misread_rows if read_back else 0
        result = WriteResult(passes * len(cues), unstored, checked, misread)
        self._warn_of_losses(result)
        return result

    def erase(
        self,
        addresses: npt.ArrayLike | None = None,
        *,
        keys: Iterable[str | int] | None = None,
        request_id: str | None = None,
        progress: Progress | None = None,
    ) -> EraseResult:
        """Removes all that is at exactly those addresses, or the rows with those keys."""
        if (addresses is None) == (keys is None):
            raise InvalidArgumentError("give one of addresses and keys")
        names = [] if keys is None else parse_keys(keys)
        where = np.empty((len(names), 0), np.uint8)
        if addresses is not None:
            cues = Rows.parse("addresses", addresses, self.config.address_bits, "bits")
            where = cues.packed_bits()
        erased = missing = 0
        with Load(self._connection, request_id, len(where), progress) as load:
            for chunk in cut_into_changes(len(where), self._rows_per_call, where.shape[1], names):
                request = self._request(api.EraseRequest, addresses=where[chunk].tobytes())
                request.keys.extend(names[chunk])
                reply = load.send(request, len(where[chunk]), api.EraseResponse)
                erased += reply.erased_locations
                missing += reply.missing_rows
        return EraseResult(erased, missing)

    def read(
        self,
        addresses: npt.ArrayLike,
        *,
        rule: ReadRule | None = None,
        iterations: int = 0,
        mask: npt.ArrayLike | None = None,
        threshold: float = 0,
        matches: int = 0,
        sums: bool = False,
        probabilities: bool = False,
        selected: bool = False,
        progress: Progress | None = None,
    ) -> BinaryRecall:
        """Recalls a row for each cue. With `iterations`, each answer becomes the next cue.

        The ones of `mask` mark the known bits, in one row for all cues or one for each. `matches`,
        `sums`, `probabilities` and `selected` fill in those fields of the result.
        """
        cues = Rows.parse("addresses", addresses, self.config.address_bits, "bits")
        where, known = cues.packed_bits(), None
        if mask is not None:
            known = Rows.parse("mask", mask, self.config.address_bits, "bits").packed_bits()
            if len(known) not in (1, len(cues)):
                raise InvalidArgumentError(
                    f"the mask has {len(known)} rows; give one for all addresses, or {len(cues)}"
                )
        request = self._request(
            api.ReadRequest,
            rule=rule,
            iterations=iterations,
            threshold=threshold,
            matches=matches,
            with_sums=sums,
            with_probabilities=probabilities,
            with_selected=selected,
        )
        step = 1 if cues.single else self._rows_per_read(request, masked=mask is not None)
        replies = []
        for start in range(0, len(where), step):
            chunk = slice(start, start + step)
            request.addresses = where[chunk].tobytes()
            if known is not None:
                request.mask = (known if len(known) == 1 else known[chunk]).tobytes()
            replies.append(self._connection.call(request, api.ReadResponse))
            if progress:
                progress(min(start + step, len(cues)), len(cues))
        recall = BinaryRecall.from_replies(cues, request, replies, self.config)
        if unanswered := sum(reply.written_locations[:].count(0) for reply in replies):
            message = (
                f"{unanswered} of {len(cues)} cues selected no written location, so their rows "
                "mean nothing; `written_locations` is 0 for them"
            )
            warnings.warn(message, SdmWarning, stacklevel=2)
        return recall

    def stats(self) -> BinaryStats:
        request = self._request(api.GetBinaryStatsRequest)
        return BinaryStats.from_reply(self._connection.call(request, api.GetBinaryStatsResponse))

    def informative_locations(
        self, data_bit: int = 0, *, count: int = 10, min_writes: int | None = None
    ) -> api.ListInformativeLocationsResponse:
        """The locations that say the most about one data bit."""
        request = self._request(
            api.ListInformativeLocationsRequest,
            data_bit=data_bit,
            count=count,
            min_writes=min_writes,
        )
        return self._connection.call(request, api.ListInformativeLocationsResponse)

    def export(self) -> BinaryLocations:
        """Every location's address, counters and key. `import_` makes a memory of them."""
        request = self._request(api.ExportBinaryMemoryRequest)
        parts = self._connection.download(request, api.ExportBinaryMemoryResponse)
        return BinaryLocations.from_replies(parts)

    def _warn_of_losses(self, result: WriteResult) -> None:
        if result.unstored_rows:
            message = f"{result.unstored_rows} rows selected no location and cannot be read back"
            warnings.warn(message, SdmWarning, stacklevel=3)
        if result.misread_rows:
            cause = (
                "their addresses hold other data too. To replace a row, write it under the same "
                "key, or erase it first"
                if self.grows
                else "the memory is overloaded, or the rows lie too close together. Unless they "
                "are meant to be averaged, use a growing memory"
            )
            message = (
                f"{result.misread_rows} of {result.checked_rows} rows checked do not read back as "
                f"written: {cause}"
            )
            warnings.warn(message, SdmWarning, stacklevel=3)

    def _rows_per_read(self, request: api.ReadRequest, masked: bool) -> int:
        reals = request.with_sums + request.with_probabilities
        reply_bytes = 16 + self.config.data_bits * (1 / 8 + 8 * reals)
        if self.grows:
            match_bytes = 16 + self.config.data_bits / 8 + MAX_KEY_BYTES
            reply_bytes += 32 * 5 + MAX_KEY_BYTES + match_bytes * request.matches
        elif request.with_selected and self.description.HasField("expected_selected"):
            # A partly known cue may select several times the usual number.
            reply_bytes += 5 * self.description.expected_selected * (16 if masked else 2)
        elif request.with_selected:
            reply_bytes += 5 * self.config.locations
        by_work = self._rows_per_call // min(max(request.iterations, 1), 8)
        by_reply = int(MAX_REPLY_BYTES / reply_bytes)
        return max(1, min(by_work, by_reply))
