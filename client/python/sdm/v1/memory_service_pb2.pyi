# flake8: noqa
from sdm.v1 import memory_pb2 as _memory_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class BackupMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class BackupMemoryResponse(_message.Message):
    __slots__ = ["data"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class CloneMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name", "new_name", "request_id"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NEW_NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    new_name: str
    request_id: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ..., new_name: _Optional[str] = ...) -> None: ...

class CloneMemoryResponse(_message.Message):
    __slots__ = ["memory"]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    memory: _memory_pb2.Memory
    def __init__(self, memory: _Optional[_Union[_memory_pb2.Memory, _Mapping]] = ...) -> None: ...

class DeleteMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name", "request_id"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    request_id: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteMemoryResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class GetMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class GetMemoryResponse(_message.Message):
    __slots__ = ["memory"]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    memory: _memory_pb2.Memory
    def __init__(self, memory: _Optional[_Union[_memory_pb2.Memory, _Mapping]] = ...) -> None: ...

class GetServerRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class GetServerResponse(_message.Message):
    __slots__ = ["budget_bytes", "instruction_set", "reserved_bytes", "threads", "version"]
    BUDGET_BYTES_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTION_SET_FIELD_NUMBER: _ClassVar[int]
    RESERVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    budget_bytes: int
    instruction_set: str
    reserved_bytes: int
    threads: int
    version: str
    def __init__(self, version: _Optional[str] = ..., instruction_set: _Optional[str] = ..., threads: _Optional[int] = ..., budget_bytes: _Optional[int] = ..., reserved_bytes: _Optional[int] = ...) -> None: ...

class ListMemoriesRequest(_message.Message):
    __slots__ = ["page_size", "page_token", "with_usage"]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    WITH_USAGE_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    with_usage: bool
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., with_usage: bool = ...) -> None: ...

class ListMemoriesResponse(_message.Message):
    __slots__ = ["memories", "next_page_token"]
    MEMORIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    memories: _containers.RepeatedCompositeFieldContainer[_memory_pb2.Memory]
    next_page_token: str
    def __init__(self, memories: _Optional[_Iterable[_Union[_memory_pb2.Memory, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class RenameMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name", "new_name", "request_id"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NEW_NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    new_name: str
    request_id: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ..., new_name: _Optional[str] = ...) -> None: ...

class RenameMemoryResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class RestoreMemoryRequest(_message.Message):
    __slots__ = ["data", "name", "replace", "request_id"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    name: str
    replace: bool
    request_id: str
    def __init__(self, name: _Optional[str] = ..., request_id: _Optional[str] = ..., data: _Optional[bytes] = ..., replace: bool = ...) -> None: ...

class RestoreMemoryResponse(_message.Message):
    __slots__ = ["memory"]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    memory: _memory_pb2.Memory
    def __init__(self, memory: _Optional[_Union[_memory_pb2.Memory, _Mapping]] = ...) -> None: ...
