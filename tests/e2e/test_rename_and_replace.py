"""Rename and restore --replace under live writers, on a single server and in a cluster."""

import itertools
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
import pytest

import sdm
from harness import kinds
from harness.api import pack, refusal
from harness.cluster import Cluster, Etcd, RovingApi, eventually
from harness.server import Server, wait_for

# Every write is at one address and has a data bit of its own, so a read counts each.
MAX_WRITES = 8192
SPLIT = {"address_bits": 64, "data_bits": MAX_WRITES, "locations": 2048, "radius": 22}
WHOLE = {"address_bits": 64, "data_bits": MAX_WRITES, "locations": 64, "nearest": 4}
ADDRESS = bytes(8)


@pytest.fixture(scope="module")
def etcd(tmp_path_factory):
    with Etcd(tmp_path_factory.mktemp("etcd"), members=1) as running:
        running.wait_until_healthy()
        yield running


@pytest.fixture(params=["single", "cluster"])
def servers(request, tmp_path):
    if request.param == "single":
        yield [request.getfixturevalue("server")]
    else:
        with Cluster(tmp_path, request.getfixturevalue("etcd")) as cluster:
            yield cluster.servers


def write(api, name, number, **fields):
    data = pack(np.arange(MAX_WRITES) == number)
    api.Write(name=name, addresses=ADDRESS, data=data, **fields)


def stored_writes(api, name):
    """The numbers of the writes that the memory holds, each as often as it counts."""
    read = api.Read(
        name=name, addresses=ADDRESS, rule="READ_RULE_SUM", with_sums=True, with_selected=True
    )
    votes = np.array(read.sums) / len(read.selected) + api.GetBinaryStats(name=name).writes
    return np.repeat(np.arange(MAX_WRITES), np.rint(votes / 2).astype(int)).tolist()


def backup(api, name):
    return b"".join(part.data for part in api.BackupMemory(name=name))


@contextmanager
def writers(servers, act, patience=60):
    """Threads that call `act(api, number)` with fresh numbers. Yields the numbers that are done."""
    numbers, done, stop = itertools.count(), [], threading.Event()

    def work(turn):
        api = RovingApi(servers[turn:] + servers[:turn], 30, patience)
        while not stop.wait(0.002) and (number := next(numbers)) < MAX_WRITES - 1:
            act(api, number)
            done.append(number)

    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(work, turn % len(servers)) for turn in range(4)]
        try:
            yield done
        finally:
            stop.set()
            for run in runs:
                run.result()


def let_write(done):
    enough = len(done) + 12
    wait_for(lambda: len(done) >= enough, 30)


def not_found(call, *arguments, **fields):
    try:
        call(*arguments, **fields)
        return False
    except grpc.RpcError as error:
        if error.code().name != "NOT_FOUND":
            raise
        return True


@pytest.mark.parametrize("config", [SPLIT, WHOLE], ids=["split", "whole"])
def test_renames_keep_each_acknowledged_write_and_no_refused_one(servers, config):
    admin = RovingApi(servers, 30)
    created = admin.CreateBinaryMemory(name="m0", config=config).binary_memory.memory
    names, acknowledged = ["m0"], []

    def act(api, number):
        if not not_found(write, api, names[-1], number):
            acknowledged.append(number)

    with writers(servers, act):
        for step in range(1, 9):
            let_write(acknowledged)
            through = RovingApi([servers[step % len(servers)]], 30)
            through.RenameMemory(name=names[-1], new_name=f"m{step}")
            names.append(f"m{step}")
        let_write(acknowledged)

    for _ in range(2):
        for server in servers:
            api = RovingApi([server], 30)
            assert stored_writes(api, "m8") == sorted(acknowledged)
            described = api.GetBinaryMemory(name="m8").binary_memory.memory
            assert (described.name, described.id) == ("m8", created.id)
            assert [memory.name for memory in api.ListMemories().memories] == ["m8"]
        for server in servers:
            server.restart(crash=True)


