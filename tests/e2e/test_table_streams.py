"""What a table on a live stream needs: late labels, new columns, text and recent scores."""

import numpy as np
import pandas as pd
import pytest

import sdm
from harness.api import refusal
from harness.metrics import METRICS, scrape
from harness.server import Server
from harness.tables import as_csv, orders, read_csv

LATER = orders(1500, seed=2) | {"order": [f"o{i}" for i in range(1500)]}


def run(server, command, table, *flags, **options):
    return server.cli("table", command, "m", "-", *flags, stdin=as_csv(table), **options)


def report(server, command, table, *flags):
    return server.json("table", command, "m", "-", *flags, stdin=as_csv(table))


def only(table, *names):
    return {name: table[name] for name in names}


@pytest.fixture
def taught(server):
    run(server, "learn", orders(300), "--label", "late")
    return server


def test_late_labels_score_what_was_served_across_restarts(taught):
    served = read_csv(run(taught, "predict", LATER, "--remember-by", "order").stdout)
    assert [row["order"] for row in served] == LATER["order"]
    run(taught, "learn", orders(300, seed=3))  # The memory moves on meanwhile.
    assert taught.restart(crash=True).json("stats", "m")["remembered_rows"] == 1500
    taught.restart()
    result = report(taught, "label", only(LATER, "late", "price", "order"))
    loss = np.mean([-np.log(float(row[f"p_{late}"])) for row, late in zip(served, LATER["late"])])
    assert result["log_loss"] == pytest.approx(loss, 1e-4)
    stats = taught.restart(crash=True).json("stats", "m")
    assert (stats["rows"], stats["remembered_rows"], result["unknown_keys"]) == (2100, 0, 0)


def test_unknown_and_repeated_keys_are_reported(taught):
    rows = orders(3) | {"id": [7, 8, 7.0]}
    said = run(taught, "predict", rows, "--remember-by", "id").stderr
    assert '"7"' in said and "repeated keys: 1" in said
    labels = {"key": ["8", "8", "9", "7"], "late": ["no", "no", "never seen", ""]}
    assert '"8", "9"' in run(taught, "label", labels).stderr
    stats = taught.json("stats", "m")
    assert (stats["rows"], stats["remembered_rows"], len(stats["classes"])) == (301, 1, 2)
    assert report(taught, "label", labels)["unknown_keys"] == 3
    assert report(taught, "label", {"id": [7], "late": [""]})["rows"] == 0


def test_keys_that_cannot_be_found_change_nothing(taught):
    no_key = orders(2) | {"id": ["a", ""]}
    assert "line 3" in run(taught, "predict", no_key, "--remember-by", "id", exit_code=1).stderr
    assert "no column" in run(taught, "predict", no_key, "--remember-by", "x", exit_code=1).stderr
    assert "--key" in run(taught, "label", no_key, exit_code=1).stderr
    columns = [{"name": "weight", "numbers": [1]}]
    assert "key" in refusal(taught.api.RememberTable, name="m", columns=columns)
    assert taught.json("stats", "m")["remembered_rows"] == 0


def test_python_remembers_and_labels_once(taught):
    rows = pd.DataFrame(LATER)
    with sdm.Client(taught.address) as client:
        memory = sdm.TableMemory.open(client, "m")
        first = memory.predict(rows, remember_by="order", request_id="p")
        memory.learn(orders(300, seed=3))
        again = memory.predict(rows, remember_by="order", request_id="p")
        assert (again.probabilities == first.probabilities).all() and again.repeated_keys == 0
        for _ in range(2):
            result = memory.label_by_key(rows.order, rows.late, request_id="l")
            assert (result.rows, result.unknown_keys) == (1500, 0)
        assert result.score.accuracy == pytest.approx((first.values == rows.late).mean())
        with pytest.warns(sdm.SdmWarning, match="o1"):
            assert memory.label_by_key("o1", "no").unknown_keys == 1


