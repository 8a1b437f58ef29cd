"""The image's recipe and the systemd unit, as far as they can be tried without either running."""

import json
import re
import subprocess

import pytest

from harness.api import BUILD, REPOSITORY
from harness.server import Server
from harness.tools import need_program, run

DOCKERFILE = (REPOSITORY / "Dockerfile").read_text()
UNIT = (REPOSITORY / "deploy/sdm.service").read_text()


@pytest.mark.parametrize("host", ["0.0.0.0", "127.0.0.1"])
def test_the_images_health_check_follows_the_servers_address(tmp_path, host):
    program, *arguments = json.loads(re.search(r"HEALTHCHECK .* CMD (.*)", DOCKERFILE)[1])
    with Server(tmp_path, host=host) as server:
        environment = server.environment({"SDM_LISTEN": f"{host}:{server.port}"})
        server.stop()
        check = [BUILD / "bin" / program, *arguments]
        failed = subprocess.run(check, env=environment, capture_output=True, text=True)
        assert failed.returncode == 1 and f"127.0.0.1:{server.port}" in failed.stderr
        server.start()
        assert "serving" in run(*check, env=environment)


def test_the_image_has_the_public_authorities():
    assert "ca-certificates" in DOCKERFILE.rpartition("\nFROM ")[2]


def test_the_unit_waits_for_the_network_pauses_between_restarts_and_loads_keys(tmp_path):
    settings = set(UNIT.splitlines())
    assert {"Wants=network-online.target", "After=network-online.target"} <= settings
    assert {"RestartSec=5s", "LoadCredential=sdm.tls-key"} <= settings
    unit = tmp_path / "sdm.service"
    unit.write_text(UNIT.replace("ExecStart=", f"ExecStart={BUILD}/bin/"))
    verify = [need_program("systemd-analyze"), "verify", unit]
    result = subprocess.run(verify, capture_output=True, text=True)
    assert result.returncode == 0 and "sdm.service" not in result.stderr, result.stderr
