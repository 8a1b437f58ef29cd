"""No call, and no crowd of callers who have left, keeps a memory to itself for long."""

import re

from harness.api import refusal
from harness.disk import Disk
from harness.limits import Prepared, create_table, table_rows
from harness.server import Server, wait_for


def test_changes_whose_callers_have_left_are_not_logged(tmp_path):
    """Each is too large to share a commit, and a commit takes 100 ms."""
    with Server(tmp_path, env=Disk(tmp_path / "data").environment(sync_ms=100)) as server:
        config = {"address_bits": 64, "locations": 100, "radius": 25}
        server.api.CreateBinaryMemory(name="m", config=config)
        stub, request = server.api.stub("Write")
        write = request(name="m", addresses=bytes(8 * 100))
        calls = [stub.future(write, timeout=0.4) for _ in range(24)]
        answered = sum(call.exception() is None for call in calls)
        server.api.Write(name="m", addresses=bytes(8))
        assert answered + 1 <= server.api.GetMemory(name="m").memory.changes <= answered + 3 < 20


def test_the_limit_on_a_learn_follows_its_cost(server):
    create_table(server.api, "costly", 8, locations=16384)
    server.api.timeout = 20
    status = refusal(server.api.LearnTable, name="costly", columns=table_rows(1024, 8, 256))
    assert status.startswith("INVALID_ARGUMENT")
    assert 1 < int(re.search(r"send at most (\d+)", status)[1]) < 200
    assert server.api.GetMemory(name="costly").memory.changes == 0
    assert server.api.LearnTable(name="costly", columns=table_rows(300, 8, 2)).rows == 300


def test_a_long_read_lets_changes_in(server):
    api = server.api
    create_table(api, "m", 1000, rule="TABLE_RULE_ROGERS")
    for first in range(0, 256, 32):
        api.LearnTable(name="m", columns=table_rows(32, 1000, 256, first=first))
    one_row = Prepared("LearnTable", name="m", columns=table_rows(1, 1000, 256))
    one_row(api)
    idle = server.cpu_ticks()
    explanations = [Prepared("ExplainTable", name="m").start(api) for _ in range(4)]
    wait_for(lambda: server.cpu_ticks() > idle + 10)
    api.timeout = 30
    one_row(api)
    assert all(explanation.cancel() for explanation in explanations), "they are still running"
