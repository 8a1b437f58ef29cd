# flake8: noqa
from sdm.v1 import continuous_pb2 as _continuous_pb2
from sdm.v1 import memory_pb2 as _memory_pb2
from sdm.v1 import rows_pb2 as _rows_pb2
from sdm.v1 import table_pb2 as _table_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
FORECAST_BASIS_CHANGES: ForecastBasis
FORECAST_BASIS_LEVELS: ForecastBasis
FORECAST_BASIS_LOCATIONS: ForecastBasis
FORECAST_BASIS_SEASONS: ForecastBasis
FORECAST_BASIS_UNSPECIFIED: ForecastBasis

class ColumnChoice(_message.Message):
    __slots__ = ["basis", "column", "history", "seasons"]
    BASIS_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    SEASONS_FIELD_NUMBER: _ClassVar[int]
    basis: ForecastBasis
    column: str
    history: int
    seasons: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, column: _Optional[str] = ..., basis: _Optional[_Union[ForecastBasis, str]] = ..., history: _Optional[int] = ..., seasons: _Optional[_Iterable[int]] = ...) -> None: ...

class ColumnRoles(_message.Message):
    __slots__ = ["coordinates", "interleaved", "last_row", "series", "time"]
    COORDINATES_FIELD_NUMBER: _ClassVar[int]
    INTERLEAVED_FIELD_NUMBER: _ClassVar[int]
    LAST_ROW_FIELD_NUMBER: _ClassVar[int]
    SERIES_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    coordinates: _containers.RepeatedScalarFieldContainer[int]
    interleaved: bool
    last_row: _containers.RepeatedScalarFieldContainer[float]
    series: _containers.RepeatedScalarFieldContainer[int]
    time: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, coordinates: _Optional[_Iterable[int]] = ..., time: _Optional[_Iterable[int]] = ..., series: _Optional[_Iterable[int]] = ..., interleaved: bool = ..., last_row: _Optional[_Iterable[float]] = ...) -> None: ...

class CreateSequenceMemoryRequest(_message.Message):
    __slots__ = ["config", "name", "request_id", "validate_only"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    config: SequenceConfig
    name: str
    request_id: str
    validate_only: bool
    def __init__(self, name: _Optional[str] = ..., config: _Optional[_Union[SequenceConfig, _Mapping]] = ..., request_id: _Optional[str] = ..., validate_only: bool = ...) -> None: ...

class CreateSequenceMemoryResponse(_message.Message):
    __slots__ = ["sequence_memory"]
    SEQUENCE_MEMORY_FIELD_NUMBER: _ClassVar[int]
    sequence_memory: SequenceMemory
    def __init__(self, sequence_memory: _Optional[_Union[SequenceMemory, _Mapping]] = ...) -> None: ...

class ExportSequenceMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class ExportSequenceMemoryResponse(_message.Message):
    __slots__ = ["locations"]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    locations: _continuous_pb2.ContinuousLocations
    def __init__(self, locations: _Optional[_Union[_continuous_pb2.ContinuousLocations, _Mapping]] = ...) -> None: ...

class GetSequenceMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class GetSequenceMemoryResponse(_message.Message):
    __slots__ = ["sequence_memory"]
    SEQUENCE_MEMORY_FIELD_NUMBER: _ClassVar[int]
    sequence_memory: SequenceMemory
    def __init__(self, sequence_memory: _Optional[_Union[SequenceMemory, _Mapping]] = ...) -> None: ...

class LearnSequenceRequest(_message.Message):
    __slots__ = ["end_recording", "first_row", "memory_id", "name", "recording", "request_id", "rows", "temperature"]
    END_RECORDING_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_FIELD_NUMBER: _ClassVar[int]
    end_recording: bool
    first_row: int
    memory_id: str
    name: str
    recording: str
    request_id: str
    rows: _containers.RepeatedScalarFieldContainer[float]
    temperature: _continuous_pb2.TemperatureSchedule
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ..., rows: _Optional[_Iterable[float]] = ..., recording: _Optional[str] = ..., first_row: _Optional[int] = ..., end_recording: bool = ..., temperature: _Optional[_Union[_continuous_pb2.TemperatureSchedule, _Mapping]] = ...) -> None: ...

class LearnSequenceResponse(_message.Message):
    __slots__ = ["rows", "writes"]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    WRITES_FIELD_NUMBER: _ClassVar[int]
    rows: int
    writes: int
    def __init__(self, rows: _Optional[int] = ..., writes: _Optional[int] = ...) -> None: ...

