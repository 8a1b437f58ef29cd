"""What the calls of continuous and sequence memories return."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from sdm._arrays import Reals
from sdm._messages import gather
from sdm.v1 import continuous_pb2 as api

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False)
class ContinuousRecall:
    """Each field has one entry for each address, or is that entry if only a 1-D row was given."""

    data: Reals
    distances: Reals  # From the nearest learned address. Far answers are guesses.
    _index: Any = field(repr=False)

    def to_frame(self) -> "pandas.DataFrame":
        """`data`, with the addresses' index if they were a frame."""
        import pandas

        return pandas.DataFrame(np.atleast_2d(self.data), index=self._index)


@dataclass(frozen=True, eq=False)
class Rollout:
    """A predicted trajectory, or one after another for several series."""

    rows: Reals
    distances: Reals  # Of each row's history from the nearest learned one.
    columns: list[str]
    index: Any = None  # If the cue was a frame that has them: each row's series and time.
    # The ends of each value's interval, if one was asked for.
    lows: Reals | None = None
    highs: Reals | None = None

    def to_frame(self) -> "pandas.DataFrame":
        """With an interval, each column `y` also has a `y_low` and a `y_high`."""
        import pandas

        names, values = self.columns, self.rows
        if self.lows is not None and self.highs is not None:
            names = names + [f"{name}_{end}" for name in names for end in ("low", "high")]
            ends = np.stack([self.lows, self.highs], axis=2)
            values = np.hstack([values, ends.reshape(len(values), -1)])
        return pandas.DataFrame(values, index=self.index, columns=names)


@dataclass(frozen=True, eq=False)
class ContinuousLocations:
    """Each field has one entry for each location in use."""

    addresses: Reals
    data: Reals
    writes: Reals  # The rows that it has won.

    @classmethod
    def from_replies(
        cls, replies: Sequence[api.ContinuousLocations], address_width: int, data_width: int
    ) -> "ContinuousLocations":
        return cls(
            gather(replies, "addresses", np.float64).reshape(-1, address_width),
            gather(replies, "data", np.float64).reshape(-1, data_width),
            gather(replies, "writes", np.float64),
        )
