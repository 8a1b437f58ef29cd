"""Damaged images, and what memories with uniform and with seeded addresses make of them."""

import gzip

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from shared import BLUE, GREY, ORANGE, Array, Picture, Setup, damaged

import sdm

SIDE = 28
PIXELS = SIDE * SIDE
SHOWN = 4
UNKNOWN = 2


def load_images(setup: Setup, count: int) -> Array:
    if not setup.images.exists():
        raise FileNotFoundError(
            f"{setup.images} is missing; install dataset-fashion-mnist, or give --images"
        )
    with gzip.open(setup.images) as file:
        grey = np.frombuffer(file.read(16 + count * PIXELS), np.uint8, offset=16)
    return grey.reshape(count, PIXELS) >= 128


def recall(setup: Setup) -> Picture:
    images = load_images(setup, 100 if setup.quick else 10_000)
    random = np.random.default_rng(0)
    everything, top = np.ones(PIXELS, bool), np.arange(PIXELS) < PIXELS // 2
    trials = {
        "10% of the pixels flipped": (damaged(random, images, PIXELS // 10), everything),
        "30% flipped": (damaged(random, images, PIXELS * 3 // 10), everything),
        "lower half unknown": (images & top, top),
    }
    with setup.scratch_name() as first, setup.scratch_name() as second:
        growing = sdm.BinaryMemory.create(setup.client, first, address_bits=PIXELS)
        fixed = sdm.BinaryMemory.create(
            setup.client, second, address_bits=PIXELS, locations=20 * len(images), nearest=20
        )
        growing.write(images)
        fixed.write(images, read_back=False)
        answers = [
            [memory.read(cues, mask=known).data for memory in (fixed, growing)]
            for cues, known in trials.values()
        ]

    figure = Figure(figsize=(9, 3.9))
    figure.suptitle(f"Recall from {len(images):,} stored Fashion-MNIST images")
    grid = figure.subplots(4, len(trials))
    findings = []
    for n, (title, (cues, known)) in enumerate(trials.items()):
        rows = [images, np.where(known, cues, UNKNOWN), *answers[n]]
        for axes, row, colour in zip(grid[:, n], rows, ["black", "black", ORANGE, BLUE]):
            tiles = row[n * SHOWN:(n + 1) * SHOWN].reshape(SHOWN, SIDE, SIDE)
            strip = np.hstack(list(np.pad(tiles, [(0, 0), (0, 0), (1, 1)])))
            palette = ListedColormap(["white", colour, GREY])
            axes.imshow(strip, cmap=palette, vmin=0, vmax=UNKNOWN, interpolation="nearest")
            axes.set(xticks=[], yticks=[], frame_on=False)
        exact = [(answer == images).all(axis=1).mean() for answer in answers[n]]
        grid[0, n].set_title(title)
        grid[3, n].set_xlabel(f"exact: {exact[0]:.1%} fixed, {exact[1]:.1%} growing", size=9)
        findings.append(f"{title} {exact[1]:.1%} (fixed {exact[0]:.1%})")
    labels = ["Stored", "Cue", "Fixed, random\naddresses", "Growing\n(default)"]
    for axes, label in zip(grid[:, 0], labels):
        axes.set_ylabel(label, rotation=0, ha="right", va="center")
    return figure, "exact recalls: " + "; ".join(findings)
