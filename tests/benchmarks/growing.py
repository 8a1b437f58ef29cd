"""A growing memory of random rows of 1,000 bits with keys, through gRPC from Python.

Cues have 20% noise, writes are durable, and a read's time is the best of three rounds. Faiss is
`IndexBinaryFlat`, in process on as many threads, and must find the same rows. It gets the better of
rows of 1,000 and of 1,024 bits. Build it for the processor: a generic build is far slower.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from benchmarks.bench import ROW_BYTES, Bench, in_turns, print_table, timed, transposed
from harness.server import Server

try:
    import faiss
except ImportError:
    faiss = None

RANDOM = np.random.default_rng(0)
BATCH = 4096


def write(server: Server, name: str, items: np.ndarray) -> dict[str, float]:
    server.api.CreateBinaryMemory(name=name, config={"address_bits": 8 * ROW_BYTES})
    seconds, key_bytes = 0.0, 0
    for first in range(0, len(items), BATCH):
        rows = items[first : first + BATCH]
        keys = [str(first + row) for row in range(len(rows))]
        change = {"addresses": rows.tobytes(), "keys": keys, "request_id": keys[0]}
        seconds += timed(server.api.Write, name=name, **change)
        key_bytes += sum(map(len, keys))
    reserved = server.api.GetMemory(name=name).memory.ram_bytes
    return {"Writes a second": len(items) / seconds,
            "Bytes a row, beside its key": (reserved - key_bytes) / len(items)}


def padded(rows: np.ndarray, width: int) -> np.ndarray:
    return np.pad(rows, [(0, 0), (0, width - ROW_BYTES)])


def noisy_cues(items: np.ndarray, count: int) -> np.ndarray:
    noise = np.packbits(RANDOM.random((count, 8 * ROW_BYTES)) < 0.2, axis=-1)
    return items[RANDOM.integers(len(items), size=count)] ^ noise


def read(server: Server, indexes: dict[int, Any], items: np.ndarray, batch: int) -> list[float]:
    """Microseconds a cue for the server, and then for Faiss if it is there."""

    def median_us(call: Any, width: int) -> float:
        time.sleep(0.05)  # OpenMP's threads spin for a while.
        calls = min(8, max(1, 10**9 // batch // len(items)))
        batches = [padded(noisy_cues(items, batch), width) for _ in range(calls)]
        return 1e6 * float(np.median([timed(call, cues) for cues in batches])) / batch

    def ask(cues: np.ndarray) -> Any:
        return server.api.Read(name="m", addresses=cues.tobytes())

    sides = {"sdm": partial(median_us, ask, ROW_BYTES)}
    for width, index in indexes.items():
        cues = noisy_cues(items, min(batch, 64))
        reply, (distances, labels) = ask(cues), index.search(padded(cues, width), 1)
        assert reply.distances == list(distances[:, 0])
        assert reply.keys == [str(label) for label in labels[:, 0]]
        sides[str(width)] = partial(median_us, partial(index.search, k=1), width)
    ours, *theirs = in_turns(sides, 3, min).values()
    return [ours, *sorted(theirs)[:1]]


def read_concurrently(server: Server, items: np.ndarray) -> float:
    """Microseconds a cue, while 16 callers each send one at a time."""

    def ask(cue: np.ndarray) -> Any:
        return server.api.Read(name="m", addresses=cue.tobytes())

    cues = noisy_cues(items, 512)
    with ThreadPoolExecutor(16) as pool:
        return 1e6 * timed(lambda: list(pool.map(ask, cues))) / len(cues)


def measure(bench: Bench, count: int) -> dict[str, float]:
    items = RANDOM.integers(0, 256, (count, ROW_BYTES), np.uint8)
    with bench.server() as server:
        write(server, "warm-up", items[: 2 * BATCH])
        figures = write(server, "m", items)
        indexes = {width: faiss.IndexBinaryFlat(8 * width) for width in (ROW_BYTES, 128) if faiss}
        for width, index in indexes.items():
            faiss.omp_set_num_threads(server.api.GetServer().threads)
            index.add(padded(items, width))
        for batch, title in [(1024, "in batches of 1,024"), (1, "alone")]:
            titles = [f"Microseconds a cue, {title}", f"Faiss, {title}"]
            figures.update(zip(titles, read(server, indexes, items, batch)))
        return figures | {"Microseconds a cue, from 16 callers": read_concurrently(server, items)}


def run(bench: Bench) -> None:
    columns = {f"{count:,}": measure(bench, count) for count in (10_000, 100_000, 1_000_000)}
    print_table("Rows stored", transposed(columns))
