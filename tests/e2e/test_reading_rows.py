"""Files as people report trouble with them: calendars, rows in any order, exports and names."""

import datetime
import zoneinfo

import numpy as np
import pandas as pd
import pytest

from harness.sequences import locations
from harness.tables import as_csv, read_csv

STEPS = 9


def wave(count, period=7):
    return (50 + 10 * np.sin(2 * np.pi * np.arange(count) / period)).round(6).tolist()


def run(server, command, table, *flags, name="m", kind="sequence", exit_code=0):
    text = table if isinstance(table, (str, bytes)) else as_csv(table)
    return server.cli(kind, command, name, "-", *flags, stdin=text, exit_code=exit_code)


def forecast(server, table, *flags, steps=STEPS, name="m"):
    """Learns the table, and gives its forecast column by column."""
    run(server, "learn", table, *flags, name=name)
    rows = read_csv(run(server, "predict", table, "--steps", steps, *flags, name=name).stdout)
    return {column: [row[column] for row in rows] for column in rows[0]}


def reordered(table, order):
    return {name: [cells[row] for row in order] for name, cells in table.items()}


def times(freq, count=100, start="2023-11-02"):
    return pd.date_range(start, periods=count + STEPS, freq=freq)


def written(moments, **patterns):
    return {name: list(moments.strftime(pattern)) for name, pattern in patterns.items()}


def parts(moments, **attributes):
    return {name: [str(n) for n in getattr(moments, part)] for name, part in attributes.items()}


def local(first, step, count):
    """Times in Prague, `step` apart by the clock on the wall."""
    zone = zoneinfo.ZoneInfo("Europe/Prague")
    return [(first + n * step).replace(tzinfo=zone).isoformat() for n in range(count + STEPS)]


ISO, DAY = "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d"
HOURS = times("60min", 238)
ZONED = pd.date_range("2024-10-25", periods=100 + STEPS, freq="60min", tz="Europe/Prague")
WEEKS = times("W-MON", 101, "2019-01-07").isocalendar()

# The columns of time, of which the last STEPS rows are to be foretold.
CALENDARS = {
    "business days": written(times("B"), Date=DAY),
    "three days a week": written(times(pd.offsets.CDay(weekmask="Mon Wed Fri")), Date=DAY),
    "opening hours": written(times(pd.offsets.BusinessHour(), 91, "2024-01-08 09:00"), at=ISO),
    "month ends": written(times(pd.offsets.MonthEnd()), at=DAY),
    "last business days": written(times(pd.offsets.BMonthEnd()), at=DAY),
    "every thirty days": written(times("30D"), at=DAY),
    "year and month": parts(times("MS", 71), year="year", month="month"),
    "year and month's name": written(times("MS", 71), Year="%Y", Month="%b"),
    "month and day": parts(times("D", 120, "2022-11-01"), month="month", day="day"),
    "the same in a leap year": parts(times("D", 122, "2023-12-01"), Month="month", Day="day"),
    "year and quarter": parts(times("QS", 42), year="year", quarter="quarter"),
    "year and week": {"year": list(map(str, WEEKS.year)), "week": list(map(str, WEEKS.week))},
    "yyyymmdd": written(times("D", 90), day="%Y%m%d"),
    "yyyymmdd of business days": written(times("B"), stamp="%Y%m%d"),
    "yyyymm": written(times("MS", 70), period="%Y%m"),
    "unix seconds of business days": {"ts": [str(int(t.timestamp())) for t in times("B")]},
    "date and time": written(HOURS, Date=DAY, Time="%H:%M:%S"),
    "date and hour": written(HOURS, date=DAY) | parts(HOURS, hr="hour"),
    "hours from 1": written(HOURS, date=DAY) | {"hour": [str(h + 1) for h in HOURS.hour]},
    "four parts": parts(HOURS, year="year", month="month", day="day", hour="hour"),
    "hours over a change of the clocks": {"at": [moment.isoformat() for moment in ZONED]},
    "the same without zones": written(ZONED, at=ISO),
    "quarter hours that come twice": written(
        pd.date_range("2024-10-26 20:00", periods=60, freq="15min", tz="Europe/Prague"), at=ISO),
    "days over a change of the clocks": {
        "at": local(datetime.datetime(2024, 2, 1), datetime.timedelta(days=1), 100)},
    "times of day over midnight": written(times("15min", 130), at="%H:%M:%S"),
}


