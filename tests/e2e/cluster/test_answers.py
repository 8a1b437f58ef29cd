"""Through any of its servers, a cluster answers as a single server does."""

import itertools
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
from numpy.testing import assert_equal

from harness.api import METHODS, pack, refusal, unpack
from harness.binary import as_text, damaged, expected_counters, export, random_rows
from harness.cluster import Cluster, eventually
from harness.sequences import lorenz

SPLIT = {"address_bits": 128, "locations": 5000, "radius": 52, "seed": 3}
ROWS = random_rows(1, 60, 128)
SUM = {"rule": "READ_RULE_SUM", "with_sums": True}


@pytest.fixture(scope="module")
def cluster(etcd, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), etcd) as running:
        yield running


def comparable(reply):
    """Without what tells one process from another."""
    if isinstance(reply, list):
        return [comparable(part) for part in reply]
    if reply.DESCRIPTOR.name == "Memory":
        for field in ("id", "create_time", "snapshot_time", "ram_bytes", "log_bytes"):
            reply.ClearField(field)
    for field, value in reply.ListFields():
        if field.message_type and field.label != field.LABEL_REPEATED:
            comparable(value)
    return reply


class Twins:
    """Makes each call of a single server and of the cluster's servers in turn, and compares."""

    def __init__(self, single, cluster):
        self.single, self.turns = single, itertools.cycle(cluster.servers)
        self.servers = cluster.servers

    def __getattr__(self, name):
        def outcome(server, *parts, **fields):
            try:
                return comparable(getattr(server.api, name)(*parts, **fields))
            except grpc.RpcError as error:
                return f"{error.code().name}: {error.details()}"

        def call(*parts, refused="", **fields):
            expected = outcome(self.single, *parts, **fields)
            assert isinstance(expected, str) == bool(refused), expected
            assert not refused or expected.startswith(refused)
            changes = "request_id" in METHODS[name][0].input_type.fields_by_name
            for server in [next(self.turns)] if changes else self.servers:
                assert outcome(server, *parts, **fields) == expected
            return expected

        return call


@pytest.fixture
def both(server, cluster):
    return Twins(server, cluster)


def create(api, name, config):
    if config.get("addresses") != "ADDRESS_KIND_SEEDED":
        return api.CreateBinaryMemory(name=name, config=config)
    first = {"name": name, "config": config, "pattern_count": len(ROWS), "patterns": pack(ROWS[:7])}
    return api.CreateSeededMemory([first, {"patterns": pack(ROWS[7:])}])


BINARY = {
    "generated": (4, SPLIT),
    "independent": (4, SPLIT | {"addresses": "ADDRESS_KIND_INDEPENDENT"}),
    "seeded": (4, SPLIT | {"addresses": "ADDRESS_KIND_SEEDED", "radius": 20, "locations": 20000}),
    "sparse": (4, SPLIT | {"radius": 44}),  # Many rows select nothing in one part, or in both.
    "tiny": (2, SPLIT | {"locations": 1500}),
    "nearest": (2, {"address_bits": 128, "locations": 5000, "nearest": 30}),
    "correcting": (2, SPLIT | {"write_mode": "WRITE_MODE_CORRECT"}),
    "evolving": (2, {"address_bits": 128, "locations": 3000, "nearest": 30, "evolve": True}),
}


def test_a_growing_memory(both, cluster):
    both.CreateBinaryMemory(name="grown", config={"address_bits": 128})
    assert len(cluster.holders("grown")) == 2
    both.Write(name="grown", addresses=pack(ROWS), keys=[f"secret {n}." for n in range(len(ROWS))])
    for _ in range(2):
        assert both.Erase(name="grown", keys=["secret 3."], request_id="e").erased_locations == 1
    assert both.Read(name="grown", addresses=pack(damaged(ROWS, 9)), matches=2).keys[4]
    both.GetBinaryStats(name="grown")
    parts = both.ExportBinaryMemory(name="grown")
    both.ImportBinaryMemory([{"name": "imported", "locations": part} for part in parts])
    assert both.ExportBinaryMemory(name="imported") == parts

    def is_stored(text):
        files = [path for s in cluster.servers for path in s.data.glob("replicas/*/snapshot")]
        log = subprocess.check_output([*cluster.etcd.ctl, "get", "--prefix", "/sdm/"])
        return any(text in content for content in [log, *(path.read_bytes() for path in files)])

    eventually(lambda: not is_stored(b"secret 3."), 60)
    assert is_stored(b"secret 4.")


