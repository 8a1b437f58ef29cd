"""A real sdm-server process on a loopback port, and the real CLI pointed at it."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from harness.api import BUILD, Api


def wait_for(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)


class Server:
    """Keeps its data and log under `folder`. A restart keeps the data and the port."""

    def __init__(self, folder, *flags, env=None, host="127.0.0.1", token=None, build=BUILD):
        self.build = build
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = self.folder / "data"
        self.log_path = self.folder / "server.log"
        self.flags = [str(flag) for flag in flags]
        self.env = env or {}
        self.launcher = []  # A command that execs the server's.
        self.host = host
        self.port = 0
        self.token = token
        self.process = None

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def environment(self, extra):
        """Without the user's own settings or token."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SDM_", "XDG_"))}
        return inherited | {"HOME": str(self.folder)} | extra

    def spawn(self):
        """Starts the process, without waiting for it to serve."""
        command = [self.build / "bin/sdm-server", "--listen", f"{self.host}:{self.port}"]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*self.launcher, *command, "--data-dir", self.data, *self.flags],
                stderr=log,
                env=self.environment(self.env),
            )

    def wait_until_serving(self, timeout=60):
        """False if the process ends first."""
        deadline = time.monotonic() + timeout
        while not (found := re.search(r"listening on \S+:(\d+)\D", self.log())):
            if self.process.poll() is not None:
                return False
            assert time.monotonic() < deadline, self.log()
            time.sleep(0.003)
        self.port = int(found[1])
        self.api = Api(self.address, self.token)
        return True

    def start(self):
        self.spawn()
        assert self.wait_until_serving(), self.log()
        return self

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self, crash=False):
        self.kill() if crash else self.stop()
        return self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, error_type, *_):
        # A clean exit is what shows a sanitizer's findings.
        if self.process.poll() is None:
            self.kill() if error_type else self.stop()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def process_status(self, field):
        """A number from /proc/PID/status, such as VmRSS in kB or Threads."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s+(\d+)", status)[1])

    def cpu_ticks(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return int(fields[13]) + int(fields[14])

    def cli_environment(self):
        token = {"SDM_TOKEN": self.token} if self.token else {}
        return self.environment({"SDM_SERVER": self.address} | token)

    def cli(self, *arguments, exit_code=0, stdin="", env=None, timeout=300):
        """Runs `sdm ARGUMENTS` in `folder` and checks its exit code."""
        result = subprocess.run(
            [self.build / "bin/sdm", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=isinstance(stdin, str),
            cwd=self.folder,
            env=self.cli_environment() | (env or {}),
            timeout=timeout,
        )
        assert result.returncode == exit_code, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)
