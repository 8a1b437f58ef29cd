"""The addresses that the server listens on, and what connections may do to it."""

import socket
import subprocess
from contextlib import ExitStack, contextmanager

from harness.api import BUILD, Api
from harness.limits import with_descriptors
from harness.server import Server


@contextmanager
def started(server, listen, data):
    """The process, and its log up to the line that says how its start ended."""
    command = [BUILD / "bin/sdm-server", "--listen", listen, "--data-dir", server.folder / data]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=server.environment({})
    ) as process:
        try:
            yield process, next(line for line in process.stderr if "listen" in line)
        finally:
            process.kill()


def test_a_socket_file_is_taken_over_only_from_a_server_that_has_ended(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("s"))
    address = f"unix:{server.folder}/socket"
    with started(server, address, "first"):
        Api(address).CreateBinaryMemory(name="m", config={"address_bits": 64})
        with started(server, address, "second") as (second, line):
            assert "it is in use" in line and second.wait(30) == 1
        assert len(Api(address).ListMemories().memories) == 1
    with started(server, address.replace(":", "://"), "second") as (second, _):
        assert len(Api(address).ListMemories().memories) == 0
        second.terminate()
        assert second.wait(30) == 0 and not (server.folder / "socket").exists()


def test_a_host_may_be_a_name_and_a_restart_gets_the_port_back(tmp_path):
    with Server(tmp_path, host="localhost") as server:
        assert server.restart().api.GetServer().threads > 0


def test_too_many_connections_leave_room_for_files_and_do_no_lasting_harm(tmp_path):
    with with_descriptors(Server(tmp_path), 128) as server:
        server.api.GetServer()
        with ExitStack() as connections:
            for _ in range(150):
                address = ("127.0.0.1", server.port)
                last = connections.enter_context(socket.create_connection(address, timeout=10))
            assert last.recv(1) == b"", "it is turned away"
            for index in range(20):
                server.api.CreateBinaryMemory(name=f"m{index}", config={"address_bits": 64})
                server.api.Write(name=f"m{index}", addresses=bytes(8))
        stub, request = Api(server.address).stub("GetServer")
        assert stub(request(), wait_for_ready=True, timeout=30).reserved_bytes > 0


def test_a_client_may_ping_as_often_as_it_likes(server):
    """gRPC's default is to hang up at the third ping in five minutes."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
        settings = b"\0\0\0\x04\0\0\0\0\0"
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings)
        for index in range(10):
            payload, received = b"ping %3d" % index, b""
            connection.sendall(b"\0\0\x08\x06\0\0\0\0\0" + payload)
            while payload not in received:
                received += (more := connection.recv(4096))
                assert more and b"too_many_pings" not in received
