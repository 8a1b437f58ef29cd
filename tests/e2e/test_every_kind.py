"""What storage promises holds for every kind of memory."""

import random
from concurrent.futures import ThreadPoolExecutor

from harness import kinds
from harness.api import METHODS
from harness.clients import RetryingApi
from harness.server import Server, wait_for


def test_every_kind_has_a_sample():
    creates = {rpc for rpc in METHODS if rpc.startswith("Create")}
    assert {sample.create[0] for sample in kinds.SAMPLES.values()} == creates


def test_crashes_clones_and_backups_change_no_bit(tmp_path, long):
    changes, moments, outcomes = 300 if long else 25, random.Random(1), []

    def load(api, name):
        kinds.create(api, name)
        for index in range(changes):
            outcomes.append((name, index, kinds.change(api, name, index).SerializeToString()))

    with Server(tmp_path / "calm", "--threads", 1) as calm:
        for name in kinds.SAMPLES:
            load(calm.api, name)
        expected = {name: kinds.answers(calm.api, name) for name in kinds.SAMPLES}
    expected_outcomes = sorted(outcomes)
    outcomes.clear()

    with Server(tmp_path / "crashing", "--snapshot-log-bytes", "5KB") as server:
        with ThreadPoolExecutor(len(expected)) as pool:
            loads = [pool.submit(load, RetryingApi(server.address), name) for name in expected]
            while not all(load.done() for load in loads):
                goal = len(outcomes) + moments.randrange(1, 50)
                wait_for(lambda: len(outcomes) >= goal or all(load.done() for load in loads))
                server.restart(crash=True)
        assert [load.exception() for load in loads] == [None] * len(loads)
        assert sorted(outcomes) == expected_outcomes
        for name, answers in expected.items():
            server.api.CloneMemory(name=name, new_name=f"{name}.clone")
            parts = [{"data": part.data} for part in server.api.BackupMemory(name=name)]
            server.api.RestoreMemory([{"name": f"{name}.restored"}, *parts])
            for copy in [name, f"{name}.clone", f"{name}.restored"]:
                assert answers and kinds.answers(server.api, name, copy) == answers, copy
