# flake8: noqa
from sdm.v1 import memory_pb2 as _memory_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

COLUMN_ASPECT_DAY_OF_WEEK: ColumnAspect
COLUMN_ASPECT_TIME_OF_DAY: ColumnAspect
COLUMN_ASPECT_TIME_OF_YEAR: ColumnAspect
COLUMN_ASPECT_UNSPECIFIED: ColumnAspect
COLUMN_TYPE_BOOLEAN: ColumnType
COLUMN_TYPE_CATEGORY: ColumnType
COLUMN_TYPE_CYCLIC: ColumnType
COLUMN_TYPE_DATE: ColumnType
COLUMN_TYPE_IGNORED: ColumnType
COLUMN_TYPE_NUMBER: ColumnType
COLUMN_TYPE_TEXT: ColumnType
COLUMN_TYPE_UNSPECIFIED: ColumnType
DATE_ORDER_DMY: DateOrder
DATE_ORDER_MDY: DateOrder
DATE_ORDER_UNSPECIFIED: DateOrder
DATE_ORDER_YMD: DateOrder
DECIMAL_MARK_COMMA: DecimalMark
DECIMAL_MARK_POINT: DecimalMark
DECIMAL_MARK_UNSPECIFIED: DecimalMark
DESCRIPTOR: _descriptor.FileDescriptor
LABEL_TYPE_CLASSES: LabelType
LABEL_TYPE_NUMBER: LabelType
LABEL_TYPE_UNSPECIFIED: LabelType
TABLE_RULE_GRADIENT: TableRule
TABLE_RULE_ROGERS: TableRule
TABLE_RULE_UNSPECIFIED: TableRule

class ColumnImportance(_message.Message):
    __slots__ = ["aspect", "column", "importance", "share", "values"]
    ASPECT_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    aspect: ColumnAspect
    column: str
    importance: float
    share: float
    values: _containers.RepeatedCompositeFieldContainer[ValueEffect]
    def __init__(self, column: _Optional[str] = ..., aspect: _Optional[_Union[ColumnAspect, str]] = ..., importance: _Optional[float] = ..., share: _Optional[float] = ..., values: _Optional[_Iterable[_Union[ValueEffect, _Mapping]]] = ...) -> None: ...

class ColumnSpec(_message.Message):
    __slots__ = ["categories_like_missing", "date_order", "decimal_mark", "inferred", "match_case", "name", "period", "type", "unit"]
    CATEGORIES_LIKE_MISSING_FIELD_NUMBER: _ClassVar[int]
    DATE_ORDER_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_MARK_FIELD_NUMBER: _ClassVar[int]
    INFERRED_FIELD_NUMBER: _ClassVar[int]
    MATCH_CASE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PERIOD_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    categories_like_missing: _containers.RepeatedScalarFieldContainer[str]
    date_order: DateOrder
    decimal_mark: DecimalMark
    inferred: bool
    match_case: bool
    name: str
    period: float
    type: ColumnType
    unit: str
    def __init__(self, name: _Optional[str] = ..., type: _Optional[_Union[ColumnType, str]] = ..., period: _Optional[float] = ..., categories_like_missing: _Optional[_Iterable[str]] = ..., unit: _Optional[str] = ..., inferred: bool = ..., match_case: bool = ..., decimal_mark: _Optional[_Union[DecimalMark, str]] = ..., date_order: _Optional[_Union[DateOrder, str]] = ...) -> None: ...

class TableColumn(_message.Message):
    __slots__ = ["name", "numbers", "packed_texts", "text_ends", "texts"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    PACKED_TEXTS_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    TEXT_ENDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    numbers: _containers.RepeatedScalarFieldContainer[float]
    packed_texts: str
    text_ends: _containers.RepeatedScalarFieldContainer[int]
    texts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., numbers: _Optional[_Iterable[float]] = ..., texts: _Optional[_Iterable[str]] = ..., packed_texts: _Optional[str] = ..., text_ends: _Optional[_Iterable[int]] = ...) -> None: ...

