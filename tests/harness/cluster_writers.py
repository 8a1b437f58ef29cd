"""Writers that retry through any fault of a cluster, and know what it must hold afterwards."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from harness.api import pack
from harness.binary import expected_counters, export
from harness.cluster import RovingApi

SPLIT = {"address_bits": 128, "data_bits": 2048, "locations": 2100, "radius": 52}
# The second has too few locations to be split.
CONFIGS = {"split": SPLIT, "whole": SPLIT | {"locations": 1100}}
REAL = {"address_width": 2, "data_width": 1}


class Writer:
    """Writes to each memory in turn, and keeps what was acknowledged."""

    def __init__(self, api, seed):
        self.api, self.random = api, np.random.default_rng(seed)
        self.rows = {name: [] for name in [*CONFIGS, "real"]}

    def write(self, name, count):
        """The data repeats the address, so that logs fill fast and the reference stays cheap."""
        rows = self.random.integers(0, 2, (count, 128), np.uint8)
        self.api.Write(name=name, addresses=pack(rows), data=pack(np.tile(rows, 16)))
        self.rows[name].append(rows)

    def write_to_each(self):
        for name in CONFIGS:
            self.write(name, 8)
            self.api.Read(name=name, addresses=self.random.bytes(16))
        x, y = self.random.normal(size=2)
        self.api.WriteContinuous(name="real", addresses=[x, y], data=[x * y])
        self.rows["real"].append((x, y))


def create_all(cluster):
    api = cluster.servers[0].api
    for name, config in CONFIGS.items():
        api.CreateBinaryMemory(name=name, config=config)
    api.CreateContinuousMemory(name="real", config=REAL)


def assert_each_write_once(servers, writers):
    apis = [RovingApi([server], timeout=30) for server in servers]
    for name in CONFIGS:
        rows = np.vstack([row for writer in writers for row in writer.rows[name]])
        locations = export(apis[0], name)[0]
        expected = sum(
            expected_counters(locations, SPLIT["radius"], part, part)
            for part in np.array_split(rows, 1 + len(rows) // 4096)
        )
        for api in apis:
            assert np.array_equal(export(api, name)[1], np.tile(expected, 16)), name
    learned = apis[0].GetContinuousMemory(name="real").continuous_memory.learned
    assert learned.writes == sum(len(writer.rows["real"]) for writer in writers)
    first, *others = (api.ExportContinuousMemory(name="real") for api in apis)
    assert all(other == first for other in others)


@contextmanager
def writing(cluster):
    """A writer for each server. It gives up on a call sooner than a frozen server wakes."""
    servers, done = cluster.servers, threading.Event()
    writers = [Writer(RovingApi(servers[i:] + servers[:i], 3), i) for i in range(len(servers))]

    def keep_writing(writer):
        while not done.wait(0.02):
            writer.write_to_each()

    def keep_creating():
        api, row = RovingApi(servers[::-1], 3), {"addresses": bytes(16), "data": bytes(256)}
        for config in itertools.cycle(CONFIGS.values()):
            api.CreateBinaryMemory(name="brief", config=config)
            api.Write(name="brief", **row)
            api.CloneMemory(name="brief", new_name="brief-copy")
            for name in ("brief", "brief-copy"):
                assert api.GetBinaryStats(name=name).writes == 1
                api.DeleteMemory(name=name)
            if done.wait(0.2):
                break

    with ThreadPoolExecutor(len(writers) + 1) as pool:
        runs = [pool.submit(keep_writing, writer) for writer in writers]
        runs.append(pool.submit(keep_creating))
        try:
            yield writers
        finally:
            done.set()
            for run in runs:  # A writer's failure is the likely cause of any other.
                run.result()
