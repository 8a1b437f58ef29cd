"""The binary memory as any gRPC client sees it."""

import grpc
import numpy as np
import pytest

from harness.api import METHODS, pack, refusal, unpack
from harness.binary import damaged, expected_counters, export, random_rows, selected

SMALL = {"address_bits": 77, "data_bits": 13, "locations": 2500, "radius": 29}


@pytest.mark.parametrize("addresses", ["ADDRESS_KIND_GENERATED", "ADDRESS_KIND_INDEPENDENT"])
def test_writes_and_reads_equal_a_numpy_memory(server, addresses):
    api = server.api
    api.CreateBinaryMemory(name="m", config=SMALL | {"addresses": addresses})
    at, data = random_rows(1, 200, 77), random_rows(2, 200, 13)
    assert api.Write(name="m", addresses=pack(at), data=pack(data)).rows == 200

    locations, counters = export(api, "m")
    assert np.array_equal(counters, expected_counters(locations, 29, at, data))

    cues = damaged(at, 4)
    reply = api.Read(
        name="m", addresses=pack(cues), rule="READ_RULE_SUM", with_sums=True, with_selected=True
    )
    chosen = selected(locations, cues, 29)
    written = selected(locations, at, 29).any(axis=0)
    assert np.array_equal(np.reshape(reply.sums, (200, 13)), chosen @ counters)
    assert np.array_equal(unpack(reply.data, 13), chosen @ counters >= 0)
    assert list(reply.selected) == list(chosen.nonzero()[1])
    assert list(reply.selected_counts) == list(chosen.sum(axis=1))
    assert list(reply.written_locations) == list(chosen @ written)


def test_the_balance_of_a_hundred_thousand_writes_is_exported_exactly(server):
    api = server.api
    config = {"address_bits": 256, "locations": 5000, "radius": 108}
    api.CreateBinaryMemory(name="m", config=config)
    others, item = random_rows(1, 100, 256), random_rows(2, 1, 256)
    api.Write(name="m", addresses=pack(others))
    locations, _ = export(api, "m")
    background = expected_counters(locations, 108, others, others)
    one_write = expected_counters(locations, 108, item, item)

    stages = [(item, 100_000, 100_000), (1 - item, 99_999, 1), (1 - item, 2, -1)]
    for data, times, balance in stages:
        for done in range(0, times, 4096):
            rows = min(4096, times - done)
            api.Write(name="m", addresses=pack(item) * rows, data=pack(data) * rows)
        assert np.array_equal(export(api, "m")[1], background + balance * one_write)
        for rule in ["READ_RULE_SUM", "READ_RULE_UNSPECIFIED"]:
            answer = api.Read(name="m", addresses=pack(item), rule=rule).data
            assert answer == pack(item if balance > 0 else 1 - item)


def test_a_dry_run_predicts_the_memory_and_creates_nothing(server):
    request = {"name": "m", "config": {"address_bits": 300, "locations": 100_000}}
    plan = server.api.CreateBinaryMemory(**request, validate_only=True).binary_memory
    assert not server.api.ListMemories().memories
    real = server.api.CreateBinaryMemory(**request).binary_memory
    assert (plan.config, plan.memory.ram_bytes) == (real.config, real.memory.ram_bytes)
    assert plan.estimated_capacity >= plan.config.expected_items
    assert refusal(server.api.CreateBinaryMemory, **request).startswith("ALREADY_EXISTS")


def test_lists_come_in_pages(server):
    names = [f"m{i}" for i in range(5)]
    for name in reversed(names):
        server.api.CreateBinaryMemory(name=name, config=SMALL)
    first = server.api.ListMemories(page_size=3)
    second = server.api.ListMemories(page_size=3, page_token=first.next_page_token)
    assert [memory.name for memory in [*first.memories, *second.memories]] == names
    assert second.next_page_token == ""


def test_stats_warn_of_overload_and_crowding(server):
    server.api.CreateBinaryMemory(name="m", config={"address_bits": 128, "locations": 2000})
    server.api.Write(name="m", addresses=pack(random_rows(1, 20, 128)))
    assert not server.api.GetBinaryStats(name="m").advice
    server.api.Write(name="m", addresses=pack(random_rows(2, 900, 128) & random_rows(3, 900, 128)))
    stats = server.api.GetBinaryStats(name="m")
    assert stats.writes == 920 and stats.load > 1 and stats.load_skew > 3
    assert "capacity" in " ".join(stats.advice) and "patterns" in " ".join(stats.advice)