def test_time_goes_on_by_its_calendar(server):
    for number, (case, columns) in enumerate(CALENDARS.items()):
        values = wave(len(next(iter(columns.values()))))
        past = {name: cells[:-STEPS] for name, cells in (columns | {"y": values}).items()}
        ahead = forecast(server, past, name=f"m{number}")
        assert np.allclose(list(map(float, ahead.pop("y"))), values[-STEPS:], atol=0.01), case
        assert ahead == {name: cells[-STEPS:] for name, cells in columns.items()}, case
        stats = server.json("stats", f"m{number}")
        assert (stats["columns"], stats["recordings"]) == (["y"], 1), case


def test_a_short_cue_skips_the_days_that_the_first_file_skipped(server):
    days = written(times("B", 41, "2024-01-01"), day=DAY)
    run(server, "learn", days | {"y": wave(50)}, "--history", 3)
    cue = "day,y\n2024-03-06,50\n2024-03-07,51\n2024-03-08,52\n"
    assert read_csv(run(server, "predict", cue, "--steps", 1).stdout)[0]["day"] == "2024-03-11"


@pytest.mark.parametrize("clock", [
    written(times("D", 100 - STEPS), ds=DAY),
    written(times("D", 100 - STEPS), Datum="%d.%m.%Y"),
    parts(times("MS", 100 - STEPS), year="year", month="month"),
    {"t": [row / 4 for row in range(100)]},
    {"": list(range(100))},
], ids=lambda clock: next(iter(clock)))
def test_rows_in_any_order_teach_what_they_do_in_order(server, clock):
    table = clock | {"y": wave(100)}
    expected = forecast(server, table)
    for name, order in {
        "shuffled": np.random.default_rng(1).permutation(100),
        "late": [*range(45), *range(52, 100), *range(45, 52)],
        "newest-first": range(99, -1, -1),
    }.items():
        assert forecast(server, reordered(table, order), name=name) == expected, name
        assert locations(server.api, name) == locations(server.api, "m"), name


def panel(clock, **series):
    """Three series of 60 rows, sorted by time."""
    table = {name: np.repeat(cells[:60], 3).tolist() for name, cells in clock.items()}
    table |= {name: list(cells) * 60 for name, cells in series.items()}
    return table | {"y": np.outer(wave(60), [1, 10, 4]).ravel().tolist()}


DAYS = written(times("D"), ds=DAY)


@pytest.mark.parametrize("clock, series, flags", [
    (DAYS, {"store": ["north", "south", "west"]}, []),
    (DAYS, {"store": ["north", "south", "west"]}, ["--split", "store"]),
    (DAYS, {"outlet": ["7", "2", "31"]}, []),
    (DAYS, {"region": ["a", "a", "b"], "line": ["x", "y", "x"]}, []),
    ({"frame": [str(10 * n) for n in range(69)]}, {"id": ["1", "2", "3"]}, []),
    ({}, {"sensor_id": ["1", "2", "3"]}, []),
])
def test_interleaved_series_are_told_apart_and_each_continued(server, clock, series, flags):
    table = panel(clock, **series)
    orders = [range(180), np.arange(180).reshape(60, 3).T.ravel()]
    if clock:
        orders.append([0, 1, 2, *np.random.default_rng(1).permutation(np.arange(3, 180))])
    for number, order in enumerate(orders):
        ahead = forecast(server, reordered(table, order), *flags, steps=4, name=f"m{number}")
        values = list(map(float, ahead.pop("y")))
        assert np.allclose(values, np.outer([1, 10, 4], wave(64)[60:]).ravel(), rtol=0.01)
        assert ahead == {name: cells[60:64] * 3 for name, cells in clock.items()} | {
            name: np.repeat(cells, 4).tolist() for name, cells in series.items()}
        assert server.json("stats", f"m{number}")["recordings"] == 3


