"""A small sample of every kind of memory, for tests that treat them all alike."""

from dataclasses import dataclass
from typing import Callable

import numpy as np
from google.protobuf.message import Message


@dataclass(frozen=True)
class Sample:
    """Each call is an RPC's name and its fields, without the memory's name."""

    create: tuple
    change: Callable[[int], tuple]  # The change with that index.
    reads: list


def _noise(seed, *shape):
    """From 0 to 1. Unlike NumPy's newer generators, this one promises the same numbers for ever."""
    return np.random.RandomState(seed).random_sample(shape)


def _bytes(seed, count):
    return (256 * _noise(seed, count)).astype(np.uint8).tobytes()


def _binary(rpc="CreateBinaryMemory", rows=60, config=None, **fields):
    config = {"address_bits": 64, "data_bits": 8, "locations": 60} | config

    def write(index):  # Mostly ones, so that some counters widen.
        data = np.packbits(_noise(index, rows, 8) < 0.9).tobytes()
        return "Write", {"addresses": _bytes(index, 8 * rows), "data": data}

    read = {"addresses": _bytes(0, 32), "with_sums": True, "with_selected": True}
    read["rule"] = "READ_RULE_SUM" if "write_mode" in config else "READ_RULE_LOG_ODDS"
    return Sample((rpc, {"config": config} | fields), write, [("Read", read)])


def _growing():
    def change(index):  # Addresses and keys both come round again.
        addresses = _bytes(index % 4, 8 * 60)
        keys = [f"clé {int(90 * x)}" if x > 0.4 else "" for x in _noise(index, 60)]
        if index % 3 == 2:
            return "Erase", {"keys": keys[:20]} if index % 2 else {"addresses": addresses[:80]}
        fields = {"data": _bytes(index, 60), "keys": keys, "weights": range(1, 300, 5)}
        return "Write", {"addresses": addresses} | fields

    read = {"addresses": _bytes(0, 8 * 30), "with_sums": True, "with_selected": True, "matches": 3}
    config = {"address_bits": 64, "data_bits": 8}
    return Sample(("CreateBinaryMemory", {"config": config}), change, [("Read", read)])


def _continuous(model):
    def write(index):
        at = _noise(index, 30, 2)
        return "WriteContinuous", {"addresses": at.ravel(), "data": at[:, 0] * at[:, 1]}

    config = {"address_width": 2, "data_width": 1, "settings": {"model": model, "locations": 12}}
    reads = [("ReadContinuous", {"addresses": _noise(99, 8)})]
    return Sample(("CreateContinuousMemory", {"config": config}), write, reads)


def _sequence(model, history=2):
    def learn(index):
        angles = 0.3 * np.arange(30 * index, 30 * index + 30)
        # A repeat must match to the last bit, which in NumPy's sine depends on the processor.
        curve = np.stack([np.sin(angles), np.cos(2 * angles)], 1).round(6)
        rows = curve + _noise(index, 30, 2) / 20
        return "LearnSequence", {"rows": rows.ravel(), "recording": "open"}

    config = {"columns": ["x", "y"], "settings": {"model": model, "locations": 12}}
    config["history"] = history
    reads = [("PredictSequence", {"recording": "open", "steps": 3})]
    return Sample(("CreateSequenceMemory", {"config": config}), learn, reads)


def _table(label, **config):
    def columns(seed, rows):
        size, shade = _noise(seed, 2, rows)
        return [
            {"name": "size", "numbers": size},
            {"name": "colour", "texts": np.where(shade < 0.4, "red", "blue")},
            {"name": "kind", "texts": np.where(size > shade, "this", "that")},
            {"name": "price", "numbers": 10 * size + shade},
        ]

    features = [{"name": column["name"]} for column in columns(0, 1) if column["name"] != label]
    config = {"label": label, "columns": features, "locations": 64} | config
    return Sample(
        ("CreateTableMemory", {"config": config}),
        lambda index: ("LearnTable", {"columns": columns(index, 50)}),
        [("PredictTable", {"columns": columns(99, 4)}), ("ExplainTable", {})],
    )


def _late_labels():
    def columns(index):
        words = np.array(["late", "parcel", "refund", "thanks", "größe", "注文"])
        picks = (6 * _noise(index, 40, 3)).astype(int)
        return [
            {"name": "note", "texts": [" ".join(row) for row in words[picks]]},
            {"name": "angry", "texts": np.where((picks == 0).any(axis=1), "yes", "no")},
            {"name": "id", "texts": [f"{index}-{row}" for row in range(40)]},
        ]

    def change(index):  # Rows that are remembered get their labels three changes later.
        if index % 2 == 1:
            return "RememberTable", {"columns": columns(index)[::2], "format": {"key": "id"}}
        if index < 4:
            return "LearnTable", {"columns": columns(index)[:2]}
        return "LabelTable", {"columns": columns(index - 3)[1:]}

    note = {"name": "note", "type": "COLUMN_TYPE_TEXT"}
    config = {"label": "angry", "columns": [note], "locations": 64}
    reads = [("PredictTable", {"columns": columns(99)[:1]})]
    return Sample(("CreateTableMemory", {"config": config}), change, reads)


SAMPLES = {
    "generated": _binary(rows=200, config={"radius": 29}),
    "correcting": _binary(
        config={"radius": 29, "addresses": "ADDRESS_KIND_INDEPENDENT",
                "write_mode": "WRITE_MODE_CORRECT"}
    ),
    "seeded": _binary(
        "CreateSeededMemory", config={"nearest": 6}, pattern_count=10, patterns=_bytes(0, 80)
    ),
    "evolving": _binary(config={"nearest": 6, "evolve": True}),
    "splittable": _binary(config={"locations": 2100, "radius": 24}),
    "growing": _growing(),
    "continuous-linear": _continuous("CONTINUOUS_MODEL_LINEAR"),
    "continuous-paper": _continuous("CONTINUOUS_MODEL_PAPER"),
    "sequence-linear": _sequence("CONTINUOUS_MODEL_LINEAR"),
    "sequence-paper": _sequence("CONTINUOUS_MODEL_PAPER"),
    "sequence-default": _sequence("CONTINUOUS_MODEL_LINEAR", history=None),
    "table-late-labels": _late_labels(),
    "table-classes": _table("kind"),
    "table-number": _table("price"),
    "table-rogers": _table("kind", rule="TABLE_RULE_ROGERS"),
}


def create(api, name, **more):
    rpc, fields = SAMPLES[name].create
    return getattr(api, rpc)(name=name, **fields, **more)


def change(api, name, index):
    rpc, fields = SAMPLES[name].change(index)
    return getattr(api, rpc)(name=name, request_id=f"change {index}", **fields)


def _numbers(value):
    if isinstance(value, (int, float)):
        return [value]
    if isinstance(value, (str, bytes)):
        return []
    parts = [part for _, part in value.ListFields()] if isinstance(value, Message) else value
    return [number for part in parts for number in _numbers(part)]


def answers(api, name, stored_as=None):
    """All the numbers that the sample's reads give."""
    reads = SAMPLES[name].reads
    return _numbers([getattr(api, rpc)(name=stored_as or name, **fields) for rpc, fields in reads])
