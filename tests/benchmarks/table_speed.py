#!/usr/bin/python3
"""Times table memories through gRPC, and follows one to a million rows.

    tests/benchmarks/table_speed.py DATA [weather] [text] [dense] [million]

`weather` uses only what the first release had, so SDM_BUILD_DIR can point at an earlier build.
"""

import csv
import gzip
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from harness.server import Server  # noqa: E402

Table = dict[str, Any]


def create(server: Server, table: Table) -> None:
    """The label is the last column."""
    *names, label = table
    server.api.CreateTableMemory(
        name="m", config={"label": label, "columns": [{"name": name} for name in names]})


def rate(server: Server, rpc: str, table: Table, step: int, most: int = sys.maxsize) -> float:
    """Rows a second. The requests are made beforehand."""
    stub, request = server.api.stub(rpc)
    rows = min(len(next(iter(table.values()))), most)
    requests = [
        request(name="m", columns=[
            {"name": name, "texts": cells[first:first + step]} if isinstance(cells, list)
            else {"name": name, "numbers": cells[first:first + step].tolist()}
            for name, cells in table.items()])
        for first in range(0, rows, step)
    ]
    start = time.perf_counter()
    for each in requests:
        stub(each)
    return rows / (time.perf_counter() - start)


def report(server: Server, table: Table, step: int) -> None:
    create(server, table)
    for rpc in ("LearnTable", "PredictTable"):
        print(f"  {rpc}, {step} rows a call: {rate(server, rpc, table, step):,.0f} rows/s")
    for rpc in ("LearnTable", "PredictTable"):
        print(f"  {rpc}, one row a call: {rate(server, rpc, table, 1, 100):,.0f} rows/s")
    start = time.perf_counter()
    server.api.ExplainTable(name="m")
    print(f"  ExplainTable: {time.perf_counter() - start:.2f} s")


def weather(server: Server, data: Path) -> None:
    path = data / "tables/weather.csv"
    names = path.read_text().partition("\n")[0].split(",")
    report(server, dict(zip(names, np.loadtxt(path, delimiter=",", skiprows=1).T)), 1024)


def text(server: Server, data: Path) -> None:
    with open(data / "text/banking77-train.csv", newline="") as file:
        report(server, {name: cells for name, *cells in zip(*csv.reader(file))}, 1024)


def dense(server: Server, _: Path) -> None:
    def read(part: str, offset: int) -> np.ndarray:
        with gzip.open(f"/usr/share/datasets/fashion-mnist/train-{part}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=offset)

    pixels = read("images-idx3", 16).reshape(-1, 784)[:20_000].T
    table = {f"p{i}": cells for i, cells in enumerate(pixels)}
    report(server, table | {"y": read("labels-idx1", 8)[:20_000]}, 150)


def million(server: Server, _: Path) -> None:
    for part in range(10):
        cells = np.random.default_rng(part).normal(size=(8, 100_000))
        table = {f"x{i}": column for i, column in enumerate(cells)}
        table["y"] = 1.0 * (cells[0] * cells[1] + cells[2] > 0)
        if part == 0:
            create(server, table)
            rate(server, "LearnTable", table, 5, 5)
            print(f"  5 rows: {server.api.GetMemory(name='m').memory.ram_bytes:,} bytes")
        speed = rate(server, "LearnTable", table, 1000)
        print(f"  {100_000 * (part + 1):,} rows: {speed:,.0f} rows/s, "
              f"{server.api.GetMemory(name='m').memory.ram_bytes:,} bytes")


def main(data: str, *names: str) -> None:
    for case in (weather, text, dense, million):
        if names and case.__name__ not in names:
            continue
        print(case.__name__)
        with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
            case(server, Path(data))


if __name__ == "__main__":
    main(*sys.argv[1:])