class ParseSequenceRequest(_message.Message):
    __slots__ = ["columns", "format", "roles"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    ROLES_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[_table_pb2.TableColumn]
    format: _rows_pb2.RowFormat
    roles: ColumnRoles
    def __init__(self, format: _Optional[_Union[_rows_pb2.RowFormat, _Mapping]] = ..., roles: _Optional[_Union[ColumnRoles, _Mapping]] = ..., columns: _Optional[_Iterable[_Union[_table_pb2.TableColumn, _Mapping]]] = ...) -> None: ...

class ParseSequenceResponse(_message.Message):
    __slots__ = ["rows"]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, rows: _Optional[_Iterable[float]] = ...) -> None: ...

class PredictSequenceRequest(_message.Message):
    __slots__ = ["clock", "continuation", "cue", "interval", "memory_id", "name", "recording", "steps"]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    CONTINUATION_FIELD_NUMBER: _ClassVar[int]
    CUE_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    clock: bytes
    continuation: bytes
    cue: _containers.RepeatedScalarFieldContainer[float]
    interval: float
    memory_id: str
    name: str
    recording: str
    steps: int
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., steps: _Optional[int] = ..., cue: _Optional[_Iterable[float]] = ..., recording: _Optional[str] = ..., continuation: _Optional[bytes] = ..., clock: _Optional[bytes] = ..., interval: _Optional[float] = ...) -> None: ...

class PredictSequenceResponse(_message.Message):
    __slots__ = ["clock", "continuation", "distances", "highs", "local_times", "lows", "rows", "times"]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    CONTINUATION_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    HIGHS_FIELD_NUMBER: _ClassVar[int]
    LOCAL_TIMES_FIELD_NUMBER: _ClassVar[int]
    LOWS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    clock: bytes
    continuation: bytes
    distances: _containers.RepeatedScalarFieldContainer[float]
    highs: _containers.RepeatedScalarFieldContainer[float]
    local_times: bool
    lows: _containers.RepeatedScalarFieldContainer[float]
    rows: _containers.RepeatedScalarFieldContainer[float]
    times: _containers.RepeatedCompositeFieldContainer[_table_pb2.TableColumn]
    def __init__(self, rows: _Optional[_Iterable[float]] = ..., distances: _Optional[_Iterable[float]] = ..., continuation: _Optional[bytes] = ..., times: _Optional[_Iterable[_Union[_table_pb2.TableColumn, _Mapping]]] = ..., local_times: bool = ..., clock: _Optional[bytes] = ..., lows: _Optional[_Iterable[float]] = ..., highs: _Optional[_Iterable[float]] = ...) -> None: ...

class Recording(_message.Message):
    __slots__ = ["clock", "latest", "named_row", "rows", "runs"]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    LATEST_FIELD_NUMBER: _ClassVar[int]
    NAMED_ROW_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    clock: bytes
    latest: bool
    named_row: int
    rows: int
    runs: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, runs: _Optional[_Iterable[int]] = ..., rows: _Optional[int] = ..., named_row: _Optional[int] = ..., latest: bool = ..., clock: _Optional[bytes] = ...) -> None: ...

class ScoreSequenceRequest(_message.Message):
    __slots__ = ["continuation", "memory_id", "name", "new_recording", "rows", "steps"]
    CONTINUATION_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NEW_RECORDING_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    continuation: bytes
    memory_id: str
    name: str
    new_recording: bool
    rows: _containers.RepeatedScalarFieldContainer[float]
    steps: int
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., rows: _Optional[_Iterable[float]] = ..., steps: _Optional[int] = ..., continuation: _Optional[bytes] = ..., new_recording: bool = ...) -> None: ...

class ScoreSequenceResponse(_message.Message):
    __slots__ = ["columns", "continuation", "last_value_nmse", "nmse", "rows"]
    class Column(_message.Message):
        __slots__ = ["name", "nmse", "rmse"]
        NAME_FIELD_NUMBER: _ClassVar[int]
        NMSE_FIELD_NUMBER: _ClassVar[int]
        RMSE_FIELD_NUMBER: _ClassVar[int]
        name: str
        nmse: float
        rmse: float
        def __init__(self, name: _Optional[str] = ..., rmse: _Optional[float] = ..., nmse: _Optional[float] = ...) -> None: ...
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CONTINUATION_FIELD_NUMBER: _ClassVar[int]
    LAST_VALUE_NMSE_FIELD_NUMBER: _ClassVar[int]
    NMSE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[ScoreSequenceResponse.Column]
    continuation: bytes
    last_value_nmse: float
    nmse: float
    rows: int
    def __init__(self, rows: _Optional[int] = ..., nmse: _Optional[float] = ..., last_value_nmse: _Optional[float] = ..., columns: _Optional[_Iterable[_Union[ScoreSequenceResponse.Column, _Mapping]]] = ..., continuation: _Optional[bytes] = ...) -> None: ...