def test_a_split_memory_centres_its_reads_as_a_whole_one_does(both, server, cluster):
    ids = np.unpackbits(np.arange(1000, dtype=">u4").view(np.uint8)).reshape(1000, 32)
    config = {"address_bits": 256, "data_bits": 32, "locations": 100_000, "radius": 104}
    even = random_rows(3, 1000, 256)
    for name, at in [("even", even), ("clustered", even & random_rows(4, 1000, 256))]:
        both.CreateBinaryMemory(name=name, config=config)
        assert len(cluster.holders(name)) == 4
        both.Write(name=name, addresses=pack(at), data=pack(ids), read_back=True)
        heavy = {"addresses": pack(at[0]), "data": pack(ids[0]), "weights": [2000]}
        assert both.Write(name=name, **heavy, read_back=True).checked_rows == 1
        read = {"name": name, "addresses": pack(damaged(at, 10)), "with_sums": True}
        whole, split = server.api.Read(**read), cluster.servers[0].api.Read(**read)
        assert np.allclose(split.sums, whole.sums, rtol=0, atol=1e-9)
        by_sum = server.api.Read(**read, rule="READ_RULE_SUM")
        wrong = [(unpack(reply.data, 32) != ids).sum(axis=1).mean() for reply in (split, by_sum)]
        assert wrong[0] < (0.1 if name == "even" else wrong[1])


@pytest.mark.parametrize("name", BINARY)
def test_binary_memories(both, server, cluster, name):
    holders, config = BINARY[name]
    create(both, name, config)
    assert len(cluster.holders(name)) == holders
    both.Read(name=name, addresses=pack(ROWS[:2]), **SUM)
    for number, rows in enumerate([*np.split(ROWS, 5), ROWS[[0] * 200]]):  # The last one widens.
        written = both.Write(name=name, addresses=pack(rows), request_id=f"w{number}")
        assert both.Write(name=name, addresses=pack(rows), request_id=f"w{number}") == written
        both.Read(name=name, addresses=pack(rows[:3]), **SUM)

    cues = pack(np.vstack([damaged(ROWS, 8), random_rows(2, 30, 128)]))
    both.Read(name=name, addresses=cues, with_selected=True, iterations=5, threshold=1, **SUM)
    both.Read(name=name, addresses=cues, mask=pack(np.arange(128) < 100), **SUM)
    stats = both.GetBinaryStats(name=name)
    assert name != "sparse" or 0 < stats.unstored_rows < stats.writes
    both.GetBinaryMemory(name=name)
    both.GetMemory(name=name)
    refused = "FAILED_PRECONDITION" if name == "correcting" else ""
    both.ListInformativeLocations(name=name, data_bit=5, count=40, refused=refused)
    assert_equal(export(cluster.servers[3].api, name), export(server.api, name))

    for rule in [] if name == "correcting" else ["READ_RULE_LOG_ODDS", "READ_RULE_ROGERS"]:
        asked = {"rule": rule, "with_sums": True, "with_probabilities": True}
        one = server.api.Read(name=name, addresses=cues, **asked)
        many = cluster.servers[1].api.Read(name=name, addresses=cues, **asked)
        # Log-odds are multiplied in single precision, and the parts group them differently.
        assert np.allclose(one.sums, many.sums, rtol=1e-12, atol=1e-4)
        assert np.allclose(one.probabilities, many.probabilities, rtol=1e-12, atol=0)


def test_continuous_and_sequence_memories(both):
    points = np.asarray(lorenz(300))
    both.CreateContinuousMemory(name="real", config={"address_width": 3, "data_width": 3})
    both.CreateSequenceMemory(name="series", config={"columns": ["x", "y", "z"]})
    for part in np.split(points, 6):
        both.WriteContinuous(name="real", addresses=part[:-1].ravel(), data=part[1:].ravel())
        both.LearnSequence(name="series", rows=part.ravel(), recording="r")
        both.ReadContinuous(name="real", addresses=points[::30].ravel())
    both.ExportContinuousMemory(name="real")
    both.PredictSequence(name="series", cue=points[:40].ravel(), steps=50)
    both.ScoreSequence(name="series", rows=points.ravel())
    both.GetSequenceMemory(name="series")
    both.GetContinuousMemory(name="real")
    both.ExportSequenceMemory(name="series")
    cells = [{"name": name, "numbers": points[:, i]} for i, name in enumerate("xyz")]
    both.SurveySequence(name="series", columns=cells)


def test_table_memories(both):
    columns = [{"name": "x"}, {"name": "y"}]
    both.CreateTableMemory(name="table", config={"label": "side", "columns": columns})
    for x, y in np.random.default_rng(0).normal(size=(5, 2, 60)):
        features = [{"name": "x", "numbers": x}, {"name": "y", "numbers": y}]
        label = {"name": "side", "texts": np.where(x > y, "below", "above")}
        both.LearnTable(name="table", columns=[*features, label])
        both.PredictTable(name="table", columns=features)
    keys = {"name": "id", "texts": [f"row {n}" for n in range(len(x))]}
    both.RememberTable(name="table", columns=[keys, *features], format={"key": "id"})
    assert both.LabelTable(name="table", columns=[keys, label], format={"key": "id"}).rows == len(x)
    wider = [*features, label, {"name": "z", "numbers": x - y}]
    both.SurveyTable(name="table", columns=wider, format={"add_unknown_columns": True})
    both.LearnTable(name="table", columns=wider, format={"add_unknown_columns": True})
    both.ExplainTable(name="table")
    assert len(both.GetTableMemory(name="table").table_memory.config.columns) == 3


