"""Who may call what: tokens, roles, TLS and the client's care with its token."""

import queue
import stat
import subprocess

import grpc
import pytest

from harness.api import METHODS, Api, refusal
from harness.server import Server

ROLES = ["read-only", "read-write", "admin"]
TOKENS = {role: f"secret-{index}-0123456789" for index, role in enumerate(ROLES)}

# The least role that may make each call. Every RPC of the API must be here.
RULES = {
    "GetServer": "read-only",
    "GetMemory": "read-only",
    "ListMemories": "read-only",
    "DeleteMemory": "admin",
    "BackupMemory": "admin",
    "RestoreMemory": "admin",
    "CloneMemory": "admin",
    "RenameMemory": "admin",
    "CreateBinaryMemory": "read-write",
    "CreateSeededMemory": "read-write",
    "GetBinaryMemory": "read-only",
    "Write": "read-write",
    "Erase": "read-write",
    "Read": "read-only",
    "GetBinaryStats": "read-only",
    "ListInformativeLocations": "read-only",
    "ExportBinaryMemory": "read-only",
    "ImportBinaryMemory": "read-write",
    "CreateContinuousMemory": "read-write",
    "GetContinuousMemory": "read-only",
    "WriteContinuous": "read-write",
    "ReadContinuous": "read-only",
    "ExportContinuousMemory": "read-only",
    "CreateSequenceMemory": "read-write",
    "GetSequenceMemory": "read-only",
    "SurveySequence": "read-only",
    "ParseSequence": "read-only",
    "LearnSequence": "read-write",
    "PredictSequence": "read-only",
    "ScoreSequence": "read-only",
    "ExportSequenceMemory": "read-only",
    "CreateTableMemory": "read-write",
    "GetTableMemory": "read-only",
    "SurveyTable": "read-only",
    "ClassifyCells": "read-only",
    "LearnTable": "read-write",
    "RememberTable": "read-write",
    "LabelTable": "read-write",
    "PredictTable": "read-only",
    "ExplainTable": "read-only",
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "tokens").write_text("".join(f"{role} {TOKENS[role]}\n" for role in ROLES))
    flags = ["--access-file", folder / "tokens", "--log-level", "debug"]
    with Server(folder, *flags, token=TOKENS["admin"]) as server:
        yield server


def verdict(server, rpc, token):
    """What the guard says to an empty request, which its handler is free to refuse."""
    try:
        getattr(Api(server.address, token), rpc)()
    except grpc.RpcError as error:
        if error.code().name not in ("INVALID_ARGUMENT", "NOT_FOUND", "DATA_LOSS"):
            return error.code().name
    return "admitted"


def failed_start(server, exit_code=1):
    server.spawn()
    if server.wait_until_serving():
        server.kill()
    assert server.process.returncode == exit_code, server.log()
    return server.log()


def test_every_rpc_has_a_rule():
    assert set(RULES) == set(METHODS)


def test_no_change_is_open_to_a_reader():
    for rpc, (method, _) in METHODS.items():
        assert RULES[rpc] != "read-only" or "request_id" not in method.input_type.fields_by_name


@pytest.mark.parametrize("rpc", sorted(RULES))
def test_each_rpc_admits_its_roles_alone(guarded, rpc):
    assert verdict(guarded, rpc, None) == "UNAUTHENTICATED"
    for wrong in ["no-such-token-0123", TOKENS["admin"][:-1], TOKENS["admin"] + "0", "admin"]:
        assert verdict(guarded, rpc, wrong) == "UNAUTHENTICATED"
    for role in ROLES:
        allowed = ROLES.index(role) >= ROLES.index(RULES[rpc])
        expected = "admitted" if allowed else "PERMISSION_DENIED"
        assert verdict(guarded, rpc, TOKENS[role]) == expected


def test_a_refused_call_changes_nothing_and_no_token_is_logged(guarded):
    guarded.api.CreateBinaryMemory(name="m", config={"address_bits": 64})
    reader, writer = (Api(guarded.address, TOKENS[role]) for role in ROLES[:2])
    stranger = Api(guarded.address, "secret-of-a-stranger")
    said = [
        refusal(reader.Write, name="m", addresses=bytes(8)),
        refusal(stranger.Write, name="m", addresses=bytes(8)),
        refusal(writer.DeleteMemory, name="m"),
    ]
    assert "needs the role read-write, and the token is read-only" in said[0]
    assert reader.GetMemory(name="m").memory.changes == 0
    assert "/Write UNAUTHENTICATED" in guarded.log()
    assert "secret" not in guarded.log() + "".join(said)


