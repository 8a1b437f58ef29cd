"""Tokens and TLS in a cluster, and the settings that a server refuses to start with."""

import grpc
import pytest

from harness.api import Api, Slot, pack, refusal
from harness.binary import random_rows
from harness.cluster import Cluster, Etcd, eventually
from harness.server import Server
from harness.tools import run

CONFIG = {"address_bits": 128, "locations": 5000}
ROWS = pack(random_rows(0, 5, 128))
ADMIN, READER = "the-admin-token", "the-reader-token"
NODE_CALLS = ["Forward", "Install", "Copy", "Survey", "Sift", "Consult"]
NODE_CALLS += ["ForwardUnary", "ConsultOnce"]


def refused_start(server):
    server.spawn()
    try:
        assert server.process.wait(30) != 0
    finally:
        server.kill()
    return server.log()


def assert_node_calls_refused(api):
    for name in NODE_CALLS:
        call = api.channel.unary_unary(f"/sdm.wire.NodeService/{name}")
        assert refusal(call, b"", metadata=api.metadata, timeout=30).startswith("UNAUTHENTICATED")


def test_tokens_and_tls_everywhere(tmp_path):
    signed = "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    for name, more in [("ca", ""), ("own", signed)]:
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
        run(*command.split(), cwd=tmp_path)
    ca, certificate, key = (tmp_path / name for name in ("ca.crt", "own.crt", "own.key"))
    serving = ["--cert-file", certificate, "--key-file", key, "--trusted-ca-file", ca]
    calling = ["--cacert", ca, "--cert", certificate, "--key", key]
    with Etcd(tmp_path, 1, [*serving, "--client-cert-auth"], calling, "https") as etcd:
        etcd.wait_until_healthy()
        for command in [
            "user add root:root-password",
            "user add sdm:sdm-password",
            "role add sdm",
            "role grant-permission sdm --prefix readwrite /sdm/",
            "user grant-role sdm sdm",
            "auth enable",
        ]:
            run(*etcd.ctl, *command.split())
        flags = ["--etcd-ca", ca, "--etcd-cert", certificate, "--etcd-key", key, "--etcd-user=sdm"]
        flags += ["--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", ca]
        env = {"SDM_ADMIN_TOKEN": ADMIN, "SDM_READ_ONLY_TOKEN": READER}
        env["SDM_ETCD_PASSWORD"] = "wrong"
        cluster = Cluster(tmp_path, etcd, *flags, replicas=1, env=env)
        assert "authentication failed" in refused_start(cluster.servers[0])

        env["SDM_ETCD_PASSWORD"] = "sdm-password"
        tls = grpc.ssl_channel_credentials(*(path.read_bytes() for path in (ca, key, certificate)))
        with cluster:
            for server in cluster.servers:
                admin, reader, nobody = (Api(server.address, t, tls) for t in (ADMIN, READER, None))
                name = f"m{server.port}"
                admin.CreateBinaryMemory(name=name, config=CONFIG)
                admin.Write(name=name, addresses=ROWS)
                assert reader.Read(name=name, addresses=ROWS).data == ROWS
                assert "PERMISSION_DENIED" in refusal(reader.Write, name=name, addresses=ROWS)
                assert "PERMISSION_DENIED" in refusal(reader.DeleteMemory, name=name)
                assert "UNAUTHENTICATED" in refusal(nobody.Read, name=name, addresses=ROWS)
                assert_node_calls_refused(admin)
                # This puts the servers' tokens for etcd out of date.
                renew = "--user=root:root-password user passwd sdm --interactive=false"
                run(*etcd.ctl, *renew.split(), input="sdm-password\n")
                assert "sdm-password" not in server.log()


def test_calls_between_servers_take_their_own_memorys_share(etcd, tmp_path):
    with Cluster(tmp_path, etcd, "--max-calls", 4, replicas=1) as cluster:
        first, second = cluster.servers
        first.api.CreateBinaryMemory(name="split", config=CONFIG)
        first.api.CreateBinaryMemory(name="whole", config=CONFIG | {"locations": 100})
        (home,) = cluster.holders("whole")
        other = second if home is first else first

        def forwarded_slot():
            # Unlike a restore, it cannot be served anywhere else if the holder is busy.
            config = {"address_bits": 64}
            return Slot(other.api, "whole", "CreateSeededMemory", config=config, pattern_count=1)

        slots = [forwarded_slot() for _ in range(3)]

        def whole_is_busy():
            # An earlier probe may have held the place that a slot came for.
            slots[:] = [forwarded_slot() if slot.call.done() else slot for slot in slots]
            return "memory is busy" in refusal(home.api.Read, name="whole", addresses=b"?")

        eventually(whole_is_busy)
        other.api.Read(name="split", addresses=ROWS)
        slots.append(Slot(home.api, "split"))
        assert not any(memory.problem for memory in other.api.ListMemories().memories)
        for slot in slots:
            slot.release()


def test_a_data_directory_keeps_to_its_place(etcd, server, tmp_path):
    with Cluster(tmp_path, etcd, replicas=1) as cluster:
        member = cluster.servers[0]
        member.api.CreateBinaryMemory(name="m", config=CONFIG)
        assert_node_calls_refused(member.api)
    files = sorted(member.data.rglob("snapshot"))
    joining = ["--etcd", etcd.endpoints, "--cluster"]
    for flags, cause in [
        ([*joining, cluster.name, "--shard=1/2"], "belongs to shard 0/2"),
        ([*joining, cluster.name, "--shard=0/3"], "this cluster has 2"),
        ([*joining, "another", "--shard=0/2"], "belongs to shard 0/2"),
        ([], "belongs to a cluster"),
    ]:
        assert cause in refused_start(Server(member.folder, *flags))
    assert files and files == sorted(member.data.rglob("snapshot"))

    server.api.CreateBinaryMemory(name="m", config=CONFIG)
    server.stop()
    assert "single server's memories" in refused_start(Server(server.folder, *joining, "new"))


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--shard 0/2", "--shard requires --etcd"),
        ("--etcd 127.0.0.1:1 --shard 2/2", "give I/N"),
        ("--etcd 127.0.0.1:1 --shard 1", "give I/N"),
        ("--etcd 127.0.0.1:1 --peer-ca ca.crt", "--peer-ca requires --tls-cert"),
        ("--etcd 127.0.0.1", "give HOST:PORT"),
        ("--etcd 127.0.0.1:1 --advertise 0.0.0.0:1", "give this server's own address"),
        ("--etcd 127.0.0.1:1 --advertise sdm.invalid:1", "in the clear"),
    ],
)
def test_bad_settings_are_refused(tmp_path, flags, cause):
    assert cause in refused_start(Server(tmp_path, *flags.split()))
