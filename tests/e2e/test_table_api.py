"""TableService, as any language's gRPC client sees it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness.api import refusal
from harness.server import Server
from harness.tables import as_columns, orders

ORDERS = orders(1500)
FRESH = orders(200, seed=2)


def create(server, name="m", table=ORDERS, label="late", **config):
    config.setdefault("columns", [{"name": column} for column in table if column != label])
    return server.api.CreateTableMemory(name=name, config={"label": label} | config).table_memory


def learn(server, first=0, end=None, name="m", **fields):
    return server.api.LearnTable(name=name, columns=as_columns(ORDERS, first, end), **fields)


def predict(server, name="m"):
    return server.api.PredictTable(name=name, columns=as_columns(FRESH))


def describe(server, name="m"):
    return server.api.GetTableMemory(name=name).table_memory


def test_learns_predicts_and_explains(server):
    create(server)
    assert "FAILED_PRECONDITION" in refusal(predict, server)
    score = learn(server).class_score
    assert score.accuracy > 0.95 > 0.7 > score.baseline_accuracy
    assert score.log_loss < score.baseline_log_loss / 3
    memory = describe(server)
    assert memory.score.auc > 0.99
    memory.score.ClearField("auc")
    assert (memory.rows, memory.score) == (1500, score)
    # Number, category, number, date, boolean.
    assert [column.type for column in memory.config.columns] == [1, 2, 1, 4, 3]

    reply = predict(server)
    probabilities = np.reshape(reply.probabilities, (200, 2))
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert list(reply.class_indexes) == list(probabilities.argmax(axis=1))
    assert np.mean(np.array(reply.classes)[reply.class_indexes] == FRESH["late"]) > 0.97
    assert min(reply.evidence_rows) > 0 and min(reply.selected_counts) > 10

    columns = server.api.ExplainTable(name="m").columns
    assert [column.column for column in columns[:2]] == ["weight", "carrier"]
    assert columns[0].share + columns[1].share > 0.9
    assert (columns[1].values[0].category, columns[1].values[0].favoured_class) == ("sea", "yes")


def test_one_row_a_call_in_any_order_of_columns_is_the_same(server):
    create(server)
    learn(server, 0, 120)
    create(server, "single", dict(reversed(ORDERS.items())))
    for row in range(120):
        columns = [c | {"name": c["name"].upper()} for c in as_columns(ORDERS, row, row + 1)]
        server.api.LearnTable(name="single", columns=columns[::-1])
    assert predict(server, "single") == predict(server)
    assert describe(server, "single").score == describe(server).score


@pytest.mark.parametrize("crash", [False, True])
def test_a_restart_and_a_retry_change_nothing(server, crash):
    create(server, "steady")
    learn(server, name="steady")
    create(server)
    first = learn(server, 0, 700, request_id="r")
    server.restart(crash=crash)
    assert learn(server, 0, 700, request_id="r") == first
    assert "request_id" in refusal(learn, server, 0, 701, request_id="r")
    learn(server, 700)
    assert predict(server) == predict(server, "steady")


def test_a_restored_or_cloned_memory_goes_on_alike(server):
    old = create(server).memory.id
    learn(server, 0, 700)
    parts = server.api.BackupMemory(name="m")
    server.api.RestoreMemory([{"name": "restored", "data": part.data} for part in parts])
    server.api.CloneMemory(name="m", new_name="clone")
    for name in ("m", "restored", "clone"):
        learn(server, 700, name=name)
    assert predict(server, "restored") == predict(server, "clone") == predict(server)
    assert "NOT_FOUND" in refusal(learn, server, name="clone", memory_id=old)


def test_writers_that_all_bring_new_categories_lose_nothing(server):
    create(server, table={"word": 0, "late": 0})

    def teach(writer):
        for call in range(10):
            table = {"word": [f"w{writer}-{call}"] * 5, "late": [f"c{writer}"] * 5}
            server.api.LearnTable(name="m", columns=as_columns(table))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(teach, range(6)))
    before = describe(server)
    assert (before.rows, len(before.classes)) == (300, 6)
    assert describe(server.restart(crash=True)).score == before.score


def test_whole_numbers_turn_out_to_be_a_quantity(server):
    table = {"x": list(range(60)), "y": [7 * x % 60 for x in range(60)]}
    create(server, table=table, label="y")
    early = server.api.LearnTable(name="m", columns=as_columns(table, 0, 10))
    assert early.HasField("class_score") and len(describe(server).classes) == 10
    late = server.api.LearnTable(name="m", columns=as_columns(table, 10))
    assert not late.HasField("class_score")
    create(server, "declared", table, "y", label_type="LABEL_TYPE_NUMBER")
    server.api.LearnTable(name="declared", columns=as_columns(table))
    assert describe(server).score == describe(server, "declared").score
    assert describe(server).score.scored_rows == 59


@pytest.mark.parametrize("config, cause", [
    ({"label": ""}, "label is empty"),
    ({"columns": []}, 'no column to predict "late" from'),
    ({"columns": [{"name": "late"}]}, "named twice"),
    ({"columns": [{"name": "x" * 300}]}, "the limit is 256"),
    ({"columns": [{"name": f"c{i}"} for i in range(4353)]}, "the limit is 4352"),
    ({"columns": [{"name": "hour", "type": "COLUMN_TYPE_CYCLIC"}]}, "give a positive one"),
    ({"columns": [{"name": "x", "type": 99}]}, "type 99"),
    ({"locations": 0}, "locations is 0"),
    ({"rule": "TABLE_RULE_ROGERS", "label_type": "LABEL_TYPE_NUMBER"}, "cannot predict a number"),
])
def test_refuses_bad_settings(server, config, cause):
    message = refusal(create, server, **config)
    assert message.startswith("INVALID_ARGUMENT") and cause in message
    assert not server.api.ListMemories().memories


def test_refuses_bad_batches_whole(server):
    create(server)
    learn(server, 0, 50)
    before = describe(server)
    for table, cause in [
        ({}, "no columns"),
        ({"weight": ["1", "heavy"], "late": ["no", "no"]}, 'row 1, column "weight": "heavy"'),
        ({"weight": [1e101], "late": ["no"]}, "beyond the limit"),
        ({"wieght": [1], "late": ["no"]}, 'no column "wieght"'),
        ({"late": [f"c{i}" for i in range(1023)]}, "limit of 1024"),
        ({"late": ["x" * 100_000]}, "longer than the 256 bytes"),
        ({"carrier": ["x" * 200] * 6000, "late": ["no"] * 6000}, "send it as several"),
        ({"weight": [1], "WEIGHT": [1], "late": ["no"]}, 'no column "WEIGHT" beside'),
        ({"weight": [1, 2], "late": ["no"]}, "has 2"),
        ({"weight": [1] * 8193, "late": ["no"] * 8193}, "at most 8192"),
    ]:
        message = refusal(server.api.LearnTable, name="m", columns=as_columns(table))
        assert message.startswith("INVALID_ARGUMENT") and cause in message and len(message) < 400
    assert describe(server) == before


def test_packed_texts_are_the_listed_ones_and_bad_ends_are_refused(server):
    create(server, table={"x": [], "y": []}, label="y")

    def learn_packed(ends, **more):
        labels = {"name": "y", "packed_texts": "éclairpie", "text_ends": ends} | more
        server.api.LearnTable(name="m", columns=[{"name": "x", "numbers": [1, 2, 3]}, labels])

    for ends in [[7, 7, 9], [7, 7, 11], [8, 7, 10], [1, 7, 10], []]:
        assert "text_ends must" in refusal(learn_packed, ends)
    assert "text_ends must" in refusal(learn_packed, [7, 10], texts=["tart"])
    learn_packed([7, 7, 10])
    assert list(describe(server).classes) == ["éclair", "pie"]


def test_growth_past_the_budget_is_refused(tmp_path):
    with Server(tmp_path, "--memory-budget", "16MiB") as server:
        create(server)
        learn(server, 0, 50)
        classes = as_columns({"late": [f"c{i}" for i in range(200)]})
        assert "RESOURCE_EXHAUSTED" in refusal(server.api.LearnTable, name="m", columns=classes)
        assert learn(server, 50, 60).rows == 10


def test_spellings_of_a_class_merge_and_codes_stay_apart(server):
    labels = ["Rain", "rain", "7", "7.0", "07", "1.1", "1.10", "-2.00", "-2"]
    create(server, table={"x": [], "y": []}, label="y", label_type="LABEL_TYPE_CLASSES")
    columns = [{"name": "x", "numbers": range(len(labels))}, {"name": "y", "texts": labels}]
    server.api.LearnTable(name="m", columns=columns)
    assert list(describe(server).classes) == ["Rain", "7", "07", "1.1", "1.10", "-2.00"]


def test_words_for_missing_decide_no_type_and_are_names_where_declared(server):
    table = {"x": ["null", "NA", "1", "?", "2", "3"], "kind": ["a", "NA", "a", "NA", "", "b"],
             "y": ["K", "N/A", "K", "Na", "NA", ""]}
    for name, step in [("m", 6), ("single", 1)]:
        create(server, name, table, "y")
        for row in range(0, 6, step):
            server.api.LearnTable(name=name, columns=as_columns(table, row, row + step))
    whole, single = describe(server), describe(server, "single")
    assert (whole.rows, list(whole.classes)) == (3, ["K", "Na"])
    assert [column.type for column in whole.config.columns] == [1, 2]  # Number, category.
    assert (single.classes, single.score) == (whole.classes, whole.score)

    columns = [{"name": "x"}, {"name": "kind", "type": "COLUMN_TYPE_CATEGORY"}]
    create(server, "declared", table, "y", columns=columns, label_type="LABEL_TYPE_CLASSES")
    assert server.api.LearnTable(name="declared", columns=as_columns(table)).rows == 5
    reply = server.api.PredictTable(name="declared", columns=as_columns({"kind": ["NA", "null"]}))
    assert list(reply.unfamiliar_cells) == [0, 1]


def test_first_writers_that_race_to_settle_the_schema_all_succeed(server):
    names = [f"c{writer}" for writer in range(8)]
    create(server, table=dict.fromkeys([*names, "late"]))

    def teach(name):
        server.api.LearnTable(name="m", columns=as_columns({name: ["5 kg"], "late": ["no"]}))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(teach, names))
    memory = describe(server.restart(crash=True))
    assert (memory.rows, [column.unit for column in memory.config.columns]) == (8, ["kg"] * 8)


def test_a_first_gap_is_unfamiliar_and_a_new_id_is_not(server):
    table = ORDERS | {"id": [f"order {row}" for row in range(1500)]}
    create(server, table=table)
    server.api.LearnTable(name="m", columns=as_columns(table, 0, 300))
    rows = {name: cells[:1] * 3 for name, cells in ORDERS.items()} | {"id": ["new"] * 3}
    rows["placed"][1] = ""
    rows["carrier"][2] = "drone"
    reply = server.restart().api.PredictTable(name="m", columns=as_columns(rows))
    assert list(reply.unfamiliar_cells) == [0, 1, 1]


def test_many_classes_shorten_the_longest_call(server):
    table = {"x": list(range(1025)), "late": [f"c{row % 256}" for row in range(1025)]}
    create(server, table=table, locations=64)
    early = {"name": "m", "request_id": "a", "columns": as_columns(table | {"late": ["c0"] * 1025})}
    first_outcome = server.api.LearnTable(**early)
    message = refusal(server.api.LearnTable, name="m", columns=as_columns(table))
    assert "with 256 classes, send at most 1024" in message
    assert server.api.LearnTable(name="m", columns=as_columns(table, 1)).rows == 1024
    assert server.api.LearnTable(**early) == first_outcome  # A repeat is never too long.
