"""What a release stored of each sample in harness/kinds.py, and what its memories answered."""

import json
import tarfile

import pytest

from harness import kinds
from harness.api import REPOSITORY

FOLDER = REPOSITORY / "tests/golden"
CLUSTER = {"name": "golden", "shards": 2, "replicas": 1}
# Those that have all that tests/golden/make.py makes. version-1.tar.xz has only `data`.
FULL_ARCHIVES = ["version-1-full.tar.xz"]


class Golden:
    def __init__(self, archive, folder):
        with tarfile.open(FOLDER / archive) as opened:
            opened.extractall(folder)
        self.expected = json.loads((folder / "expected.json").read_text())
        self.names = list(self.expected["answers"])

    def assert_whole(self, api, answers="answers"):
        """If this fails, a format or a rule has changed, and its version must be raised."""
        for name in self.names:
            for index in range(self.expected["changes"]):
                kinds.change(api, name, index)  # A repeat.
        self._assert_answers(api, answers)

    def assert_goes_on(self, api):
        for name in self.names:
            kinds.change(api, name, self.expected["changes"])
        self._assert_answers(api, "next_answers")

    def _assert_answers(self, api, which):
        for name, answers in self.expected[which].items():
            # Another processor may round differently.
            assert kinds.answers(api, name) == pytest.approx(answers, 1e-3, 1e-4), name
