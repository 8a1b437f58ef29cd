"""The servers against the ways of etcd. A relay gives the refusals of its later releases."""

import json
import signal

import pytest

from harness.api import refusal
from harness.cluster import Cluster, Etcd, RovingApi, eventually
from harness.cluster_writers import SPLIT, Writer
from harness.etcd_relay import EtcdRelay
from harness.tools import run

ONE_SERVER = {"shards": 1, "replicas": 1}
ROW = {"name": "split", "addresses": bytes(16), "data": bytes(256)}


@pytest.fixture
def etcd(tmp_path):
    with Etcd(tmp_path, members=1) as running:
        running.wait_until_healthy()
        yield running


def test_a_member_that_refuses_is_passed_over(etcd, tmp_path):
    with EtcdRelay(etcd) as first, EtcdRelay(etcd) as second:
        first.refuse("FAILED_PRECONDITION", "rpc not supported for learner")
        cluster = Cluster(tmp_path, first, **ONE_SERVER)
        (server,) = cluster.servers
        server.flags += ["--etcd", second.endpoints]
        with cluster:
            server.api.CreateBinaryMemory(name="split", config=SPLIT)
            for code, message in [
                ("FAILED_PRECONDITION", "not capable"),
                ("RESOURCE_EXHAUSTED", "too many requests"),
                ("DATA_LOSS", "corrupt cluster"),
            ]:
                first, second = second, first
                second.mend()
                first.refuse(code, message)
                server.api.Write(**ROW)
            assert server.api.GetBinaryStats(name="split").writes == 3


def test_a_server_waits_for_etcd_and_can_be_stopped_meanwhile(etcd, tmp_path):
    with EtcdRelay(etcd) as relay:
        relay.refuse("UNAVAILABLE", "no leader")
        cluster = Cluster(tmp_path, relay, shards=1)
        patient, stopped = cluster.servers
        try:
            for server in cluster.servers:
                server.spawn()
            for server in cluster.servers:
                eventually(lambda: "waiting for etcd" in server.log())
            stopped.process.send_signal(signal.SIGTERM)
            relay.mend()
            assert patient.wait_until_serving()
            patient.api.CreateBinaryMemory(name="split", config=SPLIT)
            assert stopped.process.wait(30) == 0
        finally:
            for server in cluster.servers:
                server.kill()


def test_a_user_works_before_and_after_etcd_turns_authentication_on(etcd, tmp_path):
    for command in [
        "user add root:root-password",
        "user add sdm:sdm-password",
        "role add sdm",
        "role grant-permission sdm --prefix readwrite /sdm/",
        "user grant-role sdm sdm",
    ]:
        run(*etcd.ctl, *command.split())
    env = {"SDM_ETCD_PASSWORD": "sdm-password"}
    with Cluster(tmp_path, etcd, "--etcd-user=sdm", env=env, **ONE_SERVER) as cluster:
        api = RovingApi(cluster.servers, 30)
        api.CreateBinaryMemory(name="split", config=SPLIT)
        for command in ["auth enable", "auth disable --user=root:root-password"]:
            run(*etcd.ctl, *command.split())
            api.Write(**ROW)
        assert api.GetBinaryStats(name="split").writes == 2


def test_etcd_does_not_fill_if_the_servers_may_not_compact_it(etcd, tmp_path):
    quota = 16_000_000
    with EtcdRelay(etcd) as relay:
        relay.refuse("PERMISSION_DENIED", "permission denied", only="Compact")
        with Cluster(tmp_path, relay, "--etcd-quota", quota, **ONE_SERVER) as cluster:
            (server,) = cluster.servers
            server.api.CreateBinaryMemory(name="split", config=SPLIT)
            writer = Writer(server.api, 0)
            why = refusal(lambda: [writer.write("split", 1000) for _ in range(quota // 272_000)])
            assert why.startswith("UNAVAILABLE") and "root role" in why
            assert etcd.statuses()[0]["dbSize"] < quota / 2

            # As etcd does with --auto-compaction-retention.
            status = json.loads(run(*etcd.ctl, "get", "none", "--write-out=json"))
            run(*etcd.ctl, "compact", status["header"]["revision"])
            Writer(RovingApi([server], 30), 1).write("split", 1000)
