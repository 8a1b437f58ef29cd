# flake8: noqa
from sdm.v1 import memory_pb2 as _memory_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

ADDRESS_KIND_GENERATED: AddressKind
ADDRESS_KIND_GROWN: AddressKind
ADDRESS_KIND_INDEPENDENT: AddressKind
ADDRESS_KIND_SEEDED: AddressKind
ADDRESS_KIND_UNSPECIFIED: AddressKind
DESCRIPTOR: _descriptor.FileDescriptor
READ_OUTCOME_CONVERGED: ReadOutcome
READ_OUTCOME_CYCLED: ReadOutcome
READ_OUTCOME_NO_DATA: ReadOutcome
READ_OUTCOME_OUT_OF_ITERATIONS: ReadOutcome
READ_OUTCOME_READ: ReadOutcome
READ_OUTCOME_UNSPECIFIED: ReadOutcome
READ_RULE_CENTRED: ReadRule
READ_RULE_LOG_ODDS: ReadRule
READ_RULE_ROGERS: ReadRule
READ_RULE_SUM: ReadRule
READ_RULE_UNSPECIFIED: ReadRule
SCATTER_NORMAL: Scatter
SCATTER_UNIFORM: Scatter
SCATTER_UNSPECIFIED: Scatter
WRITE_MODE_ADD: WriteMode
WRITE_MODE_CORRECT: WriteMode
WRITE_MODE_UNSPECIFIED: WriteMode

class BinaryConfig(_message.Message):
    __slots__ = ["address_bits", "addresses", "data_bits", "evolve", "expected_items", "locations", "locations_per_pattern", "nearest", "pattern_radius", "radius", "scatter", "seed", "write_mode"]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_BITS_FIELD_NUMBER: _ClassVar[int]
    DATA_BITS_FIELD_NUMBER: _ClassVar[int]
    EVOLVE_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_PER_PATTERN_FIELD_NUMBER: _ClassVar[int]
    NEAREST_FIELD_NUMBER: _ClassVar[int]
    PATTERN_RADIUS_FIELD_NUMBER: _ClassVar[int]
    RADIUS_FIELD_NUMBER: _ClassVar[int]
    SCATTER_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    WRITE_MODE_FIELD_NUMBER: _ClassVar[int]
    address_bits: int
    addresses: AddressKind
    data_bits: int
    evolve: bool
    expected_items: int
    locations: int
    locations_per_pattern: int
    nearest: int
    pattern_radius: int
    radius: int
    scatter: Scatter
    seed: int
    write_mode: WriteMode
    def __init__(self, address_bits: _Optional[int] = ..., data_bits: _Optional[int] = ..., locations: _Optional[int] = ..., radius: _Optional[int] = ..., nearest: _Optional[int] = ..., expected_items: _Optional[int] = ..., seed: _Optional[int] = ..., addresses: _Optional[_Union[AddressKind, str]] = ..., write_mode: _Optional[_Union[WriteMode, str]] = ..., evolve: bool = ..., locations_per_pattern: _Optional[int] = ..., pattern_radius: _Optional[int] = ..., scatter: _Optional[_Union[Scatter, str]] = ...) -> None: ...

