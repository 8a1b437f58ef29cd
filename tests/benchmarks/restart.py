#!/usr/bin/python3
"""Measures a classic-size memory's restart, and the pauses of calls during its snapshot.

Needs 2 GB of RAM, and 3 GB of disk in the temporary folder, which TMPDIR chooses.
"""

import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.api import Api  # noqa: E402
from harness.server import Server  # noqa: E402

CLASSIC = {"address_bits": 1000, "locations": 1_000_000, "radius": 451}
ROW_BYTES = 125
ITEMS = np.random.default_rng(1).bytes(10_000 * ROW_BYTES)


def read_sums(server: Server) -> list[float]:
    reply = server.api.Read(name="m", addresses=ITEMS[:10 * ROW_BYTES], with_sums=True)
    return list(reply.sums)


def time_restart(server: Server, title: str, crash: bool) -> None:
    """From the start of the process, with no file in the page cache, to a right answer."""
    before = read_sums(server)
    server.kill() if crash else server.stop()
    for path in server.data.glob("memories/*/*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.monotonic()
    assert read_sums(server.start()) == before
    print(f"restart {title}: {time.monotonic() - start:.2f} s")


def time_calls(server: Server, title: str, meanwhile: Callable[[], object]) -> float:
    """One client reads and one writes, a row a call, for as long as `meanwhile` takes."""
    done = threading.Event()

    def repeat(rpc: str) -> list[float]:
        call, seconds = getattr(Api(server.address), rpc), []
        while not done.is_set():
            start = time.monotonic()
            call(name="m", addresses=os.urandom(ROW_BYTES))
            seconds.append(time.monotonic() - start)
        return seconds

    with ThreadPoolExecutor() as pool:
        runs = {rpc: pool.submit(repeat, rpc) for rpc in ["Read", "Write"]}
        start = time.monotonic()
        try:
            meanwhile()
        finally:
            done.set()
        taken = time.monotonic() - start
    for rpc, run in runs.items():
        ms = 1000 * np.array(run.result())
        print(f"{rpc} {title} ({taken:.1f} s): {len(ms)} calls, median {np.median(ms):.1f} ms, "
              f"longest {ms.max():.0f} ms")
    return taken


def take_snapshot(server: Server) -> None:
    """A backup's first part follows a snapshot and the trimming of the log."""
    stub, request = server.api.stub("BackupMemory")
    parts = stub(request(name="m"))
    next(parts)
    parts.cancel()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        server.api.CreateBinaryMemory(name="m", config=CLASSIC)
        batch = 500 * ROW_BYTES
        for at in range(0, len(ITEMS), batch):
            server.api.Write(name="m", addresses=ITEMS[at:at + batch])
        time_restart(server, "after kill -9, with 10,000 items", crash=True)
        time_restart(server, "after a clean stop", crash=False)
        for _ in range(3):
            taken = time_calls(server, "during a snapshot", lambda: take_snapshot(server))
        time_calls(server, "without one", lambda: time.sleep(taken))

        server.restart()
        while not any(server.data.glob("memories/*/snapshot.tmp")):
            server.api.Write(name="m", addresses=os.urandom(batch))
        time_restart(server, "after kill -9, with a log so long that a snapshot began", crash=True)


if __name__ == "__main__":
    main()