def test_health_needs_no_token(guarded):
    guarded.cli("health", env={"SDM_TOKEN": ""})


def test_reflection_needs_a_token_so_a_strangers_idle_streams_hold_no_thread(guarded):
    reflect = guarded.api.channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    )
    silence = queue.Queue()
    idle = reflect(iter(silence.get, None), timeout=10)
    assert refusal(next, idle).startswith("UNAUTHENTICATED")
    silence.put(None)
    list_services = b"\x3a\x00"
    reader = Api(guarded.address, TOKENS["read-only"]).metadata
    assert b"sdm.v1.BinaryService" in next(reflect(iter([list_services]), metadata=reader))


def test_a_clients_token_in_the_environment_does_not_become_the_admins(tmp_path):
    with Server(tmp_path, env={"SDM_TOKEN": TOKENS["read-only"]}, host="0.0.0.0") as server:
        assert verdict(server, "DeleteMemory", TOKENS["read-only"]) == "UNAUTHENTICATED"
        assert "the server reads SDM_ADMIN_TOKEN" in server.log()


def test_a_generated_token_holds_on_loopback_until_another_is_given(tmp_path):
    with Server(tmp_path, host="0.0.0.0") as server:
        generated = (server.data / "token").read_text().strip()
        server.host = "127.0.0.1"
        assert verdict(server.restart(), "GetServer", None) == "UNAUTHENTICATED"
        assert verdict(server, "DeleteMemory", generated) == "admitted"
        server.env = {"SDM_ADMIN_TOKEN": TOKENS["admin"]}
        assert verdict(server.restart(), "GetServer", generated) == "UNAUTHENTICATED"


def test_tokens_come_from_the_environment_too(tmp_path):
    variables = ["SDM_READ_ONLY_TOKEN", "SDM_READ_WRITE_TOKEN", "SDM_ADMIN_TOKEN"]
    with Server(tmp_path, env=dict(zip(variables, TOKENS.values()))) as server:
        assert verdict(server, "Read", None) == "UNAUTHENTICATED"
        for count, role in enumerate(ROLES, 1):
            rpcs = ["Read", "Write", "CloneMemory"]
            verdicts = [verdict(server, rpc, TOKENS[role]) for rpc in rpcs]
            assert verdicts == ["admitted"] * count + ["PERMISSION_DENIED"] * (3 - count)


def test_an_access_file_may_be_saved_by_any_editor(tmp_path):
    text = f"\ufeff# Ours\r\n\r\n  Read-Only\t{TOKENS['read-only']} \r\n{TOKENS['admin']}"
    (tmp_path / "tokens").write_bytes(text.encode())
    with Server(tmp_path, "--access-file", tmp_path / "tokens") as server:
        assert verdict(server, "Write", TOKENS["read-only"]) == "PERMISSION_DENIED"
        assert verdict(server, "DeleteMemory", TOKENS["admin"]) == "admitted"


@pytest.mark.parametrize(
    "text, cause",
    [
        (None, "No such file"),
        ("# None yet\n", "holds no token"),
        ("admin secret\n", "line 1: a token needs at least 12"),
        ("read-write\n", "line 1: a token needs at least 12"),
        ("\nsecret-0123456789 admin\n", "line 2: expected ROLE TOKEN"),
    ],
)
def test_a_bad_access_file_stops_the_start(tmp_path, text, cause):
    if text:
        (tmp_path / "tokens").write_text(text)
    log = failed_start(Server(tmp_path, "--access-file", tmp_path / "tokens"))
    assert cause in log and "secret" not in log


