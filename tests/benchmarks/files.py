"""Whole commands of the CLI on a CSV file with 62 columns, and on a tenth of it."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, peak_bytes, print_table
from harness.server import Server

ROWS, COLUMNS = 107_000, 62
# So few locations leave the reading as most of a sequence's load.
COMMANDS = {
    "table learn": ["table", "learn", "t", "rows.csv", "--label", "c0"],
    "table predict": ["table", "predict", "t", "rows.csv"],
    "sequence learn": ["sequence", "learn", "s", "rows.csv", "--locations", "16", "--history", "1"],
}


def measure(server: Server, command: list[str]) -> dict[str, float]:
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%e %M", server.build / "bin/sdm", *command],
        cwd=server.folder, env=server.cli_environment(), check=True, text=True,
        stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
    )
    seconds, kilobytes = map(float, result.stderr.split()[-2:])
    return {"Seconds": seconds, "Peak MB of the CLI": kilobytes * 1024 / 1e6,
            "Of the server": peak_bytes(server) / 1e6}


def run(bench: Bench) -> None:
    values = np.random.default_rng(1).normal(size=(ROWS, COLUMNS))
    values[:, 0] = values[:, 1] + values[:, 2] > 0
    header = ",".join(f"c{column}" for column in range(COLUMNS))
    formats = ["%d"] + ["%.5f"] * (COLUMNS - 1)
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "rows.csv"
        for count in (ROWS // 10, ROWS):
            np.savetxt(file, values[:count], formats, ",", header=header, comments="")
            for title, build in bench.builds.items():
                with bench.server(build=build) as server:
                    (server.folder / file.name).symlink_to(file)
                    for name, command in COMMANDS.items():
                        case = f"`{name}`, {file.stat().st_size / 1e6:.0f} MB, {title}"
                        rows[case] = measure(server, command)
    print_table("Command", rows)
