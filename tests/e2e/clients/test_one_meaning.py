"""The same cells mean the same through the CLI, Python, C++ and a bare gRPC client.

The spellings are those of docs/files.md.
"""

import re
import subprocess

import grpc
import numpy as np
import pytest

import sdm
from harness.api import BUILD
from harness.tables import as_columns, as_csv
from sdm.v1 import table_pb2, table_service_pb2

DAY = 1706659200  # 2024-01-31
MISSING = ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"]

# Each column's type, its unit, and its cells with what they mean.
COLUMNS = {
    "point": ("number", "", {"-1.5": -1.5, "1e-3": 0.001, "1,234.5": 1234.5, "1 234": 1234,
                             "1'234": 1234, "−2": -2, "(2)": -2, "2-": -2, " 7\u00a0": 7}),
    "comma": ("number", "", {"1,5": 1.5, "1.234,5": 1234.5, "1.234": 1234}),
    "money": ("number", "$", {"$5": 5, "-$1,200.50": -1200.5}),
    "mass": ("number", "kg", {"5 kg": 5, "3.5kg": 3.5}),
    "share": ("number", "%", {"12%": 0.12, "50 %": 0.5}),
    "gaps": ("number", "", {"1": 1, "2": 2} | dict.fromkeys(
        [*MISSING, "-", "--", ".", "none", "NIL"], None)),
    "flag": ("boolean", "", {"true": "true", "FALSE": "false", "-": None}),
    "dmy": ("date", "", {
        "2024-01-31": DAY, "2024/1/31": DAY, "31/01/2024": DAY, "31.01.2024": DAY,
        "31 Jan 2024": DAY, "January 31st, 2024": DAY, "2024-01": DAY - 30 * 86400,
        "2024Q1": DAY - 30 * 86400, "05/01/2024": DAY - 26 * 86400,
        "2024-01-31 17:45+02:00": DAY + 56700}),
    "mdy": ("date", "", {"1/31/24": DAY, "2/1/24": DAY + 86400}),
    "end date": ("date", "", {"20240131": DAY, "45323": DAY + 86400}),
    "at": ("date", "", {"13:45": 49500, "1:45:10.5 PM": 49510.5, "13:45+02:00": 42300}),
    "zip": ("category", "", {"01003": "01003", "98765": "98765"}),
    "order": ("category", "", {str(10**18 + n): str(10**18 + n) for n in range(3)}),
    "town": ("category", "", {"Zürich": "Zürich", " Zu\u0308rich": "Zürich", "none": "none"}
             | dict.fromkeys(MISSING, None)),
}
TYPES = {value: word for word, value in table_pb2.ColumnType.items()}
CLIENTS = ["cli", "python", "cpp", "bare"]


def table_of(rows, seed):
    """The cells, and what they mean."""
    random = np.random.default_rng(seed)
    cells, meant = {}, {}
    for name, (kind, _, spellings) in COLUMNS.items():
        cells[name] = [str(cell) for cell in random.permutation(np.resize(list(spellings), rows))]
        gap = "" if kind in ("category", "boolean") else np.nan
        meant[name] = [gap if spellings[cell] is None else spellings[cell] for cell in cells[name]]
    cells["y"] = meant["y"] = np.where(np.array(meant["point"]) > 0, "up", "down").tolist()
    return cells, meant


class Refusal(Exception):
    """Its text is the server's, from the row on, without what a client adds to the mend."""

    def __init__(self, text):
        text = re.sub(r"line (\d+)", lambda line: f"row {int(line[1]) - 2}", text, count=1)
        super().__init__(re.search(r"row \d+[^;\n]*", text)[0])


def send(way, server, client, cells, learn):
    """Learns the cells, or gives the probabilities of the first class."""
    columns = as_columns(cells)
    if way == "cli":
        command = ["learn", way, "-", "--label", "y"] if learn else ["predict", way, "-"]
        try:
            result = server.json("table", *command, stdin=as_csv(cells))
        except AssertionError as error:
            raise Refusal(str(error)) from None
        return None if learn else [next(iter(r["probabilities"].values())) for r in result["rows"]]
    if way == "python":
        try:
            if all(memory.name != way for memory in client.memories()):
                sdm.TableMemory.create(client, way, label="y", columns=cells)
            memory = sdm.TableMemory.open(client, way)
            return memory.learn(cells) if learn else list(memory.predict(cells).probabilities[:, 0])
        except sdm.InvalidArgumentError as error:
            raise Refusal(str(error)) from None
    if way == "cpp":
        result = subprocess.run(
            [BUILD / "bin/send_cells", way, *(["learn", "y"] if learn else ["predict"])],
            input=table_service_pb2.LearnTableRequest(columns=columns).SerializeToString(),
            capture_output=True, env=server.cli_environment(), timeout=60,
        )
        if result.returncode != 0:
            raise Refusal(result.stderr.decode())
        return table_service_pb2.PredictTableResponse.FromString(result.stdout).probabilities[::2]
    try:
        if all(memory.name != way for memory in client.memories()):
            features = [{"name": name} for name in cells if name != "y"]
            server.api.CreateTableMemory(name=way, config={"label": "y", "columns": features})
        if learn:
            return server.api.LearnTable(name=way, columns=columns)
        return server.api.PredictTable(name=way, columns=columns).probabilities[::2]
    except grpc.RpcError as error:
        raise Refusal(error.details()) from None


