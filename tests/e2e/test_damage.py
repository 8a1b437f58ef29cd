"""Altered, shortened and missing files are noticed, and cost no more than their own memory."""

import random
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

from harness.api import pack, refusal
from harness.binary import export, random_rows
from harness.disk import read_tree, write_tree
from harness.server import Server

CONFIG = {"address_bits": 256, "data_bits": 8, "locations": 300, "radius": 118}
FILES = ["snapshot", "log.db", "log.db-wal", "acknowledged"]


class Crashed:
    """What kill -9 left of the memories `m` and `other`.

    `m` has one write in its snapshot, two in its database and two in its WAL.
    """

    def __init__(self, folder):
        self.rows = [pack(random_rows(seed, 20, 256)) for seed in range(5)]
        with Server(folder) as server:
            self.id = server.api.CreateBinaryMemory(name="m", config=CONFIG).binary_memory.memory.id
            server.api.CreateBinaryMemory(name="other", config=CONFIG)
            for index, rows in enumerate(self.rows):
                server.api.Write(name="m", addresses=rows, data=rows[:20], request_id=str(index))
                if index == 0:
                    self.backup = b"".join(part.data for part in server.api.BackupMemory(name="m"))
                    self.backed_up = export(server.api, "m")[1]
                elif index == 2:
                    server.restart(crash=True)
            self.counters = export(server.api, "m")[1]
            server.kill()
        self.tree = read_tree(server.data)
        self.files = self.tree["memories"][self.id]

    def server(self, folder, changes=None, **top):
        """Not yet started, on a copy where `m` has other files. None leaves a file out."""
        files = self.files | (changes or {})
        files = {name: data for name, data in files.items() if data is not None}
        tree = self.tree | {"memories": self.tree["memories"] | {self.id: files}} | top
        server = Server(folder)
        shutil.rmtree(server.data, ignore_errors=True)
        write_tree(server.data, tree)
        return server

    def problem_with(self, folder, file, content):
        """Why `m` is set aside, or nothing if it serves all its writes."""
        server = self.server(folder, {file: content})
        before = read_tree(server.data / "memories" / self.id)
        server.start()
        try:
            assert server.api.Write(name="other", addresses=bytes(32), data=b"x").rows == 1
            memory = server.api.GetMemory(name="m").memory
            if not memory.problem:
                assert (export(server.api, "m")[1] == self.counters).all()
                return ""
            assert memory.state == memory.STATE_SET_ASIDE
            assert "set aside" in refusal(server.api.Read, name="m", addresses=bytes(32))
            no_wal = {"log.db-wal": b""}  # SQLite makes one where there is none.
            assert no_wal | read_tree(server.data / "memories" / self.id) == no_wal | before
            return memory.problem
        finally:
            server.kill()


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    return Crashed(tmp_path_factory.mktemp("crashed"))


def flipped(content, offset):
    return content[:offset] + bytes([content[offset] ^ 1 << offset % 8]) + content[offset + 1:]


def offsets(content, count):
    """The first and last, and others at random."""
    last = len(content) - 1
    return sorted({0, last, *random.Random(1).sample(range(last), min(count, last))})


@pytest.mark.parametrize("file", ["snapshot", "log.db-wal", "acknowledged"])
def test_any_flip_or_cut_sets_the_memory_aside(tmp_path, crashed, long, file):
    content = crashed.files[file]
    for offset in offsets(content, 150 if long else 3):
        assert crashed.problem_with(tmp_path, file, flipped(content, offset)), offset
        assert crashed.problem_with(tmp_path, file, content[:offset]), offset


def test_a_damaged_database_is_never_served(tmp_path, crashed, long):
    """Much of it is padding, or pages that the WAL supersedes, where damage does no harm."""
    content = crashed.files["log.db"]
    used = [offset for offset, byte in enumerate(content) if byte]
    for offset in random.Random(1).sample(used, 600 if long else 8):
        crashed.problem_with(tmp_path, "log.db", flipped(content, offset))
    for offset in offsets(content, 50 if long else 2):
        crashed.problem_with(tmp_path, "log.db", content[:offset])


def test_a_record_has_its_own_checksum(tmp_path, crashed):
    server = crashed.server(tmp_path)
    database = server.data / "memories" / crashed.id / "log.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    content = database.read_bytes()
    database.write_bytes(flipped(content, content.index(crashed.rows[3][:16])))
    with server:
        assert "record 4 is missing or altered" in server.log()


@pytest.mark.parametrize("file", FILES)
def test_a_missing_file_sets_the_memory_aside(tmp_path, crashed, file):
    assert crashed.problem_with(tmp_path, file, None)


