"""Lost, frozen and wiped servers and etcd members, under writers that retry."""

import itertools
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from harness.api import BUILD, pack, refusal
from harness.binary import expected_counters, export, random_rows
from harness.cluster import Cluster, RovingApi, copied, eventually, holds

SPLIT = {"address_bits": 128, "data_bits": 2048, "locations": 2100, "radius": 52}
# The second has too few locations to be split.
CONFIGS = {"split": SPLIT, "whole": SPLIT | {"locations": 1100}}
REAL = {"address_width": 2, "data_width": 1}
SMALL_LOGS = ["--etcd-quota", "16MB"]


class Writer:
    """Writes to each memory in turn, and keeps what was acknowledged."""

    def __init__(self, api, seed):
        self.api, self.random = api, np.random.default_rng(seed)
        self.rows = {name: [] for name in [*CONFIGS, "real"]}

    def write(self, name, count):
        """The data repeats the address, so that logs fill fast and the reference stays cheap."""
        rows = self.random.integers(0, 2, (count, 128), np.uint8)
        self.api.Write(name=name, addresses=pack(rows), data=pack(np.tile(rows, 16)))
        self.rows[name].append(rows)

    def write_to_each(self):
        for name in CONFIGS:
            self.write(name, 8)
            self.api.Read(name=name, addresses=self.random.bytes(16))
        x, y = self.random.normal(size=2)
        self.api.WriteContinuous(name="real", addresses=[x, y], data=[x * y])
        self.rows["real"].append((x, y))


def create_all(cluster):
    api = cluster.servers[0].api
    for name, config in CONFIGS.items():
        api.CreateBinaryMemory(name=name, config=config)
    api.CreateContinuousMemory(name="real", config=REAL)


def assert_each_write_once(servers, writers):
    apis = [RovingApi([server], timeout=30) for server in servers]
    for name in CONFIGS:
        rows = np.vstack([row for writer in writers for row in writer.rows[name]])
        locations = export(apis[0], name)[0]
        expected = sum(
            expected_counters(locations, SPLIT["radius"], part, part)
            for part in np.array_split(rows, 1 + len(rows) // 4096)
        )
        for api in apis:
            assert np.array_equal(export(api, name)[1], np.tile(expected, 16)), name
    learned = apis[0].GetContinuousMemory(name="real").continuous_memory.learned
    assert learned.writes == sum(len(writer.rows["real"]) for writer in writers)
    first, *others = (api.ExportContinuousMemory(name="real") for api in apis)
    assert all(other == first for other in others)


@contextmanager
def writing(cluster):
    """A writer for each server. It gives up on a call sooner than a frozen server wakes."""
    servers, done = cluster.servers, threading.Event()
    writers = [Writer(RovingApi(servers[i:] + servers[:i], 3), i) for i in range(len(servers))]

    def keep_writing(writer):
        while not done.wait(0.02):
            writer.write_to_each()

    def keep_creating():
        api, row = RovingApi(servers[::-1], 3), {"addresses": bytes(16), "data": bytes(256)}
        for config in itertools.cycle(CONFIGS.values()):
            api.CreateBinaryMemory(name="brief", config=config)
            api.Write(name="brief", **row)
            api.CloneMemory(name="brief", new_name="brief-copy")
            for name in ("brief", "brief-copy"):
                assert api.GetBinaryStats(name=name).writes == 1
                api.DeleteMemory(name=name)
            if done.wait(0.2):
                break

    with ThreadPoolExecutor(len(writers) + 1) as pool:
        runs = [pool.submit(keep_writing, writer) for writer in writers]
        runs.append(pool.submit(keep_creating))
        try:
            yield writers
        finally:
            done.set()
    for run in runs:
        run.result()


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
