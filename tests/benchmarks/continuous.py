"""Continuous memories through gRPC, beside the same arithmetic in NumPy, on one thread each.

NumPy should have OpenBLAS (Debian's libopenblas0), or its matrix products are several times slower.
"""

import numpy as np

from benchmarks.bench import Bench, print_table, timed
from harness.sequences import lorenz

CASES = [("linear", 1, 8, 4096), ("linear", 62, 4, 4096), ("paper", 2, 4, 100),
         ("paper", 62, 4, 1000)]
ROWS = 500  # In each timing.


def microseconds_per_row(work):
    """The best of three."""
    return min(timed(work, slice(at, at + ROWS)) for at in range(0, 3 * ROWS, ROWS)) / ROWS * 1e6


class NumpyPaper:
    def __init__(self, addresses, data):
        self.w, self.m, self.n = addresses.copy(), data.copy(), np.ones(len(data))

    def write(self, addresses, data):
        for address, datum in zip(addresses, data):
            way = address - self.w
            squares = np.einsum("ij,ij->i", way, way)
            p = np.exp((squares.min() - squares) / 0.1)
            p /= p.sum()
            self.w += (p / self.n)[:, None] * way
            self.n += p
            self.m += 0.5 * p[:, None] * (datum - self.m)

    def read(self, queries):
        squares = (self.w**2).sum(axis=1) - 2 * queries @ self.w.T
        p = np.exp((squares.min(axis=1, keepdims=True) - squares) / 0.1)
        return p @ self.m / p.sum(axis=1, keepdims=True)


class NumpyLinear:
    """Does less than the product: one ridge, no trials, no refits, and no merging of locations."""

    def __init__(self, addresses, data):
        self.w, self.m, self.scanned = addresses.copy(), data.copy(), addresses.astype(np.float32)
        self.norms = (self.scanned**2).sum(axis=1)
        self.slopes = np.zeros((addresses.shape[1], data.shape[1]))
        self.moments = np.zeros((addresses.shape[1] + data.shape[1], addresses.shape[1]))

    def write(self, addresses, data):
        for address, datum in zip(addresses, data):
            j = (self.norms - 2 * (self.scanned @ address.astype(np.float32))).argmin()
            self.w[j] += (address - self.w[j]) / 2
            self.m[j] += (datum - self.m[j]) / 2
            self.scanned[j] = self.w[j]
            self.norms[j] = self.w[j] @ self.w[j]
            self.moments += np.outer(np.concatenate([address, datum]), address)

    def read(self, queries):
        squares = self.norms - 2 * queries.astype(np.float32) @ self.scanned.T
        near = np.argpartition(squares, 32, axis=1)[:, :32]
        x = self.w[near] - queries[:, None]
        squares = np.einsum("qkd,qkd->qk", x, x)
        u = squares / (1.1 * squares.max(axis=1, keepdims=True))
        weights = (1 - u) ** 2 / (u**1.5 + 1e-45)
        weights /= weights.sum(axis=1, keepdims=True)
        mean = weights[:, None] @ x
        design = (x - mean) * np.sqrt(weights)[..., None]
        across, to_query = design.transpose(0, 2, 1), -mean.transpose(0, 2, 1)
        ridge = 0.01 * (weights * squares).sum(axis=1)[:, None, None]
        if x.shape[2] > 32:
            pull = np.linalg.solve(design @ across + ridge * np.eye(32), design @ to_query)
        else:
            pull = design @ np.linalg.solve(across @ design + ridge * np.eye(x.shape[2]), to_query)
        shares = (weights + np.sqrt(weights) * pull[..., 0])[:, None]
        return (shares @ self.m[near] - shares @ x @ self.slopes)[:, 0]


def compare(api, model, columns, history, locations):
    random = np.random.default_rng(0)
    count = locations + 6 * ROWS
    rows = np.sin(lorenz(count + history) @ random.uniform(-0.1, 0.1, (3, columns)))
    rows += 0.001 * random.normal(size=rows.shape)
    addresses = np.hstack([rows[lag:lag + count] for lag in range(history)])
    data, name = rows[history:], f"{model}-{columns}-{locations}"
    settings = {"model": f"CONTINUOUS_MODEL_{model.upper()}", "locations": locations}
    config = {"address_width": columns * history, "data_width": columns, "settings": settings}
    api.CreateContinuousMemory(name=name, config=config)

    def write(addresses, data):
        for first in range(0, len(data), 250):
            at, rows = (a[first:first + 250].ravel().tolist() for a in (addresses, data))
            api.WriteContinuous(name=name, addresses=at, data=rows)

    def read(queries):
        api.ReadContinuous(name=name, addresses=queries.ravel().tolist())

    known, fresh, queries = np.split(addresses, [locations, locations + 3 * ROWS])
    known_data, fresh_data = np.split(data, [locations])
    write(known, known_data)
    plain = (NumpyPaper if model == "paper" else NumpyLinear)(known, known_data)
    return {
        "Write": microseconds_per_row(lambda at: write(fresh[at], fresh_data[at])),
        "NumPy's write": microseconds_per_row(lambda at: plain.write(fresh[at], fresh_data[at])),
        "Read": microseconds_per_row(lambda at: read(queries[at])),
        "NumPy's read": microseconds_per_row(lambda at: plain.read(queries[at])),
    }


def run(bench: Bench) -> None:
    title = "`{}`, {} columns, history {}, {:,} locations"
    with bench.server("--threads", 1) as server:
        rows = {title.format(*case): compare(server.api, *case) for case in CASES}
    print_table("Microseconds a row", rows)
