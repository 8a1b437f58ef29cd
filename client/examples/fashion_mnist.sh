#!/usr/bin/env bash
# Stores the 10,000 Fashion-MNIST test images in a running server, file by file, and recalls them
# from cues with a fifth of their pixels flipped. Needs Debian's dataset-fashion-mnist (by Zalando
# Research) and python3-numpy, and `sdm` on the PATH. It writes its files into the current folder.
set -euo pipefail

/usr/bin/python3 - <<'END'
import gzip
import numpy as np

def load(part, offset):
    with gzip.open(f"/usr/share/datasets/fashion-mnist/t10k-{part}-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=offset)

images = load("images-idx3", 16).reshape(-1, 784) >= 128
kinds = "t-shirt trousers pullover dress coat sandal shirt sneaker bag boot".split()
keys = np.array([f"{kinds[kind]} {n}" for n, kind in enumerate(load("labels-idx1", 8))])
for part in range(10):
    np.save(f"images-{part}.npy", np.split(images, 10)[part])
    np.savetxt(f"keys-{part}.txt", np.split(keys, 10)[part], "%s")
cues = images ^ (np.random.default_rng(0).random(images.shape) < 0.2)
np.save("cues.npy", cues)
np.save("two-cues.npy", cues[:2])
END

show() {
  printf '$ %s\n' "$*"
  "$@"
}
for part in {0..9}; do
  show sdm write fashion "images-$part.npy" --keys "keys-$part.txt" | sed -n 1p
done
show sdm read fashion two-cues.npy --show
show sdm read fashion two-cues.npy --matches 3
show sdm read fashion cues.npy --out recalled.npy

/usr/bin/python3 - <<'END'
import numpy as np

images = np.vstack([np.load(f"images-{part}.npy") for part in range(10)])
exact = (np.load("recalled.npy") == images).all(axis=1)
print(f"{exact.sum()} of {len(exact)} images came back exactly")
END
