"""The package as users install it, running the Python examples of the manual."""

import os
import re
import shutil
import sys

import pytest

from harness.api import REPOSITORY
from harness.tools import code_blocks, need, need_program, run

PACKAGE = REPOSITORY / "client/python"
OFFLINE = ["--quiet", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]


def from_wheel(python, checkout, folder):
    run(python, "-m", "pip", "wheel", *OFFLINE, "--no-deps", checkout / "client/python", cwd=folder)
    return next(folder.glob("sdm-*-py3-none-any.whl"))


def from_git(python, checkout, folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        run(need_program("git"), *identity, *command, cwd=checkout)
    return f"git+{checkout.as_uri()}#subdirectory=client/python"


@pytest.mark.parametrize("source, libraries", [(from_wheel, "debian"), (from_git, "current")])
def test_an_installed_package_runs_the_guide(server, tmp_path, source, libraries):
    base = sys.executable
    if libraries == "current":
        base = need(os.environ.get("SDM_TEST_NEW_PYTHON"), "SDM_TEST_NEW_PYTHON (docs/testing.md)")
    checkout, python = tmp_path / "checkout", tmp_path / "venv/bin/python"
    leftovers = shutil.ignore_patterns("build", "*.egg-info", "__pycache__", ".mypy_cache")
    shutil.copytree(PACKAGE, checkout / "client/python", ignore=leftovers)
    run(base, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "venv")
    run(python, "-m", "pip", "install", *OFFLINE, source(python, checkout, tmp_path))
    shutil.rmtree(checkout)

    pages = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
    pages = [page for page in pages if "```python" in page.read_text()]
    guide = "".join(block for page in pages for block in code_blocks(page, "python"))
    assert "import sdm" in guide
    printed = run(python, "-I", "-c", guide, cwd=tmp_path, env=server.cli_environment())
    assert printed.splitlines() == re.findall(r"print\(.*\)  # (.*)", guide)
    (installed,) = tmp_path.glob("venv/lib/python3.*[0-9][0-9]/site-packages/sdm")
    assert (installed / "py.typed").exists() and (installed / "v1/memory_pb2.pyi").exists()


def test_only_frames_need_pandas(server):
    script = """
import sys; sys.modules["pandas"] = None
import sdm
table = sdm.TableMemory.create(sdm.Client(), "t", label="y", columns=["x"])
table.learn([{"x": 1, "y": "a"}, {"x": None, "y": "a"}])
series = sdm.SequenceMemory.create(sdm.Client(), "s", columns=1)
series.learn([5] * 20)
print(table.predict({"x": 1}).values, series.predict([5] * 20, 1).rows)
"""
    environment = server.cli_environment() | {"PYTHONPATH": str(PACKAGE)}
    assert run(sys.executable, "-c", script, env=environment) == "a [[5.]]\n"
