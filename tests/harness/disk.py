"""A model of a disk, fed by the trace of tests/faults/file_faults.cc.

It promises no more than POSIX does: a file's bytes are durable once the file is synced, and a name
once its folder is. As on Linux, what a failed sync did not write is never written by a later one.

A tree is a dict from names to trees and bytes.
"""

import os
from pathlib import Path

from harness.api import BUILD


class _File:
    def __init__(self):
        self.cached, self.durable = bytearray(), bytearray()
        self.unsynced = []

    @staticmethod
    def _apply(content, offset, data):
        """Writes `data`, or without it truncates."""
        content.extend(bytes(max(0, offset - len(content))))
        content[offset:None if data is None else offset + len(data)] = data or b""

    def change(self, offset, data=None):
        self._apply(self.cached, offset, data)
        self.unsynced.append((offset, data))

    def sync(self, failed):
        if not failed:
            self.durable = bytearray(self.image(lambda: True))
            self._apply(self.durable, len(self.cached), None)
        self.unsynced = []

    def image(self, survives):
        if survives is None:
            return bytes(self.cached)
        content = self.durable.copy()
        for offset, data in self.unsynced:
            if survives():
                self._apply(content, offset, data)
        return bytes(content)


class _Folder:
    def __init__(self):
        self.cached, self.durable = {}, {}

    def sync(self, failed):
        if not failed:
            self.durable = self.cached.copy()

    def image(self, survives):
        tree = {}
        for name in sorted(self.cached | self.durable):
            if node := (self.cached if survives is None or survives() else self.durable).get(name):
                tree[name] = node.image(survives)
        return tree


class Disk:
    """Follows what servers do under the folder `root`, which starts empty."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self.root.mkdir(parents=True)
        self.trace = self.root.parent / f"trace-of-{self.root.name}"
        self.trace.touch()
        self._top = _Folder()
        self._replayed = 0

    def environment(self, fail_at=0, errno=0, sync_ms=0):
        """For a server. `fail_at` counts from the start of the trace."""
        return {
            "LD_PRELOAD": str(BUILD / "lib/libfile_faults.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0:allow_user_poisoning=0",
            "FAULTS_ROOT": str(self.root),
            "FAULTS_TRACE": str(self.trace),
            "FAULTS_FAIL_AT": str(max(0, fail_at - len(self.operations()))),
            "FAULTS_ERRNO": str(errno),
            "FAULTS_SYNC_MS": str(sync_ms),
        }

    def operations(self):
        return [line.split("\t") for line in self.trace.read_text().split("\n")[:-1]]

    def replay(self):
        """Takes in the new operations one by one, and yields how many there have been."""
        for operation in self.operations()[self._replayed:]:
            self._perform(*operation)
            self._replayed += 1
            yield self._replayed

    def catch_up(self):
        list(self.replay())
        return self

    def after_crash(self):
        """The tree that the death of the process leaves."""
        return self._top.image(None)

    def after_power_loss(self, survives=lambda: False):
        """The tree that is durable, with each unsynced change for which `survives()` holds."""
        return self._top.image(survives)

    def _find(self, path):
        node = self._top
        for name in path.relative_to(self.root).parts:
            node = node.cached[name]
        return node

    def _perform(self, name, errno, path, number, detail):
        path, number, failed = Path(path), int(number), errno != "0"
        if name == "sync":
            self._find(path).sync(failed)
        elif name == "write":
            data = bytes.fromhex(detail)
            if data := data[:len(data) // 1024 * 512] if failed else data:
                self._find(path).change(number, data)
        elif failed:
            return
        elif name == "truncate":
            self._find(path).change(number)
        elif name == "open" and number & os.O_CREAT:
            file = self._find(path.parent).cached.setdefault(path.name, _File())
            if number & os.O_TRUNC:
                file.change(0)
        elif name == "mkdir":
            self._find(path.parent).cached[path.name] = _Folder()
        elif name in ("remove", "rename"):
            node = self._find(path.parent).cached.pop(path.name)
            if name == "rename":
                self._find(Path(detail).parent).cached[Path(detail).name] = node


def read_tree(path):
    if path.is_dir():
        return {child.name: read_tree(child) for child in path.iterdir()}
    return path.read_bytes()


def write_tree(path, tree):
    if isinstance(tree, bytes):
        path.write_bytes(tree)
        return
    path.mkdir(parents=True, exist_ok=True)
    for name, child in tree.items():
        write_tree(path / name, child)
