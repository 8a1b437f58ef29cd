"""Lost, frozen and wiped servers and etcd members, under writers that retry."""

import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from harness.api import BUILD, pack, refusal
from harness.binary import random_rows
from harness.cluster import Cluster, RovingApi, copied, eventually, holds
from harness.cluster_writers import (
    CONFIGS,
    SPLIT,
    Writer,
    assert_each_write_once,
    create_all,
    writing,
)

SMALL_LOGS = ["--etcd-quota", "16MB"]


@contextmanager
def killed(victim):
    victim.kill()
    yield
    victim.start()


@contextmanager
def paused(victim):
    victim.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        victim.process.send_signal(signal.SIGCONT)


@contextmanager
def wiped(victim):
    names = [memory for memory in [*CONFIGS, "real"] if holds(victim, memory)]
    with killed(victim):
        shutil.rmtree(victim.data)
        yield
    eventually(lambda: copied(victim) >= set(names) >= {"split"})


def test_no_fault_loses_or_doubles_a_write(etcd, tmp_path, long):
    if long:
        plan = [(fault, "server", i) for fault in (killed, paused, wiped) for i in range(4)]
        plan += [(fault, "etcd", i) for fault in (killed, paused) for i in range(3)]
    else:
        plan = [(killed, "server", 0), (paused, "server", 1), (wiped, "server", 2)]
        plan += [(killed, "etcd", 0), (paused, "etcd", 0)]
    slowest = 0
    with Cluster(tmp_path, etcd, *SMALL_LOGS) as cluster:
        create_all(cluster)
        probes = []
        with writing(cluster) as writers:
            for fault, group, index in plan:
                victim = (cluster.servers if group == "server" else etcd.leader_first())[index]
                time.sleep(0.3)
                with fault(victim):
                    start = time.monotonic()
                    for server in cluster.servers:
                        if server is not victim:
                            probes.append(Writer(RovingApi([server], 30), 100 + len(probes)))
                            probes[-1].write_to_each()
                    resumed = time.monotonic() - start
                    if long and index == 0:  # Past the lease, so logs are trimmed without it.
                        time.sleep(6)
                print(f"{fault.__name__} {group} {index}: resumed after {resumed:.1f} s")
                slowest = max(slowest, resumed)
        assert all(writer.rows["real"] for writer in writers)
        assert_each_write_once(cluster.servers, writers + probes)
        for server in cluster.servers:
            server.kill()
        for server in cluster.servers:
            server.start()
        assert_each_write_once(cluster.servers, writers + probes)
        print(sum(len(rows) for w in writers + probes for rows in w.rows.values()), "writes")
    etcd.wait_until_healthy()
    assert slowest < 10


@pytest.fixture
def cluster(etcd, tmp_path):
    with Cluster(tmp_path, etcd, *SMALL_LOGS) as running:
        create_all(running)
        yield running


def test_a_shard_without_a_replica_is_unavailable(cluster):
    writer = Writer(cluster.servers[0].api, 0)
    writer.write_to_each()
    down = cluster.holders("whole")
    survivor = next(server for server in cluster.servers if server not in down)
    for server in down:
        server.stop()
    address = pack(random_rows(0, 1, 128))
    eventually(lambda: "no live replica" in refusal(survivor.api.GetBinaryStats, name="split"))
    for name in CONFIGS:
        for call, fields in [("Read", {}), ("Write", {"data": bytes(256)})]:
            why = refusal(getattr(survivor.api, call), name=name, addresses=address, **fields)
            assert why.startswith("UNAVAILABLE: shard")
        assert "no live replica" in survivor.api.GetMemory(name=name).memory.problem
    assert "UNAVAILABLE" in refusal(survivor.api.CreateBinaryMemory, name="new", config=SPLIT)
    for name in "abcd":
        survivor.api.CreateBinaryMemory(name=name, config=CONFIGS["whole"])
        survivor.api.DeleteMemory(name=name)
    for server in down:
        server.start()
    assert_each_write_once(cluster.servers, [writer])


def test_an_absent_or_damaged_replica_copies_from_its_sibling(cluster):
    absent, damaged, first_sibling, second_sibling = cluster.servers
    writer = Writer(RovingApi([first_sibling], 30), 0)
    writer.write_to_each()
    absent.stop()
    for _ in range(8):  # Enough for the log to be trimmed without it.
        writer.write("split", 1000)
        time.sleep(0.05)
    memory_id = writer.api.GetMemory(name="split").memory.id
    damaged.stop()
    snapshot = damaged.data / "replicas" / memory_id / "snapshot"
    content = bytearray(snapshot.read_bytes())
    content[-100] ^= 1
    snapshot.write_bytes(content)
    for server in (absent, damaged):
        server.start()
        eventually(lambda: copied(server) == {"split"})
    first_sibling.stop()
    second_sibling.stop()
    assert_each_write_once([absent, damaged], [writer])


def test_a_wiped_replica_is_healthy_only_once_it_has_copied(cluster):
    empty, _, sibling, _ = cluster.servers
    Writer(RovingApi([sibling], 30), 0).write("split", 1000)
    names = {name for name in [*CONFIGS, "real"] if holds(empty, name)}
    with killed(empty):
        shutil.rmtree(empty.data)
    health = [BUILD / "bin/sdm", "health"]
    eventually(lambda: subprocess.run(health, env=empty.cli_environment()).returncode == 0)
    assert copied(empty) == names


def test_a_replica_that_once_failed_to_save_lets_the_log_be_trimmed_again(etcd, tmp_path, long):
    if not long:
        pytest.skip("takes over 10 s")
    with Cluster(tmp_path, etcd, *SMALL_LOGS, shards=1, replicas=1) as cluster:
        (server,) = cluster.servers
        created = server.api.CreateBinaryMemory(name="split", config=SPLIT).binary_memory.memory
        obstacle = server.data / "replicas" / created.id / "snapshot.tmp"
        obstacle.mkdir()
        writer = Writer(RovingApi([server], 30), 0)
        writer.write("split", 3000)
        eventually(lambda: "failed" in server.log())
        shutil.rmtree(obstacle, ignore_errors=True)
        server.api.BackupMemory(name="split")  # A snapshot that trimming did not ask for.
        for _ in range(12):  # More than its log may hold.
            writer.write("split", 1000)


def test_replicas_with_other_arithmetic_never_serve_side_by_side(cluster):
    first, second = cluster.holders("real")
    writer = Writer(RovingApi(cluster.servers, 30), 0)
    writer.write_to_each()
    best = first.api.GetServer().instruction_set
    # The refusal lists those available, and the compiler decides what the last is called.
    unknown = [BUILD / "bin/sdm-server", "--instruction-set", "unknown"]
    plain = subprocess.run(unknown, capture_output=True, text=True).stderr.split()[-1]
    if plain == best:
        pytest.skip("needs two instruction sets")

    first.flags += ["--instruction-set", plain]
    first.restart()
    eventually(lambda: "floating-point results could differ" in first.log())
    writer.write_to_each()
    assert_each_write_once(cluster.servers, [writer])

    second.flags += ["--instruction-set", plain]
    second.restart()
    eventually(lambda: "real" in copied(first) | copied(second))
    assert ["took over" in server.log() for server in (first, second)].count(True) == 1
    writer.write_to_each()
    assert_each_write_once(cluster.servers, [writer])