class TableConfig(_message.Message):
    __slots__ = ["columns", "date_order", "decimal_comma", "evolve", "key_column", "label", "label_delay", "label_inferred", "label_type", "label_unit", "locations", "match_case", "rule", "seed"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DATE_ORDER_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_COMMA_FIELD_NUMBER: _ClassVar[int]
    EVOLVE_FIELD_NUMBER: _ClassVar[int]
    KEY_COLUMN_FIELD_NUMBER: _ClassVar[int]
    LABEL_DELAY_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    LABEL_INFERRED_FIELD_NUMBER: _ClassVar[int]
    LABEL_TYPE_FIELD_NUMBER: _ClassVar[int]
    LABEL_UNIT_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    MATCH_CASE_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[ColumnSpec]
    date_order: DateOrder
    decimal_comma: bool
    evolve: bool
    key_column: str
    label: str
    label_delay: int
    label_inferred: bool
    label_type: LabelType
    label_unit: str
    locations: int
    match_case: bool
    rule: TableRule
    seed: int
    def __init__(self, label: _Optional[str] = ..., label_type: _Optional[_Union[LabelType, str]] = ..., columns: _Optional[_Iterable[_Union[ColumnSpec, _Mapping]]] = ..., rule: _Optional[_Union[TableRule, str]] = ..., locations: _Optional[int] = ..., evolve: bool = ..., match_case: bool = ..., seed: _Optional[int] = ..., decimal_comma: bool = ..., label_unit: _Optional[str] = ..., label_inferred: bool = ..., date_order: _Optional[_Union[DateOrder, str]] = ..., label_delay: _Optional[int] = ..., key_column: _Optional[str] = ...) -> None: ...

class TableMemory(_message.Message):
    __slots__ = ["calibration_error", "classes", "config", "drifting", "expired_rows", "max_learn_rows", "max_predict_rows", "memory", "recent_score", "remembered_rows", "rows", "score"]
    CALIBRATION_ERROR_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    DRIFTING_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_ROWS_FIELD_NUMBER: _ClassVar[int]
    MAX_LEARN_ROWS_FIELD_NUMBER: _ClassVar[int]
    MAX_PREDICT_ROWS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    RECENT_SCORE_FIELD_NUMBER: _ClassVar[int]
    REMEMBERED_ROWS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    calibration_error: float
    classes: _containers.RepeatedScalarFieldContainer[str]
    config: TableConfig
    drifting: bool
    expired_rows: int
    max_learn_rows: int
    max_predict_rows: int
    memory: _memory_pb2.Memory
    recent_score: TableScore
    remembered_rows: int
    rows: int
    score: TableScore
    def __init__(self, memory: _Optional[_Union[_memory_pb2.Memory, _Mapping]] = ..., config: _Optional[_Union[TableConfig, _Mapping]] = ..., rows: _Optional[int] = ..., classes: _Optional[_Iterable[str]] = ..., score: _Optional[_Union[TableScore, _Mapping]] = ..., calibration_error: _Optional[float] = ..., max_learn_rows: _Optional[int] = ..., recent_score: _Optional[_Union[TableScore, _Mapping]] = ..., max_predict_rows: _Optional[int] = ..., remembered_rows: _Optional[int] = ..., expired_rows: _Optional[int] = ..., drifting: bool = ...) -> None: ...

class TableScore(_message.Message):
    __slots__ = ["accuracy", "auc", "baseline_accuracy", "baseline_log_loss", "baseline_mae", "log_loss", "mae", "scored_rows"]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    AUC_FIELD_NUMBER: _ClassVar[int]
    BASELINE_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    BASELINE_LOG_LOSS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_MAE_FIELD_NUMBER: _ClassVar[int]
    LOG_LOSS_FIELD_NUMBER: _ClassVar[int]
    MAE_FIELD_NUMBER: _ClassVar[int]
    SCORED_ROWS_FIELD_NUMBER: _ClassVar[int]
    accuracy: float
    auc: float
    baseline_accuracy: float
    baseline_log_loss: float
    baseline_mae: float
    log_loss: float
    mae: float
    scored_rows: int
    def __init__(self, scored_rows: _Optional[int] = ..., accuracy: _Optional[float] = ..., baseline_accuracy: _Optional[float] = ..., log_loss: _Optional[float] = ..., baseline_log_loss: _Optional[float] = ..., mae: _Optional[float] = ..., baseline_mae: _Optional[float] = ..., auc: _Optional[float] = ...) -> None: ...

class ValueEffect(_message.Message):
    __slots__ = ["category", "effect", "favoured_class", "high", "low", "missing", "row_share"]
    CATEGORY_FIELD_NUMBER: _ClassVar[int]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    FAVOURED_CLASS_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    ROW_SHARE_FIELD_NUMBER: _ClassVar[int]
    category: str
    effect: float
    favoured_class: str
    high: float
    low: float
    missing: bool
    row_share: float
    def __init__(self, category: _Optional[str] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., missing: bool = ..., row_share: _Optional[float] = ..., favoured_class: _Optional[str] = ..., effect: _Optional[float] = ...) -> None: ...

class DecimalMark(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class DateOrder(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ColumnType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class LabelType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class TableRule(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ColumnAspect(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
