#!/usr/bin/python3
"""Writes seeds of every kind of memory to FOLDER/snapshot and FOLDER/backup.

Usage: make_seeds.py FOLDER
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import kinds  # noqa: E402
from harness.server import Server  # noqa: E402


def unsealed(backup: bytes) -> bytes:
    """The state inside the frames. See proto/internal/snapshot.proto."""
    state, at = b"", 12
    while length := int.from_bytes(backup[at:at + 4], "little"):
        state += backup[at + 4:at + 4 + length]
        at += 4 + length + 8
    return state


def main(folder: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, Server(scratch) as server:
        api = server.api
        for name, sample in kinds.SAMPLES.items():
            kinds.create(api, name)
            for index in range(6):
                kinds.change(api, name, index)
            backup = b"".join(part.data for part in api.BackupMemory(name=name))
            calls = b"".join(
                f"\nCALL {rpc} ".encode() + api.stub(rpc)[1](name="m", **fields).SerializeToString()
                for rpc, fields in [*sample.reads, sample.change(6), *sample.reads]
            )
            for path, seed in [
                (f"snapshot/{name}.sealed", backup),
                (f"snapshot/{name}", unsealed(backup)),
                (f"backup/{name}", unsealed(backup) + calls),
            ]:
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
