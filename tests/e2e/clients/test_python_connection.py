"""The Python client's retries, deadlines, tokens and TLS."""

import os
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import sdm
from harness.api import BUILD
from harness.binary import random_rows
from harness.server import Server
from harness.tools import self_signed
from sdm._access import DEFAULT_SERVER, find_token
from sdm._servers import _has_several_addresses
from sdm.v1 import binary_service_pb2 as api
from sdm.v1.memory_service_pb2 import BackupMemoryRequest, BackupMemoryResponse

ITEMS = random_rows(1, 1300, 250)
TOKEN = "secret-0123456789"


def create(client):
    return sdm.BinaryMemory.create(client, "m", address_bits=250, locations=5000)


def test_a_load_rides_out_a_crash(server, client):
    restart = threading.Timer(0.1, server.start)

    def crash(done, _):
        if done == 512:
            server.kill()
            restart.start()

    memory = create(client)
    memory.write(ITEMS, progress=crash, read_back=False)
    restart.join()
    assert memory.stats().writes == len(ITEMS)


def test_a_load_that_times_out_is_resumed_without_counting_twice(server, client):
    def stall(*_):
        client.timeout = 0.1
        server.process.send_signal(signal.SIGSTOP)
        os.waitpid(server.process.pid, os.WUNTRACED)

    memory = create(client)
    try:
        with pytest.raises(TimeoutError, match="512 rows went in, and the next 512 may") as caught:
            memory.write(ITEMS, progress=stall)
    finally:
        server.process.send_signal(signal.SIGCONT)
    client.timeout = 60
    memory.write(ITEMS, request_id=caught.value.request_id, read_back=False)
    assert memory.stats().writes == len(ITEMS) and caught.value.rows_done == 512


def test_the_cli_resumes_an_interrupted_load(server, client):
    def interrupt(*_):
        raise KeyboardInterrupt

    memory = create(client)
    with pytest.raises(KeyboardInterrupt, match="512 rows went in. .*request_id='job'$"):
        memory.write(ITEMS, request_id="job", progress=interrupt)
    np.save(server.folder / "items.npy", ITEMS)
    server.cli("write", "m", "items.npy", "--request-id", "job")
    assert memory.stats().writes == len(ITEMS)


@pytest.mark.parametrize(
    "code, pushback, request_id, calls",
    [
        ("UNAVAILABLE", False, "id", 3),
        ("UNAVAILABLE", False, "", 1),
        ("RESOURCE_EXHAUSTED", True, "", 3),
        ("RESOURCE_EXHAUSTED", False, "id", 1),
        ("DATA_LOSS", False, "id", 1),
    ],
)
def test_retries_only_what_is_safe_and_may_pass(code, pushback, request_id, calls):
    received = []

    def fail_twice(request, context):
        received.append(request)
        if len(received) < 3:
            context.set_trailing_metadata([("grpc-retry-pushback-ms", "1")] * pushback)
            context.abort(grpc.StatusCode[code], "not now")
        return b""

    handlers = {"Write": grpc.unary_unary_rpc_method_handler(fail_twice)}
    service = grpc.method_handlers_generic_handler("sdm.v1.BinaryService", handlers)
    fake = grpc.server(ThreadPoolExecutor(1), [service])
    port = fake.add_insecure_port("127.0.0.1:0")
    fake.start()
    try:
        with sdm.Client(f"127.0.0.1:{port}") as client:
            client.call(api.WriteRequest(name="m", request_id=request_id), api.WriteResponse)
    except sdm.SdmError as error:
        assert calls == 1 and error.code == code and "not now" in str(error)
    finally:
        fake.stop(None).wait()
    assert len(received) == calls and len(set(received)) == 1


def test_says_when_no_server_is_there(server, client):
    assert client.is_serving() and client.server_info().version == sdm.__version__
    server.stop()
    assert not client.is_serving()
    with pytest.raises(ConnectionError, match=f"the server at {server.address} is not available"):
        sdm.Client(server.address, first_retry_for=0.05).memories()


