#!/usr/bin/python3
"""The growing memory through gRPC, beside Faiss's IndexBinaryFlat in process on as many threads.

Usage: PYTHONPATH=tests growing_vs_faiss.py [ITEMS ...] [-- SERVER FLAGS]

Without the `faiss` module it times the server alone. Build Faiss for the processor: a generic build
is several times slower. Faiss gets the better of rows of 1,000 bits and the same padded to 1,024.
"""

import statistics
import sys
import tempfile
import time

import numpy as np

from harness.server import Server

try:
    import faiss
except ImportError:
    faiss = None

ROW_BYTES = 125
BATCH = 4096
ROUNDS = 3
CALLS = 8
NOISE = 0.2


def timed(call, *arguments, **fields):
    start = time.perf_counter()
    result = call(*arguments, **fields)
    return time.perf_counter() - start, result


def write(server, name, items):
    """Rows a second, and the bytes of an item beside its key, by the budget and by RSS."""
    server.api.CreateBinaryMemory(name=name, config={"address_bits": 8 * ROW_BYTES})
    rss, seconds, key_bytes = server.process_status("VmRSS"), 0, 0
    for first in range(0, len(items), BATCH):
        rows = items[first : first + BATCH]
        keys = [str(first + row) for row in range(len(rows))]
        change = {"addresses": rows.tobytes(), "keys": keys, "request_id": keys[0]}
        seconds += timed(server.api.Write, name=name, **change)[0]
        key_bytes += sum(map(len, keys))
    reserved = server.api.GetMemory(name=name).memory.ram_bytes
    resident = 1024 * (server.process_status("VmRSS") - rss)
    return len(items) / seconds, *((size - key_bytes) / len(items) for size in (reserved, resident))


def padded(rows, width):
    return np.pad(rows, [(0, 0), (0, width - ROW_BYTES)])


def read(server, name, items, random, batch):
    """Microseconds a cue, for the server and for Faiss, which take turns."""
    indexes = {width: faiss.IndexBinaryFlat(8 * width) for width in (ROW_BYTES, 128) if faiss}
    for width, index in indexes.items():
        index.add(padded(items, width))
    times = {side: [] for side in ["sdm", *indexes]}
    for _ in range(ROUNDS):
        noise = np.packbits(random.random((CALLS, batch, 8 * ROW_BYTES)) < NOISE, axis=-1)
        calls = items[random.integers(len(items), size=(CALLS, batch))] ^ noise
        time.sleep(0.05)  # OpenMP's threads spin for a while.
        replies = [timed(server.api.Read, name=name, addresses=cues.tobytes()) for cues in calls]
        times["sdm"] += [seconds for seconds, _ in replies]
        for width, index in indexes.items():
            affordable = max(1, 10**9 // batch // len(items))
            for cues, (_, reply) in zip(calls[:affordable], replies):
                seconds, (distances, labels) = timed(index.search, padded(cues, width), 1)
                times[width].append(seconds)
                assert reply.distances == list(distances[:, 0])
                assert reply.keys == [str(label) for label in labels[:, 0]]
    medians = {side: 1e6 * statistics.median(seconds) / batch for side, seconds in times.items()}
    return medians.pop("sdm"), min(medians.values(), default=float("nan"))


def main(arguments):
    split = arguments.index("--") if "--" in arguments else len(arguments)
    random = np.random.default_rng(0)
    for count in map(int, arguments[:split] or [10_000, 100_000, 1_000_000]):
        items = random.integers(0, 256, (count, ROW_BYTES), np.uint8)
        with tempfile.TemporaryDirectory() as folder:
            with Server(folder, *arguments[split + 1 :]) as server:
                about = server.api.GetServer()
                if faiss:
                    faiss.omp_set_num_threads(about.threads)
                write(server, "warm-up", items[: 2 * BATCH])
                rate, reserved, resident = write(server, "m", items)
                print(f"{count} items, {about.instruction_set}, {about.threads} threads")
                print(f"  {rate:.0f} writes a second")
                print(f"  {reserved:.0f} bytes an item reserved, {resident:.0f} resident")
                for batch in (1024, 1):
                    ours, theirs = read(server, "m", items, random, batch)
                    print(f"  batches of {batch}: {ours:.1f} us a cue; Faiss {theirs:.1f}", end="")
                    print(f", ratio {theirs / ours:.1f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
