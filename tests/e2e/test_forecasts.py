"""Forecasts with no settings, through the CLI and Python, on files as users have them."""

import io

import numpy as np
import pandas as pd
import pytest

import sdm

WEEK = np.array([50, 58, 60, 54, 46, 40, 42])


def noise(count, size):
    return np.random.default_rng(0).normal(0, size, count)


def days(count=200):
    values = np.resize(WEEK, count) + noise(count, 0.3)
    return pd.DataFrame({"ds": pd.date_range("2024-01-01", periods=count), "y": values})


def forecast(server, frame, steps, *flags, learn_flags=()):
    """The predicted rows, and the notes of learning."""
    text = frame.to_csv(index=False)
    notes = server.cli("sequence", "learn", "m", "-", *learn_flags, stdin=text).stderr
    out = server.cli("sequence", "predict", "m", "-", "--steps", steps, *flags, stdin=text).stdout
    return pd.read_csv(io.StringIO(out)), notes


def assert_keeps_the_week(rows):
    assert np.allclose(rows["y"], WEEK[pd.to_datetime(rows["ds"]).dt.weekday], atol=1)


def test_stats_say_what_was_chosen(server):
    frame = days().assign(odometer=np.cumsum(5 + noise(200, 1)))
    assert_keeps_the_week(forecast(server, frame, 10)[0])
    stats = server.json("stats", "m")
    week, odometer = stats["choices"]
    assert stats["chooses_history"] and week["history"] >= week["seasons"][0] == 7
    assert (week["basis"], odometer["basis"]) == ("seasons", "changes")
    short = frame.tail(5).assign(y=lambda rows: rows.y + 0.1).to_csv(index=False)
    notes = server.cli("sequence", "predict", "m", "-", "--steps", 1, stdin=short).stderr
    assert "too few" in notes
    assert server.restart(crash=True).json("stats", "m")["choices"] == stats["choices"]


def test_a_given_history_is_kept(server):
    forecast(server, days(), 1, learn_flags=["--history", 3])
    stats = server.json("stats", "m")
    assert not stats["chooses_history"]
    assert stats["choices"] == [{"column": "y", "basis": "locations", "history": 3}]


def test_missing_cells_are_bridged(server):
    frame = days().astype({"y": object})
    frame.loc[[0, 50, 51, 199], "y"] = ["", ".", "NA", ""]
    rows, notes = forecast(server, frame, 7)
    assert_keeps_the_week(rows)
    assert "4 missing" in notes


@pytest.mark.parametrize("weekdays", [7, 5])
def test_absent_rows_do_not_shift_the_week(server, weekdays):
    frame = days().drop([30, 190, 191, 197])
    frame = frame[frame.ds.dt.weekday < weekdays]
    rows, notes = forecast(server, frame, 7)
    assert_keeps_the_week(rows)
    assert "skips 4 row" in notes
    with sdm.Client(server.address) as client:
        ours = sdm.SequenceMemory.create(client, "python", columns=frame)
        ours.learn(frame)
        assert np.allclose(ours.predict(frame, 7).rows[:, 0], rows["y"])


def test_an_absent_month_is_bridged(server):
    months = pd.date_range("2010-01-01", periods=96, freq="MS")
    frame = pd.DataFrame({"ds": months, "y": months.month * 10 + noise(96, 0.3)}).drop([90, 91])
    assert np.allclose(forecast(server, frame, 12)[0]["y"], np.arange(1, 13) * 10, atol=1.5)


def test_wild_values_are_named_by_their_lines(server):
    frame = days()
    frame.loc[[100, 150], "y"] = -9999
    rows, notes = forecast(server, frame, 7)
    assert_keeps_the_week(rows)
    assert "line 102" in notes and "line 152" in notes and notes.count("wild") == 2


def test_a_value_is_judged_within_its_own_series_and_in_order_of_time(server):
    """Among its neighbours in the file, the mall's every value would be wild, and 500 would not."""
    stores = [days().assign(store=name) for name in "abcd"]
    stores[0].loc[120, "y"] = 500
    mall = days()[::50].assign(store="mall", y=1000)
    frame = pd.concat([*stores, mall]).sort_values("ds", kind="stable", ignore_index=True)
    notes = server.cli("sequence", "learn", "m", "-", stdin=frame.to_csv(index=False)).stderr
    assert notes.count("wild") == 1 and f'line {frame.y.eq(500).idxmax() + 2}, column "y"' in notes


def test_a_plain_memory_names_wild_rows(server):
    points = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    data = points.sum(axis=1)
    data[200] = -9999
    with sdm.Client(server.address) as client:
        memory = sdm.ContinuousMemory.create(client, "m", address_width=2, data_width=1)
        with pytest.warns(sdm.SdmWarning, match=r"rows \[200\]"):
            memory.write(points, data)
        assert memory.stats().learned.wild_writes == 1


def test_angles_wrap(server):
    frame = pd.DataFrame({"t": range(300), "heading": noise(300, 4) % 360})
    flags = ["--type", "heading=cyclic:360"]
    heading = forecast(server, frame, 20, learn_flags=flags)[0]["heading"]
    assert heading.between(0, 360).all() and (np.minimum(heading, 360 - heading) < 5).all()
    text = frame.to_csv(index=False)
    other = ["sequence", "learn", "m", "-", "--type", "heading=cyclic:24"]
    assert "does not wrap around at 24" in server.cli(*other, stdin=text, exit_code=1).stderr
    with sdm.Client(server.address) as client:
        ours = sdm.SequenceMemory.create(client, "python", columns=frame, periods={"heading": 360})
        ours.learn(frame)
        assert np.allclose(ours.predict(frame, 20).rows[:, 0], heading)


def test_intervals_for_many_series_in_one_call(server):
    scales = {"kiosk": 0.01, "shop": 1, "mall": 1000}
    stores = [days().assign(store=name, y=days().y * scale) for name, scale in scales.items()]
    frame = pd.concat(stores).sort_values("ds", kind="stable")
    rows = forecast(server, frame, 7, "--interval", 90)[0]
    assert list(rows) == ["ds", "y", "store", "y_low", "y_high"] and len(rows) == 21
    unit = rows["store"].map(scales)
    assert_keeps_the_week(rows.assign(y=rows["y"] / unit))
    # The noise alone calls for 0.49.
    for margin in (rows["y_high"] - rows["y"], rows["y"] - rows["y_low"]):
        assert (margin / unit).between(0.4, 0.8).all()
    with sdm.Client(server.address) as client:
        ours = sdm.SequenceMemory.open(client, "m").predict(frame, 7, interval=90).to_frame()
        assert np.allclose(ours, rows[["y", "y_low", "y_high"]])


def test_show_draws_the_past_the_forecast_and_the_band(server):
    walk = pd.DataFrame({"t": range(200), "price": 100 + noise(200, 1).cumsum()})
    forecast(server, walk, 1)
    command = ["sequence", "predict", "m", "-", "--steps", 20, "--show"]
    chart = server.cli(*command, "--out", "out.csv", stdin=walk.to_csv(index=False)).stdout
    title, *lines, legend = chart.splitlines()
    assert title == "price" and "next 20" in legend and max(map(len, lines)) <= 80

    def places(mark):
        return [(x, y) for y, line in enumerate(lines) for x, c in enumerate(line) if c == mark]

    assert len(places("●")) == 20 and max(places("•"))[0] < min(places("●"))[0]
    band = [x for x, _ in places("░")]
    assert band.count(max(band)) > band.count(min(band))
    assert len(pd.read_csv(server.folder / "out.csv")["price_high"]) == 20
    server.cli(*command, "--json", exit_code=2)