def test_a_rename_that_is_retried_across_crashes_happens_once(servers):
    admin = RovingApi(servers, 30)
    admin.CreateBinaryMemory(name="m0", config=SPLIT)
    names = ["m0"]

    def act(api, number):
        while not_found(write, api, names[-1], number, request_id=str(number)):
            time.sleep(0.005)

    with writers(servers, act) as done, ThreadPoolExecutor(1) as pool:
        for step, delay in enumerate([0, 0.002, 0.006], 1):
            let_write(done)
            rename = {"name": names[-1], "new_name": f"m{step}", "request_id": f"rename {step}"}
            renaming = pool.submit(admin.RenameMemory, **rename)
            time.sleep(delay)
            admin.servers[0].restart(crash=True)
            renaming.result()
            names.append(f"m{step}")
    assert stored_writes(admin, "m3") == sorted(done)

    admin.CreateBinaryMemory(name="m2", config=WHOLE)
    admin.RenameMemory(**rename)
    assert [memory.name for memory in admin.ListMemories().memories] == ["m2", "m3"]
    assert "other content" in refusal(admin.RenameMemory, **rename | {"new_name": "else"})


def test_a_refused_rename_changes_nothing_and_one_of_two_rivals_wins(servers):
    api = servers[-1].api
    for name in "ab":
        api.CreateBinaryMemory(name=name, config=WHOLE)
    for fields, code in [
        ({"name": "a", "new_name": "b"}, "ALREADY_EXISTS"),
        ({"name": "a", "new_name": "a"}, "ALREADY_EXISTS"),
        ({"name": "a", "new_name": "../c"}, "INVALID_ARGUMENT"),
        ({"name": "a", "new_name": ""}, "INVALID_ARGUMENT"),
        ({"name": "c", "new_name": "d"}, "NOT_FOUND"),
        ({"name": "a", "new_name": "c", "memory_id": "0" * 32}, "NOT_FOUND"),
    ]:
        assert refusal(api.RenameMemory, **fields).startswith(code), fields
    ids = {memory.name: memory.id for memory in api.ListMemories().memories}
    assert sorted(ids) == ["a", "b"]

    with ThreadPoolExecutor(2) as pool:
        rivals = {name: pool.submit(api.RenameMemory, name=name, new_name="c") for name in ids}
    (winner,) = (name for name, rival in rivals.items() if rival.exception() is None)
    ids["c"] = ids.pop(winner)
    assert {memory.name: memory.id for memory in api.ListMemories().memories} == ids


@pytest.mark.parametrize("config", [SPLIT, WHOLE], ids=["split", "whole"])
def test_a_replace_is_one_step_for_live_callers(servers, config):
    admin = RovingApi(servers, 30)
    admin.CreateBinaryMemory(name="m", config=config)
    write(admin, "m", MAX_WRITES - 1)
    saved = backup(admin, "m")
    started = []

    def act(api, number):
        started.append(number)
        write(api, "m", number)
        api.Read(name="m", addresses=ADDRESS)

    # A single server refuses no call at all. A cluster may ask for a retry.
    with writers(servers, act, patience=60 if len(servers) > 1 else 0) as done:
        for _ in range(6):
            let_write(done)
            done_before = set(done)
            replaced = admin.RestoreMemory(name="m", data=saved, replace=True).memory
            started_before = set(started)
        let_write(done)

    for _ in range(2):
        *stored, from_backup = stored_writes(admin, "m")
        assert from_backup == MAX_WRITES - 1 and len(set(stored)) == len(stored)
        assert set(done) - started_before <= set(stored) <= set(done) - done_before
        for server in servers:
            eventually(lambda: folders(server) <= {replaced.id})
            server.restart(crash=True)


def reserved_bytes(servers):
    return [server.api.GetServer().reserved_bytes for server in servers]


def folders(server):
    return {folder.name for folder in server.data.glob("*/" + "[0-9a-f]" * 32)}


