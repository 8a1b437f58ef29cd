"""Recall of real images, and Kanerva's figures at his classic size."""

import os
import re
import subprocess

import numpy as np

from harness.api import BUILD, REPOSITORY, pack, unpack
from harness.binary import damaged, random_rows


def test_fashion_mnist_comes_back_from_noisy_cues(server):
    env = server.cli_environment() | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    example = REPOSITORY / "client/examples/fashion_mnist.sh"
    output = subprocess.check_output([example], cwd=server.folder, env=env, text=True)
    print(output.splitlines()[-1])
    assert int(re.search(r"(\d+) of 1000 images came back exactly", output)[1]) >= 990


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