class BinaryExportHeader(_message.Message):
    __slots__ = ["config", "ones", "selections", "unstored_rows", "writes"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    ONES_FIELD_NUMBER: _ClassVar[int]
    SELECTIONS_FIELD_NUMBER: _ClassVar[int]
    UNSTORED_ROWS_FIELD_NUMBER: _ClassVar[int]
    WRITES_FIELD_NUMBER: _ClassVar[int]
    config: BinaryConfig
    ones: _containers.RepeatedScalarFieldContainer[int]
    selections: int
    unstored_rows: int
    writes: int
    def __init__(self, config: _Optional[_Union[BinaryConfig, _Mapping]] = ..., writes: _Optional[int] = ..., unstored_rows: _Optional[int] = ..., selections: _Optional[int] = ..., ones: _Optional[_Iterable[int]] = ...) -> None: ...

class BinaryMemory(_message.Message):
    __slots__ = ["config", "estimated_capacity", "expected_selected", "max_write_rows", "memory"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_CAPACITY_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_SELECTED_FIELD_NUMBER: _ClassVar[int]
    MAX_WRITE_ROWS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    config: BinaryConfig
    estimated_capacity: int
    expected_selected: float
    max_write_rows: int
    memory: _memory_pb2.Memory
    def __init__(self, memory: _Optional[_Union[_memory_pb2.Memory, _Mapping]] = ..., config: _Optional[_Union[BinaryConfig, _Mapping]] = ..., expected_selected: _Optional[float] = ..., estimated_capacity: _Optional[int] = ..., max_write_rows: _Optional[int] = ...) -> None: ...

class CreateBinaryMemoryRequest(_message.Message):
    __slots__ = ["config", "name", "request_id", "validate_only"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    config: BinaryConfig
    name: str
    request_id: str
    validate_only: bool
    def __init__(self, name: _Optional[str] = ..., config: _Optional[_Union[BinaryConfig, _Mapping]] = ..., request_id: _Optional[str] = ..., validate_only: bool = ...) -> None: ...

class CreateBinaryMemoryResponse(_message.Message):
    __slots__ = ["binary_memory"]
    BINARY_MEMORY_FIELD_NUMBER: _ClassVar[int]
    binary_memory: BinaryMemory
    def __init__(self, binary_memory: _Optional[_Union[BinaryMemory, _Mapping]] = ...) -> None: ...

class CreateSeededMemoryRequest(_message.Message):
    __slots__ = ["config", "name", "pattern_count", "patterns", "request_id", "validate_only"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PATTERNS_FIELD_NUMBER: _ClassVar[int]
    PATTERN_COUNT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    config: BinaryConfig
    name: str
    pattern_count: int
    patterns: bytes
    request_id: str
    validate_only: bool
    def __init__(self, name: _Optional[str] = ..., config: _Optional[_Union[BinaryConfig, _Mapping]] = ..., request_id: _Optional[str] = ..., validate_only: bool = ..., pattern_count: _Optional[int] = ..., patterns: _Optional[bytes] = ...) -> None: ...

class CreateSeededMemoryResponse(_message.Message):
    __slots__ = ["binary_memory"]
    BINARY_MEMORY_FIELD_NUMBER: _ClassVar[int]
    binary_memory: BinaryMemory
    def __init__(self, binary_memory: _Optional[_Union[BinaryMemory, _Mapping]] = ...) -> None: ...

class EraseRequest(_message.Message):
    __slots__ = ["addresses", "keys", "memory_id", "name", "request_id"]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    addresses: bytes
    keys: _containers.RepeatedScalarFieldContainer[str]
    memory_id: str
    name: str
    request_id: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ..., addresses: _Optional[bytes] = ..., keys: _Optional[_Iterable[str]] = ...) -> None: ...

class EraseResponse(_message.Message):
    __slots__ = ["erased_locations", "missing_rows"]
    ERASED_LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    MISSING_ROWS_FIELD_NUMBER: _ClassVar[int]
    erased_locations: int
    missing_rows: int
    def __init__(self, erased_locations: _Optional[int] = ..., missing_rows: _Optional[int] = ...) -> None: ...

class ExportBinaryMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class ExportBinaryMemoryResponse(_message.Message):
    __slots__ = ["addresses", "counter_bytes", "counters", "header", "keys", "writes"]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    COUNTER_BYTES_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    WRITES_FIELD_NUMBER: _ClassVar[int]
    addresses: bytes
    counter_bytes: int
    counters: bytes
    header: BinaryExportHeader
    keys: _containers.RepeatedScalarFieldContainer[str]
    writes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, addresses: _Optional[bytes] = ..., writes: _Optional[_Iterable[int]] = ..., counters: _Optional[bytes] = ..., counter_bytes: _Optional[int] = ..., keys: _Optional[_Iterable[str]] = ..., header: _Optional[_Union[BinaryExportHeader, _Mapping]] = ...) -> None: ...

class GetBinaryMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class GetBinaryMemoryResponse(_message.Message):
    __slots__ = ["binary_memory"]
    BINARY_MEMORY_FIELD_NUMBER: _ClassVar[int]
    binary_memory: BinaryMemory
    def __init__(self, binary_memory: _Optional[_Union[BinaryMemory, _Mapping]] = ...) -> None: ...

class GetBinaryStatsRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class GetBinaryStatsResponse(_message.Message):
    __slots__ = ["advice", "binary_memory", "busiest_location_writes", "keyed_locations", "load", "load_skew", "mean_selected", "unstored_rows", "unused_share", "writes"]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    BINARY_MEMORY_FIELD_NUMBER: _ClassVar[int]
    BUSIEST_LOCATION_WRITES_FIELD_NUMBER: _ClassVar[int]
    KEYED_LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    LOAD_SKEW_FIELD_NUMBER: _ClassVar[int]
    MEAN_SELECTED_FIELD_NUMBER: _ClassVar[int]
    UNSTORED_ROWS_FIELD_NUMBER: _ClassVar[int]
    UNUSED_SHARE_FIELD_NUMBER: _ClassVar[int]
    WRITES_FIELD_NUMBER: _ClassVar[int]
    advice: _containers.RepeatedScalarFieldContainer[str]
    binary_memory: BinaryMemory
    busiest_location_writes: int
    keyed_locations: int
    load: float
    load_skew: float
    mean_selected: float
    unstored_rows: int
    unused_share: float
    writes: int
    def __init__(self, binary_memory: _Optional[_Union[BinaryMemory, _Mapping]] = ..., writes: _Optional[int] = ..., unstored_rows: _Optional[int] = ..., mean_selected: _Optional[float] = ..., unused_share: _Optional[float] = ..., load_skew: _Optional[float] = ..., busiest_location_writes: _Optional[int] = ..., load: _Optional[float] = ..., advice: _Optional[_Iterable[str]] = ..., keyed_locations: _Optional[int] = ...) -> None: ...

class ImportBinaryMemoryRequest(_message.Message):
    __slots__ = ["locations", "name", "request_id"]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    locations: ExportBinaryMemoryResponse
    name: str
    request_id: str
    def __init__(self, name: _Optional[str] = ..., request_id: _Optional[str] = ..., locations: _Optional[_Union[ExportBinaryMemoryResponse, _Mapping]] = ...) -> None: ...

class ImportBinaryMemoryResponse(_message.Message):
    __slots__ = ["binary_memory"]
    BINARY_MEMORY_FIELD_NUMBER: _ClassVar[int]
    binary_memory: BinaryMemory
    def __init__(self, binary_memory: _Optional[_Union[BinaryMemory, _Mapping]] = ...) -> None: ...

class ListInformativeLocationsRequest(_message.Message):
    __slots__ = ["count", "data_bit", "memory_id", "min_writes", "name"]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DATA_BIT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    MIN_WRITES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    count: int
    data_bit: int
    memory_id: str
    min_writes: int
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., data_bit: _Optional[int] = ..., count: _Optional[int] = ..., min_writes: _Optional[int] = ...) -> None: ...

class ListInformativeLocationsResponse(_message.Message):
    __slots__ = ["locations", "prior"]
    class Location(_message.Message):
        __slots__ = ["address", "location", "probability", "r", "weight", "writes"]
        ADDRESS_FIELD_NUMBER: _ClassVar[int]
        LOCATION_FIELD_NUMBER: _ClassVar[int]
        PROBABILITY_FIELD_NUMBER: _ClassVar[int]
        R_FIELD_NUMBER: _ClassVar[int]
        WEIGHT_FIELD_NUMBER: _ClassVar[int]
        WRITES_FIELD_NUMBER: _ClassVar[int]
        address: bytes
        location: int
        probability: float
        r: float
        weight: float
        writes: int
        def __init__(self, location: _Optional[int] = ..., address: _Optional[bytes] = ..., writes: _Optional[int] = ..., probability: _Optional[float] = ..., r: _Optional[float] = ..., weight: _Optional[float] = ...) -> None: ...
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    locations: _containers.RepeatedCompositeFieldContainer[ListInformativeLocationsResponse.Location]
    prior: float
    def __init__(self, locations: _Optional[_Iterable[_Union[ListInformativeLocationsResponse.Location, _Mapping]]] = ..., prior: _Optional[float] = ...) -> None: ...

class ReadRequest(_message.Message):
    __slots__ = ["addresses", "iterations", "mask", "matches", "memory_id", "name", "rule", "threshold", "with_probabilities", "with_selected", "with_sums"]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    WITH_PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    WITH_SELECTED_FIELD_NUMBER: _ClassVar[int]
    WITH_SUMS_FIELD_NUMBER: _ClassVar[int]
    addresses: bytes
    iterations: int
    mask: bytes
    matches: int
    memory_id: str
    name: str
    rule: ReadRule
    threshold: float
    with_probabilities: bool
    with_selected: bool
    with_sums: bool
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., addresses: _Optional[bytes] = ..., rule: _Optional[_Union[ReadRule, str]] = ..., threshold: _Optional[float] = ..., mask: _Optional[bytes] = ..., iterations: _Optional[int] = ..., with_sums: bool = ..., with_probabilities: bool = ..., with_selected: bool = ..., matches: _Optional[int] = ...) -> None: ...

