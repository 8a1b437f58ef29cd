"""Repeated requests, and calls that race."""

import random
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from harness.api import pack, refusal
from harness.binary import as_text, expected_counters, export, random_rows
from harness.server import Server

CONFIG = {"address_bits": 64, "locations": 500, "radius": 25}
ROWS = random_rows(1, 30, 64)


def create(api, name="m", **fields):
    return api.CreateBinaryMemory(name=name, config=CONFIG, **fields).binary_memory.memory


def assert_written(api, times, name="m"):
    locations, counters = export(api, name)
    assert np.array_equal(counters, times * expected_counters(locations, 25, ROWS, ROWS))


def side_by_side(call, count=16):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(call, range(count)))


def backup_of(api, name):
    return b"".join(part.data for part in api.BackupMemory(name=name))


def test_a_repeated_write_counts_once_whatever_comes_between(server):
    create(server.api)
    write = {"name": "m", "addresses": pack(ROWS), "request_id": "first"}
    first, *others = side_by_side(lambda _: server.api.Write(**write))
    assert first.rows == 30 and others == [first] * 15
    # The id comes back from the log, and then from the snapshot.
    for crash in [True, False]:
        assert server.restart(crash).api.Write(**write) == first
        assert "other content" in refusal(server.api.Write, **write | {"data": pack(1 - ROWS)})
    server.api.CloneMemory(name="m", new_name="copy")
    assert server.api.Write(**write | {"name": "copy"}) == first
    assert_written(server.api, 1)
    assert_written(server.api, 1, "copy")


def test_writes_without_an_id_or_with_their_own_all_count(server):
    create(server.api)
    ids = ["", "", "a", "A", "a\0", "x" * 128]
    side_by_side(lambda i: server.api.Write(name="m", addresses=pack(ROWS), request_id=ids[i]), 6)
    too_long = refusal(server.api.Write, name="m", addresses=pack(ROWS), request_id="x" * 129)
    assert "the limit is 128" in too_long
    assert_written(server.restart(crash=True).api, 6)


def test_a_refused_change_does_not_use_up_its_id(server):
    create(server.api)
    refusal(server.api.Write, name="m", addresses=b"short", request_id="1")
    server.api.Write(name="m", addresses=pack(ROWS), request_id="1")
    assert_written(server.api, 1)


@pytest.mark.parametrize("rpc", ["CreateBinaryMemory", "CloneMemory", "RestoreMemory"])
def test_a_repeated_create_makes_one_memory_and_never_revives_it(server, rpc):
    create(server.api, "source")
    create(server.api, "another")
    fields, other_content = {
        "CreateBinaryMemory": ({"name": "m", "config": CONFIG}, {"config": CONFIG | {"seed": 1}}),
        "CloneMemory": ({"name": "source", "new_name": "m"}, {"name": "another"}),
        "RestoreMemory": (
            {"name": "m", "data": backup_of(server.api, "source")},
            {"data": backup_of(server.api, "another")},
        ),
    }[rpc]

    def make(**changes):
        reply = getattr(server.api, rpc)(**fields | {"request_id": "1"} | changes)
        return getattr(reply, "binary_memory", reply).memory.id

    (first,) = set(side_by_side(lambda _: make()))
    server.api.Write(name="m", addresses=pack(ROWS))
    server.restart(crash=True)
    assert make() == first
    assert "other content" in refusal(make, **other_content)
    assert refusal(make, request_id="2").startswith("ALREADY_EXISTS")
    assert_written(server.api, 1)
    server.api.DeleteMemory(name="m")
    assert make() == first
    assert refusal(server.api.GetMemory, name="m").startswith("NOT_FOUND")


def test_no_retry_lands_in_a_new_memory_of_the_same_name(server):
    old = create(server.api)
    write = {"name": "m", "memory_id": old.id, "addresses": pack(ROWS), "request_id": "w"}
    delete = {"name": "m", "memory_id": old.id, "request_id": "d"}
    server.api.Write(**write)
    side_by_side(lambda _: server.api.DeleteMemory(**delete))
    new = create(server.api)
    api = server.restart(crash=True).api
    assert "is now another memory" in refusal(api.Write, **write)
    api.DeleteMemory(**delete)
    assert "is now another memory" in refusal(api.DeleteMemory, **delete | {"request_id": "e"})
    assert "other content" in refusal(api.DeleteMemory, **delete | {"memory_id": new.id})
    assert_written(api, 0)


def test_everything_may_race_on_one_name(tmp_path):
    """Each write adds the same rows, so every state must be a whole multiple of one write."""
    with Server(tmp_path, "--snapshot-log-bytes", 1) as server:
        api = server.api
        acknowledged = []

        def write():
            memory = api.GetMemory(name="m").memory
            api.Write(name="m", memory_id=memory.id, addresses=pack(ROWS))
            acknowledged.append(memory.id)

        def check_a_copy(name, make):
            assert_written(api, make().memory.changes, name)
            api.DeleteMemory(name=name)

        def race(number):
            choices, copy = random.Random(number), f"copy-{number}"
            actions = [write] * 6 + [
                lambda: create(api),
                lambda: create(api),
                lambda: api.DeleteMemory(name="m"),
                lambda: api.Read(name="m", addresses=pack(ROWS)),
                lambda: check_a_copy(copy, lambda: api.CloneMemory(name="m", new_name=copy)),
                lambda: check_a_copy(
                    copy, lambda: api.RestoreMemory(name=copy, data=backup_of(api, "m"))
                ),
            ]
            for _ in range(100):
                try:
                    choices.choice(actions)()
                except grpc.RpcError as error:
                    assert error.code().name in ("NOT_FOUND", "ALREADY_EXISTS"), error

        side_by_side(race, 8)
        assert len(set(acknowledged)) > 3 and " error " not in server.log()
        left = {memory.id for memory in api.ListMemories().memories}
        assert {folder.name for folder in (server.data / "memories").iterdir()} == left
        server.restart(crash=True)
        assert {memory.id for memory in server.api.ListMemories().memories} == left
        for memory_id in left:
            assert_written(server.api, acknowledged.count(memory_id))


def test_a_load_resumes_after_more_changes_than_the_window_holds(server, long):
    if not long:
        pytest.skip("takes a minute")
    create(server.api)
    load = ["write", "m", "-", "--request-id", "nightly"]
    server.cli(*load, stdin=as_text(ROWS))
    stub, request = server.api.stub("Write")
    for first in range(0, 250_100, 100):
        others = [request(name="m", addresses=bytes(8), request_id=f"other {first + index}")
                  for index in range(100)]
        for call in [stub.future(other) for other in others]:
            call.result()
    server.restart(crash=True).cli(*load, stdin=as_text(ROWS))
    assert server.api.GetBinaryStats(name="m").writes == len(ROWS) + 250_100
