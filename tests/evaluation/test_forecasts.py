"""The forecasts of docs/performance.md, through a real server. Run with -s to see them."""

import io

import numpy as np
import pandas as pd
import pytest

import sdm
from harness.forecasts import m4_hourly, smape_and_mase, stretches


@pytest.fixture
def client(server):
    with sdm.Client(server.address) as connected:
        yield connected


def forecast(client, rows, steps):
    """By a memory that has learned only these rows."""
    memory = sdm.SequenceMemory.create(client, "alone", columns=rows if rows.ndim > 1 else 1)
    memory.learn(rows)
    result = memory.predict(rows, steps, interval=90)
    memory.delete()
    return result.rows[:, 0], result.lows[:, 0], result.highs[:, 0]


def test_m4_hourly(client, data):
    scores = []
    for past, truth in m4_hourly(data):
        rows, lows, highs = forecast(client, past, 48)
        held = np.mean((lows <= truth) & (truth <= highs))
        scores.append([*smape_and_mase(past, truth, rows), held])
    smape, mase, inside = np.mean(scores, axis=0)
    print(f"\nM4: sMAPE {smape:.3f}, MASE {mase:.3f}, inside the 90% interval {inside:.1%}")
    assert len(scores) == 414 and smape <= 9.33 and mase <= 0.85 and 0.85 <= inside <= 0.95


@pytest.mark.parametrize(
    "name, mstl", [("airline-passengers", 30.1), ("melbourne-min-temp", 2.40), ("nyc-taxi", 797)]
)
def test_three_series(client, data, name, mstl):
    errors = [forecast(client, past, len(true))[0] - true for past, true in stretches(data, name)]
    print(f"\n{name}: MAE {np.abs(errors).mean():.4g}")
    assert np.abs(errors).mean() <= mstl


def test_twenty_series_in_one_file(server, client, data):
    series = m4_hourly(data)[::21]
    hours = pd.date_range(end="2024-03-01", periods=1000, freq="60min")
    frames = [
        pd.DataFrame({"ds": hours[-len(past):], "unique_id": f"H{i:02}", "y": past})
        for i, (past, _) in enumerate(series)
    ]
    text = pd.concat(frames).sort_values("ds", kind="stable").to_csv(index=False)
    server.cli("sequence", "learn", "all", "-", stdin=text)
    out = server.cli("sequence", "predict", "all", "-", "--steps", 48, stdin=text).stdout
    parts = [rows["y"].to_numpy() for _, rows in pd.read_csv(io.StringIO(out)).groupby("unique_id")]
    shared = np.mean([smape_and_mase(*pair, rows) for pair, rows in zip(series, parts)], axis=0)
    alone = np.mean([smape_and_mase(p, t, forecast(client, p, 48)[0]) for p, t in series], axis=0)
    print(f"\nsMAPE and MASE of one memory {shared.round(3)}, and of twenty {alone.round(3)}")
    assert len(parts) == 20 and (shared <= 1.1 * alone).all()


def test_one_wild_cell(client, data):
    series = m4_hourly(data)[::21]

    def error(place=None):
        scores = []
        for past, truth in series:
            seen = past.copy()
            if place is not None:
                seen[place] = -9999
            scores.append(smape_and_mase(past, truth, forecast(client, seen, 48)[0])[1])
        return np.mean(scores)

    ratios = np.array([error(place) for place in (0, 10, 350, -24, -2, -1)]) / error()
    print(f"\nMASE with one cell of -9999, over that without: {ratios.round(3)}")
    assert ratios.max() <= 1.1


@pytest.mark.parametrize("scene", ["eth", "zara1"])
def test_walkers(client, data, scene):
    people = pd.read_csv(data / f"paths/{scene}.csv").groupby("id")
    paths = [rows[["x", "y"]].to_numpy() for _, rows in people if len(rows) >= 20]
    known = len(paths) * 4 // 5
    memory = sdm.SequenceMemory.create(client, "m", columns=2)
    memory.learn(*paths[:known])

    def distance(go_on):
        misses = [go_on(path[:8]) - path[8:20] for path in paths[known:]]
        return np.linalg.norm(misses, axis=2).mean()

    ours = distance(lambda cue: memory.predict(cue, 12).rows)
    straight = distance(lambda cue: cue[-1] + np.outer(np.arange(1, 13), cue[-1] - cue[-2]))
    print(f"\n{scene}: {ours:.3f} m, constant velocity {straight:.3f} m")
    assert ours <= straight


def test_a_long_walk_goes_forwards(client, data):
    frame = pd.read_csv(data / "paths/long-walk.csv")
    memory = sdm.SequenceMemory.create(client, "m", columns=frame)
    memory.learn(frame[:260])
    end = memory.predict(frame[:260], len(frame) - 260).to_frame()["root_2"].iloc[-1]
    print(f"\nroot_2 ends at {end:.1f}, and truly at {frame['root_2'].iloc[-1]:.1f}")
    assert end == pytest.approx(frame["root_2"].iloc[-1], abs=3)
