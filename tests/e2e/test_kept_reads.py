"""Reads that stay open for one request after another, on the wire and in both clients."""

import os
import queue
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
import pytest

import sdm
from harness.api import BUILD, METHODS, Api, Slot, refusal
from harness.metrics import METRICS, scrape
from harness.server import Server, wait_for

HEADER = ("sdm-keep-open", "1")
ROWS = [bytes([value] * 8) for value in (0x0F, 0x33, 0x55)]
READS = 'sdm_calls_total{code="OK",method="Read"}'


class Kept:
    """A unary RPC as a stream that asks to be kept open."""

    def __init__(self, api, rpc="Read"):
        method = METHODS[rpc][0]
        _, self.request = api.stub(rpc)
        self.requests = queue.Queue()
        self.call = api.channel.stream_stream(
            f"/{method.containing_service.full_name}/{rpc}", self.request.SerializeToString
        )(iter(self.requests.get, None), metadata=[*api.metadata, HEADER], timeout=120)

    def ask(self, name="m", row=ROWS[0]):
        """The reply's bytes."""
        self.requests.put(self.request(name=name, addresses=row))
        return next(self.call)

    def is_kept(self):
        return HEADER in self.call.initial_metadata()

    def end(self):
        self.requests.put(None)
        return self.call.code().name


def filled(server):
    server.api.CreateBinaryMemory(name="m", config={"address_bits": 64})
    server.api.Write(name="m", addresses=b"".join(ROWS))
    return server


def test_each_request_is_answered_and_counted_as_a_call_until_one_fails(tmp_path):
    with Server(tmp_path, *METRICS) as server:
        kept = Kept(filled(server).api)
        for row in ROWS:
            assert kept.ask(row=row) == server.api.Read(name="m", addresses=row).SerializeToString()
        assert kept.is_kept() and kept.end() == "OK"
        assert scrape(server)[READS] == 2 * len(ROWS)

        kept = Kept(server.api)
        kept.ask()
        assert refusal(kept.ask, "absent") == refusal(server.api.Read, name="absent")
        assert kept.end() == "NOT_FOUND"


def test_a_stranger_is_refused_and_a_change_is_never_kept(tmp_path):
    token = "a-token-for-the-tests"
    with Server(tmp_path, env={"SDM_ADMIN_TOKEN": token}, token=token) as server:
        stranger = Kept(Api(filled(server).address))
        assert refusal(stranger.ask).startswith("UNAUTHENTICATED")
        writer = Kept(server.api, "Write")
        writer.ask()
        assert not writer.is_kept() and list(writer.call) == []
        assert (stranger.end(), writer.end()) == ("UNAUTHENTICATED", "OK")


def test_it_takes_a_place_among_the_calls_only_while_it_has_a_request(tmp_path):
    with Server(tmp_path, "--max-calls", 1) as server:
        kept = Kept(filled(server).api)
        kept.ask()
        slot = Slot(server.api, "other")

        def is_busy():
            try:
                return not server.api.GetServer()
            except grpc.RpcError:
                return True

        wait_for(lambda: slot.call.done() or is_busy())
        if not slot.call.done():  # Unless one of our own calls had taken its place.
            assert refusal(kept.ask).startswith("RESOURCE_EXHAUSTED")
            assert "grpc-retry-pushback-ms" in dict(kept.call.trailing_metadata())
        slot.release()
        kept.end()


def test_few_are_kept_and_an_idle_one_makes_room_and_holds_up_no_stop(tmp_path):
    with Server(tmp_path, "--memory-budget", "100MB") as server:  # It has room for one.
        calls = [Kept(filled(server).api)]
        calls[0].ask()

        def another_is_kept():
            calls.append(Kept(server.api))
            assert calls[-1].ask()
            return calls[-1].is_kept() or calls.pop().end() != "OK"

        wait_for(another_is_kept)
        assert calls[0].call.code().name == "CANCELLED" and calls[1].ask()
        server.stop()
        assert [call.end() in ("CANCELLED", "UNAVAILABLE") for call in calls] == [True, True]


@contextmanager
def reading(server, *flags):
    """A C++ client that reads without a pause, and without end."""
    bench = "bench --address-bits 64 --locations 100 --items 1 --batch 1 --seconds 600".split()
    with subprocess.Popen([BUILD / "bin/sdm", *bench, *flags], env=server.cli_environment(),
                          stderr=subprocess.PIPE, text=True) as client:
        try:
            wait_until_read(server, client)
            yield client
        finally:
            client.kill()


def wait_until_read(server, client):
    wait_for(lambda: client.poll() is not None or scrape(server).get(READS, 0) > 100)


def test_the_client_reads_on_through_restarts(tmp_path):
    with Server(tmp_path, *METRICS) as server, reading(server) as client:
        for crash in (False, True):
            wait_until_read(server.restart(crash), client)
        assert client.poll() is None, client.stderr.read()


def test_each_of_the_clients_requests_has_its_deadline(tmp_path):
    with Server(tmp_path, *METRICS) as server, reading(server, "--timeout", "1") as client:
        server.process.send_signal(signal.SIGSTOP)
        try:
            assert "did not answer in time" in client.communicate(timeout=60)[1].splitlines()[-1]
        finally:
            server.process.send_signal(signal.SIGCONT)


@pytest.fixture
def memory(server):
    with sdm.Client(filled(server).address) as client:
        yield sdm.BinaryMemory.open(client, "m")


def read_until_kept(memory, row=ROWS[0]):
    bits = np.unpackbits(np.frombuffer(row, np.uint8))

    def is_kept():
        assert (memory.read(bits).data == bits).all()
        return memory._connection._servers.kept_reads._calls

    wait_for(is_kept)


def test_python_threads_get_their_own_answers_and_an_idle_call_is_closed(memory):
    with ThreadPoolExecutor(len(ROWS)) as threads:
        list(threads.map(lambda row: [read_until_kept(memory, row) for _ in range(200)], ROWS))
    wait_for(lambda: not memory._connection._servers.kept_reads._calls)


def test_python_reads_on_through_restarts_closes_and_forks(server, memory):
    def fork():
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)

    for event in (server.restart, lambda: server.restart(True), memory._connection.close, fork):
        read_until_kept(memory)
        event()
    read_until_kept(memory)
    server.api.DeleteMemory(name="m")
    with pytest.raises(sdm.NotFoundError, match="m"):
        read_until_kept(memory)


def test_each_of_pythons_requests_has_its_deadline(server, memory):
    memory._connection.timeout = 1
    with pytest.raises(sdm.DeadlineExceededError):
        try:
            read_until_kept(memory)
            server.process.send_signal(signal.SIGSTOP)
            wait_for(lambda: read_until_kept(memory))
        finally:
            server.process.send_signal(signal.SIGCONT)
