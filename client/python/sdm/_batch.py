"""The rows of a table in any of their usual forms, checked whole and cut into requests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdm._arrays import cut_into_runs, is_frame
from sdm._cells import Cells
from sdm._messages import MAX_REPLY_BYTES
from sdm.errors import InvalidArgumentError
from sdm.v1.table_pb2 import TableColumn

# Within the limits on a predict, whatever the number of classes.
ROWS_PER_CALL = 1024
# These leave room in a change for its labels' names, and for the framing of each column.
_BATCH_BYTES = 960 << 10
_COLUMN_BYTES = 32


def _is_one_cell(value: Any) -> bool:
    # NumPy would make an array of it to find out.
    return isinstance(value, (str, float, int)) or np.ndim(value) == 0


@dataclass(frozen=True, eq=False)
class Batch:
    columns: list[Cells]
    single: bool = False  # It was one row, not a list of them.
    index: Any = None  # Of the DataFrame that it was.
    from_dicts: bool = False  # Each row was a dict, which may leave cells out.

    def __post_init__(self) -> None:
        rows = len(self)
        for cells in self.columns:
            if len(cells) != rows:
                raise InvalidArgumentError(
                    f"column {cells.name!r} has {len(cells)} cells, but column "
                    f"{self.columns[0].name!r} has {rows}"
                )

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @classmethod
    def parse(cls, rows: Any, names: Sequence[str] | None = None) -> "Batch":
        """`names` are those of a plain array's columns, which are otherwise numbered."""
        if is_frame(rows):
            return cls([Cells.parse(*column) for column in rows.items()], index=rows.index)
        if isinstance(rows, np.ndarray) and rows.dtype.names:
            return cls([Cells.parse(name, rows[name]) for name in rows.dtype.names])
        if hasattr(rows, "items"):  # A dict, or a frame's row.
            items = [(name, cells, _is_one_cell(cells)) for name, cells in rows.items()]
            single = all(one for _, _, one in items)
            found = [Cells.parse(name, [cells] if one else cells) for name, cells, one in items]
            return cls(found, single, from_dicts=single)
        if isinstance(rows, Sequence) and all(isinstance(row, Mapping) for row in rows):
            keys = dict.fromkeys(key for row in rows for key in row)
            found = [Cells.parse(key, [row.get(key) for row in rows]) for key in keys]
            return cls(found, from_dicts=True)

        array = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
        if array.ndim != 2 or names is not None and array.shape[1] != len(names):
            wanted = "" if names is None else f" with the {len(names)} columns {names!r:.200}"
            raise InvalidArgumentError(
                f"rows must be a frame, a dict, a list of dicts or a 2-D array{wanted}, not a "
                f"{type(rows).__name__} of shape {array.shape}"
            )
        names = names or [str(number) for number in range(array.shape[1])]
        return cls([Cells.parse(*column) for column in zip(names, array.T)])

    def is_plain(self) -> bool:
        return all(cells.is_plain() for cells in self.columns)

    def chunks(self, most_rows: int = ROWS_PER_CALL) -> list[slice]:
        """Runs of rows that each fit one request."""
        names = sum(len(cells.name.encode()) + _COLUMN_BYTES for cells in self.columns)
        room = _BATCH_BYTES - names
        sizes = np.full(len(self), sum(cells.sizes() for cells in self.columns))
        if (sizes > MAX_REPLY_BYTES).any():
            raise InvalidArgumentError(f"row {sizes.argmax()} takes over 3 MiB; shorten its texts")
        return cut_into_runs(sizes, room, most_rows)

    def messages(self, rows: slice) -> list[TableColumn]:
        return [cells.message(rows) for cells in self.columns]