def test_a_list_of_addresses_needs_one_that_answers(server):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        addresses = f"127.0.0.1:{refusing.getsockname()[1]}, {server.address}"
        assert sdm.Client(addresses).is_serving()
        assert sdm.Client(addresses, token=TOKEN).memories() == []
        for command in ("health", "list"):
            server.cli(command, "--server", addresses, env={"SDM_TOKEN": TOKEN})
    for more, cause in [("", "is empty"), ("sdm.invalid:1", "in the clear")]:
        addresses = f"{server.address},{more}"
        refused = server.cli("list", "--server", addresses, env={"SDM_TOKEN": TOKEN}, exit_code=1)
        assert cause in refused.stderr
        with pytest.raises(sdm.SdmError, match=cause):
            sdm.Client(addresses, token=TOKEN)


@pytest.mark.parametrize("families, several", [("4", False), ("46", False), ("446", True)])
def test_a_name_stands_for_several_servers_by_addresses_of_a_kind(monkeypatch, families, several):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(f,) for f in families])
    assert _has_several_addresses("sdm.invalid:1") == several


def test_a_stream_outlasts_a_slow_consumer(server, client, long):
    """The answers to pings must be read meanwhile."""
    if not long:
        pytest.skip("takes 12 s")
    memory = sdm.BinaryMemory.create(client, "m", address_bits=250, locations=200_000, radius=105)
    memory.write(ITEMS, read_back=False)
    addresses = f"{server.address},{server.address}"
    stream = sdm.Client(addresses).download(BackupMemoryRequest(name="m"), BackupMemoryResponse)
    size = len(next(stream).data)
    command = [BUILD / "bin/sdm", "backup", "m", "-", "--server", addresses]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=server.cli_environment()) as cli:
        time.sleep(12)
        size += sum(len(part.data) for part in stream)
        assert len(cli.stdout.read()) == pytest.approx(size, abs=100) and size > 10**7
    assert cli.returncode == 0


def test_finds_the_token_where_the_cli_does(tmp_path, monkeypatch):
    with Server(tmp_path, env={"SDM_READ_ONLY_TOKEN": TOKEN}) as server:
        monkeypatch.setenv("SDM_SERVER", server.address)
        with pytest.raises(sdm.UnauthenticatedError):
            sdm.Client().memories()
        with pytest.raises(sdm.PermissionDeniedError):
            create(sdm.Client(token=TOKEN))

        file = tmp_path / "token"
        file.write_text(f"\ufeff{TOKEN}\r\n")
        assert sdm.Client(token_file=file).memories() == []
        monkeypatch.setenv("SDM_LISTEN", f"0.0.0.0:{server.port}")
        sources = {"SDM_TOKEN": TOKEN, "SDM_CLIENT_TOKEN_FILE": file, "SDM_DATA_DIR": tmp_path}
        for variable, value in sources.items():
            monkeypatch.setenv(variable, str(value))
            assert sdm.Client().memories() == []
            monkeypatch.delenv(variable)


def test_the_generated_token_goes_only_to_the_local_servers_port(tmp_path, monkeypatch):
    (tmp_path / "token").write_text(TOKEN)
    monkeypatch.setenv("SDM_DATA_DIR", str(tmp_path))
    assert find_token(DEFAULT_SERVER, None, None) == TOKEN
    monkeypatch.setenv("SDM_ADMIN_TOKEN", TOKEN)
    (tmp_path / "token").write_text("an-older-token")
    with Server(tmp_path, env={"SDM_ADMIN_TOKEN": TOKEN}) as server:
        with pytest.raises(sdm.UnauthenticatedError):
            sdm.Client(server.address).memories()
        monkeypatch.setenv("SDM_LISTEN", server.address)
        assert sdm.Client(server.address).memories() == []


def test_a_token_leaves_loopback_in_the_clear_only_when_allowed(tmp_path, monkeypatch):
    monkeypatch.setenv("no_grpc_proxy", "0.0.0.0")
    with Server(tmp_path, env={"SDM_ADMIN_TOKEN": TOKEN}) as server:
        # A name of this machine that is not loopback.
        remote = f"0.0.0.0:{server.port}"
        with pytest.raises(sdm.FailedPreconditionError, match="in the clear"):
            sdm.Client(remote, token=TOKEN)
        assert sdm.Client(remote, token=TOKEN, allow_cleartext_token=True).memories() == []

        # A token that was only found is never sent to such a host.
        (tmp_path / "token").write_text(TOKEN)
        monkeypatch.setenv("SDM_DATA_DIR", str(tmp_path))
        monkeypatch.setenv("SDM_LISTEN", remote)
        with pytest.raises(sdm.UnauthenticatedError):
            sdm.Client(remote, allow_cleartext_token=True).memories()


