from pathlib import Path

import pytest

from harness.server import Server


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="the folder of public data, for the evaluations")
    parser.addoption("--long", action="store_true", help="run the fault tests at full length")


@pytest.fixture
def server(tmp_path):
    """A running server with default settings and no memory."""
    with Server(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def data(request):
    folder = request.config.getoption("--data")
    assert folder and folder.is_dir(), "the evaluations need --data=FOLDER"
    return folder.resolve()


@pytest.fixture(scope="session")
def long(request):
    """Whether to take minutes, and not seconds."""
    return request.config.getoption("--long")
