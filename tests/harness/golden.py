"""What a release stored of each sample in harness/kinds.py, and what its memories answered."""

import json
import tarfile

import pytest

from harness import kinds
from harness.api import REPOSITORY

FOLDER = REPOSITORY / "tests/golden"
CLUSTER = {"name": "golden", "shards": 2, "replicas": 1}
# Those that have all that tests/golden/make.py makes. version-1.tar.xz has only `data`.
FULL_ARCHIVES = ["version-1-full.tar.xz", "version-2.tar.xz"]


class Golden:
    def __init__(self, archive, folder):
        with tarfile.open(FOLDER / archive) as opened:
            opened.extractall(folder)
        self.expected = json.loads((folder / "expected.json").read_text())
        self.is_version_1 = archive.startswith("version-1")
        self.names = list(self.expected["answers"])

    def assert_whole(self, api, answers="answers", replayed=True):
        """If this fails, a format or a rule has changed, and its version must be raised.

        Without `replayed`, all was in snapshots, and no row has been learned since.
        """
        for name in self.names:
            for index in range(self.expected["changes"]):
                kinds.change(api, name, index)  # A repeat.
        self._assert_answers(api, answers, replayed)

    def assert_goes_on(self, api):
        for name in self.names:
            kinds.change(api, name, self.expected["changes"])
        self._assert_answers(api, "next_answers", replayed=True)

    def _assert_answers(self, api, which, replayed):
        for name, answers in self.expected[which].items():
            if replayed and self.is_version_1 and name.startswith("table"):
                self._assert_table_is_near(api, name, answers, which)
                continue
            # Another processor may round differently.
            assert kinds.answers(api, name) == pytest.approx(answers, 1e-3, 1e-4), name

    def _assert_table_is_near(self, api, name, answers, which):
        """Tables learn further rows otherwise than version 1 did."""
        changes = self.expected["changes"] + (which == "next_answers")
        assert api.GetTableMemory(name=name).table_memory.rows == 50 * changes
        # After four numbers from 0 to 11, or after four classes, come those classes' probabilities.
        part = slice(4) if name == "table-number" else slice(4, 12)
        gaps = [abs(a - b) for a, b in zip(kinds.answers(api, name)[part], answers[part])]
        # One bred box moves the vote of Rogers' rule a long way.
        assert sum(gaps) / len(gaps) < (0.25 if name == "table-rogers" else 0.1), name
