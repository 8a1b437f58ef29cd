# flake8: noqa
from sdm.v1 import continuous_pb2 as _continuous_pb2
from sdm.v1 import memory_pb2 as _memory_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ContinuousConfig(_message.Message):
    __slots__ = ["address_width", "data_width", "settings"]
    ADDRESS_WIDTH_FIELD_NUMBER: _ClassVar[int]
    DATA_WIDTH_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    address_width: int
    data_width: int
    settings: _continuous_pb2.ContinuousSettings
    def __init__(self, address_width: _Optional[int] = ..., data_width: _Optional[int] = ..., settings: _Optional[_Union[_continuous_pb2.ContinuousSettings, _Mapping]] = ...) -> None: ...

class ContinuousMemory(_message.Message):
    __slots__ = ["config", "learned", "memory"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    LEARNED_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    config: ContinuousConfig
    learned: _continuous_pb2.ContinuousState
    memory: _memory_pb2.Memory
    def __init__(self, memory: _Optional[_Union[_memory_pb2.Memory, _Mapping]] = ..., config: _Optional[_Union[ContinuousConfig, _Mapping]] = ..., learned: _Optional[_Union[_continuous_pb2.ContinuousState, _Mapping]] = ...) -> None: ...

class CreateContinuousMemoryRequest(_message.Message):
    __slots__ = ["config", "name", "request_id", "validate_only"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    config: ContinuousConfig
    name: str
    request_id: str
    validate_only: bool
    def __init__(self, name: _Optional[str] = ..., config: _Optional[_Union[ContinuousConfig, _Mapping]] = ..., request_id: _Optional[str] = ..., validate_only: bool = ...) -> None: ...

class CreateContinuousMemoryResponse(_message.Message):
    __slots__ = ["continuous_memory"]
    CONTINUOUS_MEMORY_FIELD_NUMBER: _ClassVar[int]
    continuous_memory: ContinuousMemory
    def __init__(self, continuous_memory: _Optional[_Union[ContinuousMemory, _Mapping]] = ...) -> None: ...

class ExportContinuousMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class ExportContinuousMemoryResponse(_message.Message):
    __slots__ = ["locations"]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    locations: _continuous_pb2.ContinuousLocations
    def __init__(self, locations: _Optional[_Union[_continuous_pb2.ContinuousLocations, _Mapping]] = ...) -> None: ...

class GetContinuousMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class GetContinuousMemoryResponse(_message.Message):
    __slots__ = ["continuous_memory"]
    CONTINUOUS_MEMORY_FIELD_NUMBER: _ClassVar[int]
    continuous_memory: ContinuousMemory
    def __init__(self, continuous_memory: _Optional[_Union[ContinuousMemory, _Mapping]] = ...) -> None: ...

class ReadContinuousRequest(_message.Message):
    __slots__ = ["addresses", "memory_id", "name"]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    addresses: _containers.RepeatedScalarFieldContainer[float]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., addresses: _Optional[_Iterable[float]] = ...) -> None: ...

class ReadContinuousResponse(_message.Message):
    __slots__ = ["data", "distances"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    data: _containers.RepeatedScalarFieldContainer[float]
    distances: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, data: _Optional[_Iterable[float]] = ..., distances: _Optional[_Iterable[float]] = ...) -> None: ...

class WriteContinuousRequest(_message.Message):
    __slots__ = ["addresses", "data", "memory_id", "name", "request_id", "temperature"]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_FIELD_NUMBER: _ClassVar[int]
    addresses: _containers.RepeatedScalarFieldContainer[float]
    data: _containers.RepeatedScalarFieldContainer[float]
    memory_id: str
    name: str
    request_id: str
    temperature: _continuous_pb2.TemperatureSchedule
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ..., addresses: _Optional[_Iterable[float]] = ..., data: _Optional[_Iterable[float]] = ..., temperature: _Optional[_Union[_continuous_pb2.TemperatureSchedule, _Mapping]] = ...) -> None: ...

class WriteContinuousResponse(_message.Message):
    __slots__ = ["rows", "wild_rows"]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    WILD_ROWS_FIELD_NUMBER: _ClassVar[int]
    rows: int
    wild_rows: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, rows: _Optional[int] = ..., wild_rows: _Optional[_Iterable[int]] = ...) -> None: ...
