"""The Python client's binary memory and admin calls, against a plain NumPy memory."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import sdm
from harness.binary import damaged, expected_counters, random_rows, selected

ITEMS = random_rows(1, 1300, 250)
DATA = random_rows(2, 1300, 13)


@pytest.fixture
def memory(client):
    return sdm.BinaryMemory.create(client, "m", address_bits=250, locations=100 * len(ITEMS))


def test_chunked_writes_and_reads_equal_the_reference(client):
    memory = sdm.BinaryMemory.create(
        client, "m", address_bits=250, data_bits=13, locations=2000, radius=np.int64(108)
    )
    steps = []
    with pytest.warns(sdm.SdmWarning, match="of 48 rows checked do not read back"):
        result = memory.write(ITEMS, DATA, passes=2, progress=lambda *step: steps.append(step))
    assert (result.rows, result.unstored_rows, len(steps), steps[-1]) == (2600, 0, 6, (2600, 2600))

    exported = memory.export()
    chosen = selected(exported.addresses, ITEMS, 108)
    counters = 2 * expected_counters(exported.addresses, 108, ITEMS, DATA)
    assert np.array_equal(exported.counters, counters)
    assert np.array_equal(exported.writes, 2 * chosen.sum(axis=0))

    recall = memory.read(ITEMS, rule="sum", threshold=3, sums=True, selected=True)
    assert np.array_equal(recall.sums, chosen @ counters)
    assert np.array_equal(recall.data, recall.sums >= 3) and recall.probabilities is None
    assert all(sorted(a) == list(np.flatnonzero(b)) for a, b in zip(recall.selected, chosen))
    best = memory.informative_locations(4, count=1).locations[0]
    assert best.probability == pytest.approx(0.5 + counters[best.location, 4] / best.writes / 2)


def test_keys_are_not_taken_from_bytes_or_from_the_names_of_a_frame(client):
    memory = sdm.BinaryMemory.create(client, "m", address_bits=250)
    memory.write(ITEMS[:100], keys=range(100))
    for keys in [b"abc", pd.DataFrame([[1, 2]])]:
        with pytest.raises(sdm.InvalidArgumentError, match="give (text|one column)"):
            memory.erase(keys=keys)
    memory.erase(keys=pd.DataFrame([5, 6]))
    assert set(map(str, range(100))) - set(memory.export().keys) == {"5", "6"}


def test_a_growing_memory_has_keys_matches_and_erasure(client):
    memory = sdm.BinaryMemory.open_or_create(client, "m", address_bits=250)
    keys = [f"{number:é>500}" for number in range(1200)]  # They take several calls.
    memory.write(ITEMS[:1200], keys=pd.Series(keys))
    memory.write(ITEMS[1200:], weights=np.full(100, 3.0))
    recall = sdm.BinaryMemory.open_or_create(client, "m").read(damaged(ITEMS, 20), matches=2)
    assert np.array_equal(recall.data, ITEMS) and list(recall.keys) == keys + [None] * 100
    assert recall.familiar.all() and (recall.distances == 20).all()
    first, second = recall.matches[5]
    assert (first.key, first.distance) == (keys[5], 20) and np.array_equal(first.data, ITEMS[5])
    assert second.distance > 80

    memory.write(ITEMS[0], keys=7)
    assert memory.erase(keys=[*keys, "absent"]) == sdm.EraseResult(1200, 1)
    assert memory.erase(ITEMS[-1]) == sdm.EraseResult(1, 0)
    one = memory.read(ITEMS[0])
    assert (one.keys, one.distances, one.familiar) == ("7", 0, True)
    stats = memory.stats()
    assert (stats.locations, stats.keyed_locations, stats.writes) == (100, 1, 298)
    for call, cause in [
        (lambda: memory.write(ITEMS, keys=keys), "1300 addresses but 1200 keys"),
        (lambda: memory.write(ITEMS[:2], keys=["a", None]), "key of row 1 is None"),
        (lambda: memory.write(ITEMS[:2], keys=["a", "é" * 513]), "row 1 has 1026 bytes"),
        (lambda: memory.write(ITEMS[:2], weights=[1, 0]), "weight of row 1 is 0"),
        (lambda: memory.write(ITEMS[:2], weights=[1, np.nan]), "nan, not a whole number"),
        (memory.erase, "give one of"),
    ]:
        with pytest.raises(sdm.InvalidArgumentError, match=cause):
            call()
    assert memory.stats() == stats


@pytest.mark.parametrize("settings", [{}, {"locations": 20_000}])
def test_an_edited_export_can_be_imported(client, settings):
    memory = sdm.BinaryMemory.create(client, "m", address_bits=250, **settings)
    memory.write(ITEMS[:100], weights=[10] * 100, keys=None if settings else range(100))
    exported = memory.export()
    decayed = dataclasses.replace(exported, counters=(exported.counters * 0.7).round())
    again = sdm.BinaryMemory.import_(client, "decayed", decayed).export()
    assert np.array_equal(again.counters, decayed.counters) and again.keys == exported.keys
    with pytest.raises(sdm.InvalidArgumentError, match="not a whole number"):
        sdm.BinaryMemory.import_(client, "n", dataclasses.replace(exported, counters=[[0.5]]))


def test_wide_rows_stay_within_the_limits_on_messages(client):
    rows = random_rows(3, 600, 16383)
    memory = sdm.BinaryMemory.create(client, "m", patterns=rows, locations=600, nearest=1)
    memory.write(rows, 1 - rows)
    recall = memory.read(rows[:40], sums=True, probabilities=True)
    assert np.array_equal(recall.probabilities, 1 - rows[:40])


def test_every_form_of_bits_reads_alike(memory):
    memory.write(ITEMS.astype(bool))
    cues = damaged(ITEMS[:4], 10)
    frame = pd.DataFrame(cues, index=list("abcd"))
    forms = [cues.tolist(), 2.0 * cues - 1, np.asfortranarray(cues), frame.astype("boolean")]
    for form in forms:
        recall = memory.read(form, iterations=9)
        assert np.array_equal(recall.data, ITEMS[:4]) and all(recall.outcomes == "converged")
    assert recall.to_frame().equals(pd.DataFrame(ITEMS[:4], index=frame.index))

    one = memory.read(cues[0], iterations=9)
    assert np.array_equal(one.data, ITEMS[0]) and one.outcomes == "converged"
    assert memory.read(cues[:0], selected=True).data.shape == (0, 250)


def test_each_cue_keeps_its_own_mask_across_chunks(memory):
    memory.write(ITEMS)
    known = np.random.default_rng(0).random((150, 250)) < 0.85
    cues = np.where(known, ITEMS[:150], 1 - ITEMS[:150])
    together = memory.read(cues, mask=known, iterations=8, sums=True).sums
    assert np.array_equal(
        together[-1], memory.read(cues[-1], mask=known[-1], iterations=8, sums=True).sums
    )


def test_one_data_bit_may_come_as_a_flat_array(client):
    memory = sdm.BinaryMemory.create(client, "m", address_bits=250, data_bits=1)
    memory.write(ITEMS[:50], pd.Series(DATA[:50, 0]))
    assert np.array_equal(memory.read(ITEMS[:50]).data, DATA[:50, :1])


def test_rows_without_an_answer_are_never_silent(client):
    memory = sdm.BinaryMemory.create(client, "m", address_bits=250, locations=1000, radius=101)
    with pytest.warns(sdm.SdmWarning, match="3 of 3 cues selected no written location"):
        assert list(memory.read(ITEMS[:3]).outcomes) == ["no-data"] * 3
    with pytest.warns(sdm.SdmWarning, match="cannot be read back"):
        assert memory.write(ITEMS).unstored_rows == memory.stats().unstored_rows > 0


def test_bad_arguments_name_their_cause_and_change_nothing(memory):
    def spoiled(value, dtype):
        rows = ITEMS.astype(dtype)
        rows[1299, 7] = value
        return rows

    for rows, cause in [
        (ITEMS[:, :249], "have 249 bits, but the memory takes 250"),
        (spoiled(255, np.uint8), "255 in row 1299, column 7.*threshold"),
        (spoiled(0.5, float), "0.5 in row 1299"),
        (spoiled(np.nan, float), "nan in row 1299"),
        (spoiled(-1, int), "other bits are -1"),
        (spoiled(None, object), "None in row 1299"),
        (np.ma.masked_equal(ITEMS, 0), "masked"),
        (ITEMS.reshape(-1, 10, 25), r"try reshape\(1300, -1\)"),
        ([[0] * 250, [0]], "differ in length"),
        ("0101", "not a str"),
    ]:
        with pytest.raises(sdm.InvalidArgumentError, match=cause):
            memory.write(rows)
    for call, cause in [
        (lambda: memory.write(ITEMS, ITEMS[1:]), "1300 addresses but 1299"),
        (lambda: memory.write(ITEMS, passes=0), "passes cannot be 0"),
        (lambda: memory.read(ITEMS, mask=ITEMS[:2]), "the mask has 2 rows"),
        (lambda: memory.read(ITEMS, rule="mean"), "rule cannot be 'mean'.*log-odds"),
        (lambda: memory.read(ITEMS, iterations=-1), "iterations cannot be -1"),
        (lambda: memory.read(ITEMS, iterations=101), "100"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    assert memory.stats().writes == 0


def test_settings_and_figures_have_the_names_of_the_cli(client):
    memory = sdm.BinaryMemory.create(client, "m", address_bits=250, write_mode="correct")
    assert memory.config.write_mode == sdm.v1.binary_service_pb2.WRITE_MODE_CORRECT
    memory.write(ITEMS[:50])
    assert list(memory.read(damaged(ITEMS[:2], 5), iterations=9).iterations) == [2, 2]
    stats = memory.stats()
    assert stats.load == pytest.approx(50 / stats.estimated_capacity, rel=0.01)
    assert stats.mean_selected == pytest.approx(stats.expected_selected, rel=0.2)


def test_backup_restore_and_clone(client, tmp_path):
    memory = sdm.BinaryMemory.create(client, "m", address_bits=250, locations=20000)
    memory.write(ITEMS)
    file = tmp_path / "backups/m.sdm"
    file.parent.mkdir()
    client.backup("m", file)
    with pytest.raises(sdm.NotFoundError):
        client.backup("other", file)
    assert list(file.parent.iterdir()) == [file] and file.stat().st_size > 4 << 20

    client.restore("restored", file)
    client.clone("restored", "cloned")
    copy = sdm.BinaryMemory.open(client, "cloned")
    assert np.array_equal(copy.export().counters, memory.export().counters)

    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(sdm.SdmError):
        client.restore("cut", file)
    with pytest.raises(FileNotFoundError):
        client.restore("missing", tmp_path / "missing")
    assert [found.name for found in client.memories()] == ["cloned", "m", "restored"]


def test_lists_every_page(client):
    names = [f"m{number:03}" for number in range(101)]
    for name in names:
        sdm.BinaryMemory.create(client, name, address_bits=64, locations=100)
    assert [found.name for found in client.memories()] == names
