"""`sdm table`, against a real server."""

import contextlib
import os
import pty
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.api import BUILD
from harness.server import Server, wait_for
from harness.tables import as_csv, orders, read_csv

ORDERS = orders(2500)
FRESH = orders(1200, seed=2)


def learn(server, text, *flags, name="m", **options):
    return server.json("table", "learn", name, "-", *flags, stdin=text, **options)


def refused(server, command, text, *flags, exit_code=1):
    result = server.cli("table", command, "m", "-", *flags, stdin=text, exit_code=exit_code)
    assert result.stdout == ""
    return result.stderr


def predict(server, *flags, name="m", table=FRESH):
    (server.folder / "fresh.csv").write_text(as_csv(table))
    return server.cli("table", "predict", name, "fresh.csv", *flags).stdout


@pytest.fixture
def taught(server):
    result = learn(server, as_csv(ORDERS), "--label", "late")
    assert result["rows"] == 2500 and result["accuracy"] > 0.95 > result["baseline_accuracy"]
    stats = server.json("stats", "m")
    assert stats["log_loss"] == pytest.approx(result["log_loss"])
    assert [column["type"] for column in stats["columns"]] == [
        "number", "category", "number", "date", "boolean"]
    return server


def test_predicts_as_csv_and_json_and_explains(taught):
    rows = read_csv(predict(taught, "--keep", "late"))
    assert list(rows[0])[:2] == ["prediction", "probability"]
    assert np.mean([row["prediction"] == row["late"] for row in rows]) > 0.97
    assert [row["late"] for row in rows] == FRESH["late"]
    as_json = taught.json("table", "predict", "m", "fresh.csv")["rows"]
    assert np.allclose([row["probabilities"]["yes"] for row in as_json],
                       [float(row["p_yes"]) for row in rows], atol=1e-5)

    assert taught.json("table", "explain", "m")["columns"][0]["column"] == "weight"
    assert "points for yes" in taught.cli("table", "explain", "m").stdout
    columns = taught.json("table", "explain", "m", "--top", 1)["columns"]
    assert ["values" in column for column in columns[:2]] == [True, False]


def test_a_file_saved_another_way_and_in_parts_teaches_the_same(taught):
    other = {name.title(): cells for name, cells in reversed(ORDERS.items())}
    other["Weight"] = [str(weight).replace(".", ",") for weight in other["Weight"]]
    other["Price"] = [str(price).replace(".", ",") for price in other["Price"]]
    other["Placed"] = [".".join(reversed(day.split("-"))) for day in other["Placed"]]
    other["Carrier"] = [carrier.upper() for carrier in other["Carrier"]]
    first = "\ufeffOrders of 2024\n\n" + as_csv(other, 0, 900, delimiter=";")
    learn(taught, first, "--label", "late", name="other")
    indexed = {"": list(range(2500))} | ORDERS
    assert learn(taught, as_csv(indexed, 900), name="other")["total_rows"] == 2500
    assert predict(taught, name="other") == predict(taught)


def test_predicts_a_number_within_its_margin(server):
    rng = np.random.default_rng(1)
    hour = rng.integers(0, 2400, 3000)
    units = (50 + 20 * np.cos(hour * np.pi / 12) + rng.normal(0, 1, 3000)).round()
    table = {"id": list(range(3000)), "hour": hour.tolist(), "units": units.tolist()}
    flags = ["--label", "units", "--type", "hour=cyclic:24", "--ignore", "id"]
    result = learn(server, as_csv(table, 0, 2000), *flags)
    assert result["mae"] < 1.3 and result["baseline_mae"] > 12 and "accuracy" not in result
    rows = read_csv(predict(server, table={"hour": table["hour"][2000:]}))
    inside = [float(r["low"]) <= u <= float(r["high"]) for r, u in zip(rows, units[2000:])]
    assert 0.84 < np.mean(inside) < 0.96


def test_the_label_type_and_the_rule_can_be_chosen(server):
    stars = as_csv({"x": list(range(50)), "stars": [1 + x % 5 for x in range(50)]})
    result = server.cli("table", "learn", "m", "-", "--label", "stars", stdin=stars)
    assert "taken as classes" in result.stderr
    assert "mae" in learn(server, stars, "--label", "stars", "--type", "stars=number", name="n")
    flags = ["--label", "late", "--rule", "rogers", "--no-evolve"]
    assert learn(server, as_csv(ORDERS), *flags, name="r")["accuracy"] > 0.85
    stats = server.json("stats", "r")
    assert (stats["rule"], stats["evolve"]) == ("rogers", False)


