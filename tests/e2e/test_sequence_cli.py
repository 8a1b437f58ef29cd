"""`sdm sequence`, on files as users have them."""

import subprocess
import time

import numpy as np
import pytest

from harness.api import BUILD
from harness.sequences import as_csv, circle, from_csv, learn, locations, lorenz, predict, score


def run(server, command, text, *flags, name="m", exit_code=0):
    return server.cli("sequence", command, name, "-", *flags, stdin=text, exit_code=exit_code)


def with_first_column(title, cells, rows):
    lines = as_csv(rows, "x,y").splitlines()
    return "".join(f"{cell},{line}\n" for cell, line in zip([title, *cells], lines))


def test_learn_predict_score_stats_and_export(server):
    rows = circle(150) * [1e-6, 1e3] + [0, 1e6]
    assert learn(server, "m", rows[:100])["rows"] == 100
    assert np.allclose(predict(server, "m", rows[:100], 50), rows[100:], rtol=1e-6, atol=1e-12)
    result = score(server, "m", rows[100:])
    assert result["rows"] == 46 and result["nmse"] < 1e-9 < result["last_value_nmse"]
    as_json = server.json("sequence", "predict", "m", "-", "--steps", 2, stdin=as_csv(rows))
    assert as_json["columns"] == ["c0", "c1"] and np.shape(as_json["rows"]) == (2, 2)

    command = ["sequence", "predict", "m", "-", "--steps", 2, "--out", "next.csv"]
    assert server.cli(*command, stdin=as_csv(rows)).stdout == ""
    assert from_csv((server.folder / "next.csv").read_text()).tolist() == as_json["rows"]

    stats = server.json("stats", "m")
    assert (stats["writes"], stats["history"], stats["columns"]) == (96, 4, ["c0", "c1"])
    server.cli("export", "m", "out")
    assert np.array_equal(np.load(server.folder / "out/addresses.npy")[0], rows[:4].ravel())


@pytest.mark.parametrize(
    "title, cells, following",
    [
        ("Time (s)", [f"{i / 4}" for i in range(48)], ["12", "12.25"]),
        ("", range(48), ["48", "49"]),
        ("when", [f"{2020 + i // 12}-{i % 12 + 1:02}-01" for i in range(48)],
         ["2024-01-01", "2024-02-01"]),
        ("note", [f"word{i}" for i in range(48)], ["", ""]),
    ],
)
def test_time_is_no_coordinate_and_goes_on_in_a_prediction(server, title, cells, following):
    text = with_first_column(title, cells, circle(48))
    assert "is not learned" in run(server, "learn", text).stderr
    assert server.json("stats", "m")["columns"] == ["x", "y"]
    header, *lines = run(server, "predict", text, "--steps", 2).stdout.splitlines()
    assert header == f"{title},x,y"
    assert [line.split(",")[0] for line in lines] == following
    assert float(lines[0].split(",")[1]) == pytest.approx(circle(49)[48, 0], abs=1e-6)


def test_a_column_that_only_resembles_time_is_a_coordinate(server):
    temperature = with_first_column("time", range(60), circle(60)).replace("x,y", "T,pressure")
    run(server, "learn", temperature, name="a")
    ramp = with_first_column("depth", range(60), circle(60))
    assert "even steps" in run(server, "learn", ramp, name="b").stderr
    timed = with_first_column("t", range(60), circle(60))
    run(server, "learn", timed, "--columns", "t,y", name="c")
    columns = [server.json("stats", name)["columns"] for name in "abc"]
    assert columns == [["T", "pressure"], ["depth", "x", "y"], ["t", "y"]]


def test_recordings_stay_apart_however_they_are_filed(server):
    first, second = circle(30), 5 + circle(20, 0.5)
    both = np.vstack([first, second])
    for name, rows in (("first.csv", first), ("second.csv", second)):
        (server.folder / name).write_text(as_csv(rows, "x,y"))
    assert server.json("sequence", "learn", "files", "first.csv", "second.csv")["rows"] == 50
    assert server.json("stats", "files")["writes"] == 26 + 16
    for name, text, flags in [
        ("clock", with_first_column("frame", [*range(30), *range(20)], both), []),
        ("trial", with_first_column("trial", [1] * 30 + [2] * 20, both), []),
        ("flag", with_first_column("who", ["a"] * 30 + ["b"] * 20, both), ["--split", "who"]),
    ]:
        assert "2 recordings" in run(server, "learn", text, *flags, name=name).stderr
        assert locations(server.api, name) == locations(server.api, "files")
        assert "42" in run(server, "score", text, *flags, name=name).stdout


