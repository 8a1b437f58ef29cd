"""The server's RAM stays within what its budget implies, whatever is saved, sent or asked for."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness.api import Api, refusal
from harness.limits import PAPER, Prepared, create_table, is_busy, table_rows
from harness.server import Server, wait_for
from harness.tools import without_sanitizers

HEALTH = "/grpc.health.v1.Health/Check"


def peak_bytes(server):
    return 1024 * server.process_status("VmHWM")


def create_continuous(api, locations=8200):
    """A location takes 8 kB."""
    settings = {"model": PAPER, "locations": locations}
    config = {"address_width": 17, "data_width": 1000, "settings": settings}
    api.CreateContinuousMemory(name="m", config=config)


def create_large_table(api):
    create_table(api, "m", 1, locations=4096, evolve=False)  # So no room is kept for trees.
    for first in [0, 128]:
        api.LearnTable(name="m", columns=table_rows(128, 1, 256, first=first))


@without_sanitizers
@pytest.mark.parametrize("create", [create_continuous, create_large_table])
def test_a_memory_is_saved_without_a_copy(server, create):
    before = peak_bytes(server)
    create(server.api)
    size = Prepared("BackupMemory", name="m")(server.api)
    assert size > 60e6
    assert server.api.GetServer().reserved_bytes < 1.2 * size
    assert peak_bytes(server) - before < 1.4 * size


def test_no_restore_or_start_passes_the_budget(tmp_path):
    with Server(tmp_path) as server:
        create_continuous(server.api, 1000)
        needed = server.api.GetServer().reserved_bytes
        backup = [{"data": part.data} for part in server.api.BackupMemory(name="m")]
        server.flags = ["--memory-budget", str(needed - 1)]
        api = server.restart().api
        assert "--memory-budget" in api.GetMemory(name="m").memory.problem
        assert "--memory-budget" in refusal(api.RestoreMemory, [{"name": "n"}, *backup])
        assert api.GetServer().reserved_bytes == 0
        server.flags = ["--memory-budget", str(needed)]
        assert not server.restart().api.GetMemory(name="m").memory.problem


def all_answer(server, call, clients):
    """Each client has a connection, and sends the call again while the server is busy."""

    connected = threading.Barrier(clients)

    def client(_):
        api = Api(server.address)
        api.GetServer()
        connected.wait()
        while True:
            try:
                return call(api)
            except grpc.RpcError as error:
                assert is_busy(error), error
                time.sleep(0.2)

    expected = call(server.api)
    with ThreadPoolExecutor(clients) as pool:
        assert list(pool.map(client, range(clients))) == [expected] * clients


@without_sanitizers
def test_large_requests_take_turns(tmp_path):
    """Each takes 25 MB once it is parsed. The budget is that of a limit of 512 MB."""
    with Server(tmp_path, "--memory-budget", "384MB") as server:
        create_table(server.api, "m", 300)
        server.api.LearnTable(name="m", columns=table_rows(20, 300, 2, texts=True))
        columns = table_rows(1024, 300, 2, texts=True)
        all_answer(server, Prepared("PredictTable", name="m", columns=columns), 48)
        assert peak_bytes(server) - server.api.GetServer().reserved_bytes < 128e6


@without_sanitizers
def test_small_requests_for_large_replies_take_turns(tmp_path):
    with Server(tmp_path, "--memory-budget", "384MB") as server:
        create_continuous(server.api, 400)
        server.api.WriteContinuous(name="m", addresses=[0] * 17, data=[1] * 1000)
        all_answer(server, Prepared("ReadContinuous", name="m", addresses=[0] * 17 * 390), 100)
        assert peak_bytes(server) < 128e6


@without_sanitizers
def test_a_request_that_would_swell_past_the_room_for_calls_is_not_parsed(tmp_path):
    with Server(tmp_path, "--memory-budget", "384MB") as server:
        column = server.api.stub("PredictTable")[1](columns=[{}]).SerializeToString()
        predict = server.api.channel.unary_unary("/sdm.v1.TableService/PredictTable")
        assert "send fewer rows" in refusal(predict, column * 2_000_000)
        assert peak_bytes(server) < 64e6


@without_sanitizers
@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.NoCompression])
def test_a_huge_request_is_dropped_before_it_is_whole(tmp_path, compression):
    with Server(tmp_path, "--memory-budget", "384MB") as server:
        check = server.api.channel.unary_unary(HEALTH)
        status = refusal(check, bytes(200 << 20), compression=compression, timeout=60)
        assert status.startswith(("UNIMPLEMENTED", "RESOURCE_EXHAUSTED"))
        assert peak_bytes(server) < 160e6
        assert Api(server.address).channel.unary_unary(HEALTH)(b"") == b"\x08\x01"


def paused_export(server):
    stub, request = Api(server.address).stub("ExportContinuousMemory")
    parts = stub(request(name="m"))
    next(parts)
    return parts


def test_a_paused_export_does_not_keep_a_deleted_memory(server):
    create_continuous(server.api)
    parts = paused_export(server)
    server.api.DeleteMemory(name="m")
    wait_for(lambda: server.api.GetServer().reserved_bytes == 0, timeout=10)
    assert refusal(list, parts).startswith("NOT_FOUND")


def test_paused_streams_give_way_when_their_ram_is_needed(tmp_path, long):
    if not long:
        pytest.skip("takes over 10 s")
    with Server(tmp_path, "--memory-budget", "384MB") as server:
        create_continuous(server.api)
        paused = [paused_export(server) for _ in range(3)]
        assert Prepared("BackupMemory", name="m")(server.api) > 60e6
        assert refusal(list, paused[0]).startswith("CANCELLED")
        assert list(paused[-1])
