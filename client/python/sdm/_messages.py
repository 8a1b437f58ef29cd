"""Builds requests from Python values, and reads replies into them."""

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
    message: M = kind()
    for name, value in fields.items():
        if value is None:
            continue
        if enum := kind.DESCRIPTOR.fields_by_name[name].enum_type:
            value = _enum_number(enum, name, value)
        elif isinstance(value, np.generic):
            value = value.item()
        try:
            message.MergeFrom(kind(**{name: value}))
        except (TypeError, ValueError) as error:
            raise InvalidArgumentError(f"{name} cannot be {value!r:.80}: {error}") from None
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
    values = (getattr(part, field) for part in parts)
    return np.concatenate([np.empty(0, dtype), *(np.fromiter(v, dtype, len(v)) for v in values)])


def _enum_number(enum: Any, field: str, word: object) -> int:
    numbers = {known: number for number, known in enum_words(enum).items()}
    if (number := numbers.get(str(word).lower().replace("_", "-"))) is None:
        raise InvalidArgumentError(f"{field} cannot be {word!r:.80}; give one of {list(numbers)}")
    return number
