"""Node, grpcurl and buf, with nothing but the .proto files."""

import json
import shutil
import sys

import numpy as np
import pytest

import sdm
from harness.api import REPOSITORY
from harness.binary import as_text, random_rows
from harness.server import Server
from harness.tools import code_blocks, need, need_program, run

NODE_EXAMPLE = REPOSITORY / "client/examples/node"

NODE_CALLS = """
import { readFileSync } from "node:fs";
import { call, pack, unpack } from "./sdm.js";
const { addresses, data } = JSON.parse(readFileSync(0));
const request = { name: "m", addresses: pack(addresses, 251) };
if (data) await call("Write", { ...request, data: pack(data, 13) });
else console.log(JSON.stringify(unpack((await call("Read", request)).data, 13)));
"""


@pytest.fixture
def node(server):
    installed = shutil.which("node") and (NODE_EXAMPLE / "node_modules").is_dir()
    need(installed, "Node, and `npm ci` in client/examples/node")
    environment = server.cli_environment()
    return lambda *words, **more: run("node", *words, cwd=NODE_EXAMPLE, env=environment, **more)


def test_cpp_python_and_node_read_the_bits_that_the_others_wrote(server, client, node):
    addresses, data = random_rows(1, 60, 251), random_rows(2, 60, 13)
    memory = sdm.BinaryMemory.create(client, "m", address_bits=251, data_bits=13)

    def in_node(**rows):
        arrays = json.dumps({name: array.tolist() for name, array in rows.items()})
        return node("--input-type=module", "--eval", NODE_CALLS, input=arrays)

    (server.folder / "data.txt").write_text(as_text(data[:20]))
    server.cli("write", "m", "-", "data.txt", stdin=as_text(addresses[:20]))
    memory.write(addresses[20:40], data[20:40])
    in_node(addresses=addresses[40:], data=data[40:])

    assert server.cli("read", "m", "-", stdin=as_text(addresses)).stdout == as_text(data)
    assert np.array_equal(memory.read(addresses).data, data)
    assert json.loads(in_node(addresses=addresses)) == data.tolist()


def test_the_node_example_recalls(client, node):
    assert node("recall.js").startswith("100 of 100 came back exactly")
    assert client.memories() == []


def test_the_grpcurl_example_is_what_grpcurl_prints(tmp_path):
    need_program("grpcurl")
    transcript = "".join(code_blocks("clients.md", "console"))
    token = "secret-0123456789"
    with Server(tmp_path, token=token, env={"SDM_ADMIN_TOKEN": token}) as at:
        shell = ["bash", "-euo", "pipefail", "-c"]
        setup = code_blocks("clients.md", "sh")[-1]
        for step in ("\n" + transcript).split("\n$ ")[1:]:
            lines = step.splitlines()
            length = next(n for n, line in enumerate(lines, 1) if not line.endswith("\\"))
            command, shown = "\n".join(lines[:length]), lines[length:]
            printed = run(*shell, setup + command, env=at.cli_environment()).splitlines()
            # "..." stands for any lines; the others must all be printed, in their order.
            if any(line.strip() == "..." for line in shown):
                remaining = iter(printed)
                assert all(line in remaining for line in shown if line.strip() != "..."), printed
            else:
                assert printed == shown


def test_buf_lint_is_clean():
    run(need_program("buf"), "lint", cwd=REPOSITORY)


def test_the_reference_and_the_python_messages_are_current():
    run(sys.executable, REPOSITORY / "proto/generate.py", "--check")
