"""What `cmake --install` gives a user."""

import shutil

import pytest

from harness.api import BUILD, REPOSITORY
from harness.tools import run, without_sanitizers


@pytest.fixture
def prefix(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    return tmp_path / "prefix"


@without_sanitizers
def test_another_project_builds_against_the_client_and_the_core(prefix, server, tmp_path):
    project = shutil.copytree(REPOSITORY / "tests/install", tmp_path / "project")
    shutil.copy(REPOSITORY / "client/examples/recall.cc", project)
    run("cmake", "-S", project, "-B", project / "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "build")
    assert run(project / "build/core") == "sparse memory\n"
    assert run(project / "build/recall", server.address).startswith("1000 of 1000")


def test_bash_completes_commands_flags_choices_and_names(prefix, server):
    server.cli("create", "faces", "--address-bits", 8)
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _sdm; echo "${COMPREPLY[@]}" """

    def complete(line):
        program, *words = line.split(" ")
        source = prefix / "share/bash-completion/completions" / program
        command = ["bash", "-c", script, source, prefix / "bin" / program, *words]
        return sorted(run(*command, env=server.cli_environment()).split())

    assert complete("sdm re") == ["read", "rename", "restore"]
    assert complete("sdm table pr") == ["predict"]
    assert complete("sdm read f") == ["faces"]
    assert complete("sdm read faces cues.txt --it") == ["--iterations"]
    assert complete("sdm read faces cues.txt --rule ") == ["centred", "log-odds", "rogers", "sum"]
    assert complete("sdm-server --data") == ["--data-dir"]
    assert run(prefix / "bin/sdm", "--version").split()[1] == server.api.GetServer().version