def test_interleaved_series_in_a_pipe_are_live_recordings_of_their_own(server):
    table = panel(DAYS, store=["north", "south", "west"])
    run(server, "learn", table, "--recording", "sales")
    assert server.json("stats", "m")["writes"] == 3 * (60 - 8)
    south = server.api.PredictSequence(name="m", recording="sales/south", steps=1)
    assert south.rows[0] == pytest.approx(10 * wave(61)[60], rel=0.01)


def test_a_column_that_only_varies_names_no_series(server):
    random = np.random.default_rng(1)
    table = {"ds": DAYS["ds"][:60] * 2, "sky": random.choice(["sun", "rain", "fog"], 120).tolist(),
             "visits": random.integers(0, 500, 120).tolist()}
    assert "2 recordings" in run(server, "learn", table).stderr
    assert server.json("stats", "m")["columns"] == ["visits"]
    assert "stands still in 120 rows" in run(server, "learn", panel(DAYS), name="n").stderr


def test_a_recording_that_is_too_short_is_skipped_with_a_note(server):
    table = {"track": ["a"] * 40 + ["b"] * 3 + ["c"] * 40, "y": wave(83)}
    for command, flags in [("learn", []), ("score", []), ("predict", ["--steps", 1])]:
        result = run(server, command, table, *flags)
        assert '"b" has 3 rows' in result.stderr and "skipped 1 of 3" in result.stderr
    assert [row["track"] for row in read_csv(result.stdout)] == ["a", "c"]
    assert server.json("stats", "m")["rows"] == 80
    for name, rows in [("long.csv", 40), ("short.csv", 2)]:
        (server.folder / name).write_text(as_csv({"y": wave(rows)}))
    assert "short.csv" in server.cli("sequence", "learn", "n", "short.csv", "long.csv").stderr


@pytest.mark.parametrize("header, first_cells, names", [
    ("Price,Close,High\nTicker,ACME,ACME\nDate,,\n", DAYS["ds"], ["Close ACME", "High ACME"]),
    ("Price,Close,Close\nTicker,A,B\nDate,,\n", DAYS["ds"], ["Close A", "Close B"]),
    ("scorer,net,net\nbodyparts,nose,nose\ncoords,x,y\n", range(40), ["net nose x", "net nose y"]),
    ("Trajectories\n100\n,S1:L,S1:R\nFrame,X,X\n,mm,mm\n", range(1, 41), ["S1:L X", "S1:R X"]),
    ("Logger,CR1000\nSite,north\n\nTIMESTAMP,T1,T2\nTS,degC,degC\n", DAYS["ds"], ["T1", "T2"]),
    ("t,x,x\n", range(40), ["x", "x.1"]),
])
def test_exports_are_read_as_saved(server, header, first_cells, names):
    rows = zip(first_cells, wave(40), wave(40, 5))
    run(server, "learn", header + "".join(f"{t},{x},{y}\n" for t, x, y in rows))
    stats = server.json("stats", "m")
    assert (stats["columns"], stats["rows"], stats["recordings"]) == (names, 40, 1)


def test_a_table_of_years_below_a_preamble_has_its_header(server):
    text = '\ufeff"Source","WDI",\n\n"Updated","2024-06-28",\n\n"Land","Code","2022","2023",\n'
    text += "".join(f'"Land {n}, Rep.","L{n}","{n or ""}","{1.5 * n}",\n' for n in range(30))
    assert server.json("table", "learn", "m", "-", "--label", 2023, stdin=text)["rows"] == 30


@pytest.mark.parametrize("encoding, town", [
    ("cp1252", "Zürich"), ("utf-16", "Plzeň"), ("shift_jis", "東京")])
def test_another_encoding_is_read_once_it_is_named(server, encoding, town):
    # Long enough for characters to straddle the reads.
    content = as_csv({"x": range(12_000), "y": [town, "Ulm"] * 6000}).encode(encoding)
    flags = ["--label", "y", "--locations", 64]
    assert b"--encoding" in run(server, "learn", content, *flags, kind="table", exit_code=1).stderr
    run(server, "learn", content, *flags, "--encoding", encoding, kind="table")
    assert server.json("stats", "m")["classes"] == [town, "Ulm"]


