"""Continuous and sequence memories as any gRPC client sees them."""

import re
import subprocess

import numpy as np
import pytest

from harness.api import BUILD, refusal
from harness.sequences import locations, lorenz

MODELS = ["CONTINUOUS_MODEL_LINEAR", "CONTINUOUS_MODEL_PAPER"]
XYZ = {"columns": ["x", "y", "z"]}


def exported(api, name, field, width):
    parts = api.ExportContinuousMemory(name=name)
    return np.concatenate([getattr(part.locations, field) for part in parts]).reshape(-1, width)


def test_the_paper_model_equals_its_equations_after_every_write(server):
    api, random = server.api, np.random.default_rng(0)
    settings = {"model": "CONTINUOUS_MODEL_PAPER", "seed": 7}
    api.CreateContinuousMemory(
        name="m", config={"address_width": 8, "data_width": 2, "settings": settings}
    )
    w, m, n = exported(api, "m", "addresses", 8), np.zeros((100, 2)), np.ones((100, 1))

    def shares(address, temperature):
        squares = ((w - address) ** 2).sum(axis=1, keepdims=True)
        weights = np.exp(-(squares - squares.min()) / temperature)
        return weights / weights.sum()

    for temperature in np.geomspace(1, 0.01, 50):
        address, data, query = (random.uniform(-1, 1, width) for width in (8, 2, 8))
        api.WriteContinuous(
            name="m", addresses=address, data=data, temperature={"start": temperature}
        )
        p = shares(address, temperature)
        w, n, m = w + p / n * (address - w), n + p, m + 0.5 * p * (data - m)
        assert np.abs(exported(api, "m", "addresses", 8) - w).max() < 1e-12
        assert np.abs(exported(api, "m", "data", 2) - m).max() < 1e-12
        assert np.abs(exported(api, "m", "writes", 1) + 1 - n).max() < 1e-12
        answer = api.ReadContinuous(name="m", addresses=query).data
        assert np.abs(answer - (shares(query, temperature) * m).sum(axis=0)).max() < 1e-12


def test_a_function_is_learned_once_through_retries_and_a_crash(server):
    random = np.random.default_rng(0)
    at, queries = random.uniform(0, 1000, (2000, 2)), random.uniform(100, 900, (50, 2))

    def height(points):
        return np.sin(points[:, 0] / 200) * points[:, 1] / 1000

    server.api.CreateContinuousMemory(name="m", config={"address_width": 2, "data_width": 1})
    for _ in range(2):
        write = {"addresses": at.ravel(), "data": height(at), "request_id": "once"}
        assert server.api.WriteContinuous(name="m", **write).rows == 2000
        server.restart(crash=True)
    reply = server.api.ReadContinuous(name="m", addresses=[*queries.ravel(), 9000, 9000])
    assert np.abs(reply.data[:-1] - height(queries)).max() < 0.01
    assert max(reply.distances[:-1]) < 0.2 and reply.distances[-1] > 20

    assert server.json("stats", "m")["writes"] == 2000
    server.cli("export", "m", "out")
    assert np.array_equal(np.load(server.folder / "out/addresses.npy"), at)
    assert np.array_equal(np.load(server.folder / "out/data.npy"), height(at)[:, None])


def test_the_cpp_example_learns_in_several_calls(server):
    output = subprocess.check_output([BUILD / "bin/sdm_example_arm", server.address], text=True)
    error, near, far = map(float, re.findall(r": (\S+)", output))
    assert error < 0.02 and near < 0.1 and far > 1


def test_a_large_export_comes_in_parts(server):
    settings = {"model": "CONTINUOUS_MODEL_PAPER", "locations": 3000}
    server.api.CreateContinuousMemory(
        name="m", config={"address_width": 300, "data_width": 1, "settings": settings}
    )
    assert len(server.api.ExportContinuousMemory(name="m")) > 1
    assert len(np.unique(exported(server.api, "m", "addresses", 300), axis=0)) == 3000
    server.api.channel.close()  # Or the server would wait for this idle client before it stops.


@pytest.mark.parametrize("model", MODELS)
def test_training_that_is_stopped_and_resumed_equals_training_that_never_was(server, model):
    rows = lorenz(1500)
    for name in ("steady", "broken"):
        config = XYZ | {"settings": {"model": model, "locations": 300}}
        server.api.CreateSequenceMemory(name=name, config=config)
    server.api.LearnSequence(name="steady", rows=rows.ravel())

    def through_a_backup():
        server.cli("backup", "broken", "file")
        server.cli("delete", "broken")
        server.cli("restore", "broken", "file")

    def crash():
        server.restart(crash=True)

    stops = [(2, server.restart), (333, crash), (700, through_a_backup), (1500, crash)]
    first = 0
    for end, interrupt in stops:
        piece = {"rows": rows[first:end].ravel(), "first_row": first, "request_id": str(first)}
        outcome = server.api.LearnSequence(name="broken", recording="live", **piece)
        interrupt()
        if interrupt != through_a_backup:
            assert server.api.LearnSequence(name="broken", recording="live", **piece) == outcome
        first = end

    api = server.api
    assert locations(api, "broken") == locations(api, "steady")
    assert api.PredictSequence(name="broken", recording="live", steps=200) == api.PredictSequence(
        name="steady", cue=rows.ravel(), steps=200
    )


