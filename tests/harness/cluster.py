"""Real etcd members and the servers of a cluster, all on loopback."""

import json
import random
import re
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack

import grpc

from harness.api import Api
from harness.server import Server
from harness.tools import need, run


def free_port():
    """Below the ports that the system hands out, so that no outgoing connection takes it."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except OSError:
                continue


def eventually(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


class EtcdMember:
    def __init__(self, folder, scheme):
        self.folder = folder
        self.url = f"{scheme}://127.0.0.1:{free_port()}"
        self.peer_url = f"http://127.0.0.1:{free_port()}"
        self.flags = []

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        urls = [f"--{flag}-client-urls={self.url}" for flag in ("listen", "advertise")]
        urls += [f"--{flag}-peer-urls={self.peer_url}" for flag in ("listen", "initial-advertise")]
        own = ["--name", self.folder.name, "--data-dir", self.folder / "data"]
        with (self.folder / "etcd.log").open("a") as log:
            self.process = subprocess.Popen(["etcd", *own, *urls, *self.flags], stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Etcd:
    """`ctl_flags` are what etcdctl needs to get in."""

    def __init__(self, folder, members=3, flags=(), ctl_flags=(), scheme="http"):
        need(shutil.which("etcd") and shutil.which("etcdctl"), "etcd-server and etcd-client")
        self.members = [EtcdMember(folder / f"etcd-{i}", scheme) for i in range(members)]
        peers = ",".join(f"{member.folder.name}={member.peer_url}" for member in self.members)
        for member in self.members:
            member.flags = ["--initial-cluster", peers, *flags]
        self.endpoints = ",".join(member.url for member in self.members)
        self.ctl = ["etcdctl", "--endpoints", self.endpoints, *ctl_flags]

    def __enter__(self):
        for member in self.members:
            member.start()
        return self

    def __exit__(self, *_):
        for member in self.members:
            member.kill()

    def wait_until_healthy(self):
        command = [*self.ctl, "endpoint", "health"]
        eventually(lambda: subprocess.run(command, capture_output=True).returncode == 0)

    def statuses(self):
        answers = json.loads(run(*self.ctl, "endpoint", "status", "--write-out=json"))
        return [answer["Status"] for answer in answers]

    def leader_first(self):
        self.wait_until_healthy()
        leads = [status["leader"] == status["header"]["member_id"] for status in self.statuses()]
        return sorted(self.members, key=lambda member: not leads[self.members.index(member)])


class Cluster:
    """`servers[i]` is a replica of shard `i % shards`. Clusters with other names share an etcd."""

    def __init__(self, folder, etcd, *flags, shards=2, replicas=2, name=None, **more):
        self.name = name or uuid.uuid4().hex[:8]
        self.etcd, self.shards = etcd, shards
        shared = ["--etcd", etcd.endpoints, "--cluster", self.name, "--threads", 1, *flags]
        self.servers = [
            Server(folder / f"{self.name}-{i}", *shared, f"--shard={i % shards}/{shards}", **more)
            for i in range(shards * replicas)
        ]

    def __enter__(self):
        with ExitStack() as stack:
            for server in self.servers:
                stack.enter_context(server)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        if error[0]:
            for server in self.servers:
                print(server.address, server.log()[-3000:], sep="\n")
        return self._stack.__exit__(*error)

    def holders(self, name):
        return [server for server in self.servers if holds(server, name)]


def holds(server, name):
    """Whether the server has a snapshot of the memory."""
    memory_id = RovingApi([server], 30).GetMemory(name=name).memory.id
    return (server.data / "replicas" / memory_id / "snapshot").exists()


def copied(server):
    """The names of the memories that the server has copied from a sibling since it started."""
    return set(re.findall(r"copied '(.*?)'", server.log()))


class RovingApi:
    """Gives each change a request id, and takes a call that fails or hangs to the next server."""

    def __init__(self, servers, timeout, patience=60):
        self.servers, self.timeout, self.patience = list(servers), timeout, patience
        self.api = Api(self.servers[0].address, timeout=timeout)

    def __getattr__(self, name):
        def call(**fields):
            if "request_id" in self.api.stub(name)[1].DESCRIPTOR.fields_by_name:
                fields.setdefault("request_id", uuid.uuid4().hex)
            deadline = time.monotonic() + self.patience
            while True:
                try:
                    return getattr(self.api, name)(**fields)
                except grpc.RpcError as error:
                    away = error.code().name in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED")
                    if not away or time.monotonic() > deadline:
                        raise
                time.sleep(0.05)
                self.servers.append(self.servers.pop(0))
                self.api = Api(self.servers[0].address, timeout=self.timeout)

        return call