def test_every_call_about_a_memory_is_compared_here():
    """So that no new one can answer from a single shard unnoticed."""
    called = set(re.findall(r"\.([A-Z]\w+)\(", Path(__file__).read_text()))
    for name, (method, _) in METHODS.items():
        assert name in called or "name" not in method.input_type.fields_by_name, name


@pytest.mark.parametrize("name", ["generated", "nearest"])
def test_refusals_and_repeats(both, name):
    config, name, row = BINARY[name][1], f"refusing-{name}", pack(ROWS[0])
    both.CreateBinaryMemory(name=name, config=config, validate_only=True)
    both.Read(name=name, addresses=row, refused="NOT_FOUND")
    both.Write(name=name, addresses=row, refused="NOT_FOUND")
    both.CreateBinaryMemory(name="no/name", config=config, refused="INVALID_ARGUMENT")
    both.CreateBinaryMemory(name=name, config=config | {"address_bits": 0}, refused="INVALID")
    for _ in range(4):
        both.CreateBinaryMemory(name=name, config=config, request_id=name)
        both.CreateBinaryMemory(name=name, config=config, refused="ALREADY_EXISTS")
        both.CreateBinaryMemory(name="other", config=config, request_id=name, refused="INVALID")
        both.Write(name=name, addresses=row, request_id="w")
        both.Write(name=name, addresses=pack(ROWS[1]), request_id="w", refused="INVALID_ARGUMENT")
        both.Write(name=name, addresses=row[1:], refused="INVALID_ARGUMENT")
        both.Write(name=name, addresses=row * 5000, refused="INVALID_ARGUMENT")
    both.Write(name=name, memory_id="another", addresses=row, refused="NOT_FOUND")
    both.Read(name=name, addresses=row, iterations=101, refused="INVALID_ARGUMENT")
    both.Read(name=name, addresses=row, mask=bytes(16), refused="INVALID_ARGUMENT")
    both.ReadContinuous(name=name, addresses=[1], refused="FAILED_PRECONDITION")
    for _ in range(2):
        both.CloneMemory(name=name, new_name=f"{name}-copy", request_id=f"clone {name}")
    both.RenameMemory(name=f"{name}-copy", new_name=f"{name}-moved")
    both.Read(name=f"{name}-moved", addresses=row, **SUM)
    both.CloneMemory(name=name, new_name="other", memory_id="another", refused="NOT_FOUND")
    for call in ["GetMemory", "GetBinaryMemory", "BackupMemory", "DeleteMemory"]:
        getattr(both, call)(name=name, memory_id="another", refused="NOT_FOUND")
    for _ in range(2):
        both.DeleteMemory(name=name, request_id=f"delete {name}")
    both.GetMemory(name=name, refused="NOT_FOUND")


@pytest.mark.parametrize("name", ["generated", "nearest"])
def test_reads_see_whole_writes_and_every_acknowledged_one(cluster, name):
    """Each write adds 1 to all the selected counters, so the sums tell what a read has seen."""
    config, name, row = BINARY[name][1], f"racing-{name}", pack(ROWS[0])
    cluster.servers[0].api.CreateBinaryMemory(name=name, config=config)
    started, acknowledged, done = [], [], threading.Event()

    def write(server):
        while not done.is_set():
            started.append(server)
            server.api.Write(name=name, addresses=row, data=b"\xff" * 16)
            acknowledged.append(server)

    def read(server):
        for _ in range(25):
            least = len(acknowledged)
            reply = server.api.Read(name=name, addresses=row * 70, with_selected=True, **SUM)
            (total,) = set(reply.sums)
            writes, torn = divmod(total, reply.selected_counts[0])
            assert torn == 0 and least <= writes <= len(started)

    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, server) for server in cluster.servers]
        try:
            list(pool.map(read, cluster.servers))
        finally:
            done.set()
    for writer in writers:
        writer.result()
    assert set(acknowledged) == set(cluster.servers)
    assert cluster.servers[1].api.GetBinaryStats(name=name).writes == len(acknowledged)