def test_columns_are_matched_by_name_and_rows_by_time(server):
    rows = circle(60)
    run(server, "learn", as_csv(rows, "x,y"))
    plain = from_csv(run(server, "predict", as_csv(rows, "x,y"), "--steps", 3).stdout)
    swapped = run(server, "predict", as_csv(rows[:, ::-1], "Y,X"), "--steps", 3).stdout
    assert swapped.startswith("Y,X\n") and np.array_equal(from_csv(swapped)[:, ::-1], plain)
    bare = run(server, "predict", as_csv(rows).split("\n", 1)[1], "--steps", 3).stdout
    assert np.array_equal(from_csv("\n" + bare), plain)
    newest_first = with_first_column("time", range(59, -1, -1), rows[::-1])
    backwards = run(server, "predict", newest_first, "--steps", 3)
    assert "reverse" in backwards.stderr
    assert np.array_equal(from_csv(backwards.stdout)[:, 1:], plain)
    assert "unlike anything" in run(server, "predict", as_csv(rows + 9, "x,y"), "--steps", 1).stderr


def test_long_work_is_cut_into_calls_and_a_repeat_counts_once(server):
    rows = lorenz(3000)
    # So many locations make a call short, though few of them are used.
    flags = ["--locations", 200_000, "--request-id", "load"]
    learn(server, "cut", rows, *flags)
    learn(server, "cut", rows, *flags)
    stats = server.json("stats", "cut")
    assert stats["changes"] > 3 and stats["writes"] == 2996 and stats["open_recordings"] == 0

    api = server.api
    api.CreateSequenceMemory(name="whole", config={"columns": ["c0", "c1", "c2"]})
    api.LearnSequence(name="whole", rows=rows.ravel())
    whole = api.PredictSequence(name="whole", cue=rows.ravel(), steps=2500)
    assert np.array_equal(predict(server, "cut", rows, 2500).ravel(), whole.rows)
    expected = api.ScoreSequence(name="whole", rows=rows.ravel() + 0.1, steps=2).nmse
    assert score(server, "cut", rows + 0.1, 2)["nmse"] == expected


def test_a_live_pipe_is_learned_as_it_comes(server):
    header, *lines = as_csv(circle(90)).splitlines(keepends=True)
    command = [BUILD / "bin/sdm", "sequence", "learn", "m", "-", "--recording", "hand"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, text=True, env=server.cli_environment()
    ) as feeder:
        feeder.stdin.write(header + "".join(lines[:30]))
        feeder.stdin.flush()
        deadline = time.monotonic() + 30
        while not any(memory.changes for memory in server.api.ListMemories().memories):
            assert time.monotonic() < deadline and feeder.poll() is None
            time.sleep(0.02)
        feeder.stdin.write("".join(lines[30:60]))
    assert feeder.returncode == 0
    run(server, "learn", header + "".join(lines[60:]), "--recording", "hand")
    learn(server, "whole", circle(90))
    assert locations(server.api, "m") == locations(server.api, "whole")


def test_bad_files_and_flags_leave_nothing_behind(server):
    good = as_csv(circle(20), "x,y")
    for text, flags, exit_code, expected in [
        (good + "inf,1\n", [], 1, "line 22"),
        (good + "1,1e200\n", [], 1, "1e100"),
        (good + "1,oops\n", [], 1, "oops"),
        ("x,y\n", [], 1, "no rows"),
        ("x,y\n1,2\n3,1\n", [], 1, "at least 5"),
        ("a,b\nup,down\nleft,right\n", [], 1, "no column of numbers"),
        ("day\n" + "2024-01-01\n" * 20, [], 1, "no column of numbers"),
        (good, ["--columns", "z"], 1, 'no column "z"'),
        (good, ["--history", 300], 1, "history is 300"),
        (good, ["--history", 0], 2, "--history"),
        (good, ["--temperature", "0.5:0.1"], 2, "--model paper"),
        (good, ["--model", "paper", "--temperature", "0.5:0"], 2, "--temperature"),
        (good, ["--request-id", "a" * 127], 2, "at most 120 bytes"),
        (good, ["--recording", "a" * 129], 2, "at most 128 bytes"),
    ]:
        assert expected in run(server, "learn", text, *flags, exit_code=exit_code).stderr
    (server.folder / "good.csv").write_text(good)
    server.cli("sequence", "learn", "m", "good.csv", "absent.csv", exit_code=1)
    assert not server.api.ListMemories().memories

    run(server, "learn", good)
    assert "another --history" in run(server, "learn", good, "--history", 5, exit_code=1).stderr
    assert "another --columns" in run(server, "learn", good, "--columns", "x,z", exit_code=1).stderr
    live = ["--recording", "hand", "--request-id", "job"]
    assert "cannot be repeated" in run(server, "learn", good, *live, exit_code=2).stderr
    assert 'no column "y"' in run(server, "score", good.replace("y", "z"), exit_code=1).stderr
    assert "at least 4" in run(server, "predict", "x,y\n1,2\n", "--steps", 1, exit_code=1).stderr
    assert server.json("stats", "m")["changes"] == 1
    run(server, "learn", good, "--columns", "Y,X", "--seed", 7)