class SequenceConfig(_message.Message):
    __slots__ = ["chooses_history", "columns", "date_order", "decimal_comma", "history", "periods", "settings", "skipped_days", "time_step", "units"]
    CHOOSES_HISTORY_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DATE_ORDER_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_COMMA_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    PERIODS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_DAYS_FIELD_NUMBER: _ClassVar[int]
    TIME_STEP_FIELD_NUMBER: _ClassVar[int]
    UNITS_FIELD_NUMBER: _ClassVar[int]
    chooses_history: bool
    columns: _containers.RepeatedScalarFieldContainer[str]
    date_order: _table_pb2.DateOrder
    decimal_comma: bool
    history: int
    periods: _containers.RepeatedScalarFieldContainer[float]
    settings: _continuous_pb2.ContinuousSettings
    skipped_days: int
    time_step: float
    units: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, columns: _Optional[_Iterable[str]] = ..., history: _Optional[int] = ..., settings: _Optional[_Union[_continuous_pb2.ContinuousSettings, _Mapping]] = ..., time_step: _Optional[float] = ..., decimal_comma: bool = ..., units: _Optional[_Iterable[str]] = ..., date_order: _Optional[_Union[_table_pb2.DateOrder, str]] = ..., skipped_days: _Optional[int] = ..., chooses_history: bool = ..., periods: _Optional[_Iterable[float]] = ...) -> None: ...

class SequenceMemory(_message.Message):
    __slots__ = ["choices", "config", "cue_rows", "learned", "memory", "open_recordings", "recordings", "rows"]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    CUE_ROWS_FIELD_NUMBER: _ClassVar[int]
    LEARNED_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    OPEN_RECORDINGS_FIELD_NUMBER: _ClassVar[int]
    RECORDINGS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    choices: _containers.RepeatedCompositeFieldContainer[ColumnChoice]
    config: SequenceConfig
    cue_rows: int
    learned: _continuous_pb2.ContinuousState
    memory: _memory_pb2.Memory
    open_recordings: int
    recordings: int
    rows: int
    def __init__(self, memory: _Optional[_Union[_memory_pb2.Memory, _Mapping]] = ..., config: _Optional[_Union[SequenceConfig, _Mapping]] = ..., learned: _Optional[_Union[_continuous_pb2.ContinuousState, _Mapping]] = ..., rows: _Optional[int] = ..., recordings: _Optional[int] = ..., open_recordings: _Optional[int] = ..., cue_rows: _Optional[int] = ..., choices: _Optional[_Iterable[_Union[ColumnChoice, _Mapping]]] = ...) -> None: ...

class SurveySequenceRequest(_message.Message):
    __slots__ = ["again", "columns", "config", "config_is_settled", "format", "index_columns", "memory_id", "name", "purpose", "roles", "split"]
    AGAIN_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    CONFIG_IS_SETTLED_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    INDEX_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    ROLES_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    again: bool
    columns: _containers.RepeatedCompositeFieldContainer[_table_pb2.TableColumn]
    config: SequenceConfig
    config_is_settled: bool
    format: _rows_pb2.RowFormat
    index_columns: int
    memory_id: str
    name: str
    purpose: _rows_pb2.SurveyPurpose
    roles: ColumnRoles
    split: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., config: _Optional[_Union[SequenceConfig, _Mapping]] = ..., format: _Optional[_Union[_rows_pb2.RowFormat, _Mapping]] = ..., split: _Optional[_Iterable[str]] = ..., index_columns: _Optional[int] = ..., purpose: _Optional[_Union[_rows_pb2.SurveyPurpose, str]] = ..., roles: _Optional[_Union[ColumnRoles, _Mapping]] = ..., columns: _Optional[_Iterable[_Union[_table_pb2.TableColumn, _Mapping]]] = ..., again: bool = ..., config_is_settled: bool = ...) -> None: ...

class SurveySequenceResponse(_message.Message):
    __slots__ = ["config", "continues", "format", "notes", "recordings", "roles"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    CONTINUES_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    RECORDINGS_FIELD_NUMBER: _ClassVar[int]
    ROLES_FIELD_NUMBER: _ClassVar[int]
    config: SequenceConfig
    continues: bool
    format: _rows_pb2.RowFormat
    notes: _containers.RepeatedCompositeFieldContainer[_rows_pb2.Note]
    recordings: _containers.RepeatedCompositeFieldContainer[Recording]
    roles: ColumnRoles
    def __init__(self, format: _Optional[_Union[_rows_pb2.RowFormat, _Mapping]] = ..., roles: _Optional[_Union[ColumnRoles, _Mapping]] = ..., config: _Optional[_Union[SequenceConfig, _Mapping]] = ..., recordings: _Optional[_Iterable[_Union[Recording, _Mapping]]] = ..., continues: bool = ..., notes: _Optional[_Iterable[_Union[_rows_pb2.Note, _Mapping]]] = ...) -> None: ...

class ForecastBasis(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