def test_a_replace_is_whole_or_nothing_and_a_repeat_undoes_no_later_write(servers):
    api = RovingApi(servers, 30)
    kinds.create(api, "table-number")
    other_kind = backup(api, "table-number")
    old = api.CreateBinaryMemory(name="m", config=SPLIT).binary_memory.memory
    saved = backup(api, "m")
    write(api, "m", 1)
    reserved = reserved_bytes(servers)
    for damaged in [saved[:-1], saved[:-9] + b"?" + saved[-8:], b"no backup"]:
        refusal(api.RestoreMemory, name="m", data=damaged, replace=True)
    assert refusal(api.RestoreMemory, name="m", data=saved).startswith("ALREADY_EXISTS")
    assert stored_writes(api, "m") == [1]

    replace = {"name": "m", "data": saved, "replace": True, "request_id": uuid.uuid4().hex}
    new = api.RestoreMemory(**replace).memory
    assert not_found(write, api, "m", 2, memory_id=old.id)
    write(api, "m", 3)
    eventually(lambda: reserved_bytes(servers) == pytest.approx(reserved, rel=0.01))
    servers[0].restart(crash=True)
    assert api.RestoreMemory(**replace).memory.id == new.id
    assert stored_writes(api, "m") == [3]

    for name in ["m", "free"]:
        assert api.RestoreMemory(name=name, data=other_kind, replace=True).memory.kind == "table"


def test_a_replace_mends_a_memory_that_is_set_aside_at_the_limit_of_memories(tmp_path):
    with Server(tmp_path, "--max-memories", 1) as server:
        old = server.api.CreateBinaryMemory(name="m", config=WHOLE).binary_memory.memory
        write(server.api, "m", 1)
        server.cli("backup", "m", "m.sdm")
        server.stop()
        (server.data / "memories" / old.id / "snapshot").write_text("damaged")
        server.start()
        assert "set-aside" in server.cli("list").stdout
        new = server.json("restore", "m", "m.sdm", "--replace")
        assert stored_writes(server.api, "m") == [1] and folders(server) == {new["id"]}


def test_a_replace_needs_no_replica_of_the_old_memory(etcd, tmp_path):
    with Cluster(tmp_path, etcd, replicas=1) as cluster:
        api = RovingApi(cluster.servers, 30)
        api.CreateBinaryMemory(name="m", config=WHOLE)
        write(api, "m", 1)
        saved = backup(api, "m")
        (holder,) = cluster.holders("m")
        holder.stop()
        api.RestoreMemory(name="m", data=saved, replace=True)
        assert stored_writes(api, "m") == [1]


def test_a_renamed_memorys_log_is_still_trimmed(etcd, tmp_path):
    with Cluster(tmp_path, etcd, "--etcd-quota", "16MB", shards=1) as cluster:
        api = RovingApi(cluster.servers, 30)
        api.CreateBinaryMemory(name="old", config=WHOLE)
        rows = {"addresses": ADDRESS * 500, "data": bytes(MAX_WRITES // 8 * 500)}
        for name in ["old", "new"]:  # Each writes more than the logs may hold.
            for _ in range(10):
                api.Write(name=name, **rows)
            api.RenameMemory(name=name, new_name="new" if name == "old" else "last")
        assert api.GetBinaryStats(name="last").writes == 10_000


def test_a_rebuilt_catalogue_has_the_latest_names(server):
    ids = [server.json("create", name, "--address-bits", 8)["id"] for name in "ab"]
    for name, new_name in ["ac", "ba", "cb"]:
        assert server.json("rename", name, new_name)["name"] == new_name
    server.kill()
    (server.data / "catalogue").rename(server.folder / "lost")
    server.start()
    assert [memory.id for memory in server.api.ListMemories().memories] == ids[::-1]


def test_python_renames_and_replaces(server):
    with sdm.Client(server.address) as client:
        memory = sdm.BinaryMemory.create(client, "m", address_bits=64)
        client.backup("m", server.folder / "m.sdm")
        memory.write(np.ones(64))
        assert client.rename("m", "n") == client.describe("n")
        with pytest.raises(sdm.NotFoundError):
            memory.stats()
        assert sdm.BinaryMemory.open(client, "n").stats().writes == 1
        client.restore("n", server.folder / "m.sdm", replace=True)
        assert sdm.BinaryMemory.open(client, "n").stats().writes == 0