def test_a_write_that_only_a_retry_acknowledged_is_guarded_too(tmp_path):
    """The crash came between the commit and the mark."""
    with Server(tmp_path) as server:
        memory = server.api.CreateBinaryMemory(name="m", config=CONFIG).binary_memory.memory
        folder = server.data / "memories" / memory.id
        before = read_tree(folder)
        write = {"name": "m", "addresses": bytes(32), "data": b"x", "request_id": "1"}
        server.api.Write(**write)
        server.kill()
        write_tree(folder / "acknowledged", before["acknowledged"])
        server.start().api.Write(**write)
        server.kill()
        write_tree(folder, {name: before[name] for name in ["log.db", "log.db-wal"]})
        assert "1 was acknowledged" in server.start().api.GetMemory(name="m").memory.problem


def test_a_memory_that_is_set_aside_can_be_mended_salvaged_or_deleted(tmp_path, crashed):
    with crashed.server(tmp_path, {"log.db-wal": b""}) as server:
        folder = server.data / "memories" / crashed.id
        assert "set aside" in server.log()
        assert refusal(server.api.Write, name="m", addresses=bytes(32)).startswith("DATA_LOSS")
        assert "exists" in refusal(server.api.CreateBinaryMemory, name="m", config=CONFIG)
        server.cli("restore", "salvaged", folder / "snapshot")
        assert (export(server.api, "salvaged")[1] == crashed.backed_up).all()
        server.stop()
        write_tree(folder / "log.db-wal", crashed.files["log.db-wal"])
        assert (export(server.start().api, "m")[1] == crashed.counters).all()
        server.stop()
        shutil.rmtree(folder)
        server.start().api.DeleteMemory(name="m")
        assert not folder.exists()


def test_newer_formats_are_refused_by_name(tmp_path, crashed):
    snapshot = crashed.files["snapshot"]
    newer = snapshot[:8] + struct.pack("<I", 7) + snapshot[12:]
    refused = "has format version 7, and this server reads up to version"
    assert refused in crashed.problem_with(tmp_path, "snapshot", newer)
    with crashed.server(tmp_path) as server:
        assert refused in refusal(server.api.RestoreMemory, name="copy", data=newer)
        server.stop()
        for folder in ["memories/" + crashed.id, "catalogue"]:
            with (server.data / folder / "log.db").open("r+b") as database:
                database.seek(60)  # SQLite's user_version.
                database.write(struct.pack(">I", 7))
            server.spawn()
            assert server.wait_until_serving() == (folder != "catalogue")
            assert f"{folder}/log.db {refused}" in server.log()
            server.kill()


def test_leftovers_are_cleared_and_strangers_are_kept(tmp_path, crashed):
    server = crashed.server(tmp_path, {"snapshot.tmp": b"half", "unsettled": b""})
    strangers = {"a" * 32: crashed.files, "notes.txt": b"mine"}
    half_made = {"b" * 32: crashed.files | {"unsettled": b""}, "c" * 32: {}}
    write_tree(server.data, {"memories": strangers | half_made, "catalogue.tmp": {"log.db": b"x"}})
    with server:
        assert (export(server.api, "m")[1] == crashed.counters).all()
        found = read_tree(server.data / "memories")
        assert sorted(found[crashed.id]) == sorted(FILES)
        assert {n: found[n] for n in found if n not in crashed.tree["memories"]} == strangers


@pytest.mark.parametrize("file", ["snapshot", "log.db", "acknowledged"])
def test_a_damaged_catalogue_stops_the_start_and_can_be_rebuilt(tmp_path, crashed, file):
    intact = crashed.tree["catalogue"]
    server = crashed.server(tmp_path, catalogue=intact | {file: flipped(intact[file], 0)})
    server.spawn()
    assert not server.wait_until_serving()
    assert "the catalogue is damaged" in server.log() and "next start rebuilds it" in server.log()
    assert read_tree(server.data / "memories") == crashed.tree["memories"]
    shutil.rmtree(server.data / "catalogue")
    with server:
        assert [memory.name for memory in server.api.ListMemories().memories] == ["m", "other"]
        assert (export(server.api, "m")[1] == crashed.counters).all()


def test_any_flip_or_cut_of_a_backup_is_refused(server, crashed, long):
    backup = crashed.backup
    for offset in offsets(backup, len(backup) if long else 150):
        for data in [flipped(backup, offset), backup[:offset]]:
            status = refusal(server.api.RestoreMemory, name="m", data=data)
            assert status.startswith("DATA_LOSS") or "format version" in status
    assert "after its end" in refusal(server.api.RestoreMemory, name="m", data=backup + b"\0")
    assert server.api.GetServer().reserved_bytes == 0 and not read_tree(server.data / "memories")
    parts = [{"name": "m"}] + [{"data": backup[at:at + 7]} for at in range(0, len(backup), 7)]
    server.api.RestoreMemory(parts)
    assert (export(server.api, "m")[1] == crashed.backed_up).all()
