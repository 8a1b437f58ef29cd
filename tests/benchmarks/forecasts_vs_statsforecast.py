"""Times learning and forecasting through a real server and the CLI, beside statsforecast's MSTL.

Run from tests/: python3 -m benchmarks.forecasts_vs_statsforecast DATA PYTHON, where PYTHON is an
interpreter that has statsforecast. Both sides get one thread.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from harness.forecasts import THREE, stretches


def measure(forecast, cases):
    """The mean absolute error, and the seconds for a stretch."""
    start = time.perf_counter()
    errors = [forecast(past, len(truth)) - truth for past, truth in cases]
    return np.abs(errors).mean(), (time.perf_counter() - start) / len(cases)


def measure_mstl(data, name):
    from statsforecast.models import MSTL

    def forecast(past, steps):
        return MSTL(THREE[name][3]).forecast(past.iloc[:, 1].to_numpy(float), steps)["mean"]

    cases = list(stretches(Path(data), name))
    measure(forecast, cases[:1])  # Its first call compiles.
    print(json.dumps(measure(forecast, cases)))


def compare(data, python):
    from harness.server import Server  # The other interpreter needs no gRPC.

    def forecast(past, steps):
        name, text = f"m{len(past)}", past.to_csv(index=False)
        server.cli("sequence", "learn", name, "-", stdin=text)
        out = server.cli("sequence", "predict", name, "-", "--steps", steps, stdin=text).stdout
        return pd.read_csv(io.StringIO(out)).iloc[:, 1].to_numpy()

    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), "--threads=1") as server:
        for name in THREE:
            command = [python, "-m", "benchmarks.forecasts_vs_statsforecast", "--mstl", data, name]
            theirs = json.loads(subprocess.check_output(command, env=one_thread))
            ours = measure(forecast, list(stretches(Path(data), name)))
            print(f"{name}: MAE {ours[0]:.4g} in {ours[1]:.3f} s, MSTL {theirs[0]:.4g} in",
                  f"{theirs[1]:.3f} s; {ours[1] / theirs[1]:.2f} of its time")


if __name__ == "__main__":
    if sys.argv[1] == "--mstl":
        measure_mstl(*sys.argv[2:])
    else:
        compare(*sys.argv[1:])