def teach(server, table, *flags, **options):
    return run(server, "learn", table, "--label", "y", *flags, kind="table", **options)


def accuracy(server, table):
    rows = read_csv(run(server, "predict", table, kind="table").stdout)
    return np.mean([row["prediction"] == label for row, label in zip(rows, table["y"])])


def lookup(names, labels, rows=600, seed=1):
    drawn = np.random.default_rng(seed).integers(len(names), size=rows)
    return {"x": [names[i] for i in drawn], "y": [labels[i % len(labels)] for i in drawn]}


@pytest.mark.parametrize("names", [
    ["AA", "Aa", "aa"],
    [str(1234567890123456780 + n) for n in range(6)],
    [*map(str, range(1000, 1015)), "PC 17599", "A/5 21171", "C.A. 2315", "113A", "SC 1748"],
], ids=["letter case", "long ids", "codes"])
def test_names_that_look_alike_stay_apart(server, names):
    table = lookup(names, ["no", "no", "yes"])
    teach(server, table)
    assert accuracy(server, table) == 1


@pytest.mark.parametrize("later", [False, True])
def test_names_that_count_as_one_are_told_of_and_can_then_be_parted(server, later):
    table = lookup(["mA", "MA", "V"], ["small", "large", "volt"])
    if later:
        teach(server, lookup(["mA", "V"], ["small", "volt"], rows=20))
    note = teach(server, table).stderr
    assert '"mA"' in note and '"MA"' in note and "--match-case" in note
    assert accuracy(server, table) < 0.8
    assert "count as one" not in teach(server, table, "--match-case").stderr
    assert accuracy(server.restart(crash=True), table) == 1


def test_a_column_of_numbers_can_become_categories_when_codes_come(server):
    teach(server, lookup(["101", "102", "103"], ["a", "b"]))
    later = lookup(["101", "102", "A7", "B7"], ["a", "b"])
    assert '--type "x"=category' in teach(server, later, exit_code=1).stderr
    teach(server, later, "--type", "x=category")
    assert accuracy(server.restart(crash=True), later) == accuracy(server.restart(), later) == 1


@pytest.mark.parametrize("late_label, flags", [
    (lambda a: round(max(0, 6 * a), 2), []),
    (lambda a: round(max(0, 60 * a)), []),
    (lambda a: round(max(0, 3 * a)), ["--type", "y=number"]),
], ids=["fractions", "counts", "declared"])
def test_a_label_that_was_all_zeros_turns_out_to_be_a_number(server, late_label, flags):
    a = np.random.default_rng(1).normal(size=1800).round(2).tolist()
    teach(server, {"a": [-abs(value) for value in a[:1200]], "y": [0] * 1200})
    assert server.json("stats", "m")["label_type"] == "classes"
    later = {"a": a[1200:], "y": [late_label(value) for value in a[1200:]]}
    assert "a number from now on" in teach(server, later, *flags).stderr
    server.restart(crash=True)
    rows = read_csv(run(server, "predict", {"a": [-1, 1]}, kind="table").stdout)
    size = late_label(1)
    assert [float(row["prediction"]) for row in rows] == pytest.approx([0, size], abs=size / 3)


def test_a_word_among_classes_that_are_numbers_has_a_mend(server):
    teach(server, lookup(["a", "b"], ["1", "2"]))
    later = {"x": ["a"] * 30 + ["c"], "y": ["1"] * 30 + ["5more"]}
    assert '--type "y"=category' in teach(server, later, exit_code=1).stderr
    teach(server, later, "--type", "y=category")
    assert set(server.json("stats", "m")["classes"]) == {"1", "2", "5more"}


def test_the_order_of_a_memorys_dates_settles_a_later_file(server):
    teach(server, {"at": ["31/01/2024", "01/06/2024"] * 20, "y": ["winter", "summer"] * 20})
    assert accuracy(server.restart(), {"at": ["01/06/2024"], "y": ["summer"]}) == 1
