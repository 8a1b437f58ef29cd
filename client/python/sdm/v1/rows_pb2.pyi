# flake8: noqa
from sdm.v1 import table_pb2 as _table_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

CELL_KIND_DATE: CellKind
CELL_KIND_NUMBER: CellKind
CELL_KIND_UNSPECIFIED: CellKind
CELL_KIND_WORD: CellKind
DESCRIPTOR: _descriptor.FileDescriptor
SURVEY_PURPOSE_CREATE: SurveyPurpose
SURVEY_PURPOSE_LABEL: SurveyPurpose
SURVEY_PURPOSE_PREDICT: SurveyPurpose
SURVEY_PURPOSE_UNSPECIFIED: SurveyPurpose

class ClassifyCellsRequest(_message.Message):
    __slots__ = ["cells", "format"]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    cells: _containers.RepeatedScalarFieldContainer[str]
    format: RowFormat
    def __init__(self, cells: _Optional[_Iterable[str]] = ..., format: _Optional[_Union[RowFormat, _Mapping]] = ...) -> None: ...

class ClassifyCellsResponse(_message.Message):
    __slots__ = ["kinds"]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    kinds: _containers.RepeatedScalarFieldContainer[CellKind]
    def __init__(self, kinds: _Optional[_Iterable[_Union[CellKind, str]]] = ...) -> None: ...

class Note(_message.Message):
    __slots__ = ["column", "text", "warns"]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WARNS_FIELD_NUMBER: _ClassVar[int]
    column: str
    text: str
    warns: bool
    def __init__(self, column: _Optional[str] = ..., text: _Optional[str] = ..., warns: bool = ...) -> None: ...

class RowFormat(_message.Message):
    __slots__ = ["add_unknown_columns", "columns", "date_order", "decimal_mark", "ignored", "key", "label_delay", "match_case", "missing_words", "require_all_columns", "semicolons", "skip_unknown_columns", "types"]
    ADD_UNKNOWN_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DATE_ORDER_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_MARK_FIELD_NUMBER: _ClassVar[int]
    IGNORED_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    LABEL_DELAY_FIELD_NUMBER: _ClassVar[int]
    MATCH_CASE_FIELD_NUMBER: _ClassVar[int]
    MISSING_WORDS_FIELD_NUMBER: _ClassVar[int]
    REQUIRE_ALL_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    SEMICOLONS_FIELD_NUMBER: _ClassVar[int]
    SKIP_UNKNOWN_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    add_unknown_columns: bool
    columns: _containers.RepeatedCompositeFieldContainer[_table_pb2.ColumnSpec]
    date_order: _table_pb2.DateOrder
    decimal_mark: _table_pb2.DecimalMark
    ignored: _containers.RepeatedScalarFieldContainer[str]
    key: str
    label_delay: int
    match_case: bool
    missing_words: _containers.RepeatedScalarFieldContainer[str]
    require_all_columns: bool
    semicolons: bool
    skip_unknown_columns: bool
    types: _containers.RepeatedCompositeFieldContainer[_table_pb2.ColumnSpec]
    def __init__(self, missing_words: _Optional[_Iterable[str]] = ..., decimal_mark: _Optional[_Union[_table_pb2.DecimalMark, str]] = ..., date_order: _Optional[_Union[_table_pb2.DateOrder, str]] = ..., semicolons: bool = ..., types: _Optional[_Iterable[_Union[_table_pb2.ColumnSpec, _Mapping]]] = ..., ignored: _Optional[_Iterable[str]] = ..., match_case: bool = ..., require_all_columns: bool = ..., skip_unknown_columns: bool = ..., columns: _Optional[_Iterable[_Union[_table_pb2.ColumnSpec, _Mapping]]] = ..., add_unknown_columns: bool = ..., label_delay: _Optional[int] = ..., key: _Optional[str] = ...) -> None: ...

class SurveyPurpose(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class CellKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
