"""The pictures of the manual, drawn small."""

import re
import sys

from harness.api import REPOSITORY
from harness.tools import run


def test_draws_every_picture_and_finds_what_the_papers_did(server, data, tmp_path):
    environment = server.cli_environment() | {"PYTHONPATH": str(REPOSITORY / "client/python")}
    command = [sys.executable, REPOSITORY / "client/examples/pictures", "--quick"]
    printed = run(*command, "--data", data, "--out", tmp_path / "out", env=environment)
    printed += run(*command, "table", "forecast", "--out", tmp_path / "made-up", env=environment)
    print(printed)

    def figures(pattern):
        found = re.findall(pattern.replace("N", r"([\d.]+)"), printed)
        assert found
        return [(float(first), float(second)) for first, second in found]

    drawn = {path.name for path in (tmp_path / "out").iterdir()}
    pages = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]
    manual = "".join(page.read_text() for page in pages)
    assert drawn == set(re.findall(r"images/(\S+\.png)", manual))
    assert " nan" not in printed and not server.api.ListMemories().memories
    assert all(rogers > 1.5 * plain for plain, rogers in figures(r"\) N; rogers N"))
    assert all(150 < bits < 300 for bits in figures("helping at N bits; .* at N")[0])
    assert all(growing > 80 > fixed for growing, fixed in figures(r"N% \(fixed N%"))
    assert all(default < paper < 0.15 for default, paper in figures(r"N \(paper N"))
    assert all(ours > baseline + 5 for ours, baseline in figures(r"N% \(baseline N%"))
    assert all(ours < last / 2 for ours, last in figures(r"N \(last value N"))
