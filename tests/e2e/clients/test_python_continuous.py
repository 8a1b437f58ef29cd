"""The Python client's continuous and sequence memories."""

import numpy as np
import pandas as pd
import pytest

import sdm

# Too many rows for one call.
TIME = np.arange(45_000) / 7
CURVE = pd.DataFrame({"x": np.cos(TIME), "y": 100 * np.sin(2 * TIME) ** 3})


def sequence(client, name, **settings):
    return sdm.SequenceMemory.create(client, name, columns=CURVE.columns, locations=100, **settings)


def assert_same_locations(one, other):
    one, other = one.export(), other.export()
    assert len(one.writes) > 0 and np.array_equal(one.writes, other.writes)
    assert np.array_equal(one.addresses, other.addresses) and np.array_equal(one.data, other.data)


def test_recalls_a_function_through_several_calls(client):
    addresses = np.random.default_rng(0).uniform(-1, 1, (45_000, 2))
    truth = np.sin(3 * addresses[:, 0]) * addresses[:, 1]
    memory = sdm.ContinuousMemory.create(client, "m", address_width=2, data_width=1, locations=200)
    calls = []
    memory.write(addresses, truth, progress=lambda *call: calls.append(call))
    assert len(calls) > 1 and memory.stats().learned.writes == 45_000

    frame = pd.DataFrame(addresses, index=np.arange(45_000) + 10)
    recall = sdm.ContinuousMemory.open(client, "m").read(frame)
    assert (recall.to_frame()[0] - pd.Series(truth, frame.index)).abs().mean(skipna=False) < 0.02
    far = memory.read([50, 50])
    assert far.data.shape == (1,) and far.distances > 10 * recall.distances.max()
    assert memory.export().addresses.shape == (200, 2)


def test_a_temperature_falls_over_the_whole_load(client):
    memory = sdm.ContinuousMemory.create(client, "m", address_width=2, data_width=2, model="paper")
    seen = []
    memory.write(
        CURVE / 100,
        CURVE / 100,
        passes=2,
        temperature=(1, 0.01),
        progress=lambda done, _: seen.append((done, memory.stats().learned.temperature)),
    )
    assert [dict(seen)[45_000], dict(seen)[90_000]] == pytest.approx([0.1, 0.01])


def test_learns_predicts_and_scores_as_the_cli_does(server, client):
    first, second = CURVE[:44_000], CURVE[44_000:]
    first.to_csv(server.folder / "first.csv", index=False)
    second.to_csv(server.folder / "second.csv", index=False)
    files = ["first.csv", "second.csv"]
    flags = ["--model", "paper", "--temperature", "0.5:0.01", "--passes", 2]
    server.cli("sequence", "learn", "cli", *files, *flags)

    memory = sequence(client, "m", model="paper")
    shuffled = first[["y", "x"]].assign(note="not a coordinate")
    memory.learn(shuffled, second.to_numpy(), passes=2, temperature=(0.5, 0.01))
    assert_same_locations(memory, sdm.SequenceMemory.open(client, "cli"))

    printed = server.cli("sequence", "predict", "cli", "first.csv", "--steps", 45_000).stdout
    rollout = memory.predict(shuffled, 45_000).to_frame()
    assert list(rollout) == ["x", "y"]
    assert np.allclose(rollout, np.loadtxt(printed.splitlines()[1:], delimiter=","))
    report = server.json("sequence", "score", "cli", "first.csv", "--steps", 3)
    assert memory.score(first, steps=3).nmse == pytest.approx(report["nmse"])
    assert memory.score(first, second, steps=3).rows == len(CURVE) - 2 * 6


def test_a_live_recording_equals_a_whole_one(client):
    whole, live = (sequence(client, name, model="paper") for name in ("whole", "live"))
    whole.learn(CURVE, request_id="job")
    whole.learn(CURVE, request_id="job")
    live.feed("now", CURVE.iloc[0][["y", "x"]])
    live.feed("now", CURVE.iloc[1].tolist())
    live.feed("now", CURVE[2:])
    assert_same_locations(whole, live)
    assert np.array_equal(live.predict("now", 9).rows, whole.predict(CURVE, 9).rows)
    live.feed("now", [], end=True)
    assert live.stats().open_recordings == whole.stats().open_recordings == 0


def test_a_flat_array_is_a_series(client):
    memory = sdm.SequenceMemory.create(client, "m", columns=1)
    memory.learn(CURVE.x[:300])
    assert np.allclose(memory.predict(CURVE.x[:300], 50).rows[:, 0], CURVE.x[300:350], atol=0.01)


def test_bad_rows_name_their_cause_and_change_nothing(client):
    def spoiled(value):
        return CURVE.assign(y=[*CURVE.y[:-1], value])

    memory = sequence(client, "m")
    for rows, cause in [
        (spoiled(-np.inf), 'row 44999, column "y": "-inf"'),
        (spoiled(1e101), "beyond the limit of 1e100"),
        (spoiled("high"), 'row 44999, column "y": "high" is not a finite number'),
        (spoiled(np.inf).to_numpy(), "recording 1 has inf in row 44999, column 1"),
        (CURVE[["x"]], 'no column "y"'),
        (np.zeros((9, 3)), "have 3 values, but the memory takes 2"),
    ]:
        with pytest.raises(sdm.InvalidArgumentError, match=cause):
            memory.learn(CURVE, rows)
    with pytest.raises(sdm.InvalidArgumentError, match="has 4 rows.* of 4 it needs at least 5"):
        memory.learn(CURVE[:4])
    assert client.describe("m").changes == 0
    with pytest.warns(sdm.SdmWarning, match="recording 1 has 4 rows.*skipped 1 of 2"):
        memory.learn(CURVE[:50], CURVE[:4])
    assert memory.stats().rows == 50
