"""What the clusters of earlier releases stored opens whole."""

import base64
import json
import subprocess

import pytest

from harness import golden
from harness.cluster import Cluster, Etcd, RovingApi
from harness.golden import Golden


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
