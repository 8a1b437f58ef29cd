"""Three etcd members and two shards of two replicas, beside one server, all on this machine.

The figures are rows a second from `sdm bench`, as means of six turns. The split memory has
100,000 locations. The whole one has 2,000, and lands on a random shard in each turn. With a
baseline, its CLI drives every side.
"""

import json
import statistics
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks.bench import Bench, print_table
from harness.cluster import Cluster, Etcd
from harness.server import Server
from harness.tools import run as run_program

ROUNDS = 6
MEMORIES = {"split": 100_000, "whole": 2_000}
CALLS = {"read sum": "Read", "write": "Write"}


def measure(cli: Path, server: Server, locations: int) -> dict[str, float]:
    flags = ["--locations", locations, "--items", 1000, "--seconds", 0.5, "--json"]
    report = json.loads(run_program(cli, "bench", *flags, env=server.cli_environment()))
    titles = {(256, 1): "batches of 256", (1, 1): "one row", (1, 16): "one row, 16 clients"}
    return {
        f"{CALLS[case['case']]}, {titles[case['batch'], case['clients']]}": case["rows_per_second"]
        for case in report["cases"]
        if case["case"] in CALLS
    }


def run(bench: Bench) -> None:
    cli = next(iter(bench.builds.values())) / "bin/sdm"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        etcd = stack.enter_context(Etcd(folder))
        etcd.wait_until_healthy()
        sides = {"One server": stack.enter_context(bench.server())}
        for name, build in bench.builds.items():
            cluster = stack.enter_context(Cluster(folder, etcd, build=build))
            sides[f"Cluster, {name}"] = cluster.servers[0]
        for memory, locations in MEMORIES.items():
            rates: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
            for _ in range(ROUNDS):
                for side, server in sides.items():
                    for call, rate in measure(cli, server, locations).items():
                        rates[call][side].append(rate)
            rows = {call: {side: statistics.fmean(each) for side, each in by_side.items()}
                    for call, by_side in rates.items()}
            for row in rows.values() if bench.baseline else []:
                row["Ratio"] = row["Cluster, sdm"] / row["Cluster, Baseline"]
            print_table(f"A {memory} memory", rows)
