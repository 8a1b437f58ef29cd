"""Rogers' Figure 5 and Kanerva's critical distance, on random bits."""

import numpy as np
from matplotlib.figure import Figure
from shared import BLUE, GREEN, GREY, ORANGE, PINK, Array, Picture, Setup, damaged, random_bits

import sdm
from sdm.binary import ReadRule

RULES: dict[ReadRule, tuple[str, str]] = {
    "sum": ("sum (Kanerva)", ORANGE),
    "rogers": ("rogers", GREEN),
    "log-odds": ("log-odds", GREY),
    "centred": ("centred (default)", BLUE),
}


def crossing(x: Array, y: Array) -> float:
    """Where `y` last rises through zero, or NaN."""
    rises = np.flatnonzero((y[:-1] < 0) & (y[1:] >= 0))
    if len(rises) == 0:
        return np.nan
    around = slice(rises[-1], rises[-1] + 2)
    return float(np.interp(0, y[around], x[around]))


def rogers_memory(setup: Setup, name: str, seed: int, correct: bool) -> sdm.BinaryMemory:
    return sdm.BinaryMemory.create(
        setup.client,
        name,
        address_bits=256,
        locations=1000,
        radius=110,
        seed=seed,
        write_mode="correct" if correct else "add",
    )


def wrong_bits_by_rule(setup: Setup, seed: int, counts: Array) -> Array:
    """As one memory fills: for each count of items and each rule, an item's mean wrong bits."""
    addresses, data = random_bits(np.random.default_rng(seed), 2, counts[-1], 256)
    wrong = []
    with setup.scratch_name() as name:
        memory = rogers_memory(setup, name, seed, correct=False)
        for before, count in zip([0, *counts], counts):
            memory.write(addresses[before:count], data[before:count], read_back=False)
            recalls = [memory.read(addresses[:count], rule=rule) for rule in RULES]
            wrong.append([(recall.data != data[:count]).sum() / count for recall in recalls])
    return np.array(wrong)


def wrong_bits_when_correcting(setup: Setup, seed: int, count: int) -> float:
    addresses, data = random_bits(np.random.default_rng(seed), 2, count, 256)
    with setup.scratch_name() as name:
        memory = rogers_memory(setup, name, seed, correct=True)
        memory.write(addresses, data, passes=20, read_back=False)
        return float((memory.read(addresses).data != data).sum() / count)


def capacity(setup: Setup) -> Picture:
    seeds = range(1 if setup.quick else 16)
    few = np.arange(20, 521, 50 if setup.quick else 20)
    many = np.array([20, 800, 1200] if setup.quick else [20, 500, *range(800, 1401, 75)])
    added = np.mean([wrong_bits_by_rule(setup, seed, few) for seed in seeds], axis=0)
    corrected = [[wrong_bits_when_correcting(setup, s, n) for n in many] for s in seeds[:2]]
    curves = [(few, wrong, *look) for wrong, look in zip(added.T, RULES.values())]
    curves.append((many, np.mean(corrected, axis=0), "correcting writes, 20 passes", PINK))

    figure = Figure(figsize=(7.5, 4.2))
    axes = figure.subplots()
    axes.axhline(1, color=GREY, linewidth=0.8, linestyle=":")
    findings = []
    for counts, wrong, label, colour in curves:
        held = crossing(counts, wrong - 1)
        axes.plot(counts, wrong, color=colour, linewidth=2, label=f"{label}: {held:.0f}")
        axes.plot(held, 1, "o", color=colour)
        findings.append(f"{label} {held:.0f}")
    axes.set(xlabel="Items stored", ylabel="Wrong bits of 256", xlim=(0, 1400), ylim=(-0.2, 20))
    axes.set_yticks(range(0, 21, 5))
    axes.set_title("Rogers' Figure 5: 256-bit items in 1,000 locations")
    axes.legend(title="Items held at one wrong bit", loc="upper center", bbox_to_anchor=(0.62, 1))
    return figure, "items at one wrong bit: " + "; ".join(findings)


def critical_distance(setup: Setup) -> Picture:
    locations, count, samples = (50_000, 500, 8) if setup.quick else (1_000_000, 10_000, 100)
    distances = np.array([0, 50, 100, *range(140, 281, 20), 320, 360, 400, 450, 500])
    random = np.random.default_rng(0)
    items = random_bits(random, count, 1000)
    once, recalled = [], []
    with setup.scratch_name() as name:
        memory = sdm.BinaryMemory.create(
            setup.client, name, address_bits=1000, locations=locations, radius=451
        )
        memory.write(items)
        for distance in distances:
            targets = items[random.choice(count, samples, replace=False)]
            cues = damaged(random, targets, distance)
            once.append((memory.read(cues, rule="sum").data != targets).sum(axis=1))
            recalled.append((memory.read(cues, rule="sum", iterations=20).data != targets).sum(1))
    share = (np.array(recalled) == 0).mean(axis=1)
    by_one_read = crossing(distances, np.mean(once, axis=1) - distances - (distances == 0))
    by_iteration = crossing(distances, 0.5 - share)

    figure = Figure(figsize=(8.5, 4))
    figure.suptitle(
        f"Kanerva's critical distance: {count:,} items of 1,000 bits in {locations:,} locations"
    )
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot([0, 500], [0, 500], color=GREY, linewidth=0.8, label="no nearer than the cue")
    spread = np.percentile(once, [10, 90], axis=1)
    left.fill_between(distances, *spread, color=ORANGE, alpha=0.2, linewidth=0)
    left.plot(distances, np.mean(once, axis=1), color=ORANGE, linewidth=2, label="one sum read")
    left.set(ylabel="Wrong bits in the answer", xlim=(0, 500))
    left.legend(loc="upper left")
    right.plot(distances, 100 * share, "o-", color=ORANGE, linewidth=2, markersize=4)
    right.set(ylabel="Exact recalls within 20 reads, %")
    for axes, x, y in [(left, by_one_read, by_one_read), (right, by_iteration, 50)]:
        axes.set_xlabel("Wrong bits in the cue")
        axes.plot(x, y, "o", color="black")
        axes.annotate(f"{x:.0f} bits", (x, y), xytext=(10, -8), textcoords="offset points")
    return figure, (
        f"one read stops helping at {by_one_read:.0f} bits; "
        f"half the iterated reads fail at {by_iteration:.0f}"
    )