def test_a_bad_file_is_refused_before_any_row_goes_in(server):
    def with_last(column, cell):
        return as_csv(ORDERS | {column: ORDERS[column][:-1] + [cell]})

    assert "--label" in refused(server, "learn", as_csv(ORDERS), exit_code=2)
    assert "it has weight, carrier" in refused(server, "learn", as_csv(ORDERS), "--label", "lat")
    ids = as_csv(ORDERS | {"late": [f"order {i}" for i in range(2500)]})
    for text, cause in [
        (with_last("weight", "heavy"), 'line 2501, column "weight"'),
        (with_last("weight", 1e200), 'line 2501, column "weight"'),
        (ids, "1024 classes"),
        ("x,late\n1,\n2,NA\n", "no row with a label"),
    ]:
        assert cause in refused(server, "learn", text, "--label", "late")
    assert not server.api.ListMemories().memories


def test_a_file_or_flag_that_does_not_fit_the_memory_is_refused(taught):
    renamed = as_csv({name.replace("weight", "mass"): cells for name, cells in FRESH.items()})
    assert '--ignore "mass"' in refused(taught, "learn", renamed)
    assert "--allow-absent-columns" in refused(taught, "learn", renamed, "--ignore", "mass")
    assert '"weight"' in refused(taught, "predict", renamed)
    for flags in (["--label", "gift"], ["--rule", "rogers"], ["--type", "price=category"]):
        assert "differs" in refused(taught, "learn", as_csv(FRESH), *flags)
    assert '--ignore "gift" differs' in refused(taught, "learn", as_csv(FRESH), "--ignore", "gift")
    both = ["--type", "gift=category", "--ignore", "Gift"]
    assert "disagree" in refused(taught, "learn", as_csv(FRESH), *both)
    assert taught.json("stats", "m")["rows"] == 2500
    allowed = taught.cli("table", "predict", "m", "-", "--allow-absent-columns", stdin=renamed)
    assert len(read_csv(allowed.stdout)) == 1200


def test_a_load_that_stops_halfway_resumes_without_doubling(tmp_path):
    # The classes of the last rows do not fit the budget.
    table = ORDERS | {"late": ORDERS["late"][:2300] + [f"c{i}" for i in range(200)]}
    with Server(tmp_path, "--memory-budget", "16MiB") as server:
        message = refused(server, "learn", as_csv(table), "--label", "late")
        assert "2048 rows went in" in message
        server.flags = []
        server.restart()
        request_id = message.split()[-1]
        resumed = learn(server, as_csv(table), "--label", "late", "--request-id", request_id)
        assert resumed["total_rows"] == 2500


def test_labels_stay_text_and_long_cells_are_taken(server):
    table = {"note": ["é" * 600_000, "short"] * 3, "x": [1, 2] * 3, "y": ["=1+1", "@x"] * 3}
    learn(server, as_csv(table), "--label", "y")
    assert {row["prediction"] for row in read_csv(predict(server, table=table))} <= {"'=1+1", "'@x"}


def test_answers_a_pipe_row_by_row(taught):
    lines = as_csv(FRESH, 0, 3).splitlines(keepends=True)
    with subprocess.Popen([BUILD / "bin/sdm", "table", "predict", "m", "-"], text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=taught.cli_environment()) as process:
        process.stdin.write(lines[0] + lines[1])
        assert process.stdout.readline().startswith("prediction,")
        answers = [process.stdout.readline()]
        for line in lines[2:]:
            process.stdin.write(line)
            answers.append(process.stdout.readline())
    assert answers == predict(taught).splitlines(keepends=True)[1:4]


def test_a_decimal_comma_settles_later_files(server):
    rows = "".join(f"{i % 9 + 1}.804,50\t{'dear' if i % 9 > 4 else 'cheap'}\n" for i in range(200))
    learn(server, "price\ty\n" + rows, "--label", "y")
    server.restart()

    def answer(price):
        text = f"price\tnote\n{price}\tx\n"
        return server.json("table", "predict", "m", "-", stdin=text)["rows"][0]

    assert answer("7.804") == answer("7804") == answer("7804.0")
    assert answer("7.804")["prediction"] == "dear"


