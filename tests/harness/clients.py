"""Clients that change memories at random, retry as ours do, and know what the result must be."""

import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from harness.api import Api, pack
from harness.binary import expected_counters, export

CONFIG = {"address_bits": 128, "data_bits": 32, "locations": 1500, "radius": 54}


class RetryingApi:
    """An Api that gives each change a request id, and repeats a call until the server answers."""

    def __init__(self, address, patience=120):
        self.address, self.patience = address, patience
        self.api = Api(address)
        self.retries = 0

    def __getattr__(self, name):
        def call(**fields):
            if "request_id" in self.api.stub(name)[1].DESCRIPTOR.fields_by_name:
                fields.setdefault("request_id", uuid.uuid4().hex)
            start = time.monotonic()
            while True:
                try:
                    return getattr(self.api, name)(**fields)
                except grpc.RpcError as error:
                    waited = time.monotonic() - start
                    if error.code().name != "UNAVAILABLE" or waited > self.patience:
                        raise
                self.retries += 1
                time.sleep(0.02)
                self.api = Api(self.address)  # A new channel does not wait out gRPC's back-off.

        return call


class Client:
    """Writes to the memory `shared`, and creates, writes, clones and deletes one of its own."""

    def __init__(self, address, number, locations):
        self.api = RetryingApi(address)
        self.name = f"own-{number}"
        self.choices = random.Random(number)
        self.bits = np.random.default_rng(number)
        self.locations = locations
        self.expected = {"shared": self._zeros()}  # Of `shared`, only this client's part.
        self.actions = 0

    def _zeros(self):
        return np.zeros((CONFIG["locations"], CONFIG["data_bits"]), np.int64)

    def act(self):
        actions = [self.write, self.read, self.create_or_delete, self.clone_or_delete]
        self.choices.choices(actions, [12, 5, 2, 1])[0]()
        self.actions += 1

    def write(self):
        name = self.choices.choice(sorted(self.expected))
        rows = self.choices.choice([1, 1, 1, 3, 20])
        at = self.bits.integers(0, 2, (rows, CONFIG["address_bits"]))
        data = self.bits.random((rows, CONFIG["data_bits"])) < 0.8  # Skewed, so counters widen.
        assert self.api.Write(name=name, addresses=pack(at), data=pack(data)).rows == rows
        self.expected[name] += expected_counters(self.locations, CONFIG["radius"], at, data)

    def read(self):
        name = self.choices.choice(sorted(self.expected))
        cue = self.bits.bytes(CONFIG["address_bits"] // 8)
        reply = self.api.Read(
            name=name, addresses=cue, rule="READ_RULE_SUM", with_sums=True, with_selected=True
        )
        if name != "shared":
            assert list(reply.sums) == list(self.expected[name][list(reply.selected)].sum(axis=0))

    def delete(self, name):
        assert np.array_equal(export(self.api, name)[1], self.expected.pop(name)), name
        self.api.DeleteMemory(name=name)

    def create_or_delete(self):
        if self.name in self.expected:
            self.delete(self.name)
        else:
            self.api.CreateBinaryMemory(name=self.name, config=CONFIG)
            self.expected[self.name] = self._zeros()

    def clone_or_delete(self):
        copy = f"{self.name}-copy"
        if copy in self.expected:
            self.delete(copy)
        elif self.name in self.expected:
            self.api.CloneMemory(name=self.name, new_name=copy)
            self.expected[copy] = self.expected[self.name].copy()


class Crowd:
    """Clients that act side by side for the length of a `with` block."""

    def __init__(self, server, count, pause=0.0):
        server.api.CreateBinaryMemory(name="shared", config=CONFIG)
        locations = export(server.api, "shared")[0]
        self.clients = [Client(server.address, number, locations) for number in range(count)]
        self._pause = pause
        self._stop = threading.Event()

    def _run(self, client):
        while not self._stop.wait(self._pause):
            client.act()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(len(self.clients))
        self._runs = [self._pool.submit(self._run, client) for client in self.clients]
        return self

    def __exit__(self, error_type, *_):
        self._stop.set()
        if error_type:
            for client in self.clients:
                client.api.patience = 0
        self._pool.shutdown()
        for run in [] if error_type else self._runs:
            run.result()

    @property
    def actions(self):
        return sum(client.actions for client in self.clients)

    def assert_state_of(self, server):
        """Each memory holds each write once, and there is no other memory, in RAM or on disk."""
        expected = {}
        for client in self.clients:
            for name, counters in client.expected.items():
                expected[name] = expected.get(name, 0) + counters
        memories = server.api.ListMemories(page_size=1000).memories
        assert [memory.name for memory in memories] == sorted(expected)
        for name, counters in expected.items():
            assert np.array_equal(export(server.api, name)[1], counters), name
        assert server.api.GetServer().reserved_bytes == sum(m.ram_bytes for m in memories)
        folders = {folder.name for folder in (server.data / "memories").iterdir()}
        assert folders == {memory.id for memory in memories}
