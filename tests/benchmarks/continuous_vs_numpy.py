"""Times continuous memories through a real server, beside the same arithmetic in NumPy.

Run from tests/: python3 -m benchmarks.continuous_vs_numpy. Both sides get one thread.
NumPy should have OpenBLAS (Debian's libopenblas0), or its matrix products are several times slower.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import tempfile  # noqa: E402
import time  # noqa: E402

import numpy as np  # noqa: E402

from harness.sequences import lorenz  # noqa: E402
from harness.server import Server  # noqa: E402

ROWS = 500  # In each timing.


def microseconds_per_row(work):
    """The best of three."""
    times = []
    for attempt in range(3):
        start = time.perf_counter()
        work(slice(attempt * ROWS, (attempt + 1) * ROWS))
        times.append(time.perf_counter() - start)
    return min(times) / ROWS * 1e6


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
    figures = []
    for call, writer, reader in [("sdm", write, read), ("NumPy", plain.write, plain.read)]:
        writing = microseconds_per_row(lambda part: writer(fresh[part], fresh_data[part]))
        reading = microseconds_per_row(lambda part: reader(queries[part]))
        figures.append(f"{call} write {writing:.1f} read {reading:.1f}")
    print(f"{model}, {columns} x {history}, {locations} locations, µs a row:", "; ".join(figures))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(folder, "--threads", 1) as server:
        compare(server.api, "linear", 1, 8, 4096)
        compare(server.api, "linear", 62, 4, 4096)
        compare(server.api, "paper", 2, 4, 100)
        compare(server.api, "paper", 62, 4, 1000)
