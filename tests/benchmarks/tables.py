"""Table memories through gRPC, and one of them on its way to a million rows."""

import csv
import gzip
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.bench import Bench, print_table, timed
from harness.server import Server

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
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
    return rows / sum(timed(stub, each) for each in requests)


def measure(server: Server, table: Table, step: int) -> dict[str, float]:
    create(server, table)
    return {
        "Rows a call": step,
        "Learn": rate(server, "LearnTable", table, step),
        "Predict": rate(server, "PredictTable", table, step),
        "Learn one": rate(server, "LearnTable", table, 1, 100),
        "Predict one": rate(server, "PredictTable", table, 1, 100),
        "Seconds to explain": timed(server.api.ExplainTable, name="m"),
    }


def weather(data: Path) -> Table:
    path = data / "tables/weather.csv"
    names = path.read_text().partition("\n")[0].split(",")
    return dict(zip(names, np.loadtxt(path, delimiter=",", skiprows=1).T))


def banking(data: Path) -> Table:
    with open(data / "text/banking77-train.csv", newline="") as file:
        return {name: cells for name, *cells in zip(*csv.reader(file))}


def fashion() -> Table:
    def read(part: str, offset: int) -> np.ndarray:
        with gzip.open(FASHION_MNIST / f"train-{part}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=offset)

    pixels = read("images-idx3", 16).reshape(-1, 784)[:20_000].T
    table = {f"p{i}": cells for i, cells in enumerate(pixels)}
    return table | {"y": read("labels-idx1", 8)[:20_000]}


def follow_to_a_million(server: Server) -> None:
    rows = {}
    for part in range(10):
        cells = np.random.default_rng(part).normal(size=(8, 100_000))
        table = {f"x{i}": column for i, column in enumerate(cells)}
        table["y"] = 1.0 * (cells[0] * cells[1] + cells[2] > 0)
        if part == 0:
            create(server, table)
        speed = rate(server, "LearnTable", table, 1000)
        if part in (0, 9):
            size = server.api.GetMemory(name="m").memory.ram_bytes / 1e6
            rows[f"{100_000 * (part + 1):,}"] = {"Rows a second": speed, "MB": size}
    print_table("Rows of 8 numbers learned", rows)


def run(bench: Bench) -> None:
    cases = {}
    if bench.data:
        cases |= {"weather": (weather(bench.data), 1024), "banking77": (banking(bench.data), 1024)}
    if FASHION_MNIST.is_dir():
        cases["Fashion-MNIST"] = (fashion(), 150)
    rows = {}
    for name, (table, step) in cases.items():
        # The first release took no text, and no table so wide.
        builds = bench.builds if name == "weather" else {"sdm": bench.builds["sdm"]}
        for title, build in builds.items():
            with bench.server(build=build) as server:
                rows[name if title == "sdm" else f"{name}, {title}"] = measure(server, table, step)
    print_table("Rows a second", rows)
    with bench.server() as server:
        follow_to_a_million(server)
