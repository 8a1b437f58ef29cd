"""Running out of RAM, disk and room for calls is a refusal, and never the end of the server."""

import os
import stat

import grpc
import numpy as np
import pytest

from harness.api import Slot, pack, refusal
from harness.binary import expected_counters, export, random_rows
from harness.limits import small_disk
from harness.server import Server, wait_for

SMALL = {"address_bits": 256, "locations": 1000, "radius": 111}
# A location takes 4 kB, and 8 kB more once its counters are widened. A write selects 500.
WIDE = {"address_bits": 64, "data_bits": 4096, "locations": 1000, "nearest": 500}


def succeeds(call, **fields):
    try:
        call(**fields)
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED, error
        return False
    return True


def test_the_budget_refuses_creates_clones_and_restores(tmp_path):
    with Server(tmp_path, "--memory-budget", "6MB") as server:
        api = server.api
        api.CreateBinaryMemory(name="m", config=WIDE)
        reserved = api.GetServer().reserved_bytes
        backup = b"".join(part.data for part in api.BackupMemory(name="m"))
        for status in [
            refusal(api.CreateBinaryMemory, name="n", config=WIDE),
            refusal(api.CloneMemory, name="m", new_name="n"),
            refusal(api.RestoreMemory, name="n", data=backup),
        ]:
            assert status.startswith("RESOURCE_EXHAUSTED") and "--memory-budget" in status
        assert api.GetServer().reserved_bytes == reserved
        api.DeleteMemory(name="m")
        api.RestoreMemory(name="n", data=backup)

        server.flags[-1] = "1MB"
        assert "--memory-budget" in server.restart().api.GetMemory(name="n").memory.problem
        server.flags[-1] = "6MB"
        assert not server.restart().api.GetMemory(name="n").memory.problem


def test_widening_is_refused_before_it_is_logged(tmp_path):
    with Server(tmp_path, "--memory-budget", "10MB") as server:
        for name in ["m", "ballast"]:
            server.api.CreateBinaryMemory(name=name, config=WIDE)
        write = {"name": "m", "addresses": bytes(8) * 100, "data": b"\xff" * 512 * 100}
        server.api.Write(**write)
        assert "--memory-budget" in refusal(server.api.Write, **write, request_id="second")
        api = server.restart(crash=True).api
        assert export(api, "m")[1].max() == 100
        api.DeleteMemory(name="ballast")
        api.Write(**write, request_id="second")
        assert export(api, "m")[1].max() == 200


def test_what_fitted_the_budget_before_a_crash_fits_after_it(tmp_path):
    """A write reserves for the worst case. Its replay must not, as that room may be taken."""
    with Server(tmp_path, "--memory-budget", "10MB") as server:
        server.api.CreateBinaryMemory(name="m", config=WIDE)
        cancelling = (b"\xff" * 512 + bytes(512)) * 100
        server.api.Write(name="m", addresses=bytes(8) * 200, data=cancelling)
        server.api.CreateBinaryMemory(name="loaded-first", config=WIDE)
        assert server.restart(crash=True).api.GetBinaryStats(name="m").writes == 200


def test_the_number_of_memories_is_limited(tmp_path):
    with Server(tmp_path, "--max-memories", 2) as server:
        made = [succeeds(server.api.CreateBinaryMemory, name=name, config=SMALL) for name in "abc"]
        assert made == [True, True, False]
        server.api.DeleteMemory(name="a")
        server.api.CreateBinaryMemory(name="c", config=SMALL)


def test_a_delete_returns_ram_and_disk(server):
    def disk_bytes():
        return sum(path.stat().st_size for path in server.data.rglob("*"))

    config = {"address_bits": 64, "data_bits": 4096, "locations": 12_000, "nearest": 1000}
    server.api.CreateBinaryMemory(name="m", config=config)
    rows = {"addresses": pack(random_rows(1, 100, 64)), "data": bytes(512 * 100)}
    server.api.Write(name="m", **rows, weights=[30] * 100)  # Enough to widen the counters.
    server.api.CloneMemory(name="m", new_name="copy")
    resident_kb, stored = server.process_status("VmRSS"), disk_bytes()
    for name in ["m", "copy"]:
        server.api.DeleteMemory(name=name)
    assert server.api.GetServer().reserved_bytes == 0
    assert stored > 90e6 and disk_bytes() < 1e6
    wait_for(lambda: server.process_status("VmRSS") < resident_kb - 80_000)


def test_snapshots_keep_the_log_short(tmp_path):
    with Server(tmp_path, "--snapshot-log-bytes", "100KB") as server:
        server.api.CreateBinaryMemory(name="m", config=SMALL)
        for seed in range(50):
            server.api.Write(name="m", addresses=pack(random_rows(seed, 1000, 256)))
        logs = list(server.data.glob("memories/*/log.db*"))
        wait_for(lambda: sum(log.stat().st_size for log in logs) < 300_000)
        assert server.restart().api.GetMemory(name="m").memory.log_bytes == 0


