"""What an operator relies on: metrics and logs."""

import http.client
import json
import subprocess
import urllib.error
from pathlib import Path

import pytest

from harness.api import refusal
from harness.metrics import METRICS, fetch, metrics_address
from harness.server import Server
from harness.tools import need_program, self_signed

TOKEN = "a-token-for-the-tests"
TLS = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"]


@pytest.fixture
def used(tmp_path):
    with Server(tmp_path, *METRICS, env={"SDM_ADMIN_TOKEN": TOKEN}, token=TOKEN) as server:
        server.api.CreateBinaryMemory(name="m", config={"address_bits": 64, "locations": 1000})
        server.api.Write(name="m", addresses=bytes(80))
        refusal(server.api.Read, name="absent")
        yield server


def test_metrics_follow_calls_and_memories_and_need_the_token(used):
    url = f"http://{metrics_address(used)}/metrics"
    for token in [None, "not-the-right-token"]:
        with pytest.raises(urllib.error.HTTPError, match="401"):
            fetch(url, token)

    values = dict(line.rsplit(" ", 1) for line in fetch(url, TOKEN).splitlines() if line[0] != "#")
    stats = used.api.GetBinaryStats(name="m")
    labels = '{kind="binary",memory="m"}'
    assert values['sdm_calls_total{code="NOT_FOUND",method="Read"}'] == "1"
    assert values['sdm_call_duration_seconds_count{method="Write"}'] == "1"
    assert float(values["sdm_memory_ram_bytes" + labels]) == stats.binary_memory.memory.ram_bytes
    assert float(values["sdm_memory_log_bytes" + labels]) == stats.binary_memory.memory.log_bytes
    assert float(values["sdm_memory_load_ratio" + labels]) == pytest.approx(stats.load)
    assert 0 <= float(values["sdm_memory_snapshot_age_seconds" + labels]) < 600
    used.api.DeleteMemory(name="m")
    assert labels not in fetch(url, TOKEN)


def test_prometheus_accepts_the_metrics(used):
    need_program("promtool")
    text = fetch(f"http://{metrics_address(used)}/metrics", TOKEN)
    check = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (check.returncode, check.stderr) == (0, "")


@pytest.mark.parametrize(
    "host, flags, cause",
    [
        ("127.0.0.1", ["--metrics-listen", "0.0.0.0:0"], "open to more machines"),
        ("127.0.0.1", [*METRICS, *TLS, "--tls-client-ca", "ca.pem"], "ask for a certificate"),
    ],
)
def test_metrics_are_open_no_wider_than_the_api(tmp_path, host, flags, cause):
    server = Server(tmp_path, *flags, host=host)
    server.spawn()
    assert server.process.wait(30) == 1 and cause in server.log()


def test_metrics_off_loopback_have_the_tls_of_the_api(tmp_path):
    cert, key = self_signed(tmp_path, "IP:127.0.0.1")
    flags = ["--metrics-listen", "0.0.0.0:0", "--tls-cert", cert, "--tls-key", key]
    with Server(tmp_path, *flags, host="0.0.0.0", env={"SDM_ADMIN_TOKEN": TOKEN}) as server:
        address = metrics_address(server)
        assert "sdm_ready 1" in fetch(f"https://{address}/metrics", TOKEN, cert)
        with pytest.raises(urllib.error.HTTPError, match="401"):
            fetch(f"https://{address}/metrics", None, cert)
        with pytest.raises((OSError, http.client.HTTPException)):
            fetch(f"http://{address}/metrics", TOKEN)


@pytest.mark.parametrize("host, url_host", [("[::1]", "[::1]"), ("localhost", "127.0.0.1")])
def test_metrics_listen_on_any_name_of_loopback(tmp_path, host, url_host):
    if ":" in host and not Path("/proc/net/if_inet6").read_text():
        pytest.skip("needs IPv6")
    with Server(tmp_path, "--metrics-listen", f"{host}:0") as server:
        port = metrics_address(server).rpartition(":")[2]
        assert "sdm_budget_bytes" in fetch(f"http://{url_host}:{port}/metrics")
        second = Server(tmp_path / "second", "--metrics-listen", f"{host}:{port}")
        second.spawn()
        assert second.process.wait(30) == 1 and "the port is in use" in second.log()


@pytest.mark.parametrize(
    "variable, value",
    [("ETCD", "no-port"), ("SHARD", "2/2"), ("MEMORY_BUDGET", "lots"), ("LOG_FORMAT", "xml")],
)
def test_an_invalid_variable_stops_the_start_unless_its_flag_is_given(tmp_path, variable, value):
    server = Server(tmp_path, env={f"SDM_{variable}": value})
    server.spawn()
    assert not server.wait_until_serving() and server.process.returncode == 2
    assert "--" + variable.lower().replace("_", "-") + ": " in server.log()
    if variable == "MEMORY_BUDGET":
        with Server(tmp_path, "--memory-budget=1GB", env=server.env) as overridden:
            assert overridden.api.GetServer().budget_bytes == 10**9


def test_the_libraries_lines_are_json_too(tmp_path):
    with Server(tmp_path, "--log-format", "json", env={"GRPC_VERBOSITY": "DEBUG"}) as server:
        get_memory = server.api.channel.unary_unary("/sdm.v1.MemoryService/GetMemory")
        name_that_is_not_utf8 = b"\x0a\x01\xff"
        refusal(get_memory, name_that_is_not_utf8)
    messages = [json.loads(line)["message"] for line in server.log().splitlines()]
    assert {"gRPC", "protobuf"} <= {message.partition(":")[0] for message in messages}


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_users_text_cannot_forge_a_log_line(tmp_path, log_format):
    with Server(tmp_path, "--log-format", log_format, "--log-level", "debug") as server:
        refusal(server.api.GetMemory, name='x"}\nforged %v {}')
    lines = server.log().splitlines()
    if log_format == "json":
        assert all(json.loads(line).keys() == {"time", "level", "message"} for line in lines)
    assert sum("GetMemory" in line and "forged %v {}" in line for line in lines) == 1
