"""Programs that Debian does not package, and the examples in the manual."""

import os
import re
import shutil
import subprocess

import pytest

from harness.api import BUILD

from harness.api import REPOSITORY


def need(found, what):
    """Skips the test without `found`, or fails it where SDM_TEST_REQUIRE_TOOLS=1, as in CI."""
    if not found:
        required = os.environ.get("SDM_TEST_REQUIRE_TOOLS") == "1"
        (pytest.fail if required else pytest.skip)(f"needs {what}")
    return found


def need_program(name):
    return need(shutil.which(name), f"{name} on PATH")


def run(*command, **options):
    """The output of a command that must succeed."""
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def self_signed(folder, name):
    """A certificate for `name`, such as IP:127.0.0.1, that is its own authority, and its key."""
    cert, key = folder / "tls.crt", folder / "tls.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    subject = ["-subj", "/CN=sdm", "-addext", f"subjectAltName={name}"]
    run(*command.split(), *subject, "-keyout", key, "-out", cert)
    return cert, key


def code_blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    return blocks


# A sanitizer changes what a program links with, and how much RAM it takes.
without_sanitizers = pytest.mark.skipif(
    "SDM_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text(),
    reason="needs a build without sanitizers",
)