def config_of(server, name):
    return server.api.GetTableMemory(name=name).table_memory.config


# The larger table takes several calls in all clients but the bare one.
@pytest.mark.parametrize("rows", [200, 1100])
def test_every_spelling_gives_one_schema_and_the_predictions_of_its_value(server, client, rows):
    (cells, meant), (fresh, fresh_meant) = table_of(rows, 1), table_of(rows, 2)
    declared = [{"name": name, "type": f"COLUMN_TYPE_{kind.upper()}"}
                for name, (kind, _, _) in COLUMNS.items()]
    server.api.CreateTableMemory(name="typed", config={"label": "y", "columns": declared})
    server.api.LearnTable(name="typed", columns=as_columns(meant))
    expected = server.api.PredictTable(name="typed", columns=as_columns(fresh_meant))

    for way in CLIENTS:
        send(way, server, client, cells, learn=True)
        assert config_of(server, way) == config_of(server, "cli"), way
        assert send(way, server, client, fresh, learn=False) == expected.probabilities[::2], way
    assert [(c.name, TYPES[c.type], c.unit) for c in config_of(server, "cli").columns] == [
        (name, f"COLUMN_TYPE_{kind.upper()}", unit) for name, (kind, unit, _) in COLUMNS.items()
    ]


def test_a_boolean_column_takes_every_word_for_true_and_false(server, client):
    cells, _ = table_of(24, 1)
    words = "yes no y n t f on off 1 0 Yes OFF".split() * 2
    for way in CLIENTS:
        send(way, server, client, cells, learn=True)
        plain = send(way, server, client, cells | {"flag": ["true", "false"] * 12}, learn=False)
        assert send(way, server, client, cells | {"flag": words}, learn=False) == plain
        assert send(way, server, client, cells | {"flag": words[::-1]}, learn=False) != plain


def test_every_refusal_is_the_same_and_changes_nothing(server, client):
    for way in CLIENTS:
        send(way, server, client, table_of(60, 1)[0], learn=True)
    later, _ = table_of(1030, 2)
    for column, cell, cause in [
        ("point", "calm", "is not a finite number"),
        ("point", "inf", "is not a finite number"),
        ("point", "1e200", "is beyond the limit of 1e100"),
        ("point", "3,5", "does not fit a column with a decimal point"),
        ("point", "2%", "has a unit, but the column is without %"),
        ("share", "12", 'is not in "%", the column\'s unit'),
        ("mass", "5 lb", 'is not in "kg", the column\'s unit'),
        ("flag", "maybe", "is not true or false"),
        ("dmy", "2023-02-29", "is not a date"),
        ("dmy", "01/15/2024", "does not fit a column of dates in the order dmy"),
    ]:
        spoiled = later | {column: [*later[column][:-1], cell]}
        for way in CLIENTS:
            for learn in (True, False):
                with pytest.raises(Refusal) as refusal:
                    send(way, server, client, spoiled, learn)
                assert str(refusal.value) == f'row 1029, column "{column}": "{cell}" {cause}'
    assert {server.api.GetTableMemory(name=way).table_memory.rows for way in CLIENTS} == {60}


def test_a_last_cell_that_settles_the_spelling_settles_all_the_batches_before_it(server, client):
    cells = {"x": ["1.000", "2.000"] * 1100 + ["2,5"], "y": ["a", "b"] * 1100 + ["a"]}
    for way in CLIENTS:
        send(way, server, client, cells, learn=True)
        assert max(v.high for v in server.api.ExplainTable(name=way).columns[0].values) == 2000


def test_a_typed_number_is_held_to_the_memorys_unit_too(server, client):
    server.cli("table", "learn", "m", "-", "--label", "y", stdin="rate,y\n12%,a\n90%,b\n")
    with pytest.raises(sdm.InvalidArgumentError, match='"12" is not in "%"'):
        sdm.TableMemory.open(client, "m").predict({"rate": 12})


def test_a_bare_client_surveys_several_batches_and_sends_the_format_with_each(server):
    first, second = {"x": ["1.234"], "y": ["a"]}, {"x": ["2,5"], "y": ["b"]}
    parts = [{"columns": as_columns(batch)} for batch in (first, second)]
    head = parts[0] | {"config": {"label": "y"}}
    with pytest.raises(grpc.RpcError, match="twice"):
        server.api.SurveyTable([head, parts[1]])
    survey = server.api.SurveyTable([head, parts[1], *(part | {"again": True} for part in parts)])
    server.api.CreateTableMemory(name="m", config=survey.config)
    for part in parts:
        server.api.LearnTable(name="m", format=survey.format, **part)
    values = server.api.ExplainTable(name="m").columns[0].values
    assert (survey.rows, min(v.low for v in values), max(v.high for v in values)) == (2, 2.5, 1234)
