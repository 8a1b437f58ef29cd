"""What goes with rows of bits, checked whole before any row is sent."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import numpy.typing as npt

from sdm._arrays import cut_into_runs
from sdm._messages import MAX_CHANGE_BYTES
from sdm.errors import InvalidArgumentError

MAX_KEY_BYTES = 1024
_MAX_WEIGHT = 1_000_000_000
_KEY_FRAMING_BYTES = 3


def parse_keys(keys: Iterable[str | int], rows: int | None = None) -> list[str]:
    """A lone text or whole number is one key, and a number stands for its digits."""
    listed: list[Any]
    if isinstance(keys, (str, Integral, bytes, bytearray)):
        listed = [keys]
    elif (shape := getattr(keys, "shape", None)) is None:
        listed = list(keys)
    elif shape[1:] in [(), (1,)]:
        listed = np.asarray(keys, object).ravel().tolist()  # A frame iterates over its names.
    else:
        raise InvalidArgumentError(f"the keys have the shape {shape}; give one column")
    _check_count("keys", len(listed), rows)
    for row, key in enumerate(listed):
        if not isinstance(key, str):
            if not isinstance(key, Integral):
                raise InvalidArgumentError(
                    f"the key of row {row} is {key!r:.80}; give text or a whole number"
                )
            listed[row] = key = str(key)
        try:
            size = len(key.encode())
        except UnicodeEncodeError as error:
            raise InvalidArgumentError(f"the key of row {row} is not text: {error}") from None
        if size > MAX_KEY_BYTES:
            raise InvalidArgumentError(
                f"the key of row {row} has {size} bytes; the limit is {MAX_KEY_BYTES}"
            )
    return listed


def parse_weights(weights: npt.ArrayLike, rows: int) -> list[int]:
    values = whole_numbers("weights", np.atleast_1d(weights).ravel())
    _check_count("weights", len(values), rows)
    if (wrong := (values < 1) | (values > _MAX_WEIGHT)).any():
        raise InvalidArgumentError(
            f"the weight of row {wrong.argmax()} is {values[wrong.argmax()]}; it must be from 1 to "
            f"{_MAX_WEIGHT}"
        )
    listed: list[int] = values.tolist()
    return listed


def whole_numbers(what: str, given: npt.ArrayLike) -> npt.NDArray[np.signedinteger[Any]]:
    """Signed integers as they are, and any other whole numbers as int64."""
    values = np.asarray(given)
    if values.dtype.kind == "i":
        return values
    if values.dtype.kind not in "buf":
        raise InvalidArgumentError(f"{what} must be whole numbers, not {values.dtype}")
    if (wrong := ~(np.abs(values) <= 2**53) | (values != np.round(values * 1))).any():
        raise InvalidArgumentError(
            f"{what} holds {values.flat[wrong.argmax()]}, not a whole number; round it"
        )
    return values.astype(np.int64)


def cut_into_changes(rows: int, most: int, row_bytes: int, keys: Sequence[str]) -> list[slice]:
    """Runs of at most `most` rows that each fit one change. `keys` may be empty."""
    sizes = np.full(rows, row_bytes)
    if keys:
        sizes += np.fromiter((len(key.encode()) + _KEY_FRAMING_BYTES for key in keys), int, rows)
    return cut_into_runs(sizes, MAX_CHANGE_BYTES, most)


def _check_count(what: str, count: int, rows: int | None) -> None:
    if rows is not None and count != rows:
        raise InvalidArgumentError(f"there are {rows} addresses but {count} {what}")
