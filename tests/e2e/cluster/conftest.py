import pytest

from harness.cluster import Etcd


@pytest.fixture(scope="module")
def etcd(tmp_path_factory):
    with Etcd(tmp_path_factory.mktemp("etcd")) as running:
        running.wait_until_healthy()
        yield running
