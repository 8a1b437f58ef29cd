"""The Python client in worker processes."""

import os
import pickle
import sys

import numpy as np
import pytest

import sdm
from harness.api import REPOSITORY
from harness.server import Server
from harness.tools import need, run

TOKEN = "secret-0123456789"

SCRIPT = """
import multiprocessing, sys
import numpy as np, sdm

def recall(memory):
    return memory.read(np.ones(64)).data.all().item()

def count(_):
    return len(sdm.Client(timeout=5).memories())

def count_inherited(_):
    with client:
        return len(client.memories())

def attempt(pool, work, argument=None):
    try:
        print(pool.map_async(work, [argument] * 3).get(30))
    except sdm.FailedPreconditionError as error:
        print(error)

if __name__ == "__main__":
    client = sdm.Client(timeout=5)
    with multiprocessing.get_context("fork").Pool(2) as early:
        attempt(early, count_inherited)
        memory = sdm.BinaryMemory.create(client, "m", address_bits=64)
        memory.write(np.ones(64))
        attempt(early, recall, memory)
    with multiprocessing.get_context("spawn").Pool(1) as spawned:
        attempt(spawned, recall, memory)
    for _ in range(5):  # These keep a call open, which must not hold up the fork.
        recall(memory)
    with multiprocessing.get_context("fork").Pool(2) as late:
        for work in (count, count_inherited, recall):
            attempt(late, work, memory)
    print(recall(memory))
"""


@pytest.mark.parametrize("libraries", ["debian", "current"])
def test_workers_work_or_fail_at_once_with_the_mend(server, libraries):
    python = sys.executable
    if libraries == "current":
        python = need(os.environ.get("SDM_TEST_NEW_PYTHON"), "SDM_TEST_NEW_PYTHON")
    script = server.folder / "workers.py"
    script.write_text(SCRIPT)
    environment = server.cli_environment() | {"PYTHONPATH": str(REPOSITORY / "client/python")}
    lines = run(python, script, env=environment).splitlines()
    assert lines[:3] == ["[0, 0, 0]", "[True, True, True]", "[True, True, True]"]
    assert all("was forked" in line and "'spawn'" in line for line in lines[3:6])
    assert lines[6:] == ["True"]


def sent(value):
    return pickle.loads(pickle.dumps(value))


def test_every_kind_of_memory_and_its_results_can_be_sent(client):
    binary = sdm.BinaryMemory.create(client, "binary", address_bits=64)
    assert sent(sent(binary).write(np.ones(64))).rows == 1
    assert sent(sent(binary).read(np.ones(64))).data.all()
    assert sent(binary.stats()).writes == 1

    table = sdm.TableMemory.create(client, "table", label="y", columns=["x"])
    assert sent(sent(table).learn([{"x": 1, "y": "a"}] * 3)).rows == 3
    assert sent(sent(table).predict({"x": 1})).values == "a"
    assert sent(table.explain()) == table.explain()

    series = sdm.SequenceMemory.create(client, "series", columns=1)
    sent(series).learn([5] * 20)
    assert sent(sent(series).predict([5] * 20, 1)).rows == pytest.approx(5)

    curve = sdm.ContinuousMemory.create(client, "curve", address_width=1, data_width=1)
    sent(curve).write([[0], [1]], [[2], [2]])
    assert sent(sent(curve).read([[0]])).data == pytest.approx(2)

    assert sent(client.memories()) == client.memories()
    copy = sent(binary)
    binary.delete()
    sdm.BinaryMemory.create(client, "binary", address_bits=64)
    with pytest.raises(sdm.NotFoundError) as gone:
        copy.stats()
    assert (type(sent(gone.value)), str(sent(gone.value))) == (sdm.NotFoundError, str(gone.value))


def test_a_client_is_sent_with_its_settings_and_without_a_token_that_it_found(
    tmp_path, monkeypatch
):
    with Server(tmp_path, env={"SDM_ADMIN_TOKEN": TOKEN}) as server:
        given = sdm.Client(server.address, token=TOKEN, retry_for=7)
        given.timeout = 9
        assert (sent(given).memories(), sent(given).retry_for, sent(given).timeout) == ([], 7, 9)

        monkeypatch.setenv("SDM_TOKEN", TOKEN)
        monkeypatch.setenv("SDM_SERVER", server.address)
        found = pickle.dumps(sdm.Client())
        monkeypatch.setenv("SDM_TLS", "1")
        encrypted = pickle.dumps(sdm.Client())
        monkeypatch.delenv("SDM_TLS")
        monkeypatch.delenv("SDM_SERVER")
        assert TOKEN.encode() not in found and pickle.loads(found).memories() == []
        assert not pickle.loads(encrypted).is_serving()