def test_all_files_are_private_whatever_the_umask(tmp_path):
    server = Server(tmp_path, host="0.0.0.0")
    server.launcher = ["sh", "-c", 'umask 0; exec "$@"', "sh"]
    server.data.mkdir(0o777)
    with server:
        server.token = (server.data / "token").read_text().strip()
        server.cli("create", "m", "--address-bits", 64)
        server.cli("backup", "m", "backup")
        paths = [server.data, *server.data.rglob("*"), tmp_path / "backup"]
        assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_overload_is_refused_and_one_memory_cannot_take_all_the_room(tmp_path):
    with Server(tmp_path, "--max-calls", 4) as server:
        api = server.api
        for name in ["busy", "quiet"]:
            api.CreateBinaryMemory(name=name, config=SMALL)
        slots = [Slot(api, "busy") for _ in range(4)]
        wait_for(lambda: any(slot.call.done() for slot in slots))
        assert "this memory is busy" in refusal(api.GetMemory, name="busy")
        api.GetMemory(name="quiet")
        slots += [Slot(api, "quiet") for _ in range(2)]
        wait_for(lambda: sum(slot.call.done() for slot in slots) == 2)
        assert refusal(api.ListMemories).startswith("RESOURCE_EXHAUSTED: the server is busy")
        assert api.channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"
        assert sorted(slot.release() for slot in slots).count("RESOURCE_EXHAUSTED") == 2
        api.GetMemory(name="busy")


def stalled_backup_from_ram(server):
    """A folder in the way of the snapshot's file stands for a failing disk."""
    config = WIDE | {"locations": 12_000, "nearest": 11_000}
    created = server.api.CreateBinaryMemory(name="m", config=config).binary_memory.memory
    server.api.Write(name="m", addresses=bytes(8), data=bytes(512))
    (server.data / "memories" / created.id / "snapshot.tmp").mkdir()
    stub, request = server.api.stub("BackupMemory")
    parts = stub(request(name="m"))
    next(parts)
    return parts


def test_a_stalled_backup_from_ram_gives_way_to_a_delete(server):
    parts = stalled_backup_from_ram(server)
    server.api.timeout = 8
    server.api.DeleteMemory(name="m")
    assert refusal(list, parts).startswith("NOT_FOUND")


def test_a_stalled_backup_from_ram_is_cancelled(server, long):
    if not long:
        pytest.skip("takes over 10 s")
    parts = stalled_backup_from_ram(server)
    wait_for(lambda: "whose client stalled" in server.log())
    server.api.Write(name="m", addresses=bytes(8), data=bytes(512))
    assert refusal(list, parts).startswith("CANCELLED")


def test_a_huge_read_starves_no_other_memory_and_stops_when_cancelled(server):
    """Left alone, the read would take many minutes."""
    api = server.api
    config = {"address_bits": 4096, "locations": 20_000, "nearest": 3000}
    api.CreateBinaryMemory(name="huge", config=config)
    api.CreateBinaryMemory(name="small", config=SMALL)
    api.Write(name="huge", addresses=pack(random_rows(1, 100, 4096)), data=os.urandom(51_200))

    idle = server.cpu_ticks()
    stub, request = api.stub("Read")
    cues = pack(random_rows(2, 4096, 4096))
    reads = [stub.future(request(name="huge", addresses=cues, iterations=100)) for _ in range(4)]
    wait_for(lambda: server.cpu_ticks() > idle + 10)
    for seed in range(20):
        rows = pack(random_rows(seed, 50, 256))
        api.Write(name="small", addresses=rows)
        api.Read(name="small", addresses=rows)
    assert all(read.cancel() for read in reads), "they are still running"
    api.timeout = 20
    api.Write(name="huge", addresses=bytes(512))  # Waits for every read that is in progress.


def test_a_full_disk_keeps_reads_backups_and_deletes(tmp_path):
    server = Server(tmp_path)
    with small_disk(server, "3m") as data, server:
        fill_and_recover(server, data / "filler")


def fill(filler):
    with pytest.raises(OSError, match="No space"), filler.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def fill_and_recover(server, filler):
    rows = random_rows(1, 300, 256)
    write = {"name": "m", "addresses": pack(rows)}
    for name in ["m", "spare"]:
        server.api.CreateBinaryMemory(name=name, config=SMALL)
    server.api.Write(**write)
    locations, once = export(server.api, "m")
    assert np.array_equal(once, expected_counters(locations, 111, rows, rows))

    fill(filler)
    assert "No space left" in refusal(server.api.Write, **write, request_id="refused")
    assert not succeeds(server.api.CreateBinaryMemory, name="new", config=SMALL)
    backup = b"".join(part.data for part in server.api.BackupMemory(name="m"))
    for crash in [True, False]:
        fill(filler)
        assert np.array_equal(export(server.restart(crash).api, "m")[1], once)
    fill(filler)
    server.api.DeleteMemory(name="spare")

    filler.unlink()
    server.api.Write(**write, request_id="refused")
    server.api.RestoreMemory(name="restored", data=backup)
    api = server.restart(crash=True).api
    assert [memory.name for memory in api.ListMemories().memories] == ["m", "restored"]
    assert np.array_equal(export(api, "m")[1], 2 * once)
    assert np.array_equal(export(api, "restored")[1], once)