def test_racing_repeats_count_once(cluster):
    def through_all(call, **fields):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda s: getattr(s.api, call)(**fields), cluster.servers))

    created = through_all("CreateBinaryMemory", name="once", config=SPLIT, request_id="once")
    assert len({reply.binary_memory.memory.id for reply in created}) == 1
    for number, row in enumerate(ROWS[:10]):
        through_all("Write", name="once", addresses=pack(row), request_id=str(number))
    locations, counters = export(cluster.servers[0].api, "once")
    assert np.array_equal(counters, expected_counters(locations, 52, ROWS[:10], ROWS[:10]))
    through_all("DeleteMemory", name="once", request_id="gone")


def test_backups_move_between_a_server_and_shard_counts(server, cluster, etcd, tmp_path):
    """Each copy takes the same writes as the original, and must stay equal to it."""
    first_write = {"addresses": pack(ROWS[[0] * 200]), "request_id": "first"}

    def stats(api, name):
        reply = comparable(api.GetBinaryStats(name=name))
        reply.binary_memory.memory.ClearField("name")
        return reply

    with Cluster(tmp_path, etcd, shards=3, replicas=1) as wider:
        for kind in ["generated", "independent", "seeded", "sparse", "nearest"]:
            original = f"moving-{kind}"
            create(server.api, original, BINARY[kind][1])
            server.api.Write(name=original, **first_write)
            source, name = server.api, original
            for step, target in enumerate([cluster.servers[1], wider.servers[2], server]):
                backup = b"".join(part.data for part in source.BackupMemory(name=name))
                source, name = target.api, f"{original}-{step}"
                assert "DATA_LOSS" in refusal(source.RestoreMemory, name=name, data=backup[:-1])
                parts = [{"data": backup[at:][:70000]} for at in range(0, len(backup), 70000)]
                source.RestoreMemory([{"name": name}, *parts])
                source.Write(name=name, **first_write)  # A repeat, even here.
                source.Write(name=name, addresses=pack(ROWS[step::3]))
                server.api.Write(name=original, addresses=pack(ROWS[step::3]))
                assert_equal(export(source, name), export(server.api, original))
                assert stats(source, name) == stats(server.api, original)
            assert len(wider.holders(f"{original}-1")) == (1 if kind == "nearest" else 3)


def test_the_cli_lists_and_deletes_and_the_space_comes_back(etcd, tmp_path):
    with Cluster(tmp_path, etcd, replicas=1) as cluster:
        first, second = cluster.servers
        names = [f"m{number}" for number in range(8)]
        for name in names[1:]:
            first.api.CreateBinaryMemory(name=name, config=BINARY["tiny"][1])
        assert {cluster.holders(name)[0] for name in names[1:]} == {first, second}
        first.cli("create", "m0", "--address-bits", 128)
        first.cli("write", "m0", "-", stdin=as_text(ROWS))
        recalled = second.cli("read", "m0", "-", stdin=as_text(damaged(ROWS, 3)))
        assert recalled.stdout == as_text(ROWS)

        page = second.api.ListMemories(page_size=5)
        listed = [*page.memories, *first.api.ListMemories(page_token=page.next_page_token).memories]
        assert [memory.name for memory in listed] == names
        reserved = sum(server.api.GetServer().reserved_bytes for server in cluster.servers)
        assert sum(memory.ram_bytes for memory in listed) == reserved
        for name in names:
            second.cli("delete", name, "--yes")
        for server in cluster.servers:
            eventually(lambda: not any((server.data / "replicas").iterdir()))
            eventually(lambda: server.api.GetServer().reserved_bytes == 0)


@pytest.mark.parametrize("locations", [100, 5000])
def test_the_last_writer_misses_nothing_that_others_did_a_moment_ago(cluster, locations):
    config = SPLIT | {"locations": locations}
    for turn, (writer, other) in enumerate(itertools.permutations(cluster.servers[:3], 2)):
        name = f"recent-{locations}-{turn}"

        def write(request_id, **fields):
            writer.api.Write(name=name, addresses=pack(ROWS), request_id=request_id, **fields)

        def become_the_last_writer():
            write("first")
            time.sleep(0.25)  # Every server has then polled.
            write("second")

        def changes(of=name):
            return other.api.GetMemory(name=of).memory.changes

        other.api.CreateBinaryMemory(name=name, config=config)
        become_the_last_writer()
        other.api.RenameMemory(name=name, new_name=f"{name}-old")
        assert "NOT_FOUND" in refusal(write, request_id="third")
        assert changes(f"{name}-old") == 2

        other.api.CreateBinaryMemory(name=name, config=config)
        become_the_last_writer()
        other.api.DeleteMemory(name=name)
        other.api.CreateBinaryMemory(name=name, config=config | {"locations": 5100 - locations})
        write("second")  # The new memory has not seen this id.
        assert changes() == 1

        become_the_last_writer()
        other.api.DeleteMemory(name=name)
        new = other.api.CreateBinaryMemory(name=name, config=config).binary_memory.memory
        write("third", memory_id=new.id)  # The old memory would refuse it.
        assert changes() == 1
