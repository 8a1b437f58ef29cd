"""The growing memory, through the API and the CLI."""

import random
import threading

import numpy as np
import pytest

from harness.api import pack, refusal, unpack
from harness.binary import as_text, damaged, nearest, random_rows
from harness.clients import RetryingApi
from harness.server import Server, wait_for

ITEMS = random_rows(1, 5000, 250)
KEYS = [f"item {number}" for number in range(len(ITEMS))]


@pytest.fixture
def stored(server):
    """Memory `m` holds ITEMS under KEYS, from two files and with no create."""
    for rows in [slice(0, 4500), slice(4500, None)]:
        np.save(server.folder / "items.npy", ITEMS[rows])
        result = server.cli("write", "m", "items.npy", "--keys", "-", stdin="\n".join(KEYS[rows]))
        assert ("created the growing memory" in result.stderr) == (rows.start == 0)
    return server


def read(server, cues, *flags):
    return server.json("read", "m", "-", *flags, stdin=as_text(cues))["rows"]


def test_a_read_names_the_item_that_brute_force_finds(stored):
    cues = np.vstack([damaged(ITEMS, 40), random_rows(2, 200, 250)])
    best, distances = nearest(ITEMS, cues)
    rows = read(stored, cues)
    assert [row["key"] for row in rows] == [KEYS[index] for index in best]
    assert [row["distance"] for row in rows] == list(distances)
    assert [row["data"] + "\n" for row in rows] == as_text(ITEMS[best]).splitlines(keepends=True)
    assert all(row["familiar"] for row in rows[:5000])
    assert sum(row["familiar"] for row in rows[5000:]) <= 10
    assert "1 of 2 cues are not familiar" in stored.cli(
        "read", "m", "-", stdin=as_text(cues[4999:5001])
    ).stderr


def test_matches_come_nearest_first(stored):
    cue = damaged(ITEMS[7:8], 30)
    distances = (ITEMS != cue).sum(axis=1)
    order = distances.argsort(kind="stable")[:40]
    matches = read(stored, cue, "--matches", 40)[0]["matches"]
    assert [(m["key"], m["distance"]) for m in matches] == [(KEYS[i], distances[i]) for i in order]
    assert matches[1]["data"] + "\n" == as_text(ITEMS[order[1:2]])
    table = stored.cli("read", "m", "-", "--matches", 2, stdin=as_text(cue)).stdout.splitlines()
    assert len(table) == 3 and table[1].split() == ["1", "yes", "30", "item", "7"]
    assert "recall: item 7" in stored.cli("read", "m", "-", "--show", stdin=as_text(cue)).stdout


def test_masks_and_iteration_describe_the_cue_as_given(stored):
    known = np.arange(250) < 120
    cues = np.where(known, damaged(ITEMS[:9], 10), 1 - ITEMS[:9])
    (stored.folder / "mask.txt").write_text(as_text([known.astype(int)]))
    rows = read(stored, cues, "--mask", "mask.txt", "--iterate", 5, "--sums", "--probabilities")
    assert [(row["key"], row["outcome"]) for row in rows] == [(k, "converged") for k in KEYS[:9]]
    assert [row["distance"] for row in rows] == list((cues != ITEMS[:9])[:, known].sum(axis=1))
    assert np.array_equal([row["sums"] for row in rows], 2.0 * ITEMS[:9] - 1)
    assert np.array_equal([row["probabilities"] for row in rows], ITEMS[:9])


def test_a_key_replaces_its_row_and_an_erase_frees_the_room(stored):
    full = stored.json("stats", "m")
    other = random_rows(3, 1, 250)
    (stored.folder / "key.txt").write_text(KEYS[0])
    stored.cli("write", "m", "-", "--keys", "key.txt", stdin=as_text(other))
    old, new = read(stored, np.vstack([ITEMS[:1], other]))
    assert not old["familiar"] and (new["key"], new["distance"]) == (KEYS[0], 0)

    erased = stored.json("erase", "m", "-", stdin=as_text(ITEMS[:3000]))
    assert erased == {"erased_locations": 2999, "missing_rows": 1}
    erased = stored.json("erase", "m", "--keys", "-", stdin="\n".join(KEYS[2000:4990]))
    assert erased == {"erased_locations": 1990, "missing_rows": 1000}
    assert [row["key"] for row in read(stored, ITEMS[4990:])] == KEYS[4990:]
    stats = stored.json("stats", "m")
    assert (stats["locations"], stats["keyed_locations"], stats["writes"]) == (11, 11, 11)
    assert stats["ram_bytes"] < full["ram_bytes"] - 4000 * 250 / 8


