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

_MISSING = frozenset(("", "?", "na", "n/a", "nan", "null"))
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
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
        texts = []
        for row, value in enumerate(given):
            if (text := _as_text(value)) is None:
                raise InvalidArgumentError(
                    f"column {name!r} has {value!r:.40} in row {row}, but a cell is a finite "
                    "number, a text, a boolean, a date or missing"
                )
            texts.append(text)
        return cls(name, texts, declared_category=str(dtype) == "category")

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

    def holds_categories(self) -> bool:
        """Whether the server, which goes by a column's first value, must be told so."""
        numbers, words = self._numbers_and_words()
        if self.declared_category or not numbers or not words:
            return self.declared_category
        if len(numbers) > len(words):
            mend = f"mend it, or give types={{{self.name!r}: 'category'}}"
            self.check_numbers(f"most cells are numbers; {mend}")
        return True

    def starts_with_number(self) -> bool:
        numbers, words = self._numbers_and_words()
        return bool(numbers) and (not words or numbers[0] < words[0])

    def check_numbers(self, why: str) -> None:
        if words := self._numbers_and_words()[1]:
            raise InvalidArgumentError(
                f"column {self.name!r} has {self.values[words[0]]!r:.40} in row {words[0]}, "
                f"but {why}"
            )

    def _numbers_and_words(self) -> tuple[list[int], list[int]]:
        """The rows of the texts that are numbers, and of the others that are not missing."""
        numbers: list[int] = []
        words: list[int] = []
        for row, text in enumerate(self.values if isinstance(self.values, list) else ()):
            if text.lower() not in _MISSING:
                (numbers if _NUMBER.fullmatch(text) else words).append(row)
        return numbers, words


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
