"""Builds requests from Python values, and reads replies into them."""

import functools
import uuid
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
from google.protobuf.message import Message

from sdm.errors import InvalidArgumentError

M = TypeVar("M", bound=Message)

MAX_CHANGE_BYTES = 1 << 20
# A little under what gRPC accepts by default.
MAX_REPLY_BYTES = 0.9 * (4 << 20)


def random_id() -> str:
    return uuid.uuid4().hex


def build(kind: type[M], /, **fields: Any) -> M:
    """As `kind(**fields)`, but an enum is given by its word, and an error names the field."""
    enums = _enum_fields(kind.DESCRIPTOR)
    given = {
        name: _enum_number(enums[name], name, value) if name in enums
        else value.item() if isinstance(value, np.generic) else value
        for name, value in fields.items()
        if value is not None
    }
    try:
        message: M = kind(**given)
    except (TypeError, ValueError):
        for name, value in given.items():
            try:
                kind(**{name: value})
            except (TypeError, ValueError) as error:
                raise InvalidArgumentError(f"{name} cannot be {value!r:.80}: {error}") from None
        raise
    return message


def enum_words(enum: Any) -> dict[int, str]:
    """From an enum's descriptor: "log-odds" for READ_RULE_LOG_ODDS, and so on."""
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {
        value.number: value.name.removeprefix(prefix).lower().replace("_", "-")
        for value in enum.values
        if value.number != 0
    }


def gather(parts: Sequence[Message], field: str, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """A repeated field of all the parts, as one flat array."""
    if len(parts) == 1:
        return np.array(getattr(parts[0], field)[:], dtype)
    return np.concatenate([np.empty(0, dtype), *(gather([part], field, dtype) for part in parts)])


@functools.cache
def _enum_fields(message: Any) -> dict[str, dict[str, int]]:
    """From a message's descriptor: each enum field's numbers, by their words."""
    return {
        field.name: {word: number for number, word in enum_words(field.enum_type).items()}
        for field in message.fields
        if field.enum_type
    }


def _enum_number(numbers: dict[str, int], field: str, word: object) -> int:
    if (number := numbers.get(str(word).lower().replace("_", "-"))) is None:
        raise InvalidArgumentError(f"{field} cannot be {word!r:.80}; give one of {list(numbers)}")
    return number