def test_sparse_rows_and_ids_read_back(server):
    rows = (np.random.default_rng(0).random((90, 1024)).argsort(axis=1) < 20).astype(np.uint8)
    ids = np.unpackbits(np.arange(90, dtype=">u4").view(np.uint8)).reshape(90, 32)
    (server.folder / "rows.txt").write_text(as_text(rows))
    server.cli("create", "m", "--address-bits", 1024, "--expected-items", 5)
    server.cli("write", "m", "rows.txt")
    assert server.cli("read", "m", "rows.txt").stdout == as_text(rows)
    server.cli("write", "ids", "rows.txt", "-", stdin=as_text(ids))
    cues = as_text(damaged(rows, 50, seed=1))
    assert server.cli("read", "ids", "-", stdin=cues).stdout == as_text(ids)


def test_a_file_of_keys_may_be_saved_in_any_usual_way(server):
    keys = ["a,b", 'say "hi"', "naïve ☃", "007", "=1+1"]
    (server.folder / "rows.txt").write_text(as_text(ITEMS[:5]))
    quoted = ['"' + key.replace('"', '""') + '"' for key in keys]
    for text in ["\ufeff" + "\r\n".join(keys), "\r".join(quoted), " \n\n".join(keys) + "\n\n"]:
        server.cli("write", "m", "rows.txt", "--keys", "-", stdin=text.encode())
        assert [row["key"] for row in read(server, ITEMS[:5])] == keys
    np.save(server.folder / "ids.npy", np.arange(5) * 10**17)
    server.cli("write", "n", "rows.txt", "--keys", "ids.npy")
    assert server.api.Read(name="n", addresses=pack(ITEMS[4])).keys == [str(4 * 10**17)]


def test_bad_files_name_their_cause_and_create_nothing(server):
    (server.folder / "rows.txt").write_text(as_text(ITEMS[:2]))
    for flags, text, cause in [
        (["--keys"], b"key\na\nb", "3 values for 2 rows; give one a line, with no header"),
        (["--keys"], b"a\n" + b"b" * 1025, "line 2: the key has 1025 bytes"),
        (["--keys"], b"a\ncaf\xe9", "line 2: the key is not UTF-8"),
        (["--keys"], b"a" * 10**6, "line 1: it has over 4096 bytes"),
        (["--weights"], b"1\n0", 'line 2: "0" is not a weight'),
        (["--weights"], b"1.5\n2", "is not a weight"),
        (["--weights"], b"1.000\n2", "is not a weight"),
        ([], b"01", "2 addresses but 1 rows of data"),
    ]:
        result = server.cli("write", "m", "rows.txt", *flags, "-", stdin=text, exit_code=1)
        assert cause in result.stderr.decode()
    assert not server.api.ListMemories().memories


