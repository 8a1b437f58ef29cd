"""Which memories are busy, large or unwell: in list, top, the metrics, the dashboard and alerts."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
import threading
import time
from contextlib import contextmanager

import pytest

import sdm
from harness import kinds
from harness.api import BUILD, REPOSITORY, pack, refusal
from harness.binary import random_rows
from harness.cluster import Cluster, Etcd, RovingApi, eventually
from harness.metrics import METRICS, Prometheus, scrape
from harness.server import Server
from harness.tools import need_program, run

TOKEN = "a-token-for-the-tests"
ALERTS = REPOSITORY / "deploy/monitoring/alerts.yaml"
DASHBOARD = json.loads((REPOSITORY / "deploy/monitoring/dashboard.json").read_text())
SMALL = {"address_bits": 64, "locations": 100, "radius": 28}
ROW = bytes(8)
HEALTH = {
    "damaged": "set-aside",
    "fine": "ok",
    "full": "overloaded",
    "large": "ok",
    "losing": "losing-writes",
    "unsaved": "snapshots-failing",
}


@pytest.fixture
def watched(tmp_path):
    flags = [*METRICS, "--memory-budget", "100MB"]
    with Server(tmp_path, *flags, env={"SDM_ADMIN_TOKEN": TOKEN}, token=TOKEN) as server:
        yield server


def create(server, name, **config):
    """Returns the memory's folder."""
    created = server.api.CreateBinaryMemory(name=name, config=SMALL | config)
    return server.data / "memories" / created.binary_memory.memory.id


def make_unwell(server):
    """Gives the server the memories in HEALTH."""
    snapshot = create(server, "damaged") / "snapshot"
    server.stop()
    snapshot.write_text("damaged")
    server.start()
    create(server, "large", locations=100_000)
    varied = pack(random_rows(1, 100, 64))
    for name, radius, rows in [("fine", 28, ROW), ("full", 28, ROW * 1000), ("losing", 23, varied)]:
        create(server, name, radius=radius)
        server.api.Write(name=name, addresses=rows)
    (create(server, "unsaved") / "snapshot.tmp" / "in-the-way").mkdir(parents=True)
    server.api.Write(name="unsaved", addresses=ROW)
    server.api.BackupMemory(name="unsaved")


@contextmanager
def calls_in_background(call):
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.005):
            call()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_list_and_the_metrics_give_each_memorys_health(watched):
    make_unwell(watched)
    listed = watched.json("list")["memories"]
    assert {memory["name"]: memory["health"] for memory in listed} == HEALTH
    header, *lines = watched.cli("list").stdout.splitlines()
    column = header.index("HEALTH")
    assert {line.split()[0]: line[column:].split()[0] for line in lines} == HEALTH
    series = {key for key in scrape(watched) if key.startswith("sdm_memory_health")}
    form = 'sdm_memory_health{{health="{1}",kind="binary",memory="{0}"}}'
    assert series == {form.format(*pair) for pair in HEALTH.items()}


@pytest.mark.parametrize("name", sorted(kinds.SAMPLES))
def test_reads_and_writes_are_counted_and_looking_is_no_use(watched, name):
    def figures():
        own = {key: value for key, value in scrape(watched).items() if 'memory="m"' in key}
        by_name = {key.partition("{")[0]: value for key, value in own.items()}
        names = ["reads_total", "writes_total", "last_use_timestamp_seconds"]
        return [by_name.get(f"sdm_memory_{name}") for name in names]

    kinds.create(watched.api, name)
    watched.cli("rename", name, "m")
    assert figures() == [0, 0, None]
    watched.cli("rename", "m", name)
    for index in range(3):
        kinds.change(watched.api, name, index)
    start = time.time()
    kinds.answers(watched.api, name)
    end = time.time()
    watched.cli("rename", name, "m")
    for command in [("stats", "m"), ("list",), ("backup", "m", "m.sdm"), ("clone", "m", "copy")]:
        watched.cli(*command)
    reads, writes, last_use = figures()
    assert (reads, writes) == (len(kinds.SAMPLES[name].reads), 3) and start <= last_use <= end


