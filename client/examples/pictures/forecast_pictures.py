"""Forecasts with their intervals, beside what really followed."""

import numpy as np
from matplotlib.figure import Figure
from shared import BLUE, GREY, Array, Picture, Setup

import sdm

INTERVAL = 90
# So many times as many rows are drawn before the forecast as in it.
SHOWN = 2


def load_series(setup: Setup) -> list[tuple[str, str, Array, int]]:
    """For each series a title, the name of its step, its values, and the steps to forecast."""
    if not setup.data:
        hours = np.arange(1500)
        noise = np.random.default_rng(0).normal(size=len(hours))
        made_up = 20 + 5 * np.sin(2 * np.pi * hours / 24) + 4 * (hours // 24 % 7 < 5) + noise
        return [("A made-up series with days and weeks", "Hours", made_up, 72)]

    folder = setup.data / "forecast"

    def load(name: str) -> Array:
        return np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1, usecols=1)

    return [
        ("New York taxi passengers", "Half hours", load("nyc-taxi")[:5000], 96),
        ("Airline passengers, in thousands", "Months", load("airline-passengers"), 24),
    ]


def forecast(setup: Setup) -> Picture:
    series = load_series(setup)
    figure = Figure(figsize=(8.5, 3.1 * len(series)))
    grid = figure.subplots(len(series), squeeze=False, gridspec_kw={"hspace": 0.1})[:, 0]
    findings = []
    for axes, (title, unit, values, steps) in zip(grid, series):
        past, truth = values[:-steps], values[-steps:]
        with setup.scratch_name() as name:
            memory = sdm.SequenceMemory.create(setup.client, name, columns=1)
            memory.learn(past)
            result = memory.predict(past, steps, interval=INTERVAL)
        assert result.lows is not None and result.highs is not None
        rows, lows, highs = result.rows[:, 0], result.lows[:, 0], result.highs[:, 0]
        inside = np.mean((lows <= truth) & (truth <= highs))

        time = np.arange(-SHOWN * steps, steps) + 1
        ahead = time[-steps:]
        axes.axvline(0.5, color=GREY, linewidth=0.8, linestyle=":")
        axes.plot(time, values[-len(time):], color="black", linewidth=0.9, label="what happened")
        axes.plot(ahead, rows, color=BLUE, linewidth=1.2, label="forecast")
        band = f"{INTERVAL}% interval"
        axes.fill_between(ahead, lows, highs, color=BLUE, alpha=0.25, linewidth=0, label=band)
        axes.set(xlabel=f"{unit} after the last row learned", xlim=(time[0], time[-1]))
        axes.set_title(f"{title}: {inside:.0%} of the values fell in the interval")
        error = np.abs(rows - truth).mean()
        findings.append(f"{title} {error:.4g} (last value {np.abs(past[-1] - truth).mean():.4g})")
    grid[-1].legend(loc="upper left", ncols=3)
    return figure, "mean errors: " + "; ".join(findings)
