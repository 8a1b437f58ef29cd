"""The public series that forecasts are measured on."""

import numpy as np
import pandas as pd

# The rows used, the stretches at their end, the steps in each, and the seasons that MSTL is told.
THREE = {
    "airline-passengers": (144, 3, 12, [12]),
    "melbourne-min-temp": (3650, 8, 30, [365]),
    "nyc-taxi": (5000, 10, 48, [48, 336]),
}


def stretches(data, name):
    """Each of a series' last stretches, after a frame of all the rows before it."""
    rows, count, steps, _ = THREE[name]
    frame = pd.read_csv(data / f"forecast/{name}.csv")
    for end in range(rows - count * steps, rows, steps):
        yield frame[:end], frame.iloc[end:end + steps, 1].to_numpy(float)


def m4_hourly(data):
    """Each series' known values and its next 48."""
    known, later = (
        pd.read_csv(data / f"forecast/m4-hourly-{part}.csv", index_col=0).to_numpy(float)
        for part in ("train", "test")
    )
    return [(past[~np.isnan(past)], truth) for past, truth in zip(known, later)]


def smape_and_mase(past, truth, predicted):
    error = np.abs(truth - predicted)
    smape = np.mean(200 * error / (np.abs(truth) + np.abs(predicted)))
    return smape, error.mean() / np.abs(past[24:] - past[:-24]).mean()
