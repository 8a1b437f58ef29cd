"""Recall by a growing memory with default settings, and Kanerva's figures at his classic size."""

import gzip
import os
import re
import subprocess

import numpy as np
import pytest

from harness.api import BUILD, REPOSITORY, pack, unpack
from harness.binary import damaged, nearest, random_rows


def fashion(part):
    with gzip.open(f"/usr/share/datasets/fashion-mnist/{part}-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(), np.uint8, offset=16)
    return (pixels.reshape(-1, 784) >= 128).astype(np.uint8)


def noisy(rows, share, seed):
    return rows ^ (np.random.default_rng(seed).random(rows.shape, np.float32) < share)


def store(server, items):
    """In ten files, with each row's number as its key."""
    for numbers in np.array_split(np.arange(len(items)), 10):
        np.save(server.folder / "items.npy", items[numbers])
        server.cli("write", "m", "items.npy", "--keys", "-", stdin="\n".join(map(str, numbers)))


def recall(server, cues):
    """The data, the keys as numbers, and whether each cue is familiar."""
    np.save(server.folder / "cues.npy", cues)
    rows = server.json("read", "m", "cues.npy", "--out", "data.npy")["rows"]
    keys, familiar = zip(*((int(row["key"]), row["familiar"]) for row in rows))
    return np.load(server.folder / "data.npy"), np.array(keys), np.array(familiar)


def test_the_example_of_the_quickstart(server):
    env = server.cli_environment() | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    example = REPOSITORY / "client/examples/fashion_mnist.sh"
    output = subprocess.check_output([example], cwd=server.folder, env=env, text=True)
    print(output.splitlines()[-1])
    assert "recall: boot 0" in output
    assert int(re.search(r"(\d+) of 10000 images came back exactly", output)[1]) >= 9900


# What is stored, and rows of the same family that are not.
ROWS = {
    "images": lambda: (fashion("t10k"), fashion("train")[-10_000:]),
    "random": lambda: (random_rows(1, 100_000, 1000), random_rows(2, 10_000, 1000)),
}


@pytest.mark.parametrize("name", ROWS)
def test_recall_equals_brute_force_and_strangers_are_told(server, name):
    items, strangers = ROWS[name]()
    store(server, items)
    targets = np.arange(0, len(items), 1 if name == "images" else 50)
    for share in [0.1, 0.2, 0.3] + [0.4] * (name == "random"):
        cues = noisy(items[targets], share, seed=int(100 * share))
        data, keys, _ = recall(server, cues)
        best, _ = nearest(items, cues)
        exact = [100 * (rows == items[targets]).all(axis=1).mean() for rows in (data, items[best])]
        right = [100 * (found == targets).mean() for found in (keys, best)]
        print(f"{name}, noise {share}: exact {np.round(exact, 2)}, keys {np.round(right, 2)}")
        assert exact[0] >= exact[1] - 0.5 and right[0] >= right[1] - 0.5

    shares = np.random.default_rng(3).random((10_000, 1)) / 5
    stored, unstored = (
        100 * recall(server, noisy(rows, shares, seed=4))[2].mean()
        for rows in (items[:: len(items) // 10_000], strangers)
    )
    print(f"{name}: {stored:.1f}% of stored rows are familiar, and {unstored:.1f}% of others")
    assert stored >= 97 and unstored <= 5


@pytest.mark.parametrize("name, copies, share", [("random", 9, 0.15), ("images", 15, 0.1)])
def test_noisy_copies_read_back_as_their_prototype(server, name, copies, share):
    prototypes = random_rows(5, 200, 1000) if name == "random" else fashion("t10k")[:200]
    items = noisy(np.tile(prototypes, (copies, 1)), share, seed=6)
    store(server, items)
    cues = noisy(prototypes, share, seed=7)
    wrong = (recall(server, cues)[0] != prototypes).sum(axis=1)
    plain = (items[nearest(items, cues)[0]] != prototypes).sum(axis=1)
    print(f"{name}: {wrong.mean():.1f} wrong bits, {wrong.max()} at most; index {plain.mean():.0f}")
    assert wrong.mean() <= 10


def test_the_classic_memory_has_kanervas_selection_and_critical_distance(server):
    api = server.api
    config = {"address_bits": 1000, "locations": 1_000_000, "radius": 451}
    api.CreateBinaryMemory(name="m", config=config)
    items = random_rows(1, 10_000, 1000)
    for batch in np.split(items, 5):
        api.Write(name="m", addresses=pack(batch))
    mean_selected = api.GetBinaryStats(name="m").mean_selected

    def share_that_converges(distance):
        targets = items[distance * 30 :][:150]
        cues = pack(damaged(targets, distance, seed=distance))
        reply = api.Read(name="m", addresses=cues, rule="READ_RULE_SUM", iterations=30)
        return (unpack(reply.data, 1000) == targets).all(axis=1).mean()

    # The critical distance is where half of the cues lead back to their item.
    distances = np.arange(180, 261, 10)
    shares = np.array([share_that_converges(distance) for distance in distances])
    below = np.argmax(shares < 0.5)
    critical = np.interp(0.5, shares[[below, below - 1]], distances[[below, below - 1]])
    print(f"mean selected {mean_selected:.1f}, critical distance {critical:.0f}")
    print(dict(zip(distances.tolist(), shares.round(2).tolist())))
    assert abs(mean_selected / 1072 - 1) <= 0.01
    assert shares[0] > 0.9 and 200 <= critical <= 240
    api.DeleteMemory(name="m")