def test_a_cluster_sums_usage_over_its_servers(tmp_path):
    with Etcd(tmp_path, members=1) as etcd:
        etcd.wait_until_healthy()
        with Cluster(tmp_path, etcd) as cluster:
            for name, locations in [("split", 5000), ("whole", 100)]:
                config = SMALL | {"locations": locations}
                RovingApi(cluster.servers, 30).CreateBinaryMemory(name=name, config=config)
                for server in cluster.servers:
                    server.api.Write(name=name, addresses=ROW)
                    for _ in range(2):
                        server.api.Read(name=name, addresses=ROW)
            for server in cluster.servers:
                with sdm.Client(server.address) as client:
                    usages = [memory.usage for memory in client.memories(with_usage=True)]
                assert [(usage.reads, usage.writes) for usage in usages] == [(8, 4)] * 2
                assert all(usage.HasField("last_use_time") for usage in usages)


def test_top_puts_the_unwell_first_and_then_the_busy_or_the_large(watched):
    make_unwell(watched)
    unwell = {name for name, health in HEALTH.items() if health != "ok"}
    with calls_in_background(lambda: watched.api.Read(name="fine", addresses=ROW)):
        for order, rest in [("busy", ["fine", "large"]), ("size", ["large", "fine"])]:
            rows = watched.json("top", "--sort", order, "--interval", 0.5)["memories"]
            names = [row["name"] for row in rows]
            assert set(names[:4]) == unwell and names[4:] == rest
            assert [row["name"] for row in rows if row["reads_per_second"] > 0] == ["fine"]
            assert not any(row["writes_per_second"] for row in rows)
    text = watched.cli("top", "--interval", 0.01, "--count", 2).stdout
    assert text.count("6 memories, 4 unwell") == 2 and "\x1b" not in text
    assert re.search(r"^fine +binary +ok .* \d+s ago$", text, re.MULTILINE)


@pytest.mark.parametrize("key", [b"q", b"\x03"])
def test_top_fits_a_terminal_and_leaves_it_as_it_was(watched, key):
    make_unwell(watched)
    keyboard, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 6, 40, 0, 0))
    usual = termios.tcgetattr(terminal)
    command = ["setsid", "--ctty", BUILD / "bin/sdm", "top", "--interval", "100"]
    with subprocess.Popen(
        command, stdin=terminal, stdout=terminal, env=watched.cli_environment()
    ) as top:
        try:
            shown = b""
            while shown.count(b"\n") < 5:
                shown += os.read(keyboard, 4096)
            eventually(lambda: termios.tcgetattr(terminal) != usual)
            os.write(keyboard, key)
            assert top.wait(30) == 0
        finally:
            top.kill()
    lines = shown.decode().removeprefix("\x1b[H\x1b[2J").splitlines()
    assert len(lines) == 5 and max(map(len, lines)) == 40
    assert termios.tcgetattr(terminal) == usual
    os.close(keyboard)
    os.close(terminal)


def filled_in(query):
    """As Grafana would, with every server and memory chosen."""
    return re.sub(r"\$(instance|memory)", ".+", query).replace("$__rate_interval", "1m")


