"""A server held to its limits. The run ends with an error if it passes one."""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

import grpc
import numpy as np

from benchmarks.bench import Bench, peak_bytes, print_table, timed
from harness.api import Api
from harness.limits import PAPER, Prepared, create_table, is_busy, table_rows, with_descriptors
from harness.server import Server

CLIENTS = 190
RANDOM = np.random.default_rng(1)


def create_continuous(api: Api, name: str, width: int, data: int, **settings: Any) -> int:
    """Returns the most rows in a call."""
    config = {"address_width": width, "data_width": data, "settings": settings}
    created = api.CreateContinuousMemory(name=name, config=config).continuous_memory
    return int(created.learned.max_call_rows)


def largest_calls(api: Api) -> list[Prepared]:
    """Makes a memory of each kind, and gives the calls with the largest requests and replies."""
    api.CreateBinaryMemory(
        name="binary", config={"address_bits": 4096, "locations": 4000, "nearest": 20}
    )
    api.CreateBinaryMemory(name="growing", config={"address_bits": 4096})
    create_table(api, "wide", 300)
    create_table(api, "classes", 2)
    create_continuous(api, "continuous", 1000, 1000, model=PAPER, locations=200)
    columns = [f"c{i}" for i in range(200)]
    settings = {"model": PAPER, "locations": 100}
    api.CreateSequenceMemory(
        name="sequence", config={"columns": columns, "history": 2, "settings": settings}
    )
    reals = RANDOM.random(524_000)
    changes = [
        Prepared("Write", name="binary", addresses=RANDOM.bytes(1 << 20)),
        Prepared("Write", name="growing", addresses=RANDOM.bytes(1 << 20)),
        Prepared("LearnTable", name="wide", columns=table_rows(800, 300, 2, texts=True)),
        Prepared("LearnTable", name="classes", columns=table_rows(512, 2, 256)),
        Prepared("WriteContinuous", name="continuous", addresses=reals[:65_000],
                 data=reals[:65_000]),
        Prepared("LearnSequence", name="sequence", rows=reals[:131_000]),
    ]
    for change in changes:
        change(api)
    return changes + [
        Prepared("Read", name="binary", addresses=RANDOM.bytes(4096 * 512)),
        Prepared("Read", name="binary", addresses=RANDOM.bytes(120 * 512), with_sums=True),
        Prepared("Read", name="growing", addresses=RANDOM.bytes(4096 * 512)),
        Prepared("ExportBinaryMemory", name="binary"),
        Prepared("PredictTable", name="wide", columns=table_rows(1024, 300, 2, texts=True)),
        Prepared("PredictTable", name="classes", columns=table_rows(1560, 2, 256)),
        Prepared("ExplainTable", name="classes"),
        Prepared("ReadContinuous", name="continuous", addresses=reals[:392_000]),
        Prepared("ExportContinuousMemory", name="continuous"),
        Prepared("PredictSequence", name="sequence", cue=reals[:524_000], steps=1900),
        Prepared("ScoreSequence", name="sequence", rows=reals[:380_000]),
    ]


def ram(bench: Bench, megabytes: int, seconds: int = 20) -> float:
    """Peak RSS in MB under every kind's largest calls, with the budget of a limit of so many."""
    with bench.server("--memory-budget", megabytes * 750_000) as server:
        api = server.api
        api.timeout = 600
        calls = largest_calls(api)
        backup = [{"data": part.data} for part in api.BackupMemory(name="continuous")]
        # All the budget is in use, but for room for a few restores and for wider counters.
        for index in range(1000):
            state = api.GetServer()
            locations = min(state.budget_bytes - state.reserved_bytes - 24e6, 1e9) // 8300
            if locations < 100:
                break
            create_continuous(api, f"ballast{index}", 17, 1000, model=PAPER,
                              locations=int(locations))
        end = time.monotonic() + seconds
        outcomes: Counter[str] = Counter()

        def restore(own: Api, name: str) -> None:
            own.RestoreMemory([{"name": name}, *backup])
            api.DeleteMemory(name=name)

        def client(index: int) -> None:
            own, choice = Api(server.address, timeout=600), random.Random(index)
            copies: list[Callable[[Api], object]] = [
                lambda own: restore(own, f"restored{index}"),
                Prepared("BackupMemory", name="ballast0" if index == 0 else "wide"),
            ]
            call = copies[1]
            while time.monotonic() < end:
                if index > 0:
                    call = choice.choice([*calls, *copies])
                try:
                    call(own)
                    outcomes["answered"] += 1
                except grpc.RpcError as error:
                    outcomes["busy" if is_busy(error) else error.code().name] += 1
                    time.sleep(choice.random())

        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(client, range(CLIENTS)))
        print(f"\nCalls within {megabytes} MB: {dict(outcomes)}")
        return peak_bytes(server) / 1e6


def many(bench: Bench, memories: int) -> list[float]:
    """Seconds to stop, and to start after a kill, with 1,024 descriptors."""
    names = [f"m{index}" for index in range(memories)]
    config = {"address_bits": 256, "locations": 1000, "radius": 111}

    def for_each(call: Callable[[str], object]) -> None:
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(call, names))

    def write(name: str) -> None:
        server.api.Write(name=name, addresses=bytes(range(32)) * 10)

    with bench.server() as server:
        with_descriptors(server, 1024).restart()
        for_each(lambda name: server.api.CreateBinaryMemory(name=name, config=config))
        for_each(write)
        times = [timed(server.stop)]
        server.start()
        for_each(write)
        server.kill()
        times.append(timed(server.start))
        assert all(server.api.GetBinaryStats(name=name).writes == 20 for name in names)
        return times


