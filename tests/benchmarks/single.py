"""Reads of one row, one after another, from a fixed memory of 1,000 locations and 256 bits.

Each build uses its own clients: the Python package of its source, and the C++ library as
`sdm bench` drives it. The builds take turns, and each time is a median.
"""

import re
import statistics
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, in_turns, print_table
from harness.server import Server

# For each line of its input, it makes some reads and prints their median.
READER = """
import statistics, sys, time, numpy, sdm
memory = sdm.BinaryMemory.create(sdm.Client(), "m", address_bits=256, locations=1000)
rows = numpy.random.default_rng(0).integers(0, 2, (10, 256))
memory.write(rows)
for _ in sys.stdin:
    times = []
    for row in 10 * list(rows):
        start = time.perf_counter()
        memory.read(row)
        times.append(time.perf_counter() - start)
    print(statistics.median(times), flush=True)
"""


def start_reader(server: Server, build: Path) -> subprocess.Popen:
    cache = (build / "CMakeCache.txt").read_text()
    source = re.findall("CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", cache)[0]
    return subprocess.Popen(
        [sys.executable, "-c", READER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
        env=server.cli_environment() | {"PYTHONPATH": f"{source}/client/python"})


def python_us(reader: subprocess.Popen) -> float:
    print(file=reader.stdin, flush=True)
    return 1e6 * float(reader.stdout.readline())


def cpp_us(server: Server) -> float:
    flags = "--address-bits 256 --locations 1000 --items 10 --batch 1 --clients 1 --seconds 0.02"
    cases = server.json("bench", *flags.split())["cases"]
    return 1000.0 * statistics.median(c["p50_ms"] for c in cases if c["case"] == "read sum")


def run(bench: Bench) -> None:
    python, cpp = {}, {}
    with ExitStack() as stack:
        for name, build in bench.builds.items():
            server = stack.enter_context(bench.server(build=build))
            python[name] = partial(python_us, stack.enter_context(start_reader(server, build)))
            cpp[name] = partial(cpp_us, server)
        rows = {"Python": in_turns(python, 51), "C++": in_turns(cpp, 15)}
    print_table("Microseconds a read", rows)
