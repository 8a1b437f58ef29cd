"""Turns one column of a table, as NumPy, pandas or plain Python holds it, into cells to send."""

import datetime
import re
import sys
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from sdm._arrays import Counts, Reals
from sdm.errors import InvalidArgumentError
from sdm.v1.table_pb2 import TableColumn

# Among categories and classes, all but the first are names.
_MISSING = frozenset(("", "?", "na", "n/a", "nan", "null"))
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_PADDED_CODE = re.compile(r"0\d+", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?", re.ASCII)
# The texts from which the server infers a column's type, and those that each type then takes.
_INFERRED = {"number": _NUMBER, "date": _DATE, "boolean": re.compile("(?i)true|false")}
_ACCEPTED = {
    "number": _NUMBER,
    "cyclic": _NUMBER,
    "date": _DATE,
    "boolean": re.compile("(?i)true|false|yes|no|[tfyn01]"),
}
# Above this, a double cannot tell whole numbers apart, so they go as text.
_EXACT = 2**53


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    values: Reals | list[str]
    declared_category: bool = False

    @classmethod
    def parse(cls, name: str, given: Any) -> "Cells":
        dtype = getattr(given, "dtype", None)
        if isinstance(given, np.ma.MaskedArray):
            given = [None if value is np.ma.masked else value for value in given]
        elif isinstance(dtype, np.dtype) and dtype.kind in "iuf" and given.ndim == 1:
            numbers = np.asarray(given, np.float64)
            if not (np.abs(numbers) >= _EXACT).any():
                return cls(name, numbers)
        texts, categorical = [], str(dtype) == "category"
        for row, value in enumerate(given):
            text = _as_text(value)
            if text is None and categorical:
                text = str(value)  # Such as an interval from pandas.cut.
            if text is None:
                raise InvalidArgumentError(
                    f"column {name!r} has {value!r:.40} in row {row}, but a cell is a finite "
                    "number, a text, a boolean, a date or missing"
                )
            texts.append(text)
        return cls(name, texts, categorical)

    def __len__(self) -> int:
        return len(self.values)

    def sizes(self) -> Counts:
        """The most bytes that each cell takes in a request."""
        if isinstance(self.values, list):
            return np.array([len(text.encode()) + 4 for text in self.values], np.int64)
        return np.full(len(self), 8, np.int64)

    def message(self, rows: slice) -> TableColumn:
        if isinstance(self.values, list):
            return TableColumn(name=self.name, texts=self.values[rows])
        return TableColumn(name=self.name, numbers=self.values[rows].tolist())

    def holds_names(self) -> bool:
        """By all the cells, where the server would go by the first."""
        return self.declared_category or bool(self._texts()) and self._commonest_type() is None

    def holds_categories(self) -> bool:
        """As `holds_names`, but refuses a stray word."""
        if self.holds_names():
            return True
        mend = f"; mend it, or give types={{{self.name!r}: 'category'}}"
        self.check(self._commonest_type(), mend)
        return False

    def check(self, kind: str | None, mend: str = "") -> None:
        """Refuses a text that is not of this type or, without one, of the first cell's."""
        texts = self._texts()
        if kind is None and texts:
            kind = next((k for k, form in _INFERRED.items() if form.fullmatch(texts[0][1])), None)
        if kind is None or kind not in _ACCEPTED:
            return
        for row, text in texts:
            if not _ACCEPTED[kind].fullmatch(text):
                raise InvalidArgumentError(
                    f"column {self.name!r} has {text!r:.40} in row {row}, but its type is "
                    f"{kind}{mend}"
                )

    def _commonest_type(self) -> str | None:
        """That of over half of the texts. None for names, and for codes such as 01234."""
        texts = [text for _, text in self._texts()]
        if any(map(_PADDED_CODE.fullmatch, texts)) and all(map(str.isalnum, texts)):
            return None
        for kind, form in _INFERRED.items():
            if 2 * sum(bool(form.fullmatch(text)) for text in texts) > len(texts):
                return kind
        return None

    def _texts(self) -> list[tuple[int, str]]:
        """Those that are missing in no type of column, with their rows."""
        texts = self.values if isinstance(self.values, list) else []
        return [(row, text) for row, text in enumerate(texts) if text.lower() not in _MISSING]


def _as_text(value: Any) -> str | None:
    """None if the value can be no cell."""
    if isinstance(value, str):
        # As the CLI does, so that both name a category alike.
        return unicodedata.normalize("NFC", value.strip())
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return ""
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, np.datetime64):
        return _as_text(value.astype("datetime64[us]").item())
    if isinstance(value, np.timedelta64):
        return _as_text(value / np.timedelta64(1, "s"))
    if isinstance(value, datetime.timedelta):
        return _as_text(value.total_seconds())
    if isinstance(value, datetime.date):
        return value.isoformat() if value == value else ""  # NaT differs from itself.
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, (Real, Decimal)):
        number = float(value)
        if np.isnan(number):
            return ""
        return repr(number).removesuffix(".0") if abs(number) <= 1e100 else None
    return None