def test_off_loopback_a_token_is_generated_once_and_the_cli_finds_it(tmp_path):
    with Server(tmp_path, "--log-level", "debug", host="0.0.0.0") as server:
        file = server.data / "token"
        token = file.read_text().strip()
        assert len(token) == 64 and stat.S_IMODE(file.stat().st_mode) == 0o600
        assert "needs a token" in server.cli("list", exit_code=1).stderr
        env = {"SDM_DATA_DIR": str(server.data)}
        # A port that is not known to be this server's may be a tunnel to another.
        assert "needs a token" in server.cli("list", env=env, exit_code=1).stderr
        own = env | {"SDM_LISTEN": f"0.0.0.0:{server.port}"}
        server.cli("list", env=own)
        server.cli("list", env={"SDM_LISTEN": own["SDM_LISTEN"], "SDM_ADMIN_TOKEN": token})
        assert token not in server.log()
        server.restart(crash=True)
        assert verdict(server, "DeleteMemory", token) == "admitted"
        assert verdict(server, "GetServer", None) == "UNAUTHENTICATED"

        # To a client, 0.0.0.0 is a name of this machine that is not loopback.
        remote = ["list", "--server", f"0.0.0.0:{server.port}"]
        env = {"SDM_TOKEN": token, "no_grpc_proxy": "0.0.0.0"}
        assert "in the clear" in server.cli(*remote, env=env, exit_code=1).stderr
        assert "ListMemories" not in server.log()
        server.cli(*remote, "--allow-cleartext-token", env=env)
        # A token that was only found is never sent to such a host.
        env = own | {"no_grpc_proxy": "0.0.0.0"}
        result = server.cli(*remote, "--allow-cleartext-token", env=env, exit_code=1)
        assert "needs a token" in result.stderr


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """NAME.crt and NAME.key of `ca`, of `server` and `client` that it signed, and of `other`."""
    folder = tmp_path_factory.mktemp("pem")
    signed = "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    for name, more in [("ca", ""), ("other", ""), ("server", signed), ("client", signed)]:
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            f"-subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def identity(pem, name):
    return ["--tls-cert", pem / f"{name}.crt", "--tls-key", pem / f"{name}.key"]


def assert_shut_out(server, *flags):
    error = server.cli("list", "--retry-for", 0.01, *flags, exit_code=1).stderr
    assert "not available" in error
    return error


def test_tls_needs_a_client_that_trusts_the_server_and_still_needs_the_token(tmp_path, pem):
    env = {"SDM_TOKEN": TOKENS["admin"]}
    own = {"SDM_ADMIN_TOKEN": TOKENS["admin"]}
    with Server(tmp_path, *identity(pem, "server"), env=own) as server:
        trust = ["--tls-ca", pem / "ca.crt"]
        server.cli("list", *trust, env=env)
        assert "needs a token" in server.cli("list", *trust, exit_code=1).stderr
        assert "give --tls" in assert_shut_out(server)
        assert "check the certificates" in assert_shut_out(server, "--tls-ca", pem / "other.crt")


def test_mutual_tls_admits_only_clients_that_the_authority_signed(tmp_path, pem):
    with Server(tmp_path, *identity(pem, "server"), "--tls-client-ca", pem / "ca.crt") as server:
        trust = ["--tls-ca", pem / "ca.crt"]
        server.cli("list", *trust, *identity(pem, "client"))
        assert_shut_out(server, *trust)
        assert_shut_out(server, *trust, *identity(pem, "other"))


@pytest.mark.parametrize(
    "certificate, key, authority",
    [
        ("server.crt", "other.key", "ca.crt"),
        ("missing", "server.key", "ca.crt"),
        ("empty", "empty", "ca.crt"),
        ("server.crt", "server.key", "ca.key"),
    ],
)
def test_bad_tls_files_stop_the_start(tmp_path, pem, certificate, key, authority):
    (pem / "empty").touch()
    flags = ["--tls-cert", pem / certificate, "--tls-key", pem / key]
    failed_start(Server(tmp_path, *flags, "--tls-client-ca", pem / authority))


@pytest.mark.parametrize("flag", ["--tls-cert", "--tls-client-ca", "--access-file"])
def test_an_empty_file_name_does_not_turn_a_guard_off(tmp_path, pem, flag):
    """As from an unset variable in a script."""
    flags = {"--tls-cert": pem / "server.crt", "--tls-key": pem / "server.key", flag: ""}
    server = Server(tmp_path, *(word for pair in flags.items() for word in pair))
    assert flag in failed_start(server, 2)


@pytest.mark.parametrize("name", ["ACCESS_FILE", "TLS_CERT", "TLS_KEY", "TLS_CLIENT_CA", "ETCD_CA"])
def test_an_empty_variable_does_not_turn_a_guard_off(tmp_path, name):
    assert f"SDM_{name}: it is empty" in failed_start(Server(tmp_path, env={f"SDM_{name}": ""}), 2)


def test_an_empty_token_does_not_turn_the_guard_off(tmp_path):
    log = failed_start(Server(tmp_path, env={"SDM_ADMIN_TOKEN": ""}))
    assert "SDM_ADMIN_TOKEN: a token needs" in log
