"""`sdm table`, against a real server."""

import subprocess

import numpy as np
import pytest

from harness.api import BUILD
from harness.server import Server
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
        (ids, "256 classes"),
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
        request_id = message.split("--request-id ")[1].split(";")[0]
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
