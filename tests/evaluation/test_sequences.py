"""The sequences of docs/performance.md, through a real server. Run with -s to see them."""

import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from harness.sequences import from_csv, learn, lorenz, predict, score


def report(title, figures):
    print(f"\n{title}:", ", ".join(f"{who} {value:.3g}" for who, value in figures.items()), end="")


def windows(rows, history, steps=1):
    """Each history, and the row that comes `steps` after it."""
    past = sliding_window_view(rows[:-steps], history, axis=0).transpose(0, 2, 1)
    return past.reshape(len(past), -1), rows[history + steps - 1:]


def squared_distances(a, b):
    return np.maximum((a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1), 0)


def nmse(predicted, truth):
    return (((predicted - truth) ** 2).mean(axis=0) / truth.var(axis=0)).mean()


def affine_map(addresses, data):
    slopes = np.linalg.lstsq(np.c_[addresses, np.ones(len(data))], data, rcond=None)[0]
    return lambda queries: queries @ slopes[:-1] + slopes[-1]


def nearest_mean(addresses, data, queries, count):
    order = np.argpartition(squared_distances(queries, addresses), count, axis=1)
    return data[order[:, :count]].mean(axis=1)


def lissajous(f1, f2, resolution):
    angles = 2 * np.pi * np.arange(1, resolution + 2) / resolution
    return np.stack([np.cos(f2 * angles), np.sin(f1 * angles)], axis=1)


