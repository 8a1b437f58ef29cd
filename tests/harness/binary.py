"""Bit rows for tests, and a plain NumPy memory to compare the server with."""

import numpy as np

from harness.api import unpack


def random_rows(seed, count, width):
    return np.random.default_rng(seed).integers(0, 2, (count, width), dtype=np.uint8)


def damaged(rows, flips, seed=0):
    """Flips exactly `flips` bits of each row."""
    ranks = np.random.default_rng(seed).random(rows.shape).argsort(axis=1)
    return rows ^ (ranks < flips).astype(np.uint8)


def as_text(rows):
    return "".join("".join(map(str, row)) + "\n" for row in rows)


def nearest(stored, cues):
    """By brute force: for each cue, the first of the nearest rows, and its distance."""
    signed = (2 * stored.astype(np.float32) - 1).T
    parts = np.array_split(2 * cues.astype(np.float32) - 1, len(cues) // 200 + 1)
    best = np.concatenate([(part @ signed).argmax(axis=1) for part in parts])
    return best, (stored[best] != cues).sum(axis=1)


def export(api, name):
    """A memory's addresses and counters."""
    config = api.GetBinaryMemory(name=name).binary_memory.config
    parts = api.ExportBinaryMemory(name=name)
    addresses = unpack(b"".join(part.addresses for part in parts), config.address_bits)
    counters = np.frombuffer(b"".join(p.counters for p in parts), f"<i{parts[0].counter_bytes}")
    return addresses, counters.reshape(-1, config.data_bits).astype(np.int64)


def selected(locations, cues, radius):
    """For each cue and location, 1 if it is within the radius."""
    agreement = (2.0 * cues - 1) @ (2.0 * locations.T - 1)
    return ((locations.shape[1] - agreement) / 2 <= radius).astype(np.float64)


def expected_counters(locations, radius, addresses, data):
    """The counters after each row of `data` is written once."""
    return (selected(locations, addresses, radius).T @ (2.0 * data - 1)).astype(np.int64)