def most_rows(api: Api, make: Callable[[int], Prepared], rows: int) -> Prepared:
    """The call with about the most rows that the server takes. It has been made once."""
    while True:
        try:
            (call := make(rows))(api)
            return call
        except grpc.RpcError as error:
            assert error.code().name in ("INVALID_ARGUMENT", "RESOURCE_EXHAUSTED") and rows > 1
            rows = rows * 9 // 10


def table_cases(api: Api, columns: int, classes: int, locations: int) -> list[Prepared]:
    name = f"table-{columns}-columns-{classes}-classes-{locations}-locations"
    create_table(api, name, columns, locations=locations)

    def call(rpc: str, rows: int) -> Prepared:
        return Prepared(rpc, name=name, columns=table_rows(rows, columns, classes))

    for first in range(0, 640, 16):  # Until every class is known and every location placed.
        api.LearnTable(name=name, columns=table_rows(16, columns, classes, first=first))
    return [
        call("LearnTable", 1),
        most_rows(api, lambda rows: call("LearnTable", rows), min(8192, 131_000 // columns)),
        most_rows(api, lambda rows: call("PredictTable", rows), min(8192, 520_000 // columns)),
        Prepared("ExplainTable", name=name),
    ]


def continuous_cases(api: Api, width: int, data: int, **settings: Any) -> list[Prepared]:
    name = f"continuous-{width}-to-{data}-{settings['locations']}-locations"
    rows = create_continuous(api, name, width, data, **settings)

    def write(count: int) -> Prepared:
        values = {"addresses": RANDOM.random(count * width), "data": RANDOM.random(count * data)}
        return Prepared("WriteContinuous", name=name, **values)

    largest = min(rows, 131_000 // (width + data))
    write(largest)(api)
    cues = RANDOM.random(min(rows, 524_000 // width) * width)
    return [write(1), write(largest), Prepared("ReadContinuous", name=name, addresses=cues)]


def binary_cases(api: Api, name: str, **config: Any) -> list[Prepared]:
    api.CreateBinaryMemory(name=name, config={"address_bits": 4096} | config)

    def call(rpc: str, rows: int, **fields: Any) -> Prepared:
        return Prepared(rpc, name=name, addresses=RANDOM.bytes(512 * rows), **fields)

    write = most_rows(api, lambda rows: call("Write", rows), 2048)
    return [call("Write", 1), write, call("Read", 4096, iterations=100)]


WAIT_CASES: list[tuple[Callable[..., list[Prepared]], tuple[Any, ...], dict[str, Any]]] = [
    (table_cases, (300, 256, 1024), {}),
    (table_cases, (8, 256, 16384), {}),
    (table_cases, (8, 256, 1024), {}),
    (table_cases, (8, 2, 16384), {}),
    (table_cases, (1000, 2, 1024), {}),
    (continuous_cases, (17, 1000), {"model": PAPER, "locations": 130_000}),
    (continuous_cases, (2, 1), {"model": PAPER, "locations": 1_000_000}),
    (continuous_cases, (8, 8), {"locations": 4096}),
    (continuous_cases, (500, 500), {"locations": 4096}),
    (binary_cases, ("binary-growing",), {}),
    (binary_cases, ("binary-fixed",), {"locations": 20_000, "nearest": 3000}),
    (binary_cases, ("binary-evolving",), {"locations": 20_000, "nearest": 2000, "evolve": True}),
]


def longest_wait(server: Server, one_row: Prepared, large: Prepared) -> float:
    """Of one-row changes, which wait for reads and changes alike. The large call has 6 s."""
    wait = 0.0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(large, Api(server.address, timeout=6))
        while not running.done():
            time.sleep(0.02)
            wait = max(wait, timed(lambda: one_row(server.api)))
    assert (error := running.exception()) is None or "DEADLINE_EXCEEDED" in str(error), error
    return wait


def waits(bench: Bench) -> tuple[float, str]:
    """The longest wait of a one-row change beside the costliest calls, and beside which."""
    found = []
    with bench.server() as server:
        api = server.api
        api.timeout = 600
        for make, arguments, settings in WAIT_CASES:
            one_row, *large = make(api, *arguments, **settings)
            for call in [*large, Prepared("BackupMemory", name=one_row.name)]:
                found.append((longest_wait(server, one_row, call), f"{call.rpc} of {call.name}"))
            api.DeleteMemory(name=one_row.name)
    return max(found)


def run(bench: Bench) -> None:
    stop, start = many(bench, 4000)
    wait, beside = waits(bench)
    figures = {
        "Seconds to stop, with 4,000 memories": (stop, 10),
        "Seconds to start them after `kill -9`": (start, 10),
        f"Seconds that a one-row change waits, beside {beside}": (wait, 2.5),
        "Peak RSS in MB, under a small limit": (ram(bench, 512), 512),
        "Under a large one": (ram(bench, 4000), 4000),
    }
    print_table("", {title: dict(zip(["Measured", "Limit"], pair))
                     for title, pair in figures.items()})
    if any(measured > limit for measured, limit in figures.values()):
        sys.exit("a limit was passed")
