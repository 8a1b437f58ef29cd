"""No command writes over a file that it reads."""

import os
import subprocess

import pytest

from harness.api import BUILD
from harness.server import Server

FILES = {
    "days.csv": "x,y\n" + "".join(f"{i},{'ab'[i % 2]}\n" for i in range(20)),
    "walk.csv": "x\n" + "".join(f"{i % 5}\n" for i in range(60)),
    "cues.txt": "01" * 32 + "\n",
    "mask.txt": "1" * 64 + "\n",
    "token": "a-token-for-the-tests\n",
}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("taught")) as server:
        for name, text in FILES.items():
            (server.folder / name).write_text(text)
            (server.folder / f"soft-{name}").symlink_to(name)
            os.link(server.folder / name, server.folder / f"hard-{name}")
        server.cli("table", "learn", "t", "days.csv", "--label", "y")
        server.cli("sequence", "learn", "s", "walk.csv")
        server.cli("create", "b", "--address-bits", 64)
        server.cli("write", "b", "cues.txt")
        yield server


@pytest.mark.parametrize("spelling", ["", "./", "soft-", "hard-"])
@pytest.mark.parametrize(
    "command, name",
    [
        ("table predict t days.csv --out", "days.csv"),
        ("sequence predict s walk.csv --steps 2 --out", "walk.csv"),
        ("read b cues.txt --out", "cues.txt"),
        ("read b cues.txt --json --out", "cues.txt"),
        ("read b cues.txt --mask mask.txt --out", "mask.txt"),
        ("backup --token-file token b", "token"),
    ],
)
def test_an_input_is_never_the_output(taught, command, name, spelling):
    error = taught.cli(*command.split(), spelling + name, exit_code=1).stderr
    assert f"{spelling}{name} is also an input" in error
    assert (taught.folder / name).read_text() == FILES[name]


@pytest.mark.parametrize("arguments", ["- --out days.csv < days.csv", "days.csv >> days.csv"])
def test_nor_through_a_redirection(taught, arguments):
    result = subprocess.run(
        ["sh", "-c", f'"$0" table predict t {arguments}', BUILD / "bin/sdm"],
        cwd=taught.folder, env=taught.cli_environment(), capture_output=True, text=True, timeout=60,
    )
    assert result.returncode == 1 and "is also an input" in result.stderr
    assert (taught.folder / "days.csv").read_text() == FILES["days.csv"]


def test_any_other_file_is_replaced(taught):
    (taught.folder / "old.txt").write_text("old")
    taught.cli("read", "b", "cues.txt", "--out", "old.txt")
    assert (taught.folder / "old.txt").read_text() == FILES["cues.txt"]
