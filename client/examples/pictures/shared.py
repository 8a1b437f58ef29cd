"""What all the pictures share: the server, the settings and the look."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import numpy.typing as npt
from matplotlib.figure import Figure
from PIL import Image

import sdm

Array = npt.NDArray[Any]
# A figure, and what it shows in one line.
Picture = tuple[Figure, str]

# Okabe and Ito's colours, which the colour-blind can tell apart. Blue is always the default.
BLUE, ORANGE, GREEN, PINK, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#888888"

matplotlib.rc("font", size=10)
matplotlib.rc("axes", titlesize=11)
matplotlib.rc("axes.spines", top=False, right=False)
matplotlib.rc("legend", frameon=False)
matplotlib.rc("figure.constrained_layout", use=True)


@dataclass(frozen=True)
class Setup:
    client: sdm.Client
    quick: bool
    data: Path | None
    images: Path

    @contextmanager
    def scratch_name(self) -> Iterator[str]:
        """A free name, whose memory is deleted afterwards."""
        name = f"pictures-{uuid.uuid4().hex}"
        try:
            yield name
        finally:
            self.client.delete(name, missing_ok=True)


def random_bits(random: np.random.Generator, *shape: int) -> Array:
    return random.integers(0, 2, shape, dtype=np.uint8)


def damaged(random: np.random.Generator, rows: Array, flips: int) -> Array:
    """Flips exactly `flips` bits of each row."""
    noisy: Array = rows ^ (random.random(rows.shape).argsort(axis=1) < flips)
    return noisy


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=120)
    # A palette makes the file a third of the size.
    with Image.open(path) as drawn:
        drawn.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
