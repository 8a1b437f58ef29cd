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


def test_time_is_no_coordinate_and_must_rise_at_the_memorys_step(client):
    for number, (case, (frame, step)) in enumerate(TIMED.items()):
        memory = create(client, frame.assign(note="calm", trial=1), f"m{number}")
        assert memory.columns == ["x", "y"], case
        assert memory.config.time_step == pytest.approx(step, rel=1e-3), case
        for rows, cause in [
            (frame[::-1], r"runs backwards.*frame\[::-1\]"),
            (pd.concat([frame, frame]), "falls back in row 300.*a frame of its own"),
            (frame[::2], "moves in steps of .*resample"),
        ]:
            for call in [memory.learn, memory.score, lambda rows: memory.predict(rows, 1)]:
                with pytest.raises(sdm.InvalidArgumentError, match=cause):
                    call(rows)
        assert memory.stats().rows == 0
        memory.learn(frame.iloc[:200])
        assert memory.score(frame.iloc[200:]).nmse < 1e-4, case


def test_other_disorder_names_its_mend(client):
    memory = create(client, ["x", "y"])
    for rows, cause in [
        (CURVE.assign(t=TIME).sample(frac=1, random_state=0), "falls back.*sort the rows"),
        (CURVE.assign(frame=range(300)).sample(frac=1, random_state=0), "falls back"),
        (CURVE.assign(frame=range(300))[::-1], "runs backwards"),
        (CURVE.assign(day=DAYS[:100].repeat(3)), "stands still"),
        (CURVE.assign(day=DAYS.where(DAYS != DAYS[7])), "missing or unclear in row 7"),
        (CURVE.assign(day=DAYS.strftime("%d/%m/%Y")), "pandas.to_datetime"),
        (CURVE.assign(trial=np.arange(300) // 100), r"groupby\('trial'\)"),
    ]:
        with pytest.raises(sdm.InvalidArgumentError, match=cause):
            memory.learn(rows)
    assert memory.stats().rows == 0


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
        with pytest.raises(sdm.InvalidArgumentError, match="moves in steps"):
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
    with pytest.raises(sdm.InvalidArgumentError, match="the index of recording 0 runs backwards"):
        memory.learn(series[::-1])


def test_names_and_steps_that_are_given_overrule_the_frame(client):
    frame = CURVE.assign(t=TIME, reaction_time=CURVE.x**2, T=CURVE.y + 20)
    assert create(client, frame, "found").columns == ["x", "y", "reaction_time", "T"]
    create(client, ["x", "t"], "named").learn(frame[["x", "t"]][::-1])
    create(client, frame, "any", time_step=0).learn(frame, frame[::2])
    with pytest.raises(sdm.InvalidArgumentError, match="time_step is 3600"):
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