class ReadResponse(_message.Message):
    __slots__ = ["data", "distances", "familiar", "iterations", "keys", "match_counts", "matches", "outcomes", "probabilities", "selected", "selected_counts", "sums", "written_locations"]
    class Match(_message.Message):
        __slots__ = ["data", "distance", "key"]
        DATA_FIELD_NUMBER: _ClassVar[int]
        DISTANCE_FIELD_NUMBER: _ClassVar[int]
        KEY_FIELD_NUMBER: _ClassVar[int]
        data: bytes
        distance: int
        key: str
        def __init__(self, key: _Optional[str] = ..., distance: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...
    DATA_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    FAMILIAR_FIELD_NUMBER: _ClassVar[int]
    ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    MATCH_COUNTS_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    SELECTED_COUNTS_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    SUMS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    distances: _containers.RepeatedScalarFieldContainer[int]
    familiar: _containers.RepeatedScalarFieldContainer[bool]
    iterations: _containers.RepeatedScalarFieldContainer[int]
    keys: _containers.RepeatedScalarFieldContainer[str]
    match_counts: _containers.RepeatedScalarFieldContainer[int]
    matches: _containers.RepeatedCompositeFieldContainer[ReadResponse.Match]
    outcomes: _containers.RepeatedScalarFieldContainer[ReadOutcome]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    selected: _containers.RepeatedScalarFieldContainer[int]
    selected_counts: _containers.RepeatedScalarFieldContainer[int]
    sums: _containers.RepeatedScalarFieldContainer[float]
    written_locations: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, data: _Optional[bytes] = ..., written_locations: _Optional[_Iterable[int]] = ..., outcomes: _Optional[_Iterable[_Union[ReadOutcome, str]]] = ..., iterations: _Optional[_Iterable[int]] = ..., sums: _Optional[_Iterable[float]] = ..., probabilities: _Optional[_Iterable[float]] = ..., selected: _Optional[_Iterable[int]] = ..., selected_counts: _Optional[_Iterable[int]] = ..., keys: _Optional[_Iterable[str]] = ..., distances: _Optional[_Iterable[int]] = ..., familiar: _Optional[_Iterable[bool]] = ..., matches: _Optional[_Iterable[_Union[ReadResponse.Match, _Mapping]]] = ..., match_counts: _Optional[_Iterable[int]] = ...) -> None: ...

class WriteRequest(_message.Message):
    __slots__ = ["addresses", "data", "keys", "memory_id", "name", "read_back", "request_id", "weights"]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    READ_BACK_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    addresses: bytes
    data: bytes
    keys: _containers.RepeatedScalarFieldContainer[str]
    memory_id: str
    name: str
    read_back: bool
    request_id: str
    weights: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ..., addresses: _Optional[bytes] = ..., data: _Optional[bytes] = ..., keys: _Optional[_Iterable[str]] = ..., weights: _Optional[_Iterable[int]] = ..., read_back: bool = ...) -> None: ...

class WriteResponse(_message.Message):
    __slots__ = ["checked_rows", "misread_rows", "rows", "unstored_rows"]
    CHECKED_ROWS_FIELD_NUMBER: _ClassVar[int]
    MISREAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    UNSTORED_ROWS_FIELD_NUMBER: _ClassVar[int]
    checked_rows: int
    misread_rows: int
    rows: int
    unstored_rows: int
    def __init__(self, rows: _Optional[int] = ..., unstored_rows: _Optional[int] = ..., checked_rows: _Optional[int] = ..., misread_rows: _Optional[int] = ...) -> None: ...

class AddressKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class WriteMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Scatter(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ReadRule(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ReadOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
