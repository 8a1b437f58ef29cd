"""What keeps a fixed memory's answers right, and what lets a researcher change it."""

import json

import numpy as np
import pytest

from harness.api import pack, refusal
from harness.binary import as_text, damaged, expected_counters, export, random_rows

ITEMS = random_rows(1, 1000, 256)
FIXED = ["--address-bits", 256, "--addresses", "generated"]


def test_ids_read_back_by_default(server):
    ids = np.unpackbits(np.arange(1000, dtype=">u4").view(np.uint8)).reshape(1000, 32)
    np.save(server.folder / "items.npy", ITEMS)
    server.cli("create", "m", *FIXED, "--data-bits", 32)
    assert server.cli("write", "m", "items.npy", "-", stdin=as_text(ids)).stderr == ""
    assert server.cli("read", "m", "-", stdin=as_text(damaged(ITEMS, 5))).stdout == as_text(ids)


@pytest.mark.parametrize("flags", [[], ["--expected-items", 300], ["--locations", 3000]])
def test_repeated_patterns_answer_every_cue(server, flags):
    np.save(server.folder / "repeats.npy", np.tile(ITEMS[:10], (30, 1)))
    plan = server.json("create", "m", "--patterns", "repeats.npy", *flags, "--dry-run")
    made = server.json("create", "m", "--patterns", "repeats.npy", *flags)
    assert made["locations"] == plan["locations"] == 10 * made["nearest"]
    server.cli("write", "m", "repeats.npy")
    targets = np.tile(ITEMS[:10], (20, 1))
    cues = as_text(damaged(targets, 25))
    assert server.cli("read", "m", "-", stdin=cues).stdout == as_text(targets)


def test_a_write_that_does_not_read_back_says_so(server):
    clustered = damaged(np.tile(ITEMS[:1], (200, 1)), 15)
    for name, flags, rows in [("full", ["--locations", 500], ITEMS), ("close", [], clustered)]:
        server.cli("create", name, *FIXED, *flags)
        result = server.cli("write", name, "-", "--json", stdin=as_text(rows))
        assert "do not read back" in result.stderr and json.loads(result.stdout)["misread_rows"] > 8
    np.save(server.folder / "twice.npy", ITEMS[[0, 0]])
    result = server.cli("write", "grown", "twice.npy", "-", stdin="01\n10")
    assert "2 of 2 rows checked do not read back" in result.stderr


def test_a_weight_is_so_many_writes(server):
    weights = np.array([1, 2, 300, 70_000, 10**9])
    np.savetxt(server.folder / "weights.txt", weights)
    server.cli("create", "m", *FIXED, "--locations", 2000, "--radius", 112)
    server.cli("write", "m", "-", "--weights", "weights.txt", stdin=as_text(ITEMS[:5]))
    locations, counters = export(server.restart(crash=True).api, "m")
    each = [expected_counters(locations, 112, row[None], row[None]) for row in ITEMS[:5]]
    assert np.array_equal(counters, np.tensordot(weights, each, 1))
    assert server.json("stats", "m")["writes"] == weights.sum()
    server.cli("create", "c", *FIXED, "--write-mode", "correct")
    weighted = {"addresses": pack(ITEMS[0]), "weights": [2]}
    assert "no meaning" in refusal(server.api.Write, name="c", **weighted)


SORTS = {
    "generated": [*FIXED, "--locations", 3000],
    "independent": ["--address-bits", 256, "--addresses", "independent", "--locations", 3000],
    "seeded": ["--patterns", "items.npy"],
    "correcting": [*FIXED, "--locations", 3000, "--writes", "correct"],
    "evolving": ["--address-bits", 256, "--locations", 500, "--evolve"],
    "growing": ["--address-bits", 256],
}


def exported(server, sort):
    np.save(server.folder / "items.npy", ITEMS[:100])
    server.cli("create", "m", *SORTS[sort])
    server.cli("write", "m", "items.npy", "--passes", 130 if sort == "generated" else 2)
    server.cli("export", "m", "arrays")
    return server.folder / "arrays"


@pytest.mark.parametrize("sort", SORTS)
def test_import_is_the_inverse_of_export(server, sort):
    arrays = exported(server, sort)
    server.cli("import", "copy", arrays)
    server.restart(crash=True).cli("export", "copy", "again")
    for file in arrays.iterdir():
        assert (server.folder / "again" / file.name).read_bytes() == file.read_bytes(), file.name
    read = {"addresses": pack(damaged(ITEMS[:100], 20)), "with_sums": True}
    assert server.api.Read(name="copy", **read) == server.api.Read(name="m", **read)


def test_counters_can_be_lesioned_decayed_and_clipped(server):
    arrays = exported(server, "generated")
    counters = np.load(arrays / "counters.npy")
    edited = (counters * 0.3).round().clip(-50, 50) * (np.arange(3000) % 2)[:, None]
    np.save(arrays / "counters.npy", edited)
    server.cli("import", "edited", arrays)
    assert np.array_equal(export(server.api, "edited")[1], edited)


def test_a_bad_import_names_its_cause_and_creates_nothing(server):
    arrays = exported(server, "generated")
    for file, edit, cause in [
        ("counters.npy", lambda values: values * 0.77, "not a whole number"),
        ("counters.npy", lambda values: values * 3, "so its counter for bit"),
        ("counters.npy", lambda values: values[1:], "has the shape (2999, 256)"),
        ("counters.npy", np.asfortranarray, "Fortran order"),
        ("writes.npy", lambda values: values - 1, "cannot be negative"),
        ("addresses.npy", lambda values: 1 - values, "ADDRESS_KIND_SEEDED"),
    ]:
        intact = np.load(arrays / file)
        np.save(arrays / file, edit(intact))
        assert cause in server.cli("import", "copy", arrays, exit_code=1).stderr
        np.save(arrays / file, intact)
    assert "already exists" in server.cli("import", "m", arrays, exit_code=1).stderr
    first, *_ = server.api.ExportBinaryMemory(name="m")
    cut_short = [{"name": "copy", "locations": {"header": first.header}}]
    assert "only 0 locations arrived" in refusal(server.api.ImportBinaryMemory, cut_short)
    (memory,) = server.api.ListMemories().memories
    assert server.api.GetServer().reserved_bytes == memory.ram_bytes

    # The mend that the message names.
    np.save(arrays / "addresses.npy", 1 - intact)
    settings = arrays / "memory.json"
    settings.write_text(settings.read_text().replace("GENERATED", "SEEDED"))
    server.cli("import", "own", arrays)
    assert np.array_equal(export(server.api, "own")[0], 1 - intact)


def test_a_mask_that_selects_too_much_is_refused_before_the_work(server):
    server.cli("create", "m", *FIXED, "--data-bits", 1)
    before = server.process_status("VmHWM")
    read = {"addresses": pack(ITEMS[:512]), "mask": pack(np.arange(256) < 1), "with_selected": True}
    assert "too many to list" in refusal(server.api.Read, name="m", **read)
    assert server.process_status("VmHWM") < before + 30_000


def test_an_evolving_write_is_limited_by_its_cost(server):
    config = {"address_bits": 4096, "locations": 4000, "nearest": 2000, "evolve": True}
    most = server.api.CreateBinaryMemory(name="m", config=config).binary_memory.max_write_rows
    assert most < 100
    too_many = pack(random_rows(1, most + 1, 4096))
    assert f"from 1 to {most}" in refusal(server.api.Write, name="m", addresses=too_many)
