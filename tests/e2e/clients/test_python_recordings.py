"""What the Python client makes of a frame's times and recording ids."""

import datetime

import numpy as np
import pandas as pd
import pytest

import sdm

TIME = np.arange(300) / 10
CURVE = pd.DataFrame({"x": np.cos(3 * TIME), "y": np.sin(2 * TIME)})
DAYS = pd.date_range("2024-01-01", periods=len(CURVE))

# Each frame, with its step.
TIMED = {
    "t": (CURVE.assign(t=TIME), 0.1),
    "unit": (CURVE.assign(**{"Unnamed: 0": range(300), "Time (s)": TIME}), 0.1),
    "named index": (CURVE.assign(t=TIME).set_index("t"), 0.1),
    "dates": (CURVE.assign(when=DAYS.tz_localize("Europe/Prague")), 86400),
    "date objects": (CURVE.assign(when=DAYS.date), 86400),
    "date texts": (CURVE.assign(when=DAYS.astype(str)), 86400),
    "durations": (CURVE.assign(since=pd.to_timedelta(TIME, "s")), 0.1),
    "date index": (CURVE.set_index(DAYS), 86400),
    "period index": (CURVE.set_index(DAYS.to_period()), 86400),
}


def create(client, frame, name="m", **settings):
    return sdm.SequenceMemory.create(client, name, columns=frame, locations=300, **settings)


def test_time_is_no_coordinate_keeps_the_memorys_step_and_goes_on_in_its_own_type(client):
    for number, (case, (frame, step)) in enumerate(TIMED.items()):
        memory = create(client, frame.assign(note="calm", trial=1), f"m{number}")
        assert memory.columns == ["x", "y"], case
        assert memory.config.time_step == pytest.approx(step, rel=1e-3), case
        for call in [memory.learn, memory.score, lambda rows: memory.predict(rows, 1)]:
            with pytest.raises(sdm.InvalidArgumentError, match="steps by .*resample"):
                call(frame.iloc[::2])
        assert memory.stats().rows == 0
        memory.learn(frame.iloc[:200].sample(frac=1, random_state=0))
        assert memory.score(frame.iloc[:199:-1]).nmse < 1e-4, case

        ahead = memory.predict(frame.iloc[:200], 100).to_frame()
        assert np.allclose(ahead, CURVE[200:], atol=0.01), case
        name = ahead.index.names[0]
        times = ahead.index.get_level_values(name)
        expected = pd.Index(frame[name] if name in frame else frame.index)[200:]
        if times.dtype.kind in "fm":
            assert np.allclose(times / expected, 1), case
        else:
            assert list(times.astype(str)) == list(expected.astype(str)), case


def test_hours_go_on_through_a_change_of_the_clocks(client):
    hours = pd.date_range("2024-10-18", periods=300, freq="60min", tz="Europe/Prague")
    memory = create(client, CURVE.set_index(hours))
    memory.learn(CURVE.set_index(hours)[:200])
    assert memory.predict(CURVE.set_index(hours)[:200], 100).index.equals(hours[200:])


