"""Clients that know several addresses, and health checks, while one server is lost."""

import signal
import socket
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import sdm
from harness.api import BUILD
from harness.binary import expected_counters, export, random_rows
from harness.cluster import Cluster, Etcd, RovingApi, eventually
from harness.etcd_relay import EtcdRelay
from harness.metrics import METRICS, scrape

CONFIG = {"address_bits": 128, "locations": 2100, "radius": 52}


@pytest.fixture(scope="module")
def etcd(tmp_path_factory):
    with Etcd(tmp_path_factory.mktemp("etcd"), members=1) as running:
        running.wait_until_healthy()
        yield running


@pytest.fixture
def limit(long):
    """The promise is 10 s. A loaded machine gets more, but no call may wait out its deadline."""
    return 10 if long else 40


def is_healthy(server, *flags):
    command = [BUILD / "bin/sdm", "health", *flags]
    return not subprocess.run(command, env=server.cli_environment(), capture_output=True).returncode


def timed(call, *arguments, **options):
    start = time.monotonic()
    call(*arguments, **options)
    return time.monotonic() - start


class PythonWriter:
    """Writes a row and reads it, again and again."""

    def __init__(self, addresses, seed):
        self.memory = sdm.BinaryMemory.open(sdm.Client(addresses), "m")
        self.random, self.rows, self.slowest = np.random.default_rng(seed), [], 0

    def run(self, done):
        while not done.wait(0.1):
            row = self.random.integers(0, 2, (1, 128), np.uint8)
            times = timed(self.memory.write, row, read_back=False), timed(self.memory.read, row)
            self.slowest = max(self.slowest, *times)
            self.rows.append(row)


def lose_a_server(fault, index, etcd, folder):
    """Gives the seconds that each client waited, and those until readiness failed."""
    with ExitStack() as stack:
        own, others = (stack.enter_context(EtcdRelay(etcd)) for _ in range(2))
        cluster = Cluster(folder, others, *METRICS)
        victim, *rest = servers = cluster.servers[index:] + cluster.servers[:index]
        victim.flags[victim.flags.index("--etcd") + 1] = own.endpoints
        stack.enter_context(cluster)
        stack.callback(victim.kill)
        victim.api.CreateBinaryMemory(name="m", config=CONFIG)
        serving = 'sdm_memory_serving{kind="binary",memory="m"}'
        eventually(lambda: scrape(victim).get(serving) == 1)
        addresses = ",".join(server.address for server in servers)

        # The fault strikes when etcd has the CLI's write, and nobody knows yet.
        rows, struck = random_rows(index, 3, 128), []
        np.save(victim.folder / "rows.npy", rows)
        pause = lambda: victim.process.send_signal(signal.SIGSTOP)  # noqa: E731
        strike = {"paused": pause, "killed": victim.kill, "cut off": own.cut}[fault]

        def is_logged():
            """An append may lose the race for the end of the log, and be sent again."""
            command = [*etcd.ctl, "get", "--prefix", f"/sdm/{cluster.name}/logs/"]
            return b"from-the-cli" in subprocess.check_output(command)

        def strike_at_the_write(method, request, context):
            if b"from-the-cli" in request and not struck and is_logged():
                struck.append(time.monotonic())
                strike()
                own.after(method, request, context)

        own.after = others.after = strike_at_the_write
        writers = [PythonWriter(addresses, 1), PythonWriter(f"ipv4:{addresses}", 2)]
        pool, done = stack.enter_context(ThreadPoolExecutor()), threading.Event()
        stack.callback(done.set)
        runs = [pool.submit(writer.run, done) for writer in writers]

        def cli(*arguments):
            return timed(victim.cli, *arguments, "--server", addresses)

        writing = pool.submit(cli, "write", "m", "rows.npy", "--request-id", "from-the-cli")
        eventually(lambda: struck)
        reading = pool.submit(cli, "read", "m", "rows.npy")
        eventually(lambda: not is_healthy(victim), timeout=60)
        waits = {"unready": time.monotonic() - struck[0]}
        waits |= {"CLI, in a call": writing.result(), "CLI, afterwards": reading.result()}
        counts = [len(writer.rows) + len(servers) for writer in writers]
        eventually(lambda: all(len(w.rows) > count for w, count in zip(writers, counts)), 60)
        done.set()
        for run in runs:
            run.result()
        waits |= {"Python": writers[0].slowest, "Python, round robin": writers[1].slowest}

        eventually(lambda: is_healthy(victim, "--server", addresses))
        if fault == "cut off":
            assert is_healthy(victim, "--live")
            figures = scrape(victim)
            assert figures["sdm_ready"] == 0
            assert figures[serving] == 0
            own.mend()
            eventually(lambda: is_healthy(victim))
            assert scrape(victim)["sdm_ready"] == 1
        rows = np.vstack([rows, *(row for writer in writers for row in writer.rows)])
        locations, counters = export(RovingApi(rest, 30), "m")[:2]
        assert np.array_equal(counters, expected_counters(locations, CONFIG["radius"], rows, rows))
        return waits


def test_clients_are_answered_and_no_write_is_doubled(etcd, tmp_path, long, limit):
    faults = ["paused", "killed", "cut off"]
    for index in range(4 if long else 1):
        with ThreadPoolExecutor() as pool:
            runs = [pool.submit(lose_a_server, fault, index, etcd, tmp_path) for fault in faults]
        for fault, run in zip(faults, runs):
            waits = run.result()
            print(f"server {index} {fault}:", *(f"{k} {v:.1f} s;" for k, v in waits.items()))
            assert max(waits.values()) < limit


def test_a_peer_is_found_soon_at_its_new_address(etcd, tmp_path, long):
    """Its name is a link, and leads at first to a socket where nobody answers."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as silent:
        name, old, new = (Path(folder, f"{word}:0") for word in ("name", "old", "new"))
        silent.bind(str(old))
        silent.listen()
        silent.settimeout(60)
        name.symlink_to(new)
        cluster = Cluster(tmp_path, etcd, replicas=1)
        caller, peer = cluster.servers
        peer.host = f"unix:{folder}/new"
        peer.flags += ["--advertise", f"unix:{name}"]
        with cluster, ThreadPoolExecutor() as pool:
            caller.api.CreateBinaryMemory(name="m", config=CONFIG)
            name.unlink()
            name.symlink_to(old)
            caller.restart()
            reading = pool.submit(RovingApi([caller], 60).Read, name="m", addresses=bytes(16))
            with silent.accept()[0]:
                name.unlink()
                name.symlink_to(new)
                reading.result(timeout=10 if long else 18)  # gRPC's own limit is 20 s.
