"""Version 1 logged a table's raw cells. They replay by its rules, which are not today's.

The archive is a data directory as kill -9 left it, with every change in its logs. Running this file
as a program, with SDM_BUILD_DIR at a build of 0.1.0 and PYTHONPATH=tests, has made it.
"""

import json
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness.server import Server
from harness.tables import as_columns

ARCHIVE = Path(__file__).resolve().parents[1] / "golden/version-1-cells.tar.xz"


def cycle(rows, **columns):
    return {name: (cells * rows)[:rows] for name, cells in columns.items()}


# Each memory's batches.
TABLES = {
    "first-value": [
        cycle(40, a=["NA", "12%", "5", "na"], b=["null", "01003", "7"],
              c=["NaN", "true", "y", "0.0"], d=["", "05/01/2024", "x"],
              y=["N/A", "Rain", "rain", "NA", "7.0", "7"]),
        cycle(9, A=[1.0, 5.0], B=["?", "1e3"], c=[1, 0], y=["NA", "", "Na"]),
    ],
    "dates": [
        cycle(30, a=["?", "2024-01-05 17:45", "2024-03-01T10:00:00+02:00"], y=[1, 2.5, 7]),
        cycle(5, a=[20240131, 45322], y=["3", " 4 "]),
    ],
    "final-classes": [cycle(1001, a=[1, 2, 3], y=["0", "1.0", "1"]), cycle(30, a=[2], y=[0.5, 7])],
    "late-number": [cycle(25, a=["3.5 kg", "Zu\u0308rich", "Zürich"], y=list(range(25)))],
}


def teach(api):
    return [
        api.LearnTable(name=name, request_id=f"batch {number}", columns=as_columns(batch)).rows
        for name, batches in TABLES.items()
        for number, batch in enumerate(batches)
    ]


def state(api):
    """The exact parts, and the scores, which are only near since version 1 had fewer voters."""
    exact, numbers = {}, {}
    for name in TABLES:
        memory = api.GetTableMemory(name=name).table_memory
        columns = api.ExplainTable(name=name).columns
        exact[name] = [
            memory.rows, memory.memory.changes, memory.config.label_type, list(memory.classes),
            [column.type for column in memory.config.columns],
            sorted([c.column, c.aspect, v.category, v.missing, v.low, v.high]
                   for c in columns for v in c.values),
        ]
        numbers[name] = memory.score.log_loss + memory.score.mae
    return exact, numbers


def test_they_replay_to_the_same_state_and_their_requests_are_repeats(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path)
    rows, exact, numbers = json.loads((tmp_path / "expected.json").read_text())
    with Server(tmp_path) as server:
        for _ in range(2):  # From the logs, and then from snapshots.
            assert teach(server.api) == rows
            assert state(server.api) == (exact, pytest.approx(numbers, rel=0.35, abs=0.03))
            server.restart()


def make():
    def anonymous(member):
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        for name, batches in TABLES.items():
            columns = [{"name": column} for column in batches[0] if column != "y"]
            server.api.CreateTableMemory(
                name=name, config={"label": "y", "columns": columns, "locations": 64})
        expected = server.folder / "expected.json"
        expected.write_text(json.dumps([teach(server.api), *state(server.api)]))
        server.kill()
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for path in [server.data, expected]:
                archive.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    make()
