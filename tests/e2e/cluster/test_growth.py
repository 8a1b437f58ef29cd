"""What a cluster takes of RAM and of etcd."""

import subprocess

import numpy as np

from harness.api import pack, refusal
from harness.binary import random_rows
from harness.cluster import Cluster, Etcd, RovingApi, eventually
from harness.tools import run, without_sanitizers


@without_sanitizers
def test_each_of_two_shards_holds_half(server, etcd, tmp_path, long):
    config = {"address_bits": 1000, "locations": 1_000_000 if long else 100_000, "radius": 460}
    rows = pack(random_rows(0, 100, 1000))

    def growth(servers):
        before = [each.process_status("VmRSS") for each in servers]
        servers[0].api.CreateBinaryMemory(name="m", config=config)
        for _ in range(5):
            servers[0].api.Write(name="m", addresses=rows)
        for each in servers:
            each.api.Read(name="m", addresses=rows[:125])
        return [(each.process_status("VmRSS") - kb) / 1000 for each, kb in zip(servers, before)]

    (single,) = growth([server])
    whole = server.api.GetServer().reserved_bytes
    # No server has room for the whole memory.
    with Cluster(tmp_path, etcd, "--memory-budget", whole * 3 // 4) as cluster:
        parts = growth(cluster.servers)
        print(f"resident MB: single {single:.0f}, replicas", *(f"{part:.0f}" for part in parts))
        assert all(0.4 < part / single < 0.62 for part in parts)
        api = cluster.servers[1].api
        assert "RESOURCE_EXHAUSTED" in refusal(api.CreateBinaryMemory, name="more", config=config)
        api.DeleteMemory(name="m")
        api.CreateBinaryMemory(name="more", config=config)


def test_etcd_stays_within_its_quota(tmp_path, long):
    """Even with a dead replica, and with changes of the largest size."""
    quota = 32_000_000 if long else 16_000_000
    config = {"address_bits": 64, "data_bits": 16384, "locations": 2048}
    rows = (1 << 20) // (8 + 2048)
    change = {"addresses": bytes(8 * rows), "data": np.random.default_rng(0).bytes(2048 * rows)}
    changes = 10 * quota // (rows * (8 + 2048)) + 1
    with Etcd(tmp_path, flags=[f"--quota-backend-bytes={quota}"]) as etcd:
        etcd.wait_until_healthy()
        with Cluster(tmp_path, etcd, "--etcd-quota", quota) as cluster:
            api = RovingApi(cluster.servers[1:], 30)
            api.CreateBinaryMemory(name="m", config=config)
            cluster.servers[0].kill() if long else cluster.servers[0].stop()
            for _ in range(changes):
                api.Write(name="m", **change)
            # etcd's file never shrinks, so this is the most that it ever took.
            size = max(status["dbSize"] for status in etcd.statuses())
            print(f"{changes} MiB written; etcd has {size / 1e6:.1f} MB of {quota / 1e6:.0f}")
            assert size < quota
            returned = cluster.servers[0].start()
            eventually(lambda: "copied" in returned.log())
            assert returned.api.GetBinaryStats(name="m").writes == changes * rows


def test_a_full_etcd_keeps_starts_reads_and_deletes(tmp_path):
    config, row = {"address_bits": 64, "locations": 100}, bytes(8)
    with Etcd(tmp_path, 1, ["--quota-backend-bytes=1000000"]) as etcd:
        etcd.wait_until_healthy()
        with Cluster(tmp_path, etcd, shards=1, replicas=1) as cluster:
            (server,) = cluster.servers
            for name in ["kept", "spare"]:
                server.api.CreateBinaryMemory(name=name, config=config)
            put = [*etcd.ctl, "put", "filler"]
            assert subprocess.run(put, input=b"x" * 1_200_000, capture_output=True).returncode != 0
            assert "space exceeded" in refusal(server.api.Write, name="kept", addresses=row)
            api = server.restart().api
            api.Read(name="kept", addresses=row)
            api.DeleteMemory(name="spare", request_id="delete")
            for command in ["defrag", "alarm disarm"]:
                run(*etcd.ctl, *command.split())
            RovingApi([server], 30).Write(name="kept", addresses=row)  # Once it has joined again.
            assert [memory.name for memory in api.ListMemories().memories] == ["kept"]