def test_a_later_file_must_keep_the_units_of_the_first(server):
    header = "weight,damp,age,price\n"
    learn(server, header + "2 kg,10%,1,$3\n90 kg,20%,2,$70\n" * 50, "--label", "price")
    server.restart()

    def run(command, row, exit_code=0):
        return server.cli("table", command, "m", "-", stdin=header + row, exit_code=exit_code)

    assert run("predict", "90 kg,20%,2,").stdout == run("predict", "90,20%,2 years,").stdout
    for row, why in [
        ("90 g,20%,2,", 'is not in "kg"'),
        ("90 kg,20,2,", 'is not in "%"'),
        ("90 kg,20%,2%,", "without %"),
    ]:
        for command in ("predict", "learn"):
            assert why in run(command, row + "$70", 1).stderr
    assert 'is not in "$"' in run("learn", "90 kg,20%,2,€70", 1).stderr
    assert server.json("stats", "m")["rows"] == 100


def test_learning_lists_the_classes(server):
    assert learn(server, "x,y\n1,ok\n2,late\n3,ok.\n", "--label", "y")["classes"] == [
        "ok", "late", "ok."
    ]


def test_words_for_missing_are_names_where_declared_and_stay_so(server):
    table = {"region": ["NA", "EU", ""] * 60, "kind": ["a", "NA", "Na", "b"] * 45,
             "y": ["NA", "Null", "K"] * 60}
    flags = ["--label", "y", "--type", "y=category", "--type", "region=category"]
    learn(server, as_csv(table, 0, 90), *flags)
    assert learn(server, as_csv(table, 90))["rows"] == 90
    learn(server, as_csv(table), *flags, name="whole")
    answers = predict(server, table=table)
    assert answers == predict(server, name="whole", table=table)
    assert [row["prediction"] for row in read_csv(answers)] == table["y"]
    categories = {column["column"]: {value.get("category") for value in column["values"]}
                  for column in server.json("table", "explain", "m")["columns"]}
    assert categories == {"region": {"NA", "EU", None}, "kind": {"a", "b", "Na", None}}

    plain = learn(server, "x,y\n1,Na\n2,NA\n3,K\n", "--label", "y", name="plain")
    assert plain["unlabelled_rows"] == 1 and server.json("stats", "plain")["classes"] == ["Na", "K"]


def test_finds_codes_and_ignores_a_list_of_columns(server):
    table = {"zip": ["01234", "98765"], "hour": ["07", "12"], "count": ["007", "1234"],
             "a": [1, 2], "b": [1, "x"], "c,d": [1, 2], "y": ["u", "v"]}
    learn(server, as_csv(table), "--label", "y", "--ignore", "a,b", "--ignore", "c,d")
    types = [column["type"] for column in server.json("stats", "m")["columns"]]
    assert types == ["category", "number", "number"] + 3 * ["ignored"]


def test_a_name_cannot_steer_a_terminal(server):
    forged = "a\nrows 9\x1b[2J\x9b\u202eé"
    (server.folder / "t.csv").write_text(as_csv({"x": [1, 2], "y": [forged, "b"]}))
    server.cli("table", "learn", "m", "t.csv", "--label", "y", "--header-line", 1)
    shown = "a?rows 9?[2J??é"
    assert shown in server.cli("stats", "m").stdout
    assert server.cli("stats", "m", "--json").stdout.isascii()
    command = ["table", "predict", "m", "t.csv", "--keep", "y", "--header-line", "1"]
    assert read_csv(server.cli(*command).stdout)[0]["y"] == forged
    screen, terminal = pty.openpty()
    subprocess.run([BUILD / "bin/sdm", *command], stdout=terminal, cwd=server.folder,
                   env=server.cli_environment(), check=True)
    text = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert shown in text and "\x1b" not in text


def test_an_interrupted_command_leaves_no_part_of_its_file(taught):
    folder = taught.folder / "out"
    folder.mkdir()
    command = [BUILD / "bin/sdm", "table", "predict", "m", "-", "--out", folder / "p.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=taught.cli_environment()) as process:
        process.stdin.write(as_csv(FRESH, 0, 3).encode())
        process.stdin.flush()
        files = Path(f"/proc/{process.pid}/fd")

        def has_opened_it():
            with contextlib.suppress(FileNotFoundError):  # Another file was closed meanwhile.
                return any(str(folder) in os.readlink(file) for file in files.iterdir())

        wait_for(has_opened_it)
        process.send_signal(signal.SIGTERM)
        process.wait()
    assert not list(folder.iterdir())