def test_continuations_equal_one_call(server):
    api, rows = server.api, lorenz(600)
    api.CreateSequenceMemory(name="m", config=XYZ)
    api.LearnSequence(name="m", rows=rows[:400].ravel())

    whole = api.PredictSequence(name="m", cue=rows.ravel(), steps=50)
    first = api.PredictSequence(name="m", cue=rows.ravel(), steps=20)
    rest = api.PredictSequence(name="m", continuation=first.continuation, steps=30)
    assert [*first.rows, *rest.rows] == list(whole.rows)

    part = api.ScoreSequence(name="m", rows=rows[400:450].ravel(), steps=3)
    both = api.ScoreSequence(
        name="m", rows=rows[450:].ravel(), steps=3, continuation=part.continuation
    )
    assert both == api.ScoreSequence(name="m", rows=rows[400:].ravel(), steps=3)
    truth, last = rows[406:], rows[403:-3]
    expected = (((truth - last) ** 2).mean(axis=0) / truth.var(axis=0)).mean()
    assert both.rows == 194 and both.last_value_nmse == pytest.approx(expected)

    for wrong in (part.continuation, first.continuation[:-1], first.continuation + b"x"):
        assert "continuation" in refusal(api.PredictSequence, name="m", continuation=wrong, steps=1)


def test_bad_calls_name_their_cause_and_change_nothing(server):
    api, nan, one_row = server.api, float("nan"), {"addresses": [0, 0], "data": [0]}
    api.CreateContinuousMemory(name="c", config={"address_width": 2, "data_width": 1})
    limit = api.CreateSequenceMemory(name="s", config=XYZ).sequence_memory.learned.max_call_rows
    create, learn, predict = api.CreateSequenceMemory, api.LearnSequence, api.PredictSequence
    for call, name, fields, expected in [
        (api.CreateContinuousMemory, "n", {}, "INVALID_ARGUMENT: address_width is 0"),
        (create, "n", {}, "columns has 0 names"),
        (create, "n", {"config": XYZ | {"history": 300}}, "history is 300"),
        (create, "n", {"config": XYZ | {"settings": {"model": 9}}}, "model is 9"),
        (create, "n", {"config": XYZ | {"settings": {"gain": 0.1}}}, "linear model has none"),
        (api.WriteContinuous, "c", one_row | {"addresses": [0, nan]}, "row 0, column 1"),
        (api.WriteContinuous, "c", one_row | {"temperature": {"start": 1}}, "has none"),
        (api.WriteContinuous, "s", one_row, "sequence"),
        (api.WriteContinuous, "c", one_row | {"memory_id": "other"}, "NOT_FOUND"),
        (api.ReadContinuous, "c", {"addresses": [0, 0]}, "FAILED_PRECONDITION"),
        (learn, "s", {"rows": [0] * 17 + [np.inf]}, "inf in row 5, column 2"),
        (learn, "s", {"rows": [0] * 16}, "whole number of rows of 3"),
        (learn, "s", {"rows": [0] * 3, "recording": "r", "first_row": 5}, "goes on at row 0"),
        (learn, "s", {"rows": np.zeros(3 * 45_000)}, "send"),
        (predict, "s", {"steps": 1}, "exactly one of"),
        (predict, "s", {"steps": 1, "recording": "r"}, "FAILED_PRECONDITION"),
        (predict, "s", {"steps": 1, "cue": [0] * 12}, "learned nothing"),
        (create, "n", {"config": XYZ | {"periods": [360]}}, "each of the 3 columns"),
        (api.ScoreSequence, "s", {"steps": 1001}, "steps is 1001"),
    ]:
        assert expected in refusal(call, name=name, **fields)
    assert [(m.name, m.changes) for m in api.ListMemories().memories] == [("c", 0), ("s", 0)]
    learn(name="s", rows=lorenz(20).ravel())
    for fields, expected in [
        ({"steps": limit + 1}, f"from 1 to {limit}"),
        ({"steps": limit, "interval": 90}, f"from 1 to {limit // 3}"),
        ({"interval": 100}, "below 100"),
        ({"cue": [0, nan, 0] * 4}, 'no value of "y"'),
    ]:
        assert expected in refusal(predict, name="s", **{"cue": [0] * 12, "steps": 1} | fields)
