"""The classic memory with 10,000 items: restarts, and the pauses of calls during a snapshot.

It needs 3 GB of disk in the temporary folder.
"""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

import numpy as np

from benchmarks.bench import CLASSIC, ROW_BYTES, Bench, print_table, timed
from benchmarks.classic import fill
from harness.api import Api
from harness.server import Server

CUES = np.random.default_rng(1).bytes(10 * ROW_BYTES)


def read_sums(server: Server) -> list[float]:
    reply = server.api.Read(name="m", addresses=CUES, with_sums=True)
    return list(reply.sums)


def time_restart(server: Server, crash: bool) -> dict[str, float]:
    """From the start of the process, with no file in the page cache, to a right answer."""
    before = read_sums(server)
    server.kill() if crash else server.stop()
    for path in server.data.glob("memories/*/*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.monotonic()
    assert read_sums(server.start()) == before
    return {"Seconds": time.monotonic() - start}


def time_calls(server: Server, meanwhile: Callable[[], object]) -> dict[str, float]:
    """One client reads and one writes, a row a call, for as long as `meanwhile` takes."""
    done = threading.Event()

    def repeat(rpc: str) -> list[float]:
        call, seconds = getattr(Api(server.address), rpc), []
        while not done.is_set():
            seconds.append(timed(call, name="m", addresses=os.urandom(ROW_BYTES)))
        return seconds

    with ThreadPoolExecutor() as pool:
        runs = {rpc: pool.submit(repeat, rpc) for rpc in ["Read", "Write"]}
        try:
            figures = {"Seconds": timed(meanwhile)}
        finally:
            done.set()
    for rpc, calls in runs.items():
        ms = 1000 * np.array(calls.result())
        figures |= {f"{rpc}, median ms": np.median(ms), f"{rpc}, longest ms": ms.max()}
    return figures


def take_snapshot(server: Server) -> None:
    """A backup's first part follows a snapshot and the trimming of the log."""
    stub, request = server.api.stub("BackupMemory")
    parts = stub(request(name="m"))
    next(parts)
    parts.cancel()


def run(bench: Bench) -> None:
    with bench.server() as server:
        server.api.CreateBinaryMemory(name="m", config=CLASSIC)
        fill(server, 10_000)
        restarts = {"After `kill -9`": time_restart(server, crash=True),
                    "After a clean stop": time_restart(server, crash=False)}
        during = time_calls(server, lambda: take_snapshot(server))
        without = time_calls(server, lambda: time.sleep(during["Seconds"]))

        server.restart()
        while not any(server.data.glob("memories/*/snapshot.tmp")):
            server.api.Write(name="m", addresses=os.urandom(500 * ROW_BYTES))
        restarts["After `kill -9`, with the longest log"] = time_restart(server, crash=True)
    print_table("Restart", restarts)
    print_table("Single calls", {"During a snapshot": during, "Without one": without})
