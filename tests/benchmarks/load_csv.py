#!/usr/bin/python3
"""Times the loading of a 56 MB CSV file, and of a tenth of it, with each of some builds.

Usage: load_csv.py BUILD_DIR...
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import harness.server  # noqa: E402

ROWS, COLUMNS = 107_000, 62
# So few locations leave the reading as most of a sequence's load.
COMMANDS = {
    "table learn": ["table", "learn", "t", "rows.csv", "--label", "c0"],
    "table predict": ["table", "predict", "t", "rows.csv"],
    "sequence learn": ["sequence", "learn", "s", "rows.csv", "--locations", "16", "--history", "1"],
}


def measure(build: Path, folder: Path, rows: Path) -> None:
    harness.server.BUILD = build
    with harness.server.Server(folder) as server:
        (folder / "rows.csv").symlink_to(rows)
        for name, command in COMMANDS.items():
            result = subprocess.run(
                ["/usr/bin/time", "-f", "%e %M", build / "bin/sdm", *command],
                cwd=folder, env=server.cli_environment(), check=True, text=True,
                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
            )
            seconds, kilobytes = result.stderr.split()[-2:]
            print(f"{build} {rows.stat().st_size / 1e6:3.0f} MB {name:15} {seconds:>6} s, "
                  f"peak of the CLI {int(kilobytes) // 1024} MB, "
                  f"of the server {server.process_status('VmHWM') // 1024} MB", flush=True)


def main(*builds: str) -> None:
    values = np.random.default_rng(1).normal(size=(ROWS, COLUMNS))
    values[:, 0] = values[:, 1] + values[:, 2] > 0
    header = ",".join(f"c{column}" for column in range(COLUMNS))
    with tempfile.TemporaryDirectory() as name:
        for count in (ROWS // 10, ROWS):
            rows = Path(name) / f"{count}.csv"
            formats = ["%d"] + ["%.5f"] * (COLUMNS - 1)
            np.savetxt(rows, values[:count], formats, ",", header=header, comments="")
            for number, build in enumerate(builds):
                measure(Path(build).resolve(), Path(name) / f"{count}-{number}", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
