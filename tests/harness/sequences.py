"""Trajectories for tests, and their way through CSV and the CLI."""

import io

import numpy as np


def as_csv(rows, header=None):
    rows = np.reshape(rows, (len(rows), -1))
    lines = [header or ",".join(f"c{i}" for i in range(rows.shape[1]))]
    return "\n".join(lines + [",".join(map(repr, row)) for row in rows.tolist()]) + "\n"


def from_csv(text):
    return np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1, ndmin=2)


def learn(server, name, rows, *flags):
    return server.json("sequence", "learn", name, "-", *flags, stdin=as_csv(rows))


def predict(server, name, cue, steps, header=None):
    command = ["sequence", "predict", name, "-", "--steps", steps]
    return from_csv(server.cli(*command, stdin=as_csv(cue, header)).stdout)


def score(server, name, rows, steps=1):
    return server.json("sequence", "score", name, "-", "--steps", steps, stdin=as_csv(rows))


def locations(api, name):
    """All that an export of a sequence memory says, for comparing two memories."""
    return [part.locations.SerializeToString() for part in api.ExportSequenceMemory(name=name)]


def lorenz(count):
    x, y, z = 1.0, 1.0, 20.0
    rows = []
    for step in range(10 * count):
        dx, dy, dz = 10 * (y - x), x * (28 - z) - y, x * y - 8 * z / 3
        x, y, z = x + dx / 200, y + dy / 200, z + dz / 200
        if step % 10 == 0:
            rows.append((x, y, z))
    return np.array(rows)


def circle(count, step=0.3):
    return np.stack([np.cos(step * np.arange(count)), np.sin(step * np.arange(count))], axis=1)