def test_bad_creates_name_their_cause(server):
    for name, config, expected in [
        ("../etc", SMALL, "INVALID_ARGUMENT: name '../etc'"),
        ("", SMALL, "INVALID_ARGUMENT: name ''"),
        ("x" * 100_000, SMALL, "INVALID_ARGUMENT: name 'xxx"),
        ("a\nb", SMALL, r"INVALID_ARGUMENT: name 'a\nb'"),
        ("m", {}, "INVALID_ARGUMENT: address_bits is 0"),
        ("m", SMALL | {"radius": 3}, "INVALID_ARGUMENT: radius 3 selects next to nothing"),
        ("m", SMALL | {"radius": 77}, "INVALID_ARGUMENT: radius 77 selects nearly everything"),
        ("m", SMALL | {"addresses": 9}, "INVALID_ARGUMENT: addresses is 9"),
        ("m", {"address_bits": 16_384, "locations": 10**9}, "RESOURCE_EXHAUSTED: this needs 16.4"),
    ]:
        assert refusal(server.api.CreateBinaryMemory, name=name, config=config).startswith(expected)
    assert not server.api.ListMemories().memories
    assert server.api.GetServer().reserved_bytes == 0


def test_a_broken_stream_of_patterns_creates_nothing(server):
    first = {"name": "m", "config": {"address_bits": 16}, "pattern_count": 3}
    parts = [first, {"patterns": b"abcd"}]
    assert "3 rows of 16 bits take 6" in refusal(server.api.CreateSeededMemory, parts)
    assert "held no request" in refusal(server.api.CreateSeededMemory, [])
    created = server.api.CreateSeededMemory([*parts, {"patterns": b"ef"}]).binary_memory
    assert (created.config.locations, created.config.nearest) == (60, 20)


def test_nothing_of_a_refused_batch_is_applied(server):
    api = server.api
    api.CreateBinaryMemory(name="m", config=SMALL)
    at, data = pack(random_rows(1, 50, 77)), pack(random_rows(2, 50, 13))
    for fields, cause in [
        ({"addresses": at[:-1], "data": data}, "not a whole number of rows"),
        ({"addresses": at[:-1] + b"\x01", "data": data}, "addresses, row 49: a padding bit"),
        ({"addresses": at, "data": data[:-1] + b"\x01"}, "data, row 49: a padding bit"),
        ({"addresses": at, "data": data[:-2]}, "50 rows but data has 49"),
        ({"addresses": at}, "data is empty"),
        ({"data": data}, "addresses has 0 rows"),
        ({"addresses": at * 100, "data": data * 100}, "from 1 to 4096"),
        ({"addresses": at * 3000, "data": data * 3000}, "the limit is 1048576"),
    ]:
        status = refusal(api.Write, name="m", **fields)
        assert status.startswith("INVALID_ARGUMENT") and cause in status
    assert api.GetMemory(name="m").memory.changes == 0
    assert not export(api, "m")[1].any()


def test_bad_reads_name_their_cause(server):
    api = server.api
    api.CreateBinaryMemory(name="m", config={"address_bits": 1000, "locations": 2000})
    api.CreateBinaryMemory(name="c", config=SMALL | {"write_mode": "WRITE_MODE_CORRECT"})
    cue, short_cue = bytes(125), bytes(10)
    assert refusal(api.Read, name="other", addresses=cue).startswith("NOT_FOUND")
    for fields, cause in [
        ({"addresses": cue, "iterations": 101}, "iterations is 101"),
        ({"addresses": cue, "threshold": float("nan")}, "finite"),
        ({"addresses": cue, "rule": 7}, "rule is 7"),
        ({"addresses": cue * 3, "mask": b"\xff" * 250}, "mask has 2 rows"),
        ({"addresses": cue * 1000, "with_sums": True}, "read fewer than 516"),
        ({"addresses": cue * 5000}, "from 1 to 4096"),
        ({"name": "c", "addresses": short_cue, "iterations": 2}, "77 address bits and 13 data"),
        ({"name": "c", "addresses": short_cue, "rule": "READ_RULE_ROGERS"}, "sum rule alone"),
    ]:
        status = refusal(api.Read, **{"name": "m"} | fields)
        assert status.startswith("INVALID_ARGUMENT") and cause in status


def test_bytes_that_are_no_request_are_refused(server):
    raw = server.api.channel.unary_unary("/sdm.v1.BinaryService/Read")
    assert "not a valid sdm.v1.ReadRequest" in refusal(raw, b"\xff\xff\xff")


def test_an_export_never_mixes_two_states(server):
    api = server.api
    api.CreateBinaryMemory(name="m", config={"address_bits": 1000, "locations": 200_000})
    stub, request = api.stub("ExportBinaryMemory")
    parts = stub(request(name="m"))
    next(parts)
    api.Write(name="m", addresses=bytes(125))
    with pytest.raises(grpc.RpcError) as error:
        list(parts)
    assert error.value.code() == grpc.StatusCode.ABORTED


def test_a_stale_memory_id_is_refused_by_every_call_that_takes_one(server):
    old = server.api.CreateBinaryMemory(name="m", config=SMALL).binary_memory.memory
    server.api.DeleteMemory(name="m")
    server.api.CreateBinaryMemory(name="m", config=SMALL)
    for call, (method, _) in METHODS.items():
        if "memory_id" not in method.input_type.fields_by_name:
            continue
        more = {"new_name": "copy"} if call == "CloneMemory" else {}
        status = refusal(getattr(server.api, call), name="m", memory_id=old.id, **more)
        assert status.startswith("NOT_FOUND"), call