def run_free(server, name, f1, f2, points, *flags):
    """The mean distance from the curve, and the farthest point from the last 300 steps."""
    learn(server, name, points, *flags)
    path = predict(server, name, points[:4], 1000)
    common = math.gcd(f1, f2)
    curve = lissajous(f1 // common, f2 // common, 2000 * max(f1, f2) // common)
    return (
        np.sqrt(squared_distances(path, curve).min(axis=1)).mean(),
        np.sqrt(squared_distances(points, path[-300:]).min(axis=1)).max(),
    )


@pytest.mark.parametrize(
    "f1, f2, resolution, temperature, limit",
    [(3, 3, 100, "0.5:0.5", 0.10), (6, 3, 100, "0.5:0.1", 0.03), (6, 9, 200, "0.5:0.01", 0.02)],
)
def test_the_papers_lissajous_curves(server, f1, f2, resolution, temperature, limit):
    flags = ["--model", "paper", "--locations", 100, "--history", 4, "--passes", 40]
    flags += ["--temperature", temperature, "--seed"]
    points = lissajous(f1, f2, resolution)
    runs = [run_free(server, f"m{seed}", f1, f2, points, *flags, seed) for seed in range(8)]
    distance, gap = np.median(runs, axis=0)
    print(f"\npaper {f1}:{f2}: distance {distance:.3f}, gap {gap:.3f}")
    assert distance <= limit and gap <= 0.35


def test_lissajous_curves_with_defaults(server):
    curves = [(3, 3, 100), (6, 3, 100), (6, 9, 200)]
    curves += [(1, 3, 100), (3, 4, 200), (5, 4, 300), (5, 7, 150)]
    for f1, f2, resolution in curves:
        points = lissajous(f1, f2, resolution).round(6)
        distance, gap = run_free(server, f"m{f1}-{f2}", f1, f2, points)
        print(f"\ndefaults {f1}:{f2}: distance {distance:.4f}, gap {gap:.4f}", end="")
        assert distance <= 0.01 and gap <= 0.01


def one_step_errors(server, name, known, unseen, history):
    learn(server, name, known, "--history", history)
    result = score(server, name, unseen)
    centre, spread = known.mean(axis=0), known.std(axis=0)
    addresses, data = windows((known - centre) / spread, history)
    queries, truth = windows((unseen - centre) / spread, history)
    errors = {
        "sdm": result["nmse"],
        "last value": result["last_value_nmse"],
        "affine": nmse(affine_map(addresses, data)(queries), truth),
        "3 nearest": nmse(nearest_mean(addresses, data, queries, 3), truth),
    }
    report(name, errors)
    return errors


def test_the_laser(server, data):
    laser = from_csv((data / "series/laser.csv").read_text())
    known, unseen = laser[:5000], laser[5000 - 8:]
    assert one_step_errors(server, "laser", known, unseen, 8)["sdm"] <= 0.007
    learn(server, "small", known, "--locations", 300)
    print(f", 300 locations {score(server, 'small', unseen)['nmse']:.3g}")


def mackey_glass(count):
    past = [1.2] * 171
    for _ in range(60 * count):
        past.append(past[-1] + 0.1 * (0.2 * past[-171] / (1 + past[-171] ** 10) - 0.1 * past[-1]))
    return np.array(past[171::60])[:, None]


def ikeda(count):
    points = [0.1j]
    for _ in range(count + 99):
        points.append(1 + 0.9 * points[-1] * np.exp(0.4j - 6j / (1 + abs(points[-1]) ** 2)))
    return np.c_[np.real(points), np.imag(points)][100:]


def test_other_signals(server):
    noise = np.random.default_rng(0).normal(size=(4000, 3))
    for name, rows, history, limit in [
        ("mackey-glass", mackey_glass(4000), 8, 0.1),
        ("ikeda", ikeda(4000), 4, 0.5),
        ("lorenz", lorenz(4000), 4, 0.01),
        ("lorenz-in-odd-units", lorenz(4000) * [1e-9, 1, 1e9] + [0, 1e6, 0], 4, 0.01),
        ("lorenz-with-noise", lorenz(4000) + 0.5 * noise, 4, 1),
        ("random-walk", noise.cumsum(axis=0), 4, 1.05),
    ]:
        errors = one_step_errors(server, name, rows[:3000], rows[3000:], history)
        assert errors.pop("sdm") <= limit * min(errors.values())


def test_motion_capture(server, data):
    paths = [data / f"series/{name}.csv" for name in ("walk-1", "run", "walk-2")]
    walk, run, unseen = (from_csv(path.read_text()) for path in paths)
    header = paths[0].read_text().split("\n")[0]
    # Four channels hold only rounding noise near 1e-14, and two are constant.
    moving = walk.std(axis=0) > 1e-6
    known = np.vstack([walk, run])[:, moving]
    server.cli("sequence", "learn", "m", *paths[:2])
    server.cli("sequence", "learn", "small", *paths[:2], "--locations", 150)

    def replay_error(name, rows, noise):
        cue = rows[:4] + noise * rows.std(axis=0) * np.random.default_rng(0).normal(size=(4, 62))
        path = predict(server, name, cue, len(rows) - 4, header)
        error = ((path - rows[4:])[:, moving] / known.std(axis=0)) ** 2
        return np.sqrt(error.mean() / (rows[:, moving] / known.std(axis=0)).var(axis=0).mean())

    for name, noise, limit in [("m", 0, 1e-6), ("m", 0.05, 0.02), ("small", 0, 0.15)]:
        errors = [replay_error(name, rows, noise) for rows in (walk, run)]
        report(f"replay by {name}, cue noise {noise}", dict(zip(("walk", "run"), errors)))
        assert max(errors) <= limit

    walk, run, unseen = (rows[:, moving] / known.std(axis=0) for rows in (walk, run, unseen))
    for steps in (1, 12):
        columns = server.json("sequence", "score", "m", paths[2], "--steps", steps)["columns"]
        ours = np.array([column["rmse"] for column in columns])[moving] / known.std(axis=0)
        queries, truth = windows(unseen, 4, steps)
        addresses, later = map(np.vstack, zip(windows(walk, 4, steps), windows(run, 4, steps)))
        before, last = np.split(queries, 4, axis=1)[2:]
        errors = {"sdm": np.sqrt((ours**2).mean())} | {
            who: np.sqrt(((predicted - truth) ** 2).mean())
            for who, predicted in [
                ("last value", last),
                ("extrapolation", last + steps * (last - before)),
                ("nearest", nearest_mean(addresses, later, queries, 1)),
            ]
        }
        report(f"walk-2, {steps} ahead", errors)
        wins = (ours < np.sqrt(((last - truth) ** 2).mean(axis=0))).sum()
        print(f"; better than last value in {wins} of {len(ours)} channels", end="")
        assert errors["sdm"] <= min(errors["extrapolation"], errors["nearest"])
        assert errors["sdm"] <= errors["last value"]


def test_crossing_curves(server):
    def eight(t):
        return np.c_[np.cos(t), np.sin(t) * np.cos(t)] / (1 + np.sin(t)[:, None] ** 2)

    def flower(t):
        return np.c_[np.cos(t), np.sin(t)] * (0.6 + 0.3 * np.cos(5 * t)[:, None])

    step = 2 * np.pi / 97.3
    known = [curve(step * np.arange(300)) for curve in (eight, flower)]
    assert squared_distances(*known).min() < 0.01**2
    for rows in known:
        learn(server, "m", rows)
    one_map = affine_map(*map(np.vstack, zip(*(windows(rows, 4) for rows in known))))
    for curve in (eight, flower):
        # The cue falls between the learned samples, so no address is ever met again.
        truth = curve(step * (7.4 + np.arange(504)))
        by_map = list(truth[:4])
        for _ in range(500):
            by_map.append(one_map(np.ravel(by_map[-4:])))
        ours, theirs = (
            np.linalg.norm(path - truth[4:], axis=1).mean()
            for path in (predict(server, "m", truth[:4], 500), by_map[4:])
        )
        print(f"\n{curve.__name__}: sdm {ours:.4f}, one affine map {theirs:.3g}", end="")
        assert ours <= 0.05 and theirs >= 0.3
