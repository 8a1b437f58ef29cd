"""Learning and forecasting through the CLI, beside statsforecast's MSTL, on one thread each."""

import io
import json
import os
import subprocess
import sys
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


def run(bench):
    from benchmarks.bench import print_table  # The other interpreter needs no gRPC.

    def forecast(past, steps):
        name, text = f"m{len(past)}", past.to_csv(index=False)
        server.cli("sequence", "learn", name, "-", stdin=text)
        out = server.cli("sequence", "predict", name, "-", "--steps", steps, stdin=text).stdout
        return pd.read_csv(io.StringIO(out)).iloc[:, 1].to_numpy()

    if not bench.data:
        return print("\nThis needs --data.")
    rows = {}
    with bench.server("--threads", 1) as server:
        for name in THREE:
            ours = measure(forecast, list(stretches(bench.data, name)))
            rows[name] = dict(zip(["MAE", "Seconds"], ours))
            if bench.statsforecast:
                command = [bench.statsforecast, "-m", __name__, bench.data, name]
                env = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": sys.path[0]}
                theirs = json.loads(subprocess.check_output(command, env=env))
                rows[name].update(zip(["MSTL's MAE", "MSTL's seconds"], theirs))
    print_table("Series", rows)


if __name__ == "__main__":
    measure_mstl(*sys.argv[1:])
