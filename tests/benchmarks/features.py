"""Every feature through Python and the CLI, on an input and on ten times that input.

The CLI is the C++ client plus files, and its start is taken off. A case's floor is the time to
stream the bytes that it must visit, to write and sync those that must reach the disk, and to make
its calls, at rates measured in the same run. Growth is how much more its time grows than those
bytes do, and should not be much above 1.
"""

import os
import warnings
from dataclasses import dataclass
from typing import Callable

import numpy as np
import pandas as pd

import sdm
from benchmarks.bench import print_table, timed

BITS = 1024
ROW = BITS // 8


@dataclass
class Case:
    """Python and the CLI each change memories of their own."""

    name: str
    visited_bytes: float
    python: Callable[[], object] | None
    cli: str | None = None
    synced_bytes: float = 0
    calls: int = 1


def bits(random, rows, width=BITS):
    return np.unpackbits(random.integers(0, 256, (rows, width // 8), np.uint8), axis=1)


def save(folder, **arrays):
    for name, values in arrays.items():
        if values.ndim == 1:
            (folder / f"{name}.txt").write_text("".join(f"{value}\n" for value in values))
        else:
            np.save(folder / f"{name}.npy", values)


def copies(client, folder, name, stored):
    """The cases that move a whole memory of `stored` bytes."""
    yield Case("backup", stored, lambda: client.backup(name, folder / "py.sdm"),
               f"backup {name} cli.sdm", stored)
    yield Case("restore", stored, lambda: client.restore("py-back", folder / "py.sdm"),
               "restore cli-back cli.sdm", stored)
    yield Case("clone", stored, lambda: client.clone(name, "py-clone"), f"clone {name} cli-clone",
               stored)


def exports(client, memory, stored, saved):
    arrays = []
    yield Case("export", stored, lambda: arrays.append(memory.export()))
    yield Case("export", stored, None, f"export {memory.name} x", stored)
    yield Case("import", stored, lambda: sdm.BinaryMemory.import_(client, "py-in", arrays.pop()),
               "import cli-in x", saved)


def growing(client, folder, random, scale):
    count, asked = 4000 * scale, 500
    rows = bits(random, count)
    cues = rows[:asked] ^ (random.random((asked, BITS)) < 0.2)
    masks = bits(random, asked)
    keys, weights = np.char.add("key ", np.arange(count).astype(str)), random.integers(1, 9, count)
    save(folder, rows=rows, cues=cues, masks=masks, mask=masks[:1], keys=keys, weights=weights,
         half=keys[::2], other=rows[1::2])
    text = np.full((count, BITS + 1), ord("\n"), np.uint8)
    text[:, :BITS] = rows + ord("0")
    text.tofile(folder / "rows.txt")
    memory, heavy = (sdm.BinaryMemory.create(client, name, address_bits=BITS) for name in "mh")
    scan = asked * count * ROW / 16  # A batch shares each pass over the addresses.
    yield Case("write", rows.size, lambda: memory.write(rows, keys=keys),
               "write cli rows.npy --keys keys.txt", count * ROW)
    yield Case("write text", rows.size, None, "write cli-text rows.txt", count * ROW)
    yield Case("write weights", rows.size, lambda: heavy.write(rows, weights=weights),
               "write cli-heavy rows.npy --weights weights.txt", count * ROW)
    yield Case("read", scan, lambda: memory.read(cues), "read cli cues.npy")
    yield Case("read mask", scan, lambda: memory.read(cues, mask=masks[0]),
               "read cli cues.npy --mask mask.npy")
    yield Case("read masks", scan, lambda: memory.read(cues, mask=masks),
               "read cli cues.npy --mask masks.npy")
    yield Case("read iterated", scan, lambda: memory.read(cues, iterations=5),
               "read cli cues.npy --iterate 5")
    yield Case("read matches", scan, lambda: memory.read(cues, matches=10),
               "read cli cues.npy --matches 10")
    yield Case("read probabilities", scan + 8 * cues.size,
               lambda: memory.read(cues, probabilities=True), "read cli cues.npy --probabilities")
    yield Case("read one by one", 200 * count * ROW, lambda: [*map(memory.read, cues[:200])],
               calls=200)
    yield Case("stats", count * 8, memory.stats, "stats cli")
    yield from exports(client, memory, 2 * rows.size, count * ROW)
    yield from copies(client, folder, "m", count * ROW)
    yield Case("erase keys", count * ROW / 2, lambda: memory.erase(keys=keys[::2]),
               "erase cli --keys half.txt", 5 * count)
    yield Case("erase rows", rows.size / 2, lambda: memory.erase(rows[1::2]),
               "erase cli other.npy", count * ROW / 2)


def fixed(client, folder, random, scale):
    width, locations, count, near = 512, 6000 * scale, 1000, 100
    rows, masks, seeds = (bits(random, n, width) for n in (count, count, locations // 20))
    cues = rows ^ (random.random(rows.shape) < 0.05)
    weights = random.integers(1, 9, count)
    save(folder, rows=rows, cues=cues, masks=masks, mask=masks[:1], weights=weights, seeds=seeds,
         labels=rows[:, :1])
    sizes = {"address_bits": width, "locations": locations, "nearest": near}
    kinds = {"": {}, "-correct": {"write_mode": "correct"},
             "-evolve": {"evolve": True, "data_bits": 1}}
    memory, correcting, evolving = (
        sdm.BinaryMemory.create(client, f"py{kind}", **sizes, **kinds[kind]) for kind in kinds)
    for kind in kinds:
        client.clone(f"py{kind}", f"cli{kind}")
    visit = count * (near * width + locations)
    scan = count * locations * width / 8 / 16
    yield Case("write", 2 * visit, lambda: memory.write(rows), "write cli rows.npy")
    yield Case("write weights", 2 * visit, lambda: memory.write(rows, weights=weights),
               "write cli rows.npy --weights weights.txt")
    yield Case("write correcting", 3 * visit, lambda: correcting.write(rows),
               "write cli-correct rows.npy")
    yield Case("write evolving", scan, lambda: evolving.write(rows, rows[:, :1]),
               "write cli-evolve rows.npy labels.npy")
    yield Case("informative", locations * 16, evolving.informative_locations,
               "informative cli-evolve")
    yield Case("patterns", locations * width,
               lambda: sdm.BinaryMemory.create(client, "py-seeded", patterns=seeds),
               "create cli-seeded --patterns seeds.npy", locations * width / 8)
    yield Case("read", visit, lambda: memory.read(cues), "read cli cues.npy")
    yield Case("read mask", visit, lambda: memory.read(cues, mask=masks[0]),
               "read cli cues.npy --mask mask.npy")
    yield Case("read masks", visit, lambda: memory.read(cues, mask=masks),
               "read cli cues.npy --mask masks.npy")
    yield Case("read iterated", 3 * visit, lambda: memory.read(cues, iterations=3),
               "read cli cues.npy --iterate 3")
    yield Case("read sums", visit + 8 * cues.size, lambda: memory.read(cues, sums=True),
               "read cli cues.npy --sums")
    yield Case("read selected", visit, lambda: memory.read(cues, selected=True),
               "read cli cues.npy --selected")
    yield Case("stats", locations * 8, memory.stats, "stats cli")
    yield from exports(client, memory, 2 * locations * width, locations * width)
    yield from copies(client, folder, "py", locations * width)


def table_cases(client, folder, rows, outputs, flags="", **settings):
    rows.to_csv(folder / "rows.csv", index=False, float_format="%.4f")
    memory = sdm.TableMemory.create(client, "py", label="y", columns=rows[:500], **settings)
    # Some 32 of the locations are active, and each has a weight for every output.
    visit = (folder / "rows.csv").stat().st_size + len(rows) * (1024 + 32 * 4 * outputs)
    yield Case("learn", 2 * visit, lambda: memory.learn(rows),
               f"table learn cli rows.csv --label y {flags}", 8 * rows.size)
    yield Case("predict", visit, lambda: memory.predict(rows), "table predict cli rows.csv")
    yield Case("explain", 1024 * 1024 * rows.shape[1], memory.explain, "table explain cli")
    return memory, visit


def numbers(random, count, columns):
    return pd.DataFrame(random.normal(size=(count, columns))).add_prefix("x")


def mixed_table(client, folder, random, scale):
    count = 1500 * scale
    rows = numbers(random, count, 12)
    rows["id"] = np.char.add("r", np.arange(count).astype(str))
    rows["shop"] = random.choice([f"shop {n}" for n in range(30)], count)
    rows["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, count), "D")
    rows["y"] = rows.x0 * rows.x1 + np.sin(2 * rows.x2) + random.normal(0, 0.3, count)
    memory, visit = yield from table_cases(
        client, folder, rows, 1, "--ignore id", types={"id": "ignored"})
    rows[["id", "y"]].to_csv(folder / "labels.csv", index=False)
    yield Case("remember", visit, lambda: memory.predict(rows, remember_by="id"),
               "table predict cli rows.csv --remember-by id", 8 * rows.size)
    yield Case("late labels", 2 * visit, lambda: memory.label_by_key(rows.id, rows.y),
               "table label cli labels.csv", 16 * count)
    records = rows[:200].to_dict("records")
    yield Case("predict one by one", 200 * visit / count, lambda: [*map(memory.predict, records)],
               calls=200)


def classes_table(client, folder, random, scale):
    count, classes = 400 * scale, 200
    labels = random.integers(0, classes, count)
    rows = numbers(random, count, 16) + 2 * random.normal(size=(classes, 16))[labels]
    rows["y"] = np.char.add("c", labels.astype(str))
    yield from table_cases(client, folder, rows, classes)


def text_table(client, folder, random, scale):
    count, classes = 600 * scale, 10
    words = np.array(["".join(random.choice([*"etaoinshrdlu"], 6)) for _ in range(3000)])
    labels = random.integers(0, classes, count)
    picks = (random.zipf(1.3, (count, 14)) + 7 * labels[:, np.newaxis]) % len(words)
    rows = pd.DataFrame({"note": [" ".join(note) for note in words[picks]],
                         "y": np.char.add("c", labels.astype(str))})
    yield from table_cases(client, folder, rows, 6 * classes)


def sequence(client, folder, random, scale):
    count, steps = 2000 * scale, 200 * scale
    angles = np.arange(count)[:, np.newaxis] * 2 * np.pi / [24, 37, 168]
    rows = pd.DataFrame(np.sin(angles) + random.normal(0, 0.1, angles.shape), columns=[*"abc"])
    rows.to_csv(folder / "rows.csv", index=False, float_format="%.4f")
    memory = sdm.SequenceMemory.create(client, "py", columns=rows)
    visit = min(count, 4096) * 8 * 3 * 4 / 16
    yield Case("learn", count * visit, lambda: memory.learn(rows), "sequence learn cli rows.csv")
    yield Case("first predict", count * 3 * 168 * 8, lambda: memory.predict(rows, 1),
               "sequence predict cli rows.csv --steps 1")
    yield Case("predict", 16 * steps * visit, lambda: memory.predict(rows, steps),
               f"sequence predict cli rows.csv --steps {steps}")
    yield Case("intervals", 16 * steps * visit, lambda: memory.predict(rows, steps, interval=90),
               f"sequence predict cli rows.csv --steps {steps} --interval 90")
    yield Case("score", count * visit, lambda: memory.score(rows), "sequence score cli rows.csv")
    yield Case("export", min(count, 4096) * 8 * 15, memory.export, "export cli x")


def continuous(client, _, random, scale):
    points = random.uniform(-1, 1, (2000 * scale, 6))
    memory = sdm.ContinuousMemory.create(client, "py", address_width=6, data_width=2)
    visit = len(points) * min(len(points), 4096) * 6 * 8 / 16
    yield Case("write", visit, lambda: memory.write(points, np.sin(points[:, :2] * points[:, 2:4])))
    yield Case("read", visit, lambda: memory.read(points))


GROUPS = [growing, fixed, mixed_table, classes_table, text_table, sequence, continuous]


def sync(path, size):
    with open(path, "wb") as file:
        file.write(bytes(size))
        file.flush()
        os.fsync(file.fileno())


def measure_floor(bench):
    """A function from a case to its floor in seconds."""
    block = np.ones(128 << 20, np.uint8)
    per_byte = min(timed(block.max) for _ in range(5)) / block.size
    with bench.server() as server:
        per_call = min(timed(server.api.GetServer) for _ in range(100))
        per_sync, large = (min(timed(sync, server.folder / "file", size) for _ in range(3))
                           for size in (1, 16 << 20))
    return lambda case: (
        case.visited_bytes * per_byte + case.calls * per_call
        + (case.synced_bytes and per_sync + case.synced_bytes * large / (16 << 20)))


def measure(bench, group, scale):
    """By the title of its row, each case and its seconds."""
    found = {}
    with bench.server() as server, sdm.Client(server.address, token=server.token) as client:
        start = min(timed(server.cli, "health") for _ in range(3))
        for case in group(client, server.folder, np.random.default_rng(scale), scale):
            title = f"{group.__name__.replace('_', ' ')}: {case.name}"
            if case.python:
                found[f"{title}, Python"] = case, timed(case.python)
            if case.cli:
                whole = timed(server.cli, *case.cli.split(), stdin=b"")
                found[f"{title}, CLI"] = case, max(whole - start, 1e-3)
    return found


def run(bench):
    warnings.simplefilter("ignore", sdm.SdmWarning)
    floor = measure_floor(bench)
    rows = {}
    for group in GROUPS:
        small = measure(bench, group, 1)
        for title, (case, seconds) in measure(bench, group, 10).items():
            small_case, small_seconds = small[title]
            rows[title] = {
                "Small, ms": 1000 * small_seconds,
                "Large, ms": 1000 * seconds,
                "Over its floor": seconds / floor(case),
                "Growth": seconds / small_seconds * small_case.visited_bytes / case.visited_bytes,
            }
    print_table("Feature", rows)