def test_a_column_is_added_to_a_living_memory(taught):
    def with_strike(seed):
        table = orders(1500, seed)
        strike = np.random.default_rng(seed + 9).random(1500) < 0.3
        return table | {"late": np.where(strike, "yes", table["late"]), "strike": strike * 1}

    run(taught, "predict", LATER, "--remember-by", "order")
    assert "--add-columns" in run(taught, "learn", with_strike(4), exit_code=1).stderr
    assert "strike" in run(taught, "learn", with_strike(4), "--add-columns").stderr
    assert report(taught.restart(crash=True), "label", only(LATER, "order", "late"))["rows"] == 1500
    fresh = with_strike(5)
    predicted = [row["prediction"] for row in read_csv(run(taught, "predict", fresh).stdout)]
    assert np.mean(predicted == fresh["late"]) > 0.95


@pytest.mark.parametrize("good, bad, others, space", [
    ("Great", "awful", "the a film plot was and very quite story actors music long", " "),
    ("ОТЛИЧНО", "ужасно", "это был очень фильм и сюжет музыка актёры долго вчера кино да", " "),
    ("好", "差", "这 部 电 影 的 故 事 音 乐 演 员 很", ""),
])
def test_free_text_is_recognised_learned_and_explained(server, good, bad, others, space):
    def reviews(seed, spell):
        rng = np.random.default_rng(seed)
        liked = rng.random(400) < 0.5
        words = [[*rng.choice(others.split(), 7), spell(good if yes else bad)] for yes in liked]
        texts = [space.join(rng.permutation(some)) + "." for some in words]
        return {"review": texts, "seat": rng.random(400), "liked": np.where(liked, "yes", "no")}

    learned = report(server, "learn", reviews(1, str), "--label", "liked")
    assert [column["type"] for column in learned["columns"]] == ["text", "number"]
    fresh = reviews(2, str.swapcase)
    predicted = [row["prediction"] for row in read_csv(run(server, "predict", fresh).stdout)]
    assert np.mean(predicted == fresh["liked"]) > 0.97
    top = server.restart().json("table", "explain", "m")["columns"][0]
    assert {(word["category"], word["favoured_class"]) for word in top["values"][:2]} == {
        (good.lower(), "yes"), (bad, "no")}


def test_a_category_can_be_declared_text_later(server):
    tags = {"tags": ["red big", "blue big", "red small"] * 40, "y": ["a", "b", "a"] * 40}
    assert report(server, "learn", tags, "--label", "y")["columns"][0]["type"] == "category"
    run(server, "learn", tags, "--type", "tags=text")
    [row] = read_csv(run(server.restart(), "predict", {"tags": ["Blue, tiny"]}).stdout)
    assert row["prediction"] == "b"


def test_a_thousand_classes(server):
    items = np.arange(3000) % 1000
    rows = {"title": [f"the new item{i} is here" for i in items], "y": [f"c{i}" for i in items]}
    run(server, "learn", rows, "--label", "y")
    with sdm.Client(server.address) as client:
        assert np.mean(sdm.TableMemory.open(client, "m").predict(rows).values == rows["y"]) > 0.95
    assert len(run(server, "predict", {"title": rows["title"][:500]}).stdout.splitlines()) == 501


def test_stats_and_the_metrics_have_recent_and_lifetime_scores(tmp_path):
    with Server(tmp_path, *METRICS) as server:
        run(server, "learn", orders(500), "--label", "late", "--label-delay", "5")
        latest = report(server, "learn", orders(1000, seed=2))
        stats = server.json("stats", "m")
        assert stats["label_delay"] == 5
        assert stats["recent_log_loss"] == pytest.approx(latest["log_loss"], 1e-5)
        assert 0.9 < stats["auc"] < stats["recent_auc"]
        series = 'sdm_memory_score{kind="table",measure="auc",memory="m",window="%s"}'
        for window, figure in [("recent", "recent_auc"), ("lifetime", "auc")]:
            assert scrape(server)[series % window] == pytest.approx(stats[figure])
