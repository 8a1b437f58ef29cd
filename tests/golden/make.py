#!/usr/bin/python3
"""Writes NAME.tar.xz: a data directory as kill -9 left it, and what its memories answered.

Each sample of harness/kinds.py has some changes in its snapshot and one in its log. Make a new
archive when a format's version is raised. Usage: make.py NAME
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import kinds  # noqa: E402
from harness.server import Server  # noqa: E402

CHANGES = 6


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        for sample in kinds.SAMPLES:
            kinds.create(server.api, sample)
        for index in range(CHANGES):
            if index == CHANGES - 1:
                server.restart()
            for sample in kinds.SAMPLES:
                kinds.change(server.api, sample, index)
        answers = {sample: kinds.answers(server.api, sample) for sample in kinds.SAMPLES}
        server.kill()
        expected = server.folder / "expected.json"
        expected.write_text(json.dumps({"changes": CHANGES, "answers": answers}))
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "w:xz") as archive:
            for path in [server.data, expected]:
                archive.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main(*sys.argv[1:])
