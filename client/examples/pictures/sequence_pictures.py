"""Grebeníček's Figures 3 to 5: Lissajous curves, learned and then continued freely."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from shared import BLUE, GREY, ORANGE, Array, Picture, Setup

import sdm

HISTORY = 4
# The passes after which the paper's model is drawn.
STAGES = [1, 3, 15, 40]


@dataclass(frozen=True)
class Experiment:
    title: str
    y_turns: int
    x_turns: int
    resolution: int
    last_temperature: float

    def curve(self, resolution: int) -> Array:
        """The paper's equations 6 and 7."""
        angle = 2 * np.pi * np.arange(1, resolution + 2) / resolution
        return np.column_stack([np.cos(self.x_turns * angle), np.sin(self.y_turns * angle)])

    def temperature(self, passes: int) -> float:
        return float(0.5 * (self.last_temperature / 0.5) ** (passes / STAGES[-1]))

    def mean_distance(self, points: Array) -> float:
        """Measured across the curve's tangent at the nearest of many samples."""
        fine = self.curve(2000)
        nearest = ((fine**2).sum(axis=1) - 2 * points @ fine.T).argmin(axis=1)
        tangent = (np.gradient(fine, axis=0) @ [1, 1j])[nearest]
        offset = (points - fine[nearest]) @ [1, 1j]
        return float(np.abs((offset / tangent * np.abs(tangent)).imag).mean())


EXPERIMENTS = [
    Experiment("Figure 3\ncircle", 3, 3, 100, 0.5),
    Experiment("Figure 4\n2:1", 6, 3, 100, 0.1),
    Experiment("Figure 5\n2:3", 6, 9, 200, 0.01),
]


def free_runs(setup: Setup, experiment: Experiment) -> list[Array]:
    """The paper's model at each stage, and then the default model after one pass."""
    rows = experiment.curve(experiment.resolution)
    steps = 200 if setup.quick else 1000
    runs = []
    with setup.scratch_name() as first, setup.scratch_name() as second:
        paper = sdm.SequenceMemory.create(
            setup.client, first, columns=2, history=HISTORY, model="paper", locations=100
        )
        for before, after in zip([0, *STAGES], STAGES):
            cooling = experiment.temperature(before), experiment.temperature(after)
            paper.learn(rows, passes=after - before, temperature=cooling)
            runs.append(paper.predict(rows[:HISTORY], steps).rows)
        default = sdm.SequenceMemory.create(setup.client, second, columns=2)
        default.learn(rows)
        return [*runs, default.predict(rows[:default.config.history], steps).rows]


def lissajous(setup: Setup) -> Picture:
    figure = Figure(figsize=(9, 6.2))
    figure.suptitle("Grebeníček's Lissajous tests: free runs, and their distance from the curve")
    grid = figure.subplots(len(EXPERIMENTS), len(STAGES) + 1)
    findings = []
    for row, experiment in zip(grid, EXPERIMENTS):
        runs = free_runs(setup, experiment)
        distances = [experiment.mean_distance(run) for run in runs]
        for axes, run, distance in zip(row, runs, distances):
            axes.plot(*experiment.curve(2000).T, color=GREY, linewidth=0.7)
            colour = BLUE if run is runs[-1] else ORANGE
            axes.plot(*run.T, ".-", color=colour, linewidth=0.3, markersize=3)
            axes.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), xticks=[], yticks=[], aspect="equal")
            axes.set(xlabel=f"{distance:.4f}", frame_on=False)
        row[0].set_ylabel(experiment.title, rotation=0, ha="right", va="center")
        shape = experiment.title.split()[-1]
        findings.append(f"{shape} {distances[-1]:.4f} (paper {distances[-2]:.4f})")
    titles = [f"paper, {count} pass{'es' * (count > 1)}" for count in STAGES] + ["default, 1 pass"]
    for axes, title in zip(grid[0], titles):
        axes.set_title(title)
    return figure, "mean distance from the curve: " + "; ".join(findings)
