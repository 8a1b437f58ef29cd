# flake8: noqa
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Memory(_message.Message):
    __slots__ = ["changes", "create_time", "health", "id", "kind", "load", "log_bytes", "name", "problem", "ram_bytes", "snapshot_time", "state", "usage"]
    class Health(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    HEALTH_LOSING_WRITES: Memory.Health
    HEALTH_OK: Memory.Health
    HEALTH_OVERLOADED: Memory.Health
    HEALTH_READ_ONLY: Memory.Health
    HEALTH_SET_ASIDE: Memory.Health
    HEALTH_SNAPSHOTS_FAILING: Memory.Health
    HEALTH_UNSPECIFIED: Memory.Health
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    LOG_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    RAM_BYTES_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_TIME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_READ_ONLY: Memory.State
    STATE_SERVING: Memory.State
    STATE_SET_ASIDE: Memory.State
    STATE_UNSPECIFIED: Memory.State
    USAGE_FIELD_NUMBER: _ClassVar[int]
    changes: int
    create_time: _timestamp_pb2.Timestamp
    health: Memory.Health
    id: str
    kind: str
    load: float
    log_bytes: int
    name: str
    problem: str
    ram_bytes: int
    snapshot_time: _timestamp_pb2.Timestamp
    state: Memory.State
    usage: Usage
    def __init__(self, name: _Optional[str] = ..., id: _Optional[str] = ..., kind: _Optional[str] = ..., state: _Optional[_Union[Memory.State, str]] = ..., problem: _Optional[str] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., ram_bytes: _Optional[int] = ..., changes: _Optional[int] = ..., log_bytes: _Optional[int] = ..., snapshot_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., health: _Optional[_Union[Memory.Health, str]] = ..., load: _Optional[float] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ...) -> None: ...

class Usage(_message.Message):
    __slots__ = ["last_use_time", "reads", "writes"]
    LAST_USE_TIME_FIELD_NUMBER: _ClassVar[int]
    READS_FIELD_NUMBER: _ClassVar[int]
    WRITES_FIELD_NUMBER: _ClassVar[int]
    last_use_time: _timestamp_pb2.Timestamp
    reads: int
    writes: int
    def __init__(self, reads: _Optional[int] = ..., writes: _Optional[int] = ..., last_use_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
