#!/usr/bin/env bash
# Stores 1,000 Fashion-MNIST images in a running server, and recalls them from cues with a tenth of
# their pixels flipped. Needs Debian's dataset-fashion-mnist (by Zalando Research) and python3-numpy,
# and `sdm` on the PATH. It writes its files into the current folder.
set -euo pipefail

/usr/bin/python3 - <<'END'
import gzip
import numpy as np

with gzip.open("/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz") as file:
    images = np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784)[:1000] >= 128
cues = images ^ (np.random.default_rng(0).random(images.shape).argsort(axis=1) < 78)
np.save("images.npy", images)
np.save("cues.npy", cues)
np.save("two-cues.npy", cues[:2])
END

sdm create fashion --patterns images.npy
sdm write fashion images.npy
sdm read fashion cues.npy --out recalled.npy
sdm read fashion two-cues.npy --show

/usr/bin/python3 - <<'END'
import numpy as np

exact = (np.load("recalled.npy") == np.load("images.npy")).all(axis=1)
print(f"{exact.sum()} of {len(exact)} images came back exactly")
END