def test_tls_that_was_asked_for_is_never_left_off(server, monkeypatch):
    for word in ["1", "true", "TRUE", "yes", "0", "false"]:
        monkeypatch.setenv("SDM_TLS", word)
        assert sdm.Client(server.address).is_serving() == (word in ("0", "false"))
    empty = [(variable, "") for variable in ["SDM_TLS", "SDM_TLS_CA", "SDM_CLIENT_TOKEN_FILE"]]
    for variable, value in [("SDM_TLS", "ture"), *empty]:
        monkeypatch.setenv(variable, value)
        with pytest.raises(sdm.InvalidArgumentError, match=f"{variable} "):
            sdm.Client(server.address)
        monkeypatch.delenv(variable)


def test_bad_settings_are_refused_at_once(tmp_path):
    (tmp_path / "blank").write_text("\n")
    for settings, cause in [
        ({"token": "two words"}, "one word"),
        ({"token_file": tmp_path / "missing"}, "cannot read the token file"),
        ({"tls_ca": tmp_path / "missing"}, "cannot read the TLS file"),
        ({"tls_cert": tmp_path / "cert"}, "give both"),
        ({"tls_ca": ""}, "tls_ca is empty"),
        ({"token_file": ""}, "token_file is empty"),
        ({"tls_ca": tmp_path / "blank"}, "TLS file .* is empty"),
        ({"token_file": tmp_path / "blank"}, "token file .* is empty"),
    ]:
        with pytest.raises(sdm.InvalidArgumentError, match=cause):
            sdm.Client(**settings)


@pytest.fixture
def pem(tmp_path):
    return self_signed(tmp_path, "IP:127.0.0.1")


def test_tls_trusts_the_authorities_that_the_system_does(tmp_path, pem, monkeypatch):
    cert, key = pem
    for variable in ["GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "SSL_CERT_FILE"]:
        monkeypatch.delenv(variable, raising=False)
    with Server(tmp_path, "--tls-cert", cert, "--tls-key", key) as server:
        assert not sdm.Client(server.address, tls=True).is_serving()
        server.cli("health", "--tls", exit_code=1)
        with monkeypatch.context() as patch:
            patch.setenv("SSL_CERT_FILE", str(cert))
            assert sdm.Client(server.address, tls=True).is_serving()
            server.cli("health", "--tls")
        monkeypatch.setattr("sdm._access.SYSTEM_AUTHORITIES", [tmp_path / "absent", cert])
        assert sdm.Client(server.address, tls=True).is_serving()


def test_a_certificate_may_have_another_name_than_the_address(tmp_path):
    cert, key = self_signed(tmp_path, "DNS:sdm.invalid")
    with Server(tmp_path, "--tls-cert", cert, "--tls-key", key) as server:
        for name, matches in [("sdm.invalid", True), ("other.invalid", False)]:
            client = sdm.Client(server.address, tls_ca=cert, tls_server_name=name)
            assert client.is_serving() == matches
            server.cli("health", "--tls-ca", cert, "--tls-server-name", name, exit_code=not matches)


def test_finds_a_server_that_shares_its_environment(monkeypatch):
    for listen, address in [
        ("0.0.0.0:7", "127.0.0.1:7"),
        ("[::]:7", "127.0.0.1:7"),
        ("[::1]:7", "[::1]:7"),
        ("unix:/run/sdm", "unix:/run/sdm"),
        ("0.0.0.0:0", DEFAULT_SERVER),
    ]:
        monkeypatch.setenv("SDM_LISTEN", listen)
        assert sdm.Client().server == address
    monkeypatch.setenv("SDM_SERVER", "127.0.0.1:8")
    assert sdm.Client().server == "127.0.0.1:8"


def test_mutual_tls(tmp_path, pem):
    cert, key = pem
    with Server(tmp_path, "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert) as server:
        identity = {"tls_cert": cert, "tls_key": key}
        assert sdm.Client(server.address, tls_ca=cert, **identity).memories() == []
        for partial in [{}, {"tls_ca": cert}, identity]:
            assert not sdm.Client(server.address, **partial).is_serving()
        with pytest.raises(sdm.UnavailableError, match="give tls=True"):
            sdm.Client(server.address, retry_for=0).memories()
