"""The calls that are the same for every kind of memory."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sdm._access import FilePath
from sdm._messages import MAX_CHANGE_BYTES, build, random_id
from sdm.connection import Connection
from sdm.errors import InvalidArgumentError, NotFoundError
from sdm.v1 import memory_service_pb2 as api
from sdm.v1.memory_pb2 import Memory


class Client(Connection):
    """A connection to one server. Pass it to a memory's `create` or `open`."""

    def server_info(self) -> api.GetServerResponse:
        return self.call(api.GetServerRequest(), api.GetServerResponse)

    def describe(self, name: str) -> Memory:
        return self.call(build(api.GetMemoryRequest, name=name), api.GetMemoryResponse).memory

    def memories(self) -> list[Memory]:
        """All memories, in order of name."""
        found: list[Memory] = []
        request = api.ListMemoriesRequest()
        while True:
            page = self.call(request, api.ListMemoriesResponse)
            found += page.memories
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    def delete(self, name: str, *, missing_ok: bool = False) -> None:
        try:
            delete_memory(self, self.describe(name))
        except NotFoundError:
            if not missing_ok:
                raise

    def clone(self, name: str, new_name: str) -> Memory:
        request = build(
            api.CloneMemoryRequest,
            name=name,
            memory_id=self.describe(name).id,
            request_id=random_id(),
            new_name=new_name,
        )
        return self.call(request, api.CloneMemoryResponse).memory

    def backup(self, name: str, path: FilePath) -> None:
        """Saves a memory to a file, which appears or is replaced only once the backup is whole."""
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise InvalidArgumentError(f"{path} is not a plain file; name one for the backup")
        request = build(api.BackupMemoryRequest, name=name, memory_id=self.describe(name).id)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".sdm-") as folder:
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as partial:
                for part in self.download(request, api.BackupMemoryResponse):
                    partial.write(part.data)
                partial.flush()
                os.fsync(partial.fileno())
            os.replace(partial.name, target)

    def restore(self, name: str, path: FilePath) -> Memory:
        """Creates a memory from a backup."""

        def parts() -> Iterator[api.RestoreMemoryRequest]:
            with open(path, "rb") as backup:
                while data := backup.read(MAX_CHANGE_BYTES):
                    yield api.RestoreMemoryRequest(data=data)

        first = build(api.RestoreMemoryRequest, name=name, request_id=random_id())
        # gRPC runs `parts` on a thread of its own, where a missing file would only be logged.
        with open(path, "rb"):
            return self.upload(first, parts, api.RestoreMemoryResponse).memory


def delete_memory(connection: Connection, memory: Memory) -> None:
    request = api.DeleteMemoryRequest(name=memory.name, memory_id=memory.id, request_id=random_id())
    connection.call(request, api.DeleteMemoryResponse)
