"""What the clusters of earlier releases stored opens whole, and a running one can be upgraded.

The tests of a running cluster need SDM_TEST_OLD_BUILD, the build folder of 0.1.0.
"""

import base64
import json
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import golden
from harness.api import BUILD, pack, refusal
from harness.binary import export
from harness.cluster import Cluster, Etcd, RovingApi, eventually
from harness.cluster_writers import CONFIGS, assert_each_write_once, create_all, writing
from harness.golden import Golden
from harness.tools import run

ROW = {"addresses": bytes(16), "data": bytes(256)}


@pytest.mark.parametrize("archive", golden.FULL_ARCHIVES)
def test_disks_and_etcd_keys_open_whole_and_go_on_learning(tmp_path, archive):
    stored = Golden(archive, tmp_path)
    with Etcd(tmp_path, members=1) as etcd:
        etcd.wait_until_healthy()
        for pair in json.loads((tmp_path / "etcd.json").read_text()).items():
            key, value = map(base64.b64decode, pair)
            subprocess.run([*etcd.ctl, "put", key], input=value, check=True, capture_output=True)
        with Cluster(tmp_path, etcd, **golden.CLUSTER) as cluster:
            stored.assert_whole(RovingApi(cluster.servers, 30))
            stored.assert_goes_on(RovingApi(cluster.servers, 30))
            assert len(cluster.holders("splittable")) == 2
        # Two new replicas copy what the first two have.
        with Cluster(tmp_path, etcd, **golden.CLUSTER | {"replicas": 2}) as cluster:
            stored.assert_whole(RovingApi(cluster.servers[::-1], 30), "next_answers")
            for name in stored.names:
                cluster.servers[0].cli("restore", f"{name}.restored", tmp_path / "backups" / name)
            assert len(cluster.holders("splittable.restored")) == 4


@pytest.fixture(scope="module")
def old_build():
    if "SDM_TEST_OLD_BUILD" not in os.environ:
        pytest.skip("needs the build folder of 0.1.0 in SDM_TEST_OLD_BUILD")
    return Path(os.environ["SDM_TEST_OLD_BUILD"])


@pytest.fixture
def cluster(old_build, etcd, tmp_path):
    with Cluster(tmp_path, etcd, "--etcd-quota", "16MB", build=old_build) as running:
        create_all(running)
        yield running


def upgrade(server):
    server.build = BUILD
    server.restart()
    server.cli("health", "--retry-for", 30)


# The first order is the documented one. The second leaves a shard with old servers alone for long.
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 1, 2, 0)])
def test_a_rolling_upgrade_loses_and_doubles_nothing(old_build, cluster, tmp_path, order):
    rows = tmp_path / "rows.csv"
    rows.write_text("size,kind\n" + "".join(f"{i},{'ab'[i % 2]}\n" for i in range(30)))
    done = threading.Event()

    def keep_learning(server):
        """With the old CLI, which knows one address."""
        learn = [old_build / "bin/sdm", "table", "learn", "table", rows, "--label", "kind"]
        loads = 0
        while not done.wait(0.2):
            run(*learn, "--retry-for", 60, env=server.cli_environment())
            loads += 1
        return loads

    with ThreadPoolExecutor() as pool, writing(cluster) as writers:
        learning = pool.submit(keep_learning, cluster.servers[0])
        try:
            for index in order:
                time.sleep(1.5)
                upgrade(cluster.servers[index])
            counts = [len(writer.rows["real"]) + 3 for writer in writers]
            eventually(lambda: all(len(w.rows["real"]) > n for w, n in zip(writers, counts)))
        finally:
            done.set()
    assert_each_write_once(cluster.servers, writers)
    for server in cluster.servers:
        table = RovingApi([server], 30).GetTableMemory(name="table").table_memory
        assert table.rows == 30 * learning.result()
    writes = sum(len(rows) for writer in writers for rows in writer.rows.values())
    print(writes, "writes and", learning.result(), "loads")


def test_an_old_server_is_given_nothing_that_it_would_misread(old_build, cluster):
    holders = cluster.holders("whole")
    new = next(server for server in cluster.servers if server not in holders)
    backup = b"".join(part.data for part in new.api.BackupMemory(name="whole"))
    upgrade(new)
    new.api.Write(name="whole", **ROW)
    calls = {
        "Write": {"name": "whole", "weights": [5], **ROW},
        "RenameMemory": {"name": "whole", "new_name": "renamed"},
        "RestoreMemory": {"name": "whole", "data": backup, "replace": True},
        "CloneMemory": {"name": "split", "new_name": "copy"},
    }
    creates = [{"name": name, "config": {"address_bits": 64}} for name in "abcd"]
    for method, fields in [*calls.items(), *(("CreateBinaryMemory", c) for c in creates)]:
        why = refusal(getattr(new.api, method), **fields)
        assert why.startswith("UNAVAILABLE") and "upgrade" in why, why
    assert [m.name for m in new.api.ListMemories().memories] == sorted([*CONFIGS, "real"])
    assert holders[0].api.GetBinaryStats(name="whole").writes == 1

    # An old replica stops at a new sort of change, and its server passes the calls on.
    upgrade(holders[0])
    locations, before = export(holders[1].api, "whole")
    api = RovingApi([new], 30)
    api.Write(name="whole", weights=[5], addresses=pack(locations[:1]), data=bytes(256))
    for server in cluster.servers:
        assert (export(RovingApi([server], 30), "whole")[1] - before)[0, 0] == -5
    assert "has stopped" in holders[1].log()

    for server in cluster.servers:
        if server.build == old_build:
            upgrade(server)
    api.RenameMemory(**calls["RenameMemory"])
    new.stop()
    new.build = old_build
    new.spawn()
    assert new.process.wait(30) == 1 and "version 2" in new.log()