def test_a_frame_holds_several_recordings_or_series(client):
    for number, (rows, recordings) in enumerate([
        (pd.concat([CURVE.assign(t=TIME)] * 2), 2),
        (pd.concat([CURVE.set_index(DAYS)] * 2), 2),
        (CURVE.assign(trial=np.arange(300) // 100), 3),
        (CURVE.assign(day=DAYS.strftime("%d/%m/%Y")), 1),
    ]):
        memory = create(client, ["x", "y"], f"m{number}")
        memory.learn(rows)
        assert memory.stats().recordings == recordings
    with pytest.warns(sdm.SdmWarning, match="stands still in 200 rows.*split="):
        memory.learn(CURVE.assign(day=DAYS[:100].repeat(3)))

    daily = CURVE.set_index(DAYS)
    shops = pd.concat({7: daily, 3: daily + 5}, names=["shop", "on"])
    past = shops[shops.index.get_level_values("on") < DAYS[200]].sort_index(level="on")
    memory = create(client, past, "shops")
    memory.learn(past)
    ahead = memory.predict(past, 5).to_frame()
    assert list(ahead.index) == [(shop, day) for shop in (3, 7) for day in DAYS[200:205]]
    assert np.allclose(ahead, shops.loc[ahead.index], atol=0.01)
    memory.feed("live", past)
    assert np.allclose(memory.predict("live/7", 5).rows, ahead.loc[7], atol=0.01)


def test_cells_of_text_and_columns_of_two_levels_are_read(client):
    frame = pd.concat({"hand": CURVE}, axis=1)
    spelled = frame.apply(lambda column: column.map(lambda x: f"{x:.9f} m".replace(".", ",")))
    memory = create(client, spelled)
    assert memory.columns == ["hand x", "hand y"] and memory.config.units == ["m", "m"]
    memory.learn(spelled[:200])
    assert memory.score(frame[200:]).nmse < 1e-4
    assert create(client, frame.mask(frame > 0.9), "gaps").columns == memory.columns


def test_jitter_rounding_gaps_and_months_are_one_step(client):
    jitter = np.random.default_rng(0).uniform(-0.03, 0.03, len(TIME))
    for number, (times, other) in enumerate([
        (TIME + jitter, TIME * 1.5),
        ((np.arange(300) / 120).round(2), np.arange(300) / 60),
        (pd.bdate_range("2024-01-01", periods=300), pd.date_range("2024", periods=300, freq="W")),
        (pd.date_range("2000", periods=300, freq="MS"), DAYS),
    ]):
        frame = CURVE.assign(time=times)
        memory = create(client, frame, f"m{number}")
        memory.learn(frame)
        for start in range(24):
            memory.predict(frame[start:start + 4], 1)
        with pytest.raises(sdm.InvalidArgumentError, match="steps by"):
            memory.learn(CURVE.assign(time=other))


def test_counters_and_irregular_times_set_no_step(client):
    events = np.random.default_rng(0).exponential(size=len(TIME)).cumsum()
    for number, frame in enumerate([CURVE.assign(frame=range(300)), CURVE.assign(t=events)]):
        memory = create(client, frame, f"m{number}")
        assert memory.columns == ["x", "y"] and memory.config.time_step == 0


def test_a_series_has_its_time_in_the_index(client):
    series = CURVE.x.set_axis(DAYS)
    memory = create(client, series)
    assert memory.columns == ["x"] and memory.config.time_step == 86400
    memory.learn(series[::-1])
    assert memory.predict(series, 1).index[0] == DAYS[-1] + pd.Timedelta(days=1)


def test_names_and_steps_that_are_given_overrule_the_frame(client):
    frame = CURVE.assign(t=TIME, reaction_time=CURVE.x**2, T=CURVE.y + 20)
    assert create(client, frame, "found").columns == ["x", "y", "reaction_time", "T"]
    create(client, ["x", "t"], "named").learn(frame[["x", "t"]][::-1])
    create(client, frame, "any", time_step=0).learn(frame, frame[::2])
    with pytest.raises(sdm.InvalidArgumentError, match="step by 3600"):
        create(client, ["x"], time_step=datetime.timedelta(hours=1)).learn(CURVE.set_index(DAYS))


def test_the_cli_and_python_keep_the_same_step(server, client):
    for number, case in enumerate(["t", "date texts"]):
        frame, step = TIMED[case]
        frame.to_csv(server.folder / "rows.csv", index=False)
        server.cli("sequence", "learn", f"cli{number}", "rows.csv")
        memory = sdm.SequenceMemory.open(client, f"cli{number}")
        assert memory.columns == ["x", "y"] and memory.config.time_step == pytest.approx(step)
        create(client, frame, f"python{number}")
        server.cli("sequence", "learn", f"python{number}", "rows.csv")
