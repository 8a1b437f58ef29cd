# flake8: noqa
from sdm.v1 import rows_pb2 as _rows_pb2
from sdm.v1 import table_pb2 as _table_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CreateTableMemoryRequest(_message.Message):
    __slots__ = ["config", "name", "request_id", "validate_only"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    config: _table_pb2.TableConfig
    name: str
    request_id: str
    validate_only: bool
    def __init__(self, name: _Optional[str] = ..., config: _Optional[_Union[_table_pb2.TableConfig, _Mapping]] = ..., request_id: _Optional[str] = ..., validate_only: bool = ...) -> None: ...

class CreateTableMemoryResponse(_message.Message):
    __slots__ = ["table_memory"]
    TABLE_MEMORY_FIELD_NUMBER: _ClassVar[int]
    table_memory: _table_pb2.TableMemory
    def __init__(self, table_memory: _Optional[_Union[_table_pb2.TableMemory, _Mapping]] = ...) -> None: ...

class ExplainTableRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class ExplainTableResponse(_message.Message):
    __slots__ = ["columns"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[_table_pb2.ColumnImportance]
    def __init__(self, columns: _Optional[_Iterable[_Union[_table_pb2.ColumnImportance, _Mapping]]] = ...) -> None: ...

class GetTableMemoryRequest(_message.Message):
    __slots__ = ["memory_id", "name"]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ...) -> None: ...

class GetTableMemoryResponse(_message.Message):
    __slots__ = ["table_memory"]
    TABLE_MEMORY_FIELD_NUMBER: _ClassVar[int]
    table_memory: _table_pb2.TableMemory
    def __init__(self, table_memory: _Optional[_Union[_table_pb2.TableMemory, _Mapping]] = ...) -> None: ...

class LabelTableRequest(_message.Message):
    __slots__ = ["columns", "format", "memory_id", "name", "request_id"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[_table_pb2.TableColumn]
    format: _rows_pb2.RowFormat
    memory_id: str
    name: str
    request_id: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[_table_pb2.TableColumn, _Mapping]]] = ..., format: _Optional[_Union[_rows_pb2.RowFormat, _Mapping]] = ...) -> None: ...

class LearnTableRequest(_message.Message):
    __slots__ = ["columns", "format", "memory_id", "name", "request_id"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[_table_pb2.TableColumn]
    format: _rows_pb2.RowFormat
    memory_id: str
    name: str
    request_id: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[_table_pb2.TableColumn, _Mapping]]] = ..., format: _Optional[_Union[_rows_pb2.RowFormat, _Mapping]] = ...) -> None: ...

class LearnTableResponse(_message.Message):
    __slots__ = ["class_score", "notes", "number_score", "rows", "unknown_keys", "unlabelled_rows"]
    CLASS_SCORE_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    NUMBER_SCORE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_KEYS_FIELD_NUMBER: _ClassVar[int]
    UNLABELLED_ROWS_FIELD_NUMBER: _ClassVar[int]
    class_score: _table_pb2.TableScore
    notes: _containers.RepeatedCompositeFieldContainer[_rows_pb2.Note]
    number_score: _table_pb2.TableScore
    rows: int
    unknown_keys: int
    unlabelled_rows: int
    def __init__(self, rows: _Optional[int] = ..., unlabelled_rows: _Optional[int] = ..., class_score: _Optional[_Union[_table_pb2.TableScore, _Mapping]] = ..., number_score: _Optional[_Union[_table_pb2.TableScore, _Mapping]] = ..., notes: _Optional[_Iterable[_Union[_rows_pb2.Note, _Mapping]]] = ..., unknown_keys: _Optional[int] = ...) -> None: ...

class PredictTableRequest(_message.Message):
    __slots__ = ["columns", "format", "memory_id", "name"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[_table_pb2.TableColumn]
    format: _rows_pb2.RowFormat
    memory_id: str
    name: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[_table_pb2.TableColumn, _Mapping]]] = ..., format: _Optional[_Union[_rows_pb2.RowFormat, _Mapping]] = ...) -> None: ...

