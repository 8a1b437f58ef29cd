"""Measures real servers, and prints the tables of docs/performance.md as Markdown."""

import argparse
import importlib
import os
import sys
from pathlib import Path

# Each is a module here, with a function `run(bench)`.
PARTS = [
    "classic",
    "fixed",
    "growing",
    "single",
    "tables",
    "continuous",
    "forecasts",
    "files",
    "features",
    "restart",
    "limits",
    "cluster",
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python3 tests/benchmarks", description=__doc__,
        epilog="A peer that is not given is left out. Faiss is used if it can be imported.")
    parser.add_argument("parts", nargs="*", metavar="PART",
                        help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--baseline", type=Path, metavar="FOLDER",
                        help="another build of sdm, to measure beside this one")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the evaluations' public data")
    parser.add_argument("--sdm-framework", type=Path, metavar="FILE", help="its libsdm.so")
    parser.add_argument("--statsforecast", metavar="PYTHON", help="an interpreter that has it")
    parser.add_argument("--instruction-set", metavar="NAME", help="for the servers, such as AVX2")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    return arguments


def main() -> None:
    options = vars(parse_arguments())
    tests = Path(__file__).resolve().parents[1]
    sys.path[:1] = [str(tests), str(tests.parent / "client/python")]
    # NumPy reads this when it is imported. As a peer it gets one thread, as the server then does.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from benchmarks.bench import Bench

    parts = options.pop("parts") or PARTS
    bench = Bench(**options)
    print(bench.describe_machine())
    for name in parts:
        part = importlib.import_module(f"benchmarks.{name}")
        print(f"\n## {name}\n\n{part.__doc__}".rstrip(), flush=True)
        part.run(bench)


main()
