"""Large calls and tight surroundings, for the tests and the benchmark of the server's limits."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from harness.api import METHODS

PAPER = "CONTINUOUS_MODEL_PAPER"


class Prepared:
    """A request that is serialized once and sent often. Its replies are not parsed."""

    def __init__(self, rpc, **fields):
        self.rpc, self.name = rpc, fields["name"]
        self.fields = fields
        self.bytes = None

    def _stub(self, api):
        if self.bytes is None:
            self.bytes = api.stub(self.rpc)[1](**self.fields).SerializeToString()
        method, declared = METHODS[self.rpc]
        shape = api.channel.unary_stream if declared.server_streaming else api.channel.unary_unary
        return shape(f"/{method.containing_service.full_name}/{self.rpc}")

    def __call__(self, api):
        reply = self._stub(api)(self.bytes, timeout=api.timeout)
        return len(reply) if isinstance(reply, bytes) else sum(map(len, reply))

    def start(self, api):
        """Of a unary call. Returns its future."""
        return self._stub(api).future(self.bytes, timeout=api.timeout)


def is_busy(error):
    """Whether the server did nothing, and asks for the call again."""
    return "grpc-retry-pushback-ms" in dict(error.trailing_metadata() or ())


def create_table(api, name, columns, **config):
    specs = [{"name": f"x{index}"} for index in range(columns)]
    config |= {"label": "y", "label_type": "LABEL_TYPE_CLASSES", "columns": specs}
    return api.CreateTableMemory(name=name, config=config).table_memory


def table_rows(rows, columns, classes, texts=False, first=0):
    """Random cells, which are letters or numbers, and each class in turn."""
    cells = np.random.default_rng(first).random((columns, rows))
    if texts:
        cells = np.array(list("abcdefgh"))[(8 * cells).astype(int)]
    kind = "texts" if texts else "numbers"
    labels = [f"k{row % classes}" for row in range(first, first + rows)]
    features = [{"name": f"x{index}", kind: column.tolist()} for index, column in enumerate(cells)]
    return [*features, {"name": "y", "texts": labels}]


def with_descriptors(server, count):
    """Gives the server a hard limit."""
    server.launcher = ["sh", "-c", f'ulimit -n {count}; exec "$@"', "sh"]
    return server


@contextmanager
def small_disk(server, size):
    """Puts the server's data on a file system that only its mount namespace has, and gives the
    path at which this process sees it."""
    server.data.mkdir()
    mount = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    in_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, server.data]
    if subprocess.run([*in_namespace, "true"], capture_output=True).returncode != 0:
        pytest.skip("this system allows no user namespaces")
    with subprocess.Popen(
        [*in_namespace, "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as keeper:
        keeper.stdin.write(b"\n")
        keeper.stdout.readline()
        server.launcher = ["nsenter", "-t", str(keeper.pid), "-U", "-m", "--preserve-credentials"]
        yield Path(f"/proc/{keeper.pid}/root{server.data}")
