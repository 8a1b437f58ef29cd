"""A server's metrics, as a plain scrape and as a real Prometheus sees them."""

import base64
import json
import re
import ssl
import subprocess
import urllib.parse
import urllib.request

from harness.cluster import eventually, free_port
from harness.tools import need_program

METRICS = ["--metrics-listen", "127.0.0.1:0"]


def fetch(url, token=None, authority=None):
    basic = base64.b64encode(f"sdm:{token}".encode()).decode()
    headers = {"Authorization": f"Basic {basic}"} if token else {}
    trust = authority and ssl.create_default_context(cafile=authority)
    tls = [urllib.request.HTTPSHandler(context=trust)] if trust else []
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), *tls)
    with opener.open(urllib.request.Request(url, headers=headers), timeout=30) as reply:
        return reply.read().decode()


def metrics_address(server):
    return "127.0.0.1:" + re.search(r"metrics on port (\d+)", server.log())[1]


def scrape(server):
    """The values by series, as in `name{label="value"}`."""
    lines = fetch(f"http://{metrics_address(server)}/metrics", server.token).splitlines()
    return {line.split()[0]: float(line.split()[1]) for line in lines if line[0] != "#"}


class Prometheus:
    """Scrapes `server` five times a second, and evaluates the alerts in `rules` as often."""

    def __init__(self, server, rules):
        self.folder, self.address = server.folder, f"127.0.0.1:{free_port()}"
        job = {
            "job_name": "sdm",
            "basic_auth": {"username": "sdm", "password": server.token},
            "static_configs": [{"targets": [metrics_address(server)]}],
        }
        config = {
            "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
            "scrape_configs": [job],
            "rule_files": [str(rules)],
        }
        (self.folder / "prometheus.yml").write_text(json.dumps(config))

    def __enter__(self):
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--log.level=error"]
        command = [need_program("prometheus"), *flags, f"--web.listen-address={self.address}"]
        self.process = subprocess.Popen(command, cwd=self.folder)
        try:
            eventually(self._has_scraped, 60)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _has_scraped(self):
        try:
            return self.query("count_over_time(sdm_budget_bytes[1m]) > 1")
        except OSError:
            return False

    def query(self, expression):
        """Each series' labels and value."""
        query = urllib.parse.urlencode({"query": expression})
        result = json.loads(fetch(f"http://{self.address}/api/v1/query?{query}"))["data"]["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]
