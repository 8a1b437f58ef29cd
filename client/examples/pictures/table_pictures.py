"""A table memory's learning curve, and the calibration of its probabilities."""

import numpy as np
from matplotlib.figure import Figure
from shared import BLUE, GREY, Array, Picture, Setup

import sdm

# Each block of rows is predicted, and then learned.
BLOCK = 50


def load_table(setup: Setup) -> tuple[str, Array, Array]:
    """A title, the rows, and their labels of 0 and 1."""
    if setup.data:
        table = np.loadtxt(setup.data / "tables/weather.csv", delimiter=",", skiprows=1)
        return "rain from NOAA's daily weather", table[:, :-1], table[:, -1]
    random = np.random.default_rng(0)
    rows = random.normal(size=(18_000, 6))
    log_odds = 2 * rows[:, 0] * rows[:, 1] + 2 * np.sin(2 * rows[:, 2]) - 1
    return "a noisy rule in made-up rows", rows, 1.0 * (random.logistic(size=len(rows)) < log_odds)


def learning(setup: Setup) -> Picture:
    title, rows, labels = load_table(setup)
    if setup.quick:
        rows, labels = rows[:3000], labels[:3000]
    predicted, scores = [], []
    with setup.scratch_name() as name:
        memory = sdm.TableMemory.create(setup.client, name, label="label", columns=rows)
        for start in range(0, len(rows), BLOCK):
            block = slice(start, start + BLOCK)
            if start > 0:
                predictions = memory.predict(rows[block])
                predicted.append(predictions.probabilities @ predictions.classes)
            memory.learn(rows[block], labels[block])
            score = memory.stats().score
            scores.append((score.scored_rows, 100 * score.accuracy, 100 * score.baseline_accuracy))
    learned, accuracy, baseline = np.array(scores).T

    probabilities = np.concatenate(predicted)
    bins = np.minimum(9, (10 * probabilities).astype(int))
    filled, counts = np.unique(bins, return_counts=True)
    said = np.bincount(bins, probabilities)[filled] / counts
    happened = np.bincount(bins, labels[BLOCK:])[filled] / counts
    error = np.average(np.abs(said - happened), weights=counts)

    figure = Figure(figsize=(8.5, 4))
    figure.suptitle(f"A table memory learns {title}")
    left, right = figure.subplots(1, 2, width_ratios=[4, 3])
    left.plot(learned, accuracy, color=BLUE, linewidth=2, label=f"the memory: {accuracy[-1]:.1f}%")
    left.plot(learned, baseline, color=GREY, label=f"the commonest label: {baseline[-1]:.1f}%")
    left.set(xlabel="Rows, each scored before it is learned", ylabel="Accuracy so far, %")
    left.set(xlim=(0, None), ylim=(55, 85))
    left.legend(loc="lower right")
    right.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, label="perfect calibration")
    margin = 2 * np.sqrt(said * (1 - said) / counts)
    right.errorbar(
        said, happened, margin, fmt="o", color=BLUE, markersize=4, label=f"mean gap: {error:.3f}"
    )
    right.set(xlabel="Predicted probability", ylabel="How often it happened", aspect="equal")
    right.legend(loc="upper left")
    return figure, (
        f"accuracy {accuracy[-1]:.1f}% (baseline {baseline[-1]:.1f}%); calibration gap {error:.3f}"
    )