def test_the_dashboard_and_the_alerts_work_in_prometheus(watched):
    make_unwell(watched)
    at_once = watched.folder / "alerts.yaml"
    at_once.write_text(re.sub(r" +for: .*\n", "", ALERTS.read_text()))

    def use():
        watched.api.Read(name="fine", addresses=ROW)
        watched.api.Write(name="full", addresses=ROW)
        refusal(watched.api.CreateBinaryMemory, name="huge", config=SMALL | {"locations": 10**7})

    def firing():
        alerts = prometheus.query('ALERTS{alertstate="firing"}')
        return {(labels["alertname"], labels.get("memory")) for labels, _ in alerts}

    with calls_in_background(use), Prometheus(watched, at_once) as prometheus:
        shown = {}
        for panel in DASHBOARD["panels"]:
            for target in panel["targets"]:
                shown[panel["title"]] = series = prometheus.query(filled_in(target["expr"]))
                assert any(value > 0 for _, value in series), panel["title"]
                for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
                    assert all(label in labels for labels, _ in series), panel["title"]
        assert (shown["Memories"], shown["Unwell"]) == ([({}, 6)], [({}, 4)])
        for title, busy in [("Reads", "fine"), ("Writes", "full")]:
            assert [labels["memory"] for labels, value in shown[title] if value > 0] == [busy]
        assert len(shown["Longest unused"]) == 6
        for variable in DASHBOARD["templating"]["list"][1:]:
            query, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert label in prometheus.query(filled_in(query))[0][0]

        expected = {
            ("SdmMemoryNotServing", "damaged"),
            ("SdmSnapshotsFailing", "unsaved"),
            ("SdmMemoryRecallsPoorly", "full"),
            ("SdmMemoryRecallsPoorly", "losing"),
            ("SdmCallsRefused", None),
        }
        eventually(lambda: firing() == expected)


def test_each_alert_fires_in_time_and_none_on_a_sound_server(watched, tmp_path):
    """Prometheus's own tester, on an hour of made-up samples."""
    bucket = 'sdm_call_duration_seconds_bucket{{le="{}",method="Read"}}'.format
    calls = 'sdm_calls_total{{code="{}",method="Read"}}'.format
    health = 'sdm_memory_health{{health="{}"}}'.format
    sound = {
        'up{job="sdm"}': "1+0", "sdm_memory_serving": "1+0", health("ok"): "1+0",
        "sdm_ready": "1+0",
        "sdm_budget_bytes": "100+0", "sdm_reserved_bytes": "89+0",
        calls("OK"): "0+1000", calls("NOT_FOUND"): "0+1000", calls("UNAVAILABLE"): "0+10",
        bucket(5): "0+995", bucket(30): "0+1000", bucket("+Inf"): "0+1000",
    }
    faults = {
        "none": {},
        "SdmDown": {'up{job="sdm"}': "0+0"},
        "SdmNotReady": {"sdm_ready": "0+0"},
        "SdmMemoryNotServing": {"sdm_memory_serving": "0+0"},
        "SdmSnapshotsFailing": {health("snapshots-failing"): "1+0"},
        "SdmMemoryRecallsPoorly": {health("overloaded"): "1+0"},
        "SdmBudgetNearlyFull": {"sdm_reserved_bytes": "91+0"},
        "SdmCallsRefused": {calls("RESOURCE_EXHAUSTED"): "0+200"},
        "SdmInternalErrors": {calls("INTERNAL"): "0+1"},
        "SdmCallsSlow": {bucket(5): "0+980"},
    }
    assert set(re.findall(r"alert: (\w+)", ALERTS.read_text())) == set(faults) - {"none"}
    create(watched, "m")
    real = " ".join(scrape(watched))
    assert all(name + "{" in real or name + " " in real
               for name in re.findall(r"sdm_\w+", ALERTS.read_text()))
    assert 'le="5"' in real and 'le="30"' in real

    def case(alert, changes):
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        fired = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if changes else []
        series = (sound | changes).items()
        return {
            "interval": "1m",
            "input_series": [{"series": key, "values": steps + "x60"} for key, steps in series],
            "promql_expr_test": [
                {"expr": query, "eval_time": "1m", "exp_samples": []},
                {"expr": query, "eval_time": "15m", "exp_samples": fired},
            ],
        }

    tests = {"rule_files": [str(ALERTS)], "tests": [case(*fault) for fault in faults.items()]}
    (tmp_path / "tests.json").write_text(json.dumps(tests))
    run(need_program("promtool"), "test", "rules", tmp_path / "tests.json")