def test_what_has_no_meaning_is_refused_with_the_flag_that_gives_it_one(stored):
    stored.cli("create", "fixed", "--address-bits", 250, "--seed", 0)
    cue = as_text(ITEMS[:1])
    (stored.folder / "key.txt").write_text("key")
    for command, mend in [
        ("read m - --rule log-odds", "--addresses generated"),
        ("informative m", "--addresses generated"),
        ("read fixed - --matches 2", "--addresses grown"),
        ("write fixed - --keys key.txt", "--addresses grown"),
        ("erase fixed -", "--addresses grown"),
        ("create n --address-bits 9 --addresses grown --locations 9", "describes a fixed"),
    ]:
        assert mend in stored.cli(*command.split(), stdin=cue, exit_code=1).stderr
    api, row = stored.api, pack(ITEMS[0])
    for call, fields, cause in [
        (api.Write, {"addresses": row, "keys": ["a", "b"]}, "1 rows but keys has 2"),
        (api.Write, {"addresses": row, "keys": ["a" * 1025]}, "the limit is 1024"),
        (api.Write, {"addresses": row, "weights": [0]}, "must be from 1 to"),
        (api.Erase, {}, "from 1 to 4096 of either"),
        (api.Erase, {"addresses": row, "keys": ["a"]}, "of either"),
        (api.Read, {"addresses": row, "matches": 1001}, "the limit is 1000"),
        (api.Read, {"addresses": row * 4096, "matches": 1000}, "read fewer than"),
        (api.Read, {"addresses": row, "mask": bytes(len(row))}, "mask, row 0"),
    ]:
        status = refusal(call, name="m", **fields)
        assert status.startswith("INVALID_ARGUMENT") and cause in status
    assert api.GetBinaryStats(name="m").writes == len(ITEMS)


def test_a_first_write_that_does_not_fit_creates_nothing(tmp_path):
    rows = np.random.default_rng(0).integers(0, 2, (1000, 4000), np.uint8)
    np.save(tmp_path / "addresses.npy", rows[:, :64])
    np.save(tmp_path / "data.npy", rows)
    with Server(tmp_path, "--memory-budget", "40MB") as server:
        api = server.api
        api.CreateBinaryMemory(name="full", config={"address_bits": 8000})
        noise = np.random.default_rng(1)
        refusal(lambda: [api.Write(name="full", addresses=noise.bytes(10**5)) for _ in range(400)])
        assert "budget" in server.cli("write", "m", "addresses.npy", "data.npy", exit_code=1).stderr
        assert [memory.name for memory in api.ListMemories().memories] == ["full"]


def test_it_grows_until_the_budget_refuses_and_an_erase_makes_room(tmp_path):
    with Server(tmp_path, "--memory-budget", "40MB") as server:
        api = server.api
        config = {"address_bits": 8000}
        hinted = config | {"expected_items": 10**5}
        assert "budget" in refusal(api.CreateBinaryMemory, name="m", config=hinted)
        api.CreateBinaryMemory(name="m", config=config)

        def write(batch):
            api.Write(name="m", addresses=np.random.default_rng(batch).bytes(500 * 1000))

        full = refusal(lambda: [write(batch) for batch in range(100)])
        assert full.startswith("RESOURCE_EXHAUSTED") and "budget" in full
        batches, rest = divmod(api.GetBinaryStats(name="m").writes, 500)
        assert batches > 40 and rest == 0 and api.GetServer().reserved_bytes <= 40e6
        for batch in range(2):
            api.Erase(name="m", addresses=np.random.default_rng(batch).bytes(500 * 1000))
        write(batches)

        server.cli("export", "m", "arrays")
        api.DeleteMemory(name="m")
        server.cli("import", "m", "arrays")
        assert api.GetBinaryStats(name="m").writes == 500 * (batches - 1)


def holds(server, secret):
    def content(path):
        try:
            return path.read_bytes() if path.is_file() else b""
        except FileNotFoundError:
            return b""

    return any(secret in content(path) for path in server.data.rglob("*"))


def test_erased_bytes_leave_the_disk(server):
    api, secret = server.api, random_rows(4, 1, 250)
    traces = [b"secret key", pack(secret)]
    api.CreateBinaryMemory(name="m", config={"address_bits": 250})
    api.Write(name="m", addresses=pack(secret), keys=["secret key"])
    api.BackupMemory(name="m")  # It is now in the snapshot, and from here on in the log too.
    for number in range(300):
        rows = np.vstack([ITEMS[number : number + number % 7], secret])
        keys = [*KEYS[number : number + number % 7], "secret key"]
        api.Write(name="m", addresses=pack(rows), keys=keys)
    assert api.Erase(name="m", keys=["secret key"]).erased_locations == 1
    api = server.restart(crash=True).api
    assert all(holds(server, trace) for trace in traces)

    def is_gone():
        api.Write(name="m", addresses=pack(ITEMS[-1]))  # So that the log is never empty.
        return not any(holds(server, trace) for trace in traces)

    wait_for(is_gone)
    server.kill()
    assert not any(holds(server, trace) for trace in traces) and holds(server, KEYS[6].encode())


