"""The manual's links, flags and shell examples.

The examples run as a reader would paste them, among the sample files. A block, `sh` or unlabelled,
runs if it calls `sdm` and does not name `docker`, `sudo` or `example.com`. So builds and installs
do not run, and a placeholder in a call of `sdm` fails. clients/test_python_install.py runs the
Python blocks.
"""

import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from harness.api import BUILD, REPOSITORY
from harness.tools import run

GUIDES = "recall tables forecasts papers clients files storage operations access upgrading".split()
PAGES = ["README.md", *(f"docs/{guide}.md" for guide in GUIDES)]
MANUAL = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *REPOSITORY.glob("docs/*.md")]
FLAGS_OF_OTHER_PROGRAMS = {"--auto-compaction-retention", "--build-arg", "--endpoints", "--long"}

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
CALLS_SDM = re.compile(r"(^|[|&] )sdm ", re.MULTILINE)
RUNS_ELSEWHERE = re.compile(r"\b(docker|sudo|example\.com)\b")
# The fixtures do what these two lines do.
GET_SAMPLES = "python3 client/examples/samples.py samples && cd samples"
START_SERVER = "sdm-server "

SAMPLES = [sys.executable, REPOSITORY / "client/examples/samples.py"]
BENCHMARKS = REPOSITORY / "tests/benchmarks"


@pytest.fixture
def samples(server):
    run(*SAMPLES, server.folder)
    return server.folder


def run_page(page, server):
    fenced = BLOCK.findall((REPOSITORY / page).read_text())
    blocks = [block for kind, block in fenced if kind in ("sh", "") and CALLS_SDM.search(block)]
    lines = "".join(block for block in blocks if not RUNS_ELSEWHERE.search(block)).splitlines()
    # The shell lets all but the last command of `a && b` fail, unless something follows.
    script = "\n".join(
        line + "\n(exit $?)" * (" && " in line)
        for line in lines
        if not line.startswith((GET_SAMPLES, START_SERVER))
    )
    environment = server.cli_environment()
    environment["PATH"] = f"{BUILD / 'bin'}:{environment['PATH']}"
    options = dict(cwd=server.folder, env=environment, stdin=subprocess.DEVNULL)
    trace = run("bash", "-euo", "pipefail", "-c", f"exec 2>&1; set -x\n{script}", **options)
    assert re.search(r"^\++ sdm ", trace, re.MULTILINE), f"no command of {page} ran"
    return script


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs_by_itself_and_says_where_its_files_come_from(page, server, samples):
    names = [path.name for path in samples.iterdir() if path.suffix in (".csv", ".npy", ".txt")]
    script = run_page(page, server)
    if any(name in script for name in names):
        assert GET_SAMPLES in (REPOSITORY / page).read_text()


def test_the_pages_run_one_after_another_and_their_answers_are_right(server, samples):
    for page in PAGES:
        run_page(page, server)

    assert np.array_equal(np.load(samples / "recalled.npy"), np.load(samples / "faces.npy"))
    matches = server.cli("read", "faces", "damaged.npy", "--matches", 1).stdout
    assert f"```text\n{matches}```" in (REPOSITORY / "docs/recall.md").read_text()
    values = (samples / "values.txt").read_text().splitlines()
    assert server.cli("read", "words", "noisy-keys.txt").stdout.splitlines() == values[:5]
    rain = pd.read_csv(io.StringIO(server.cli("table", "predict", "rain", "days.csv").stdout))
    assert (rain.prediction == pd.read_csv(samples / "days.csv").rained).mean() > 0.85
    score = server.json("sequence", "score", "gait", "other-walk.csv", "--steps", 12)
    assert score["nmse"] < score["last_value_nmse"] / 10


def test_the_samples_are_always_the_same_and_replace_no_other_file(tmp_path):
    run(*SAMPLES, tmp_path)
    run(*SAMPLES, tmp_path)
    (tmp_path / "days.csv").write_text("mine")
    refusal = subprocess.run([*SAMPLES, tmp_path], capture_output=True, text=True)
    assert refusal.returncode == 1 and "days.csv exists" in refusal.stderr
    assert (tmp_path / "days.csv").read_text() == "mine"


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_and_path_leads_somewhere():
    broken = []
    for page in MANUAL:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
        paths = re.findall(r"[` ]((?:client|core|deploy|proto|server|tests)/[\w/.-]*)", prose(page))
        broken += [f"{page.name}: {path}" for path in paths if not (REPOSITORY / path).exists()]
    assert not broken


def test_the_source_names_only_pages_that_exist():
    folders = "client common core deploy proto server tests".split()
    search = ["grep", "-rIohE", "--exclude-dir=node_modules", r"\bdocs/[a-z-]+\.md", *folders]
    assert all((REPOSITORY / page).exists() for page in run(*search, cwd=REPOSITORY).split())


def test_every_flag_exists():
    def helps(*command):
        text = run(*command, "--help")
        listed = text.partition("Subcommands:" if "Subcommands:" in text else "SUBCOMMANDS:")[2]
        names = re.findall(r"^  (\w+)  ", listed, re.MULTILINE)
        return text + "".join(helps(*command, name) for name in names)

    flag = re.compile(r"--[a-z][a-z-]+")
    programs = [BUILD / "bin/sdm"], [BUILD / "bin/sdm-server"], [sys.executable, BENCHMARKS]
    known = set(flag.findall("".join(helps(*program) for program in programs)))
    spans = [span for page in MANUAL for span in re.findall(r"`([^`]+)`", prose(page))]
    ours = [span for span in spans if not re.search(r"pytest|cmake|tests/", span)]
    assert set(flag.findall(" ".join(ours))) - FLAGS_OF_OTHER_PROGRAMS <= known


def test_the_figures_of_the_readme_are_those_of_the_performance_page():
    quoted, measured = (
        set(re.findall(r"\d+\.\d+", prose(REPOSITORY / page)))
        for page in ("README.md", "docs/performance.md")
    )
    assert quoted and quoted <= measured
