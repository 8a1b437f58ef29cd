"""`sdm backup --all`, and Python's `backup_all`."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import sdm
from harness import kinds


@pytest.fixture(params=["cli", "python"])
def backup_all(request, server):
    """Returns the error's text, if there is one."""

    def through_cli(folder, fails=False):
        return server.cli("backup", "--all", folder, exit_code=int(fails)).stderr

    def through_python(folder, fails=False):
        with sdm.Client(server.address) as client:
            if not fails:
                return client.backup_all(folder)
            with pytest.raises(sdm.SdmError) as error:
                client.backup_all(folder)
            return str(error.value)

    return through_cli if request.param == "cli" else through_python


def test_every_kind_is_saved_and_one_that_fails_stops_no_other(server, backup_all):
    damaged = server.json("create", "damaged", "--address-bits", 8)["id"]
    for name in kinds.SAMPLES:
        kinds.create(server.api, name)
        kinds.change(server.api, name, 0)
    server.stop()
    (server.data / "memories" / damaged / "snapshot").write_text("damaged")
    server.start()

    folder = server.folder / "new" / "backups"
    assert "damaged: memory 'damaged' is set aside" in backup_all(folder, fails=True)
    assert {file.name for file in folder.iterdir()} == {f"{name}.sdm" for name in kinds.SAMPLES}
    for name in kinds.SAMPLES:
        assert (folder / f"{name}.sdm").stat().st_mode & 0o077 == 0
        server.cli("restore", "copy", folder / f"{name}.sdm", "--replace")
        assert kinds.answers(server.api, name, "copy") == kinds.answers(server.api, name)


def test_memories_that_are_renamed_or_deleted_meanwhile_are_not_missed(server, monkeypatch):
    for name in "abcd":
        server.cli("create", name, "--address-bits", 8)
    folder = server.folder / "backups"
    folder.mkdir()

    def meddle():
        server.cli("rename", "c", "0-was-c")
        server.cli("delete", "d")

    # The CLI waits at each pipe until it is read.
    for name in "ab":
        os.mkfifo(folder / f"{name}.sdm")
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(server.json, "backup", "--all", folder, timeout=60)
        (folder / "a.sdm").read_bytes()
        meddle()
        (folder / "b.sdm").read_bytes()
    assert [row["name"] for row in saving.result()["backups"]] == ["0-was-c", "a", "b"]

    server.cli("rename", "0-was-c", "c")
    server.cli("create", "d", "--address-bits", 8)
    with sdm.Client(server.address) as client:
        download, once = client.download, [meddle]

        def meddle_and_download(*arguments):
            if once:
                once.pop()()
            return download(*arguments)

        monkeypatch.setattr(client, "download", meddle_and_download)
        assert sorted(client.backup_all(server.folder / "other")) == ["0-was-c", "a", "b"]


def test_two_names_never_share_a_file(server, backup_all):
    """A link stands in for a file system that ignores case."""
    for name in "Aa":
        server.cli("create", name, "--address-bits", 8)
    (server.folder / "a.sdm").symlink_to("A.sdm")
    assert "a: this file system cannot tell its name from A" in backup_all(server.folder, True)


def test_it_takes_one_memory_or_all(server):
    for arguments in [[], ["m"], ["m", "--all", "folder"], ["--all"], ["--all", "-"]]:
        server.cli("backup", *arguments, exit_code=2)
    assert server.json("backup", "--all", "folder") == {"backups": []}
