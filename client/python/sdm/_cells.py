"""Turns one column of a table, as NumPy, pandas or plain Python holds it, into cells to send.

What a cell means is for the server to say.
"""

import datetime
import math
import sys
import uuid
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from sdm._arrays import Counts, Reals, is_series
from sdm.errors import InvalidArgumentError
from sdm.v1.table_pb2 import TableColumn

# Above this, a double cannot tell whole numbers apart, so they go as text.
_EXACT = 2**53


def column_name(key: Any) -> str:
    """The levels of a frame's column are joined, as the header rows of a file are."""
    return " ".join(filter(None, map(str, key))) if isinstance(key, tuple) else str(key)


@dataclass(eq=False)
class Cells:
    name: str
    values: Reals | list[str]
    declared_category: bool = False

    @classmethod
    def parse(cls, key: Any, given: Any) -> "Cells":
        name, dtype = column_name(key), getattr(given, "dtype", None)
        if isinstance(given, np.ma.MaskedArray):
            given = [None if value is np.ma.masked else value for value in given]
        elif isinstance(dtype, np.dtype) and dtype.kind in "iuf" and given.ndim == 1:
            numbers = np.asarray(given, np.float64)
            if dtype.kind == "f" or not (np.abs(numbers) >= _EXACT).any():
                return cls(name, numbers)
        categorical = str(dtype) == "category"
        given = given.tolist() if is_series(given) and dtype == object else list(given)
        types = set(map(type, given))
        if types == {str}:
            return cls(name, given, categorical)
        if types == {float} and not categorical:
            return cls(name, np.array(given))
        cells = []
        for row, value in enumerate(given):
            cell = _as_cell(value)
            if cell is None and not categorical:
                raise InvalidArgumentError(
                    f"row {row}, column {name!r}: {value!r:.40} is no cell; give a number, a text, "
                    "a boolean, a date or None"
                )
            cells.append(str(value) if cell is None else cell)  # Such as pandas.cut's interval.
        if categorical or any(isinstance(cell, str) for cell in cells):
            return cls(name, [_as_text(cell) for cell in cells], categorical)
        return cls(name, np.array(cells, np.float64))

    def __len__(self) -> int:
        return len(self.values)

    def is_plain(self) -> bool:
        """Whether it holds numbers of an ordinary size, which need no survey."""
        return not isinstance(self.values, list) and not (np.abs(self.values) >= _EXACT).any()

    def sizes(self) -> Counts | int:
        """The most bytes that each cell takes in a change."""
        if not isinstance(self.values, list):
            return 8
        lengths = np.fromiter(map(len, map(str.encode, self.values)), np.int64, len(self))
        return np.maximum(lengths + 4, 8)

    def message(self, rows: slice) -> TableColumn:
        if isinstance(self.values, list):
            return TableColumn(name=self.name, texts=self.values[rows])
        return TableColumn(name=self.name, numbers=self.values[rows].tolist())


def _as_text(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell
    return "" if math.isnan(cell) else repr(cell).removesuffix(".0")


def _as_cell(value: Any) -> str | float | None:
    """NaN for a missing cell, and None if the value can be no cell."""
    if isinstance(value, str):
        return value
    pandas = sys.modules.get("pandas")
    if value is None or pandas and (value is pandas.NA or value is pandas.NaT):
        return math.nan
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, Integral):
        return float(value) if abs(int(value)) < _EXACT else str(value)
    if isinstance(value, (Real, Decimal)):
        return float(value)
    if isinstance(value, np.datetime64):
        return _as_cell(value.astype("datetime64[us]").item())
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if pandas and isinstance(value, pandas.Period):
        return _as_cell(value.start_time)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, uuid.UUID) else None
