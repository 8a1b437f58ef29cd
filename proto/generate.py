#!/usr/bin/python3
"""Writes what is committed but follows from the .proto files: docs/api.md, and the Python client's
messages. Run it after changing a .proto file. With --check, it only says what is out of date.

The messages are committed so that installing the client needs no protoc.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2 as pb

PROTO = Path(__file__).resolve().parent
REFERENCE = PROTO.parent / "docs/api.md"
PYTHON = PROTO.parent / "client/python"

INTRODUCTION = """\
# API reference

<!-- Written by proto/generate.py from the comments in the .proto files. Edit those. -->

The package is `sdm.v1`, in [`proto/sdm/v1/`](../proto/sdm/v1).
[Other languages](clients.md#other-languages) has the rules that hold for every call.
"""


def protoc(*flags: str) -> None:
    files = sorted(str(path.relative_to(PROTO)) for path in PROTO.glob("sdm/v1/*.proto"))
    subprocess.run(["protoc", "-I.", *flags, *files], cwd=PROTO, check=True)


def link(type_name: str) -> str:
    name = type_name.removeprefix(".sdm.v1.")
    return f"`{name[1:]}`" if name == type_name else f"[{name}](#{name.replace('.', '').lower()})"


class Section:
    """The reference for one .proto file."""

    def __init__(self, file: pb.FileDescriptorProto) -> None:
        self.file = file
        self.comments = {
            tuple(place.path): re.sub(r"(?m)^ ", "", place.leading_comments).strip()
            for place in file.source_code_info.location
        }

    def lines(self) -> Iterator[str]:
        yield f"\n## {Path(self.file.name).name}"
        for service, path in self.children(self.file, "service"):
            yield from self.heading(service.name, path, ["Call", "Request", "Response", "Meaning"])
            for method, at in self.children(service, "method", path):
                request = "stream of " * method.client_streaming + link(method.input_type)
                response = "stream of " * method.server_streaming + link(method.output_type)
                yield self.row(at, method.name, request, response)
        for message, path in self.children(self.file, "message_type"):
            yield from self.message(message, path, "")
        yield from self.enums(self.file, (), "")

    def message(
        self, message: pb.DescriptorProto, path: tuple[int, ...], scope: str
    ) -> Iterator[str]:
        name = scope + message.name
        yield from self.heading(name, path, ["Field", "Type", "Meaning"] if message.field else [])
        for field, at in self.children(message, "field", path):
            yield self.row(at, field.name, self.type_of(message, field))
        for nested, at in self.children(message, "nested_type", path):
            if not nested.options.map_entry:
                yield from self.message(nested, at, name + ".")
        yield from self.enums(message, path, name + ".")

    def enums(self, parent: Any, path: tuple[int, ...], scope: str) -> Iterator[str]:
        for enum, at in self.children(parent, "enum_type", path):
            yield from self.heading(scope + enum.name, at, ["Value", "Meaning"])
            for value, place in self.children(enum, "value", at):
                yield self.row(place, value.name)

    def type_of(self, message: pb.DescriptorProto, field: pb.FieldDescriptorProto) -> str:
        for entry in message.nested_type:
            if entry.options.map_entry and field.type_name.endswith("." + entry.name):
                return "map from " + " to ".join(self.type_of(entry, part) for part in entry.field)
        scalar: str = field.Type.Name(field.type).removeprefix("TYPE_").lower()
        name = link(field.type_name) if field.type_name else scalar
        if field.label == field.LABEL_REPEATED:
            return f"repeated {name}"
        if field.proto3_optional:
            return f"optional {name}"
        if field.HasField("oneof_index"):
            return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`"
        return name

    def heading(self, name: str, path: tuple[int, ...], columns: Sequence[str]) -> Iterator[str]:
        yield f"\n### {name}\n\n{self.comments[path]}"
        if columns:
            yield f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|"

    def row(self, path: tuple[int, ...], name: str, *cells: str) -> str:
        meaning = " ".join(self.comments[path].split()).replace("|", r"\|")
        return f"| {' | '.join([f'`{name}`', *cells, meaning])} |"

    @staticmethod
    def children(
        parent: Any, field: str, path: tuple[int, ...] = ()
    ) -> Iterator[tuple[Any, tuple[int, ...]]]:
        """The entries of a descriptor's field, each with the path that its comment is under."""
        number = parent.DESCRIPTOR.fields_by_name[field].number
        for index, child in enumerate(getattr(parent, field)):
            yield child, (*path, number, index)


def generate() -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        protoc(f"--python_out={out}", f"--pyi_out={out}")
        protoc("--include_source_info", f"--descriptor_set_out={out}/set")
        files = pb.FileDescriptorSet.FromString((out / "set").read_bytes()).file
        lines = [line for file in files for line in Section(file).lines()]
        texts = {REFERENCE: INTRODUCTION + "\n".join(lines) + "\n"}
        for path in out.glob("sdm/v1/*"):
            texts[PYTHON / path.relative_to(out)] = "# flake8: noqa\n" + path.read_text()
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    check = parser.parse_args().check

    if " 3.21." not in subprocess.check_output(["protoc", "--version"], text=True):
        sys.exit("this needs protoc 3.21, whose messages load in every protobuf that we support")
    # What has no .proto file any more stays empty here, and is removed.
    texts = {path: "" for path in PYTHON.glob("sdm/v1/*_pb2.py*")} | generate()
    stale = [path for path in texts if not path.exists() or path.read_text() != texts[path]]
    if check and stale:
        sys.exit(f"run proto/generate.py; out of date: {', '.join(path.name for path in stale)}")
    for path in stale:
        if texts[path]:
            path.write_text(texts[path])
        else:
            path.unlink()


if __name__ == "__main__":
    main()
