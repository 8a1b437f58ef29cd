"""The calls that are the same for every kind of memory."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sdm._access import FilePath
from sdm._messages import MAX_CHANGE_BYTES, build, random_id
from sdm.connection import Connection
from sdm.errors import (
    AlreadyExistsError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    SdmError,
    UnavailableError,
)
from sdm.v1 import memory_service_pb2 as api
from sdm.v1.memory_pb2 import Memory

_BACKUP_ROUNDS = 3


class Client(Connection):
    """A connection to one server. Pass it to a memory's `create` or `open`."""

    def server_info(self) -> api.GetServerResponse:
        return self.call(api.GetServerRequest(), api.GetServerResponse)

    def describe(self, name: str) -> Memory:
        return self.call(build(api.GetMemoryRequest, name=name), api.GetMemoryResponse).memory

    def memories(self, *, with_usage: bool = False) -> list[Memory]:
        """All memories, in order of name. `with_usage` adds their reads, writes and last use."""
        found: list[Memory] = []
        request = api.ListMemoriesRequest(page_size=1000, with_usage=with_usage)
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

    def rename(self, name: str, new_name: str) -> Memory:
        """Gives a memory another name in one step. Open objects must be opened anew."""
        memory = self.describe(name)
        request = build(
            api.RenameMemoryRequest,
            name=name,
            memory_id=memory.id,
            request_id=random_id(),
            new_name=new_name,
        )
        self.call(request, api.RenameMemoryResponse)
        memory.name = new_name
        return memory

    def backup(self, name: str, path: FilePath) -> None:
        """Saves a memory to a file, which appears or is replaced only once the backup is whole."""
        self._backup(self.describe(name), path)

    def backup_all(self, folder: FilePath) -> dict[str, Path]:
        """Saves each memory as NAME.sdm in `folder`, and returns the files by name.

        A memory that is renamed or replaced meanwhile is saved again, as it then is. If some
        cannot be saved the others still are, and the error names them.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        files: dict[str, Path] = {}
        tried: dict[str, str] = {}  # Ids by name.
        failures: dict[str, SdmError] = {}  # By id.

        def is_due(memory: Memory) -> bool:
            moved = isinstance(failures.get(memory.id), NotFoundError)
            return moved or tried.get(memory.name) != memory.id

        memories = self.memories()
        for _ in range(_BACKUP_ROUNDS):
            for memory in filter(is_due, memories):
                tried[memory.name] = memory.id
                failures.pop(memory.id, None)
                try:
                    path = _file_for(memory.name, Path(folder), files)
                    self._backup(memory, path)
                    files[memory.name] = path
                except PermissionDeniedError:
                    raise
                except SdmError as error:
                    failures[memory.id] = error
                    if isinstance(error, UnavailableError):
                        self.server_info()  # If it is away, the rest would each wait as long.
            memories = self.memories()
        if lines := [f"\n{m.name}: {failures[m.id]}" for m in memories if m.id in failures]:
            raise SdmError("some memories failed:" + "".join(lines))
        return files

    def _backup(self, memory: Memory, path: FilePath) -> None:
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise InvalidArgumentError(f"{path} is not a plain file; name one for the backup")
        request = api.BackupMemoryRequest(name=memory.name, memory_id=memory.id)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".sdm-") as folder:
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as partial:
                for part in self.download(request, api.BackupMemoryResponse):
                    partial.write(part.data)
                partial.flush()
                os.fsync(partial.fileno())
            os.replace(partial.name, target)

    def restore(self, name: str, path: FilePath, *, replace: bool = False) -> Memory:
        """Creates a memory from a backup. With `replace`, it takes the place of any memory of that
        name in one step, and objects that are open on the old one must be opened anew."""

        def parts() -> Iterator[api.RestoreMemoryRequest]:
            with open(path, "rb") as backup:
                while data := backup.read(MAX_CHANGE_BYTES):
                    yield api.RestoreMemoryRequest(data=data)

        first = build(api.RestoreMemoryRequest, name=name, request_id=random_id(), replace=replace)
        # gRPC runs `parts` on a thread of its own, where a missing file would only be logged.
        with open(path, "rb"):
            return self.upload(first, parts, api.RestoreMemoryResponse).memory


def _file_for(name: str, folder: Path, taken: dict[str, Path]) -> Path:
    path = folder / f"{name}.sdm"
    if path.parent != folder:
        raise SdmError("it is no memory's name")
    for twin, other in taken.items():
        if twin != name and twin.lower() == name.lower() and path.exists() and path.samefile(other):
            raise AlreadyExistsError(f"this file system cannot tell its name from {twin}")
    return path


def delete_memory(connection: Connection, memory: Memory) -> None:
    request = api.DeleteMemoryRequest(name=memory.name, memory_id=memory.id, request_id=random_id())
    connection.call(request, api.DeleteMemoryResponse)
