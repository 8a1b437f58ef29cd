"""What the parts share: the options, servers, timing and tables."""

import re
import statistics
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional

from harness.api import BUILD
from harness.server import Server

CLASSIC = {"address_bits": 1000, "locations": 1_000_000, "radius": 451}
ROW_BYTES = 125


@dataclass(frozen=True)
class Bench:
    """The command line's options."""

    baseline: Optional[Path]
    data: Optional[Path]
    sdm_framework: Optional[Path]
    statsforecast: Optional[str]
    instruction_set: Optional[str]

    @property
    def builds(self) -> dict[str, Path]:
        """By the title of their column."""
        return ({"Baseline": self.baseline.resolve()} if self.baseline else {}) | {"sdm": BUILD}

    @contextmanager
    def server(self, *flags: object, build: Path = BUILD) -> Iterator[Server]:
        """A running server in a temporary folder, which TMPDIR chooses."""
        if self.instruction_set and "--instruction-set" not in flags:
            flags += ("--instruction-set", self.instruction_set)
        with tempfile.TemporaryDirectory() as folder, Server(folder, *flags, build=build) as server:
            yield server

    def describe_machine(self) -> str:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        with self.server() as server:
            about = server.api.GetServer()
        processor = model[1] if model else "A processor"
        return f"{processor}, {about.threads} threads, {about.instruction_set}"


def timed(call: Callable[..., object], *arguments: Any, **fields: Any) -> float:
    """Seconds."""
    start = time.perf_counter()
    call(*arguments, **fields)
    return time.perf_counter() - start


def in_turns(sides: Mapping[str, Callable[[], float]], rounds: int,
             pick: Callable[[list[float]], float] = statistics.median) -> dict[str, float]:
    """Each side's median, or another pick. They take turns, so a busy machine slows them alike."""
    results = [{name: side() for name, side in sides.items()} for _ in range(rounds)]
    return {name: pick([each[name] for each in results]) for name in sides}


def peak_bytes(server: Server) -> int:
    return 1024 * int(server.process_status("VmHWM"))


def _cell(value: object) -> str:
    """A measured number keeps three digits."""
    if isinstance(value, float):
        return f"{float(f'{value:.3g}'):,.12g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_table(corner: str, rows: Mapping[str, Mapping[str, object]]) -> None:
    """`rows` has each row's cells by the title of their column. A row may lack some."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(f"\n| {' | '.join([corner, *columns])} |\n{'|---' * (len(columns) + 1)}|")
    for title, row in rows.items():
        cells = [_cell(row.get(column, "")) for column in columns]
        print(f"| {' | '.join([title, *cells])} |", flush=True)


def transposed(columns: Mapping[str, Mapping[str, object]]) -> dict[str, dict[str, object]]:
    rows: dict[str, dict[str, object]] = {}
    for column, cells in columns.items():
        for title, cell in cells.items():
            rows.setdefault(title, {})[column] = cell
    return rows
