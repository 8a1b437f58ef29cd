"""What the Python client's classes for all kinds of memory share."""

import pytest

import sdm

KINDS = [
    (sdm.BinaryMemory, {"address_bits": 64}),
    (sdm.BinaryMemory, {"patterns": [[0, 1] * 32]}),
    (sdm.ContinuousMemory, {"address_width": 2, "data_width": 1}),
    (sdm.SequenceMemory, {"columns": 2}),
    (sdm.TableMemory, {"label": "y", "columns": ["x"]}),
]


def test_a_plan_creates_nothing_and_is_no_handle(client):
    for kind, settings in KINDS:
        plan = kind.plan(client, "m", **settings)
        assert client.memories() == [] and not hasattr(plan, "delete")
        memory = kind.create(client, "m", **settings)
        assert plan.config == memory.config == kind.open(client, "m").config
        assert plan.memory.ram_bytes > 0
        memory.delete()


def test_a_handle_never_reaches_a_new_memory_of_its_name(client):
    for kind, settings in KINDS:
        memory = kind.create(client, "m", **settings)
        with pytest.raises(sdm.AlreadyExistsError):
            kind.create(client, "m", **settings)
        client.delete("m")
        client.delete("m", missing_ok=True)
        successor = kind.create(client, "m", **settings)
        calls = [memory.stats, memory.delete]
        if kind is sdm.BinaryMemory:
            calls += [lambda: memory.write([0] * 64), lambda: memory.read([0] * 64)]
        for call in calls:
            with pytest.raises(sdm.NotFoundError):
                call()
        assert client.describe("m").changes == 0
        successor.delete()


def test_a_backup_or_clone_is_of_the_memory_that_was_looked_up(client, tmp_path, monkeypatch):
    sdm.BinaryMemory.create(client, "m", address_bits=64)
    replaced = client.describe("m")
    client.delete("m")
    sdm.BinaryMemory.create(client, "m", address_bits=64)
    monkeypatch.setattr(client, "describe", lambda _: replaced)
    with pytest.raises(sdm.NotFoundError):
        client.backup("m", tmp_path / "m.sdm")
    with pytest.raises(sdm.NotFoundError):
        client.clone("m", "copy")
