"""One short workload, cut short at each of its file operations by an error or a loss of power."""

import errno
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness.api import pack
from harness.binary import expected_counters, export, random_rows
from harness.disk import Disk, read_tree, write_tree
from harness.server import Server

CONFIG = {"address_bits": 256, "data_bits": 8, "locations": 200, "radius": 118}
STORAGE_ERRORS = ["INTERNAL", "DATA_LOSS", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION"]

# Each start but the first follows a kill -9. A backup takes a snapshot and trims the log.
STEPS = [
    ("start",),
    ("create", "a"),
    ("write", "a", 1),
    ("write", "a", 200),
    ("backup", "a"),
    ("write", "a", 2),
    ("start",),
    ("write", "a", 3),
    ("clone", "a", "b"),
    ("write", "b", 4),
    ("delete", "a"),
    ("rename", "b", "c"),
    ("create", "a"),
    ("write", "a", 5),
    ("replace", "c"),
    ("stop",),
]
EMPTY_BACKUP = bytearray()  # Filled by `states`.


def rows_of(count):
    return random_rows(count, count, 256), random_rows(count + 1, count, 8)


@pytest.fixture(scope="module")
def states(tmp_path_factory):
    """The counters of each memory by NumPy: before any step, and after each."""
    with Server(tmp_path_factory.mktemp("addresses")) as server:
        server.api.CreateBinaryMemory(name="m", config=CONFIG)
        locations, zeros = export(server.api, "m")
        EMPTY_BACKUP[:] = b"".join(part.data for part in server.api.BackupMemory(name="m"))
    states = [{}]
    for verb, *arguments in STEPS:
        state = states[-1].copy()
        if verb in ("create", "replace"):
            state[arguments[0]] = zeros
        elif verb == "write":
            added = expected_counters(locations, CONFIG["radius"], *rows_of(arguments[1]))
            state[arguments[0]] = state[arguments[0]] + added
        elif verb == "clone":
            state[arguments[1]] = state[arguments[0]]
        elif verb == "rename":
            state[arguments[1]] = state.pop(arguments[0])
        elif verb == "delete":
            del state[arguments[0]]
        states.append(state)
    return [{name: counters.tobytes() for name, counters in state.items()} for state in states]


def observe(server):
    memories = server.api.ListMemories().memories
    return {memory.name: export(server.api, memory.name)[1].tobytes() for memory in memories}


def call(api, index):
    verb, *arguments = STEPS[index]
    request_id = f"step {index}"
    if verb == "create":
        api.CreateBinaryMemory(name=arguments[0], config=CONFIG, request_id=request_id)
    elif verb == "write":
        addresses, data = map(pack, rows_of(arguments[1]))
        api.Write(name=arguments[0], addresses=addresses, data=data, request_id=request_id)
    elif verb == "clone":
        api.CloneMemory(name=arguments[0], new_name=arguments[1], request_id=request_id)
    elif verb == "delete":
        api.DeleteMemory(name=arguments[0], request_id=request_id)
    elif verb == "rename":
        api.RenameMemory(name=arguments[0], new_name=arguments[1], request_id=request_id)
    elif verb == "replace":
        data = bytes(EMPTY_BACKUP)
        api.RestoreMemory(name=arguments[0], data=data, replace=True, request_id=request_id)
    elif verb == "backup":
        api.BackupMemory(name=arguments[0])


class Run:
    """The workload on a traced disk. `done` counts the steps that were acknowledged."""

    def __init__(self, folder, **fault):
        self.disk = Disk(folder / "disk")
        self.server = Server(folder)
        self.server.data = self.disk.root / "data"
        self.fault = fault
        self.done = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.kill()

    def start(self):
        if self.server.process:
            self.server.kill()
        self.server.env, self.server.port = self.disk.environment(**self.fault), 0
        self.server.spawn()
        if not self.server.wait_until_serving():
            assert self.server.process.returncode == 1, self.server.log()
            return False
        return not any(memory.problem for memory in self.server.api.ListMemories().memories)

    def step(self):
        """False if the next step fails."""
        if STEPS[self.done] == ("stop",):
            self.server.stop()
        elif STEPS[self.done] == ("start",) and not self.start():
            return False
        try:
            call(self.server.api, self.done)
        except grpc.RpcError as error:
            self.error = error.code().name
            assert self.error in STORAGE_ERRORS, error
            return False
        self.done += 1
        return True

    def go_on(self):
        """False if a step fails."""
        return all(self.step() for _ in STEPS[self.done:])


def assert_recovers(folder, tree, states, done):
    """`tree` holds the first `done` steps, and retries make the rest count once."""
    shutil.rmtree(folder, ignore_errors=True)
    write_tree(folder, tree)
    server = Server(folder).start()
    try:
        assert observe(server) in states[done:done + 2], server.log()
        for index in range(max(0, done - 1), min(done + 2, len(STEPS))):
            call(server.api, index)
        assert observe(server) == states[min(done + 2, len(STEPS))]
    finally:
        server.kill()


def sample(cases, count, long):
    return cases if long else random.Random(1).sample(cases, count)


def test_a_crash_or_power_loss_after_any_operation_loses_nothing(tmp_path, states, long):
    with Run(tmp_path) as run:
        acknowledged_at = []
        for _ in STEPS:
            assert run.step()
            acknowledged_at.append(len(run.disk.operations()))
    disk, coin = run.disk, random.Random(1)
    cases = {}
    for count in disk.replay():
        done = sum(at <= count for at in acknowledged_at)
        torn = disk.after_power_loss(lambda: coin.random() < 0.5)
        for how, tree in [("power", disk.after_power_loss()), ("kill", disk.after_crash()),
                          ("torn", torn)]:
            cases.setdefault((repr(tree), done), (how, count, tree, done))
    assert disk.after_crash() == read_tree(disk.root), "the trace misses some operation"

    # Every state that a power loss can leave, since a missing sync would show in few of them.
    power = [case for case in cases.values() if case[0] == "power"]
    others = sample([case for case in cases.values() if case[0] != "power"], 10, long)
    for how, count, tree, done in power + others:
        print(how, "after operation", count)
        assert_recovers(tmp_path / "image", tree, states, done)
    print(f"{len(disk.operations())} operations, {len(power + others)} states recovered")


def fail_once(folder, states, **fault):
    with Run(folder, **fault) as run:
        if not run.go_on() and STEPS[run.done] != ("start",):
            assert observe(run.server) == states[run.done], "reads go on, without the change"
            if run.error == "RESOURCE_EXHAUSTED":
                assert run.go_on(), "a full disk that has room again needs no restart"
        run.server.kill()
        assert_recovers(folder / "image", run.disk.catch_up().after_power_loss(), states, run.done)
        if run.done == len(STEPS):
            return

        # With the power on, the next start also sees bytes that never reached the disk.
        assert run.start(), run.server.log()
        assert observe(run.server) in states[run.done:run.done + 2]
        for _ in STEPS[run.done:][:2]:
            assert run.step(), run.server.log()
        run.server.kill()
        assert_recovers(folder / "image", run.disk.catch_up().after_power_loss(), states, run.done)


@pytest.mark.parametrize("error", ["EIO", "ENOSPC"])
def test_a_failure_of_any_operation_loses_nothing(tmp_path, states, long, error):
    with Run(tmp_path) as run:
        assert run.go_on()
    operations = list(enumerate(run.disk.operations(), 1))
    syncs = [operation for operation in operations if operation[1][0] == "sync"]
    others = [operation for operation in operations if operation[1][0] != "sync"]
    chosen = sample(syncs, 10, long) + sample(others, 8, long)
    for count, (name, _, path, *_) in chosen:
        print(error, "at operation", count, name, path)
        fail_once(tmp_path / "run", states, fail_at=count, errno=getattr(errno, error))
        shutil.rmtree(tmp_path / "run")
    print(f"{error} at {len(chosen)} of {len(operations)} operations")


def test_a_full_quota_is_a_full_disk(tmp_path, states):
    with Run(tmp_path) as run:
        assert run.step() and run.step()
        before = len(run.disk.operations())
        assert run.step()
        before_the_write = [name for name, *_ in run.disk.operations()].index("write", before)
    with Run(tmp_path / "run", fail_at=before_the_write + 1, errno=errno.EDQUOT) as run:
        assert not run.go_on() and run.error == "RESOURCE_EXHAUSTED"
        assert observe(run.server) == states[run.done]
        assert run.go_on()


def test_concurrent_writers_share_syncs(tmp_path):
    disk = Disk(tmp_path / "data")
    with Server(tmp_path, env=disk.environment(sync_ms=20)) as server:
        server.api.CreateBinaryMemory(name="m", config=CONFIG)
        locations, _ = export(server.api, "m")
        before = len(disk.operations())
        at, data = rows_of(320)
        with ThreadPoolExecutor(32) as pool:
            write = server.api.Write
            list(pool.map(lambda a, d: write(name="m", addresses=pack(a), data=pack(d)), at, data))
        syncs = [name for name, *_ in disk.operations()[before:] if name == "sync"]
        assert 320 / 32 <= len(syncs) <= 320 / 3
        expected = expected_counters(locations, CONFIG["radius"], at, data)
        assert (export(server.api, "m")[1] == expected).all()
