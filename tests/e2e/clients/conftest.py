import os

import pytest

import sdm


@pytest.fixture(autouse=True)
def no_settings_of_the_user(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("SDM_") and not name.startswith("SDM_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))


@pytest.fixture
def client(server):
    with sdm.Client(server.address) as connected:
        yield connected