@pytest.mark.parametrize("title", ["t", "Time (s)", "frame", ""])
def test_shuffled_rows_are_sorted(server, title):
    order = np.random.default_rng(1).permutation(60)
    text = with_first_column(title, order, circle(60)[order])
    assert "sorted by it" in run(server, "learn", text).stderr
    run(server, "learn", as_csv(circle(60), "x,y"), name="plain")
    assert locations(server.api, "m") == locations(server.api, "plain")


def test_a_column_that_may_be_shuffled_time_or_a_temperature_is_refused(server):
    text = with_first_column("T", np.random.default_rng(1).normal(20, 3, 60), circle(60))
    assert "not in order; sort the rows" in run(server, "learn", text, exit_code=1).stderr
    run(server, "learn", text, "--columns", "T,x,y")


def test_a_file_of_another_time_step_is_refused(server):
    def timed(times, title="t"):
        return with_first_column(title, times, circle(len(times)))

    ticks = np.arange(60)
    run(server, "learn", timed(0.02 * ticks))
    server.restart()
    for command, flags in [("learn", []), ("score", []), ("predict", ["--steps", 1])]:
        message = run(server, command, timed(0.1 * ticks), *flags, exit_code=1).stderr
        assert "steps by 0.1, but the memory's rows step by 0.02" in message
    run(server, "score", timed(0.1 * ticks), "--ignore", "t")
    run(server, "score", timed(ticks, "frame"))
    run(server, "score", timed(0.02 * ticks + np.random.default_rng(1).uniform(0, 0.01, 60)))

    months = np.arange("2020-01", "2024-01", dtype="M8[M]").astype("M8[D]")
    run(server, "learn", timed(months, "when"), name="monthly")
    run(server, "predict", timed(months[12:16], "when"), "--steps", 1, name="monthly")
    run(server, "score", timed(months[0] + 7 * ticks, "when"), name="monthly", exit_code=1)

    events = np.random.default_rng(1).exponential(1, 60).cumsum()
    run(server, "learn", timed(events), name="events")
    run(server, "score", timed(5 * ticks), name="events")


def test_a_decimal_comma_settles_later_files(server):
    def saved(spelling):
        rows = (5000 + 1000 * circle(40)).round().tolist()
        return "x\ty\n" + "".join(f"{spelling(x)}\t{spelling(y)}\n" for x, y in rows)

    grouped = saved(lambda value: f"{value / 1000:.3f}")
    run(server, "learn", grouped, "--decimal", "comma")
    server.restart()
    assert run(server, "score", grouped).stdout == run(server, "score", saved(int)).stdout


def test_a_later_file_must_keep_the_units_of_the_first(server):
    def saved(unit):
        return "x,y\n" + "".join(f"{x:.3f},{y:.3f}{unit}\n" for x, y in circle(40))

    run(server, "learn", saved(" m"))
    server.restart()
    assert run(server, "score", saved(" m")).stdout == run(server, "score", saved("")).stdout
    for command in ("learn", "score"):
        assert 'is not in "m"' in run(server, command, saved(" ft"), exit_code=1).stderr


def test_times_of_day_go_on_without_a_date(server):
    rows = "time,v\n23:56,1\n23:57,5\n23:58,3\n"
    run(server, "learn", rows, "--history", 1)
    lines = run(server, "predict", rows, "--steps", 2).stdout.split()
    assert [line.split(",")[0] for line in lines] == ["time", "23:59:00", "00:00:00"]
