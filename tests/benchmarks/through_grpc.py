"""The binary memory's speed through a real server, as ratios to S, all measured in one run.

Usage: PYTHONPATH=tests /usr/bin/python3 tests/benchmarks/through_grpc.py [CASE...] [-- FLAGS]
The flags go to the server.
"""

import subprocess
import sys
import tempfile
import time

from harness.api import BUILD
from harness.server import Server

CASES = {
    "classic": [],
    "nearest": ["--nearest", 1072],
    "stored": ["--addresses", "independent"],
    # Nearest-K selects exactly as many; no radius comes within 10%.
    "tenfold": ["--locations", 10_000_000, "--nearest", 1072],
}


def stream_ms():
    return 1000 * float(subprocess.check_output([BUILD / "bin/sdm_benchmarks", "--stream-seconds"]))


def measure(name, server_flags):
    with tempfile.TemporaryDirectory() as folder, Server(folder, *server_flags) as server:
        s = stream_ms()
        report = server.json("bench", "--seconds", 1.5, *CASES[name])
        print(
            f"\n{name}: {report['instruction_set']}, {report['threads']} threads, S = {s:.2f} ms, "
            f"created in {report['create_seconds']:.3f} s, "
            f"peak RSS {server.process_status('VmHWM') * 1024 / 1e9:.3f} GB"
        )
        print(f"{'':14} batch clients   ms/row   S/row   p50 ms  S/p50  p99/p50")
        for case in report["cases"]:
            row_ms, median = 1000 / case["rows_per_second"], case["p50_ms"]
            print(
                f"{case['case']:14} {case['batch']:5} {case['clients']:7} {row_ms:8.3f} "
                f"{s / row_ms:7.1f} {median:8.3f} {s / median:6.1f} {case['p99_ms'] / median:8.1f}"
            )


def measure_small_memories(server_flags):
    with tempfile.TemporaryDirectory() as folder, Server(folder, *server_flags) as server:
        print()
        for count in range(1, 1001):
            config = {"address_bits": 256, "locations": 1000}
            server.api.CreateBinaryMemory(name=f"m{count}", config=config)
            server.api.Write(name=f"m{count}", addresses=bytes(32))
            if count in (1, 1000):
                time.sleep(1)
                print(f"{count} small memories: {server.process_status('Threads')} threads")
        config = {"address_bits": 1000, "locations": 1_000_000, "radius": 451}
        empty = server.api.CreateBinaryMemory(name="empty", config=config).binary_memory.memory
        size = sum(file.stat().st_size for file in (server.data / "memories" / empty.id).iterdir())
        print(f"an empty classic memory: {size} bytes on disk")


if __name__ == "__main__":
    arguments = [*sys.argv[1:], "--"]
    split = arguments.index("--")
    flags = arguments[split + 1 : -1]
    for chosen in arguments[:split] or [*CASES, "small"]:
        measure_small_memories(flags) if chosen == "small" else measure(chosen, flags)
