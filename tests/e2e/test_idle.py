"""Idle memories cost no descriptor and no time, and snapshots keep to the time and disk at hand."""

from pathlib import Path

from harness.disk import Disk
from harness.limits import PAPER, small_disk, with_descriptors
from harness.server import Server, wait_for

SMALL = {"address_bits": 64, "locations": 100, "radius": 25}


def make_written(api, count):
    names = [f"m{index}" for index in range(count)]
    for name in names:
        api.CreateBinaryMemory(name=name, config=SMALL)
        api.Write(name=name, addresses=bytes(8))
    return names


def writes(api, names):
    return {api.GetBinaryStats(name=name).writes for name in names}


def open_files(server):
    paths = [path.resolve() for path in Path(f"/proc/{server.process.pid}/fd").iterdir()]
    return [path for path in paths if server.data in path.parents and path.name != "lock"]


def test_there_may_be_more_busy_memories_than_descriptors(tmp_path):
    with with_descriptors(Server(tmp_path), 128) as server:
        names = make_written(server.api, 100)
        api = server.restart(crash=True).api
        for name in names:
            api.Write(name=name, addresses=bytes(8))
        assert writes(server.restart(crash=True).api, names) == {2}


def test_idle_memories_leave_nothing_to_replay_and_hold_no_descriptor(server):
    names = make_written(api := server.api, 3)
    wait_for(lambda: not any(memory.log_bytes for memory in api.ListMemories().memories), 30)
    wait_for(lambda: open_files(server) == [])
    for name in names:
        api.Write(name=name, addresses=bytes(8))
    assert writes(server.restart(crash=True).api, names) == {2}


def test_a_stop_leaves_in_the_logs_what_it_has_no_time_to_save(tmp_path):
    disk = Disk(tmp_path / "data")
    with Server(tmp_path) as server:
        names = make_written(server.api, 40)
        server.kill()
        server.env = disk.environment(sync_ms=100)
        server.start().stop()
        assert 0 < server.log().count(" took ") < len(names)
        server.env = {}
        assert writes(server.start().api, names) == {1}


def test_a_snapshot_that_cannot_fit_never_fills_the_disk(tmp_path):
    server = Server(tmp_path, "--snapshot-log-bytes", "5KB")
    config = {"address_width": 17, "data_width": 1000,
              "settings": {"model": PAPER, "locations": 2000}}
    with small_disk(server, "28m"), server:
        server.api.CreateContinuousMemory(name="large", config=config)  # 16 MB.
        names = make_written(server.api, 1)
        server.api.WriteContinuous(name="large", addresses=[0] * 17, data=[1] * 1000)
        wait_for(lambda: "snapshot of 'large' failed" in server.log().replace('"', "'"))
        assert "No space left" not in server.log(), "it stops short"

        def written_bytes():
            return int(Path(f"/proc/{server.process.pid}/io").read_text().split()[3])

        before = written_bytes()
        server.api.Write(name=names[0], addresses=bytes(8))
        assert server.api.BackupMemory(name="large")  # It tries a snapshot first.
        assert written_bytes() - before < 2e6, "it does not try again in vain"