class PredictTableResponse(_message.Message):
    __slots__ = ["class_indexes", "classes", "evidence_rows", "margin", "margins", "notes", "numbers", "probabilities", "repeated_keys", "selected_counts", "unfamiliar_cells"]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    CLASS_INDEXES_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_ROWS_FIELD_NUMBER: _ClassVar[int]
    MARGINS_FIELD_NUMBER: _ClassVar[int]
    MARGIN_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    REPEATED_KEYS_FIELD_NUMBER: _ClassVar[int]
    SELECTED_COUNTS_FIELD_NUMBER: _ClassVar[int]
    UNFAMILIAR_CELLS_FIELD_NUMBER: _ClassVar[int]
    class_indexes: _containers.RepeatedScalarFieldContainer[int]
    classes: _containers.RepeatedScalarFieldContainer[str]
    evidence_rows: _containers.RepeatedScalarFieldContainer[float]
    margin: float
    margins: _containers.RepeatedScalarFieldContainer[float]
    notes: _containers.RepeatedCompositeFieldContainer[_rows_pb2.Note]
    numbers: _containers.RepeatedScalarFieldContainer[float]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    repeated_keys: int
    selected_counts: _containers.RepeatedScalarFieldContainer[int]
    unfamiliar_cells: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, classes: _Optional[_Iterable[str]] = ..., class_indexes: _Optional[_Iterable[int]] = ..., probabilities: _Optional[_Iterable[float]] = ..., numbers: _Optional[_Iterable[float]] = ..., margin: _Optional[float] = ..., evidence_rows: _Optional[_Iterable[float]] = ..., selected_counts: _Optional[_Iterable[int]] = ..., unfamiliar_cells: _Optional[_Iterable[int]] = ..., repeated_keys: _Optional[int] = ..., notes: _Optional[_Iterable[_Union[_rows_pb2.Note, _Mapping]]] = ..., margins: _Optional[_Iterable[float]] = ...) -> None: ...

class RememberTableRequest(_message.Message):
    __slots__ = ["columns", "format", "memory_id", "name", "request_id"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[_table_pb2.TableColumn]
    format: _rows_pb2.RowFormat
    memory_id: str
    name: str
    request_id: str
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., request_id: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[_table_pb2.TableColumn, _Mapping]]] = ..., format: _Optional[_Union[_rows_pb2.RowFormat, _Mapping]] = ...) -> None: ...

class SurveyTableRequest(_message.Message):
    __slots__ = ["again", "columns", "config", "format", "kept", "memory_id", "name", "purpose"]
    AGAIN_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    again: bool
    columns: _containers.RepeatedCompositeFieldContainer[_table_pb2.TableColumn]
    config: _table_pb2.TableConfig
    format: _rows_pb2.RowFormat
    kept: _containers.RepeatedScalarFieldContainer[str]
    memory_id: str
    name: str
    purpose: _rows_pb2.SurveyPurpose
    def __init__(self, name: _Optional[str] = ..., memory_id: _Optional[str] = ..., config: _Optional[_Union[_table_pb2.TableConfig, _Mapping]] = ..., format: _Optional[_Union[_rows_pb2.RowFormat, _Mapping]] = ..., purpose: _Optional[_Union[_rows_pb2.SurveyPurpose, str]] = ..., columns: _Optional[_Iterable[_Union[_table_pb2.TableColumn, _Mapping]]] = ..., again: bool = ..., kept: _Optional[_Iterable[str]] = ...) -> None: ...

class SurveyTableResponse(_message.Message):
    __slots__ = ["config", "format", "kept", "labelled_rows", "notes", "rows"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    LABELLED_ROWS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    config: _table_pb2.TableConfig
    format: _rows_pb2.RowFormat
    kept: _containers.RepeatedScalarFieldContainer[int]
    labelled_rows: int
    notes: _containers.RepeatedCompositeFieldContainer[_rows_pb2.Note]
    rows: int
    def __init__(self, format: _Optional[_Union[_rows_pb2.RowFormat, _Mapping]] = ..., config: _Optional[_Union[_table_pb2.TableConfig, _Mapping]] = ..., rows: _Optional[int] = ..., notes: _Optional[_Iterable[_Union[_rows_pb2.Note, _Mapping]]] = ..., labelled_rows: _Optional[int] = ..., kept: _Optional[_Iterable[int]] = ...) -> None: ...
