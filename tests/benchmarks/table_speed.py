#!/usr/bin/python3
"""Times a table memory through gRPC, beside the same arithmetic in NumPy.

    tests/benchmarks/table_speed.py DATA/tables/weather.csv

The file must hold only numbers, with a label of two classes in its last column.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from harness.server import Server  # noqa: E402

LOCATIONS, BOUNDS, PACES, CANDIDATES, RECENT, REHEARSALS, BATCH = 1024, 4, 8, 8, 512, 3, 1024


class NumpyMemory:
    """The product's inner loops at the product's sizes, vectorised as far as NumPy allows.

    It leaves out the encoder, the mixer and the drawing of boxes, so it is a floor on NumPy's cost.
    """

    def __init__(self, rows: np.ndarray, labels: np.ndarray) -> None:
        self.rng = np.random.default_rng(1)
        self.rows, self.labels = rows, labels
        self.fields = self.rng.integers(0, rows.shape[1], (BOUNDS, LOCATIONS))
        cuts = rows[self.rng.integers(0, len(rows), self.fields.shape), self.fields]
        above = self.rng.random(cuts.shape) < 0.5
        self.low, self.high = np.where(above, cuts, -np.inf), np.where(above, np.inf, cuts)
        self.means = np.zeros((LOCATIONS, 2, PACES), np.float32)
        self.variances = np.full((LOCATIONS, 2, PACES), 0.005, np.float32)
        self.errors = np.zeros((RECENT, 2), np.float32)

    def match(self, rows: np.ndarray, boxes: slice = slice(None)) -> np.ndarray:
        values = rows[:, self.fields[:, boxes]]
        return ((values >= self.low[:, boxes]) & (values <= self.high[:, boxes])).all(axis=1)

    def learn(self, row: int) -> None:
        block = np.r_[row, self.rng.integers(0, row + 1, REHEARSALS)]
        tried = self.match(self.rows[:RECENT], slice(CANDIDATES))
        (((tried.T @ self.errors) ** 2).sum(axis=1) / (tried.sum(axis=0) + 1)).argmax()
        for inside, label in zip(self.match(self.rows[block]), self.labels[block]):
            selected = np.flatnonzero(inside)
            variances = self.variances[selected]
            odds = np.exp(self.means[selected].sum(axis=0))
            probability = odds / odds.sum(axis=0)
            error = (np.arange(2) == label)[:, None] - probability
            curvature = probability * (1 - probability)
            damping = 1 / (1 + curvature * variances.sum(axis=0))
            self.means[selected] += variances * (error * damping)
            self.variances[selected] = variances - variances**2 * (curvature * damping)

    def predict(self, first: int) -> np.ndarray:
        inside = self.match(self.rows[first:first + BATCH]).astype(np.float32)
        return inside @ self.means.reshape(LOCATIONS, -1)


def rate(rows: int, step: int, call: Callable[[int], object]) -> float:
    start = time.perf_counter()
    for first in range(0, rows, step):
        call(first)
    return rows / (time.perf_counter() - start)


def main(path: Path) -> None:
    names = path.read_text().partition("\n")[0].split(",")
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    baseline = NumpyMemory(table[:, :-1], (table[:, -1] == table[0, -1]).astype(int))

    def columns(first: int, count: int) -> list[dict]:
        cells = table[first:first + count].T.tolist()
        return [{"name": name, "numbers": numbers} for name, numbers in zip(names, cells)]

    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        config = {"label": names[-1], "columns": [{"name": name} for name in names[:-1]]}
        server.api.CreateTableMemory(name="m", config=config)

        def through(rpc: str, rows: int, step: int) -> float:
            call = getattr(server.api, rpc)
            return rate(rows, step, lambda first: call(name="m", columns=columns(first, step)))

        results = {
            "learn": (through("LearnTable", len(table), BATCH), rate(2000, 1, baseline.learn)),
            "predict": (through("PredictTable", len(table), BATCH),
                        rate(len(table), BATCH, baseline.predict)),
        }
        for name, (ours, numpy) in results.items():
            print(f"{name}: {ours:,.0f} rows/s; NumPy {numpy:,.0f}; ratio {ours / numpy:.1f}")
        for rpc in ("LearnTable", "PredictTable"):
            print(f"{rpc}, one row a call: {through(rpc, 500, 1):,.0f} rows/s")
        explanations = rate(3, 1, lambda _: server.api.ExplainTable(name="m"))
        print(f"ExplainTable: {1000 / explanations:.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
