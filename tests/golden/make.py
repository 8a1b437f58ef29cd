#!/usr/bin/python3
"""Writes NAME.tar.xz: each sample of harness/kinds.py as the build in SDM_BUILD_DIR stores it.

It holds a data directory as kill -9 left it, one that was stopped, backups, the disks and etcd keys
of a killed cluster, and what the memories answered. Make a new archive when a format's version is
raised, and never change one that is released. Usage: make.py NAME
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import golden, kinds  # noqa: E402
from harness.cluster import Cluster, Etcd, RovingApi  # noqa: E402
from harness.server import Server  # noqa: E402
from harness.tools import run  # noqa: E402

CHANGES = 6


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def change_all(api: object, indices: range) -> None:
    for sample in kinds.SAMPLES:
        if 0 in indices:
            kinds.create(api, sample, request_id=f"create {sample}")
        for index in indices:
            kinds.change(api, sample, index)


def answers(server: Server) -> dict[str, list[float]]:
    return {sample: kinds.answers(server.api, sample) for sample in kinds.SAMPLES}


def store_on_one_server(scratch: Path, kept: Path) -> None:
    with Server(scratch) as server:
        change_all(server.api, range(CHANGES - 1))
        server.restart()
        change_all(server.api, range(CHANGES - 1, CHANGES))
        expected = {"changes": CHANGES, "answers": answers(server)}
        server.kill()
        shutil.copytree(server.data, kept / "data")
        server.start().stop()
        shutil.copytree(server.data, kept / "stopped/data")
        server.start()
        (kept / "backups").mkdir()
        for sample in kinds.SAMPLES:
            server.cli("backup", sample, kept / "backups" / sample)
        change_all(server.api, range(CHANGES, CHANGES + 1))
        expected["next_answers"] = answers(server)
    (kept / "expected.json").write_text(json.dumps(expected))


def store_in_a_cluster(scratch: Path, kept: Path) -> None:
    with Etcd(scratch, members=1) as etcd:
        etcd.wait_until_healthy()
        with Cluster(scratch, etcd, "--snapshot-log-bytes", 1000, **golden.CLUSTER) as cluster:
            change_all(cluster.servers[0].api, range(CHANGES - 1))
        with Cluster(scratch, etcd, **golden.CLUSTER) as cluster:
            change_all(RovingApi(cluster.servers, 30), range(CHANGES - 1, CHANGES))
            for server in cluster.servers:
                server.kill()
                shutil.copytree(server.data, kept / server.folder.name / "data")
        found = json.loads(run(*etcd.ctl, "get", "--prefix", "/sdm/", "--write-out=json"))["kvs"]
    lasting = {pair["key"]: pair["value"] for pair in found if "lease" not in pair}
    (kept / "etcd.json").write_text(json.dumps(lasting))


def main(name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as kept:
        store_on_one_server(Path(scratch), Path(kept))
        store_in_a_cluster(Path(scratch), Path(kept))
        with tarfile.open(golden.FOLDER / f"{name}.tar.xz", "w:xz") as archive:
            for path in sorted(Path(kept).iterdir()):
                archive.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main(*sys.argv[1:])
