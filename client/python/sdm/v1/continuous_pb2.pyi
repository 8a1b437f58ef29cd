# flake8: noqa
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Optional as _Optional, Union as _Union

CONTINUOUS_MODEL_LINEAR: ContinuousModel
CONTINUOUS_MODEL_PAPER: ContinuousModel
CONTINUOUS_MODEL_UNSPECIFIED: ContinuousModel
DESCRIPTOR: _descriptor.FileDescriptor

class ContinuousLocations(_message.Message):
    __slots__ = ["addresses", "data", "total", "writes"]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    WRITES_FIELD_NUMBER: _ClassVar[int]
    addresses: _containers.RepeatedScalarFieldContainer[float]
    data: _containers.RepeatedScalarFieldContainer[float]
    total: int
    writes: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, addresses: _Optional[_Iterable[float]] = ..., data: _Optional[_Iterable[float]] = ..., writes: _Optional[_Iterable[float]] = ..., total: _Optional[int] = ...) -> None: ...

class ContinuousSettings(_message.Message):
    __slots__ = ["gain", "locations", "model", "seed"]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    gain: float
    locations: int
    model: ContinuousModel
    seed: int
    def __init__(self, model: _Optional[_Union[ContinuousModel, str]] = ..., locations: _Optional[int] = ..., seed: _Optional[int] = ..., gain: _Optional[float] = ...) -> None: ...

class ContinuousState(_message.Message):
    __slots__ = ["locations_used", "max_call_rows", "temperature", "wild_writes", "writes"]
    LOCATIONS_USED_FIELD_NUMBER: _ClassVar[int]
    MAX_CALL_ROWS_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_FIELD_NUMBER: _ClassVar[int]
    WILD_WRITES_FIELD_NUMBER: _ClassVar[int]
    WRITES_FIELD_NUMBER: _ClassVar[int]
    locations_used: int
    max_call_rows: int
    temperature: float
    wild_writes: int
    writes: int
    def __init__(self, writes: _Optional[int] = ..., locations_used: _Optional[int] = ..., temperature: _Optional[float] = ..., max_call_rows: _Optional[int] = ..., wild_writes: _Optional[int] = ...) -> None: ...

class TemperatureSchedule(_message.Message):
    __slots__ = ["end", "rows", "start"]
    END_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    end: float
    rows: int
    start: float
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ..., rows: _Optional[int] = ...) -> None: ...

class ContinuousModel(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
