"""A fixed memory of 1,000 bits, 1,000,000 locations and radius 451, through gRPC from Python.

Calls have 256 fresh rows, and writes are durable. The servers take turns. Each time is the best
of its calls, since on a shared machine many get only one core. sdm-framework runs in process, a row
at a time, on as many threads.
"""

import ctypes
import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.bench import CLASSIC, ROW_BYTES, Bench, in_turns, peak_bytes, print_table, timed
from harness.server import Server

BATCH = 256
READS = {
    "Default read": {},
    "`sum` read": {"rule": "READ_RULE_SUM"},
    "`log-odds` read": {"rule": "READ_RULE_LOG_ODDS"},
    "`rogers` read": {"rule": "READ_RULE_ROGERS"},
    "Default read with probabilities": {"with_probabilities": True},
}


def row_ms(server: Server, rpc: str, rows: int = BATCH, **fields: Any) -> float:
    stub, request = server.api.stub(rpc)
    fresh = request(name="m", addresses=os.urandom(rows * ROW_BYTES), **fields)
    return 1000 * timed(stub, fresh) / rows


def fill(server: Server, items: int) -> None:
    for done in range(server.api.GetBinaryStats(name="m").writes, items, 1000):
        row_ms(server, "Write", min(1000, items - done))


def measure(servers: dict[str, Server], items: int) -> dict[str, dict[str, float]]:
    """The writes come last, so that all else sees just so many items."""

    def compare(rpc: str, rounds: int, **fields: Any) -> dict[str, float]:
        sides = {name: partial(row_ms, server, rpc, **fields) for name, server in servers.items()}
        return in_turns(sides, rounds, min)

    for server in servers.values():
        fill(server, items)
    rows = {title: compare("Read", 20, **fields) for title, fields in READS.items()}
    rows["One default read"] = compare("Read", 200, rows=1)
    peaks = {name: peak_bytes(server) / 1e9 for name, server in servers.items()}
    rows["Write"] = compare("Write", 9)
    rows["One write"] = compare("Write", 50, rows=1)
    return rows | {"Peak RSS, GB": peaks}


def measure_framework(path: Path, threads: int) -> dict[str, float]:
    """Its faster calls. Their time does not depend on what is stored, so it is not filled."""
    library = ctypes.CDLL(str(path.resolve()))
    memory, addresses, counters, answer = (ctypes.create_string_buffer(128) for _ in range(4))
    size = CLASSIC["address_bits"], CLASSIC["locations"]
    assert library.as_init_random(addresses, *size) == library.counter_init(counters, *size) == 0
    assert library.sdm_init_thread(memory, addresses, counters, threads) == 0

    def call_ms(function: Any) -> float:
        row = ctypes.create_string_buffer(128)
        library.bs_init_random(row, 16, 24)
        return 1000 * timed(function, memory, row, CLASSIC["radius"], answer)

    calls = {"Write": library.sdm_write2, "`sum` read": library.sdm_read2}
    times = {title: min(call_ms(function) for _ in range(100)) for title, function in calls.items()}
    library.counter_free(counters)
    library.as_free(addresses)
    return times


def run(bench: Bench) -> None:
    with ExitStack() as stack:
        servers = {name: stack.enter_context(bench.server(build=build))
                   for name, build in bench.builds.items()}
        about = servers["sdm"].api.GetServer()
        if about.instruction_set.startswith("AVX3"):
            servers["sdm, AVX2"] = stack.enter_context(bench.server("--instruction-set", "AVX2"))
        for server in servers.values():
            server.api.CreateBinaryMemory(name="m", config=CLASSIC)
        rows = measure(servers, 10_000)
        if bench.sdm_framework:
            for title, ms in measure_framework(bench.sdm_framework, about.threads).items():
                rows[title]["sdm-framework"] = ms
        print_table("Milliseconds a row, with 10,000 items", rows)
        print_table("With 100,000 items", measure(servers, 100_000))
