"""Checks the arrays and frames that users pass, so that nothing wrong is ever sent."""

import sys
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import numpy.typing as npt

from sdm.errors import InvalidArgumentError

Bits = npt.NDArray[np.uint8]
Reals = npt.NDArray[np.float64]
Counts = npt.NDArray[np.int64]


def is_frame(value: object) -> bool:
    # Whoever holds a frame has imported pandas, so we never need to.
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def is_series(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "Series", ()))


@dataclass
class Rows:
    """A 2-D array of numbers, and the form in which it came."""

    what: str
    values: npt.NDArray[Any]
    single: bool  # It was one row, without the first axis.
    frame: Any  # The DataFrame that it was, or None.

    @classmethod
    def parse(
        cls, what: str, given: npt.ArrayLike, width: int | None = None, unit: str = "values"
    ) -> "Rows":
        """A 1-D array is one row, or one column if `width` is 1."""
        if isinstance(given, np.ma.MaskedArray) and given.mask.any():
            raise InvalidArgumentError(f"{what} has masked values; fill them in or drop their rows")
        try:
            values = np.asarray(given)
        except ValueError:
            raise InvalidArgumentError(f"the rows of {what} differ in length") from None
        if values.ndim not in (1, 2):
            mend = f"; try reshape({len(values)}, -1)" if values.ndim > 2 and unit == "bits" else ""
            raise InvalidArgumentError(
                f"{what} must be one row or a 2-D array of rows, not a {type(given).__name__} of "
                f"shape {values.shape}{mend}"
            )
        single = values.ndim == 1 and width != 1 and len(values) > 0
        if values.ndim == 1:
            values = values[np.newaxis] if single else values.reshape(-1, width or 1)
        if width is not None and values.shape[1] != width:
            raise InvalidArgumentError(
                f"the rows of {what} have {values.shape[1]} {unit}, but the memory takes {width}"
            )
        rows = cls(what, values, single, given if is_frame(given) else None)
        return rows if values.dtype.kind in "biuf" else rows._as_numbers()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def index(self) -> Any:
        return None if self.frame is None else self.frame.index

    def shaped(self, result: npt.NDArray[Any]) -> Any:
        """A result with one entry for each row, without its first axis if the rows had none."""
        return result[0] if self.single else result

    def packed_bits(self) -> Bits:
        """From booleans, 0 and 1, or -1 and +1."""
        kind = self.values.dtype.kind
        if kind == "b" or kind == "u" and self.values.max(initial=0) <= 1:
            return np.packbits(self.values, axis=1)
        ones = self.values == 1
        if np.count_nonzero(ones) != np.count_nonzero(self.values):
            self._refuse(
                ~ones & (self.values != 0) & (self.values != -1),
                "bits are 0 and 1, or -1 and +1; cut grey values at a threshold, as in "
                "`images >= 128`",
            )
            self._refuse(self.values == 0, "other bits are -1; use 0 and 1, or -1 and +1")
        return np.packbits(ones, axis=1)

    def reals(self, may_be_missing: bool = False) -> Reals:
        values = self.values.astype(np.float64, copy=False)
        wrong = np.isinf(values) if may_be_missing else ~np.isfinite(values)
        self._refuse(wrong, "every value must be finite; fill it in or drop its row")
        self._refuse(np.abs(values) > 1e100, "every value must be within ±1e100; rescale it")
        return values

    def _as_numbers(self) -> "Rows":
        is_number = np.vectorize(lambda value: isinstance(value, (Real, np.bool_)), otypes=[bool])
        holds_objects = self.values.dtype.kind == "O"
        numbers = is_number(self.values) if holds_objects else np.zeros(self.values.shape, bool)
        self._refuse(~numbers, "it must be a real number")
        return Rows(self.what, self.values.astype(np.float64), self.single, self.frame)

    def _refuse(self, wrong: npt.NDArray[np.bool_], why: str) -> None:
        if wrong.any():
            row, column = divmod(int(wrong.argmax()), wrong.shape[1])
            label = column if self.frame is None else self.frame.columns.tolist()[column]
            value = self.values.item(row, column)
            raise InvalidArgumentError(
                f"{self.what} has {value!r:.40} in row {row}, column {label!r}, but {why}"
            )


def check_paired(addresses: Rows, data: Rows) -> None:
    if len(addresses) != len(data):
        raise InvalidArgumentError(
            f"there are {len(addresses)} addresses but {len(data)} rows of data"
        )


def check_passes(passes: int) -> None:
    if passes < 1:
        raise InvalidArgumentError(f"passes cannot be {passes}; give 1 or more")


def unpack_bits(packed: bytes, width: int) -> Bits:
    rows = np.frombuffer(packed, np.uint8).reshape(-1, (width + 7) // 8)
    return np.unpackbits(rows, axis=1, count=width)


def cut_into_runs(sizes: npt.NDArray[Any], room: int, most_rows: int) -> list[slice]:
    """Runs of at most `most_rows` rows whose sizes fit `room`. A larger row goes alone."""
    if 0 < len(sizes) <= most_rows and sizes.sum() <= room:
        return [slice(0, len(sizes))]
    offsets = np.concatenate([[0], sizes.cumsum()])
    runs, start = [], 0
    while start < len(sizes):
        fitting = int(offsets.searchsorted(offsets[start] + room, "right")) - 1
        runs.append(slice(start, min(max(fitting, start + 1), start + most_rows)))
        start = runs[-1].stop
    return runs