class PlainMemory:
    """Rows by key, or by address for those without one."""

    def __init__(self):
        self.rows = {}

    def write(self, address, data, key, weight):
        _, writes, counters = (0, 0, 0) if key else self.rows.get(address, (0, 0, 0))
        self.rows[key or address] = (address, writes + weight, counters + weight * (2 * data - 1))

    def erase(self, is_named):
        named = [name for name, row in self.rows.items() if is_named(name, row[0])]
        return len([self.rows.pop(name) for name in named])

    def listed(self):
        return {name: (*row[:2], row[2].tolist()) for name, row in self.rows.items()}


def exported(api):
    rows = {}
    for part in api.ExportBinaryMemory(name="m"):
        counters = np.frombuffer(part.counters, f"<i{part.counter_bytes}").reshape(-1, 250)
        for i, (key, writes) in enumerate(zip(part.keys, part.writes)):
            address = part.addresses[32 * i : 32 * i + 32]
            assert (key or address) not in rows
            rows[key or address] = (address, writes, counters[i].tolist())
    return rows


def change_at_random(api, plain, choices):
    picked = [choices.randrange(700) for _ in range(choices.choice([1, 3, 60]))]
    addresses, action = pack(ITEMS[picked]), choices.random()
    keys = [choices.choice(["", f"key {choices.randrange(900)}"]) for _ in picked]
    if action < 0.1:
        wanted = {pack(row) for row in ITEMS[picked]}
        erased = api.Erase(name="m", addresses=addresses).erased_locations
        assert erased == plain.erase(lambda _, address: address in wanted)
    elif action < 0.25:
        erased = api.Erase(name="m", keys=keys).erased_locations
        assert erased == plain.erase(lambda name, _: name in keys)
    else:
        data = ITEMS[[choices.choice([index, index, 0]) for index in picked]]
        weights = [choices.choice([1, 1, 2, 500]) for _ in picked]
        api.Write(name="m", addresses=addresses, data=pack(data), keys=keys, weights=weights)
        for row in zip(map(pack, ITEMS[picked]), data.astype(np.int64), keys, weights):
            plain.write(*row)


def test_random_changes_under_kill_9_equal_a_plain_reference(tmp_path, long):
    kills, moments, plain, done = 200 if long else 15, random.Random(1), PlainMemory(), []
    stop, errors = threading.Event(), []
    with Server(tmp_path, "--snapshot-log-bytes", "20KB") as server:
        api = RetryingApi(server.address)
        api.CreateBinaryMemory(name="m", config={"address_bits": 250})

        def keep_changing(choices):
            try:
                while not stop.is_set():
                    done.append(change_at_random(api, plain, choices))
            except Exception as error:
                errors.append(error)

        client = threading.Thread(target=keep_changing, args=[random.Random(2)])
        client.start()
        try:
            for _ in range(kills):
                goal = len(done) + moments.randrange(1, 40)
                wait_for(lambda: len(done) >= goal or errors)
                server.restart(crash=True)
        finally:
            stop.set()
            client.join()
        assert not errors and api.retries >= kills // 2
        assert exported(server.api) == plain.listed()
        server.cli("export", "m", "arrays")
        server.cli("delete", "m")
        server.cli("import", "m", "arrays")
        assert exported(server.restart(crash=True).api) == plain.listed()

        addresses = unpack(b"".join(row[0] for row in plain.rows.values()), 250)
        cues = damaged(ITEMS[:700], 20)
        distances = server.api.Read(name="m", addresses=pack(cues)).distances
        assert distances == list(nearest(addresses, cues)[1])
    print(f"{kills} kills, {len(done)} changes, {api.retries} retries, {len(plain.rows)} locations")
