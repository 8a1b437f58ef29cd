"""What earlier releases stored opens whole, and what a later one stored is refused by name."""

import ctypes
import hashlib
import sqlite3
import struct

import pytest

from harness import golden, kinds
from harness.api import refusal
from harness.golden import Golden
from harness.server import Server

RELEASED = {
    "version-1.tar.xz": "478023f0baadcab1b8eedd7cf04787bc4270dfed55fadb5f2144c0392c16f1a7",
    "version-1-full.tar.xz": "35ac327d255dba5a46973a25f75f0d1653ccc9d361ec36b7533029aa1b8569b0",
    "version-2.tar.xz": "c6123a5dd1338ebc5c64995a29f7c1cd115981533f57f9110c7bcb31fd9809c4",
}


@pytest.mark.parametrize("archive", RELEASED)
def test_a_released_archive_never_changes(archive):
    assert hashlib.sha256((golden.FOLDER / archive).read_bytes()).hexdigest() == RELEASED[archive]


def test_the_first_directory_still_answers(tmp_path):
    stored = Golden("version-1.tar.xz", tmp_path)
    with Server(tmp_path) as server:
        stored.assert_whole(server.api)


@pytest.mark.parametrize("archive", golden.FULL_ARCHIVES)
@pytest.mark.parametrize("folder", [".", "stopped"])
def test_a_directory_opens_whole_and_goes_on_learning(tmp_path, archive, folder):
    stored = Golden(archive, tmp_path)
    with Server(tmp_path / folder) as server:
        stored.assert_whole(server.api, replayed=folder != "stopped")
        stored.assert_goes_on(server.api)
        server.api.CloneMemory(name="seeded", new_name="new")
        # The logs now have records of two versions, and after the stop all is in the present one.
        for crash in [True, False]:
            stored.assert_whole(server.restart(crash).api, "next_answers")
            for name in stored.names:
                assert kinds.create(server.api, name, request_id=f"create {name}")
        assert len(server.api.ListMemories().memories) == len(stored.names) + 1


@pytest.mark.parametrize("archive", golden.FULL_ARCHIVES)
def test_backups_restore_whole_and_go_on_learning(server, archive):
    stored = Golden(archive, server.folder / "golden")
    for name in stored.names:
        server.cli("restore", name, f"golden/backups/{name}")
    stored.assert_whole(server.restart(crash=True).api, replayed=False)
    stored.assert_goes_on(server.api)


def checksum(parts):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    xxh3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    xxh3.restype = ctypes.c_int64
    seed = 0
    for part in parts:
        seed = xxh3(part, len(part), seed)
    return seed


UNKNOWN_CASE = bytes([14 << 3 | 2, 0])
UNKNOWN_FIELD_OF_A_KNOWN_CASE = bytes([1 << 3 | 2, 3, 0xF8, 0x07, 1])


@pytest.mark.parametrize("name", ["growing", "generated", "continuous-linear", "table-number"])
@pytest.mark.parametrize("addition", [UNKNOWN_CASE, UNKNOWN_FIELD_OF_A_KNOWN_CASE])
def test_a_change_that_is_not_understood_stops_the_replay(server, name, addition):
    kinds.create(server.api, name)
    kinds.change(server.api, name, 0)
    memory_id = server.api.GetMemory(name=name).memory.id
    server.kill()
    with sqlite3.connect(server.data / "memories" / memory_id / "log.db") as log:
        [(position, version, request_id, digest, change, _)] = log.execute("SELECT * FROM log")
        change += addition
        numbers = [struct.pack(*n) for n in [("<q", position), ("<I", version), ("<q", digest)]]
        sealed = checksum([*numbers[:2], request_id, numbers[2], change])
        log.execute("UPDATE log SET change = ?, checksum = ?", (change, sealed))
    log.close()
    problem = refusal(kinds.answers, server.start().api, name)
    assert problem.startswith("FAILED_PRECONDITION") and "use a newer sdm-server" in problem
