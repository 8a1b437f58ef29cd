"""The CLI, against a real server."""

import os
import pty
import re
import signal
import socket
import subprocess
import time

import numpy as np
import pytest

from harness.api import BUILD
from harness.binary import as_text, damaged, expected_counters, random_rows
from harness.server import Server

ITEMS = random_rows(1, 1500, 250)


@pytest.fixture
def stored(server):
    """Memory `m` holds ITEMS, which took several calls."""
    np.save(server.folder / "items.npy", ITEMS.astype(bool))
    server.cli("create", "m", "--address-bits", 250, "--locations", 150_000)
    written = server.json("write", "m", "items.npy")
    assert written == {"rows": 1500, "unstored_rows": 0, "checked_rows": 48, "misread_rows": 0}
    return server


def test_recalls_through_text_and_npy(stored):
    cues = as_text(damaged(ITEMS, 10))
    result = stored.cli("read", "m", "-", "--iterate", 5, stdin=cues)
    assert result.stdout == as_text(ITEMS)
    assert "converged: 1500" in result.stderr
    assert stored.cli("read", "m", "items.npy", "--out", "out.npy").stdout == ""
    assert np.array_equal(np.load(stored.folder / "out.npy"), ITEMS)


def test_large_replies_are_fetched_in_parts(stored):
    rows = stored.json("read", "m", "items.npy", "--sums", "--probabilities", "--selected")["rows"]
    assert np.array_equal(np.array([row["sums"] for row in rows]) >= 0, ITEMS)
    assert all(len(row["selected"]) == row["written_locations"] > 0 for row in rows)
    lines = stored.cli("read", "m", "items.npy", "--probabilities").stdout.splitlines()
    assert np.allclose(np.loadtxt(lines, delimiter=","), [row["probabilities"] for row in rows])
    assert stored.cli("read", "m", "items.npy", "--sums", "--out", "sums.npy").stdout == ""
    assert np.array_equal(np.load(stored.folder / "sums.npy"), [row["sums"] for row in rows])


def test_sums_are_printed_as_they_come(stored):
    np.save(stored.folder / "many.npy", np.tile(ITEMS, (14, 1)))
    command = [BUILD / "bin/sdm", "read", "m", stored.folder / "many.npy", "--sums", "--json"]
    limited = ["prlimit", f"--data={200 << 20}", *command]
    subprocess.run(limited, env=stored.cli_environment(), stdout=subprocess.DEVNULL, check=True)


def test_a_vector_of_labels_is_a_column_for_one_data_bit(server):
    np.save(server.folder / "rows.npy", ITEMS[:50])
    np.save(server.folder / "labels.npy", ITEMS[:50, 0])
    server.cli("create", "m", "--address-bits", 250, "--data-bits", 1, "--addresses", "generated")
    server.cli("write", "m", "rows.npy", "labels.npy")
    assert server.cli("read", "m", "rows.npy").stdout == as_text(ITEMS[:50, :1])
    assert len(server.json("informative", "m", "--data-bit", 0, "--count", 3)["locations"]) == 3


def test_expected_items_sizes_a_memory_beyond_its_patterns(server):
    def size(*flags):
        command = ["create", "m", "--patterns", "-", "--dry-run", *flags]
        plan = server.json(*command, stdin=as_text(ITEMS[:10]))
        return plan["locations"], plan["nearest"], plan["estimated_capacity"]

    assert size() == (200, 20, 10)
    assert size("--expected-items", 70) == (1400, 20, 70)
    assert size("--expected-items", 70, "--locations", 700, "--nearest", 5) == (700, 5, 140)


def test_completes_a_partly_known_cue_and_draws_it(stored):
    (stored.folder / "mask.txt").write_text("1" * 170 + "0" * 80)
    cues = as_text(ITEMS[:3] * (np.arange(250) < 170))
    flags = ["--mask", "mask.txt", "--iterations", 9]
    assert stored.cli("read", "m", "-", *flags, stdin=cues).stdout == as_text(ITEMS[:3])
    picture = stored.cli("read", "m", "-", *flags, "--show", "--width", 25, stdin=cues).stdout
    assert re.search(r"cue 3 .*recall: converged", picture) and "█" in picture


def test_says_when_there_is_no_answer(server):
    server.cli("create", "m", "--address-bits", 250)
    cue = as_text(ITEMS[:1])
    result = server.cli("read", "m", "-", stdin=cue, exit_code=1)
    assert "no data for 1 of 1 rows" in result.stderr and result.stdout == "0" * 250 + "\n"
    row = server.json("read", "m", "-", stdin=cue)["rows"][0]
    assert (row["data"], row["outcome"]) == (None, "no-data")


def test_exports_what_was_written(server):
    at, data = random_rows(1, 40, 70), random_rows(2, 40, 9)
    (server.folder / "at.txt").write_text(as_text(at))
    server.cli(*"create m --address-bits 70 --data-bits 9 --locations 900 --radius 27".split())
    server.cli("write", "m", "at.txt", "-", "--passes", 150, stdin=as_text(data))
    server.cli("export", "m", "arrays")
    locations = np.load(server.folder / "arrays/addresses.npy")
    counters = np.load(server.folder / "arrays/counters.npy")
    assert np.array_equal(counters, 150 * expected_counters(locations, 27, at, data))


def test_seeds_from_more_patterns_than_one_message_holds(server):
    patterns = random_rows(3, 2500, 16_384)
    np.save(server.folder / "patterns.npy", patterns)
    flags = ["--patterns", "patterns.npy", "--locations-per-pattern", 1, "--data-bits", 1]
    assert server.json("create", "m", *flags, "--dry-run")["locations"] == 2500
    server.cli("create", "m", *flags)
    rows = server.json("read", "m", "-", "--selected", stdin=as_text(patterns[[7, 2499]]))["rows"]
    assert [row["selected"] for row in rows] == [[7], [2499]]


def test_a_bad_file_changes_nothing_and_names_its_line(stored):
    ragged = as_text(ITEMS) + "0101\n"
    assert "line 1501" in stored.cli("write", "m", "-", stdin=ragged, exit_code=1).stderr
    narrow = stored.cli("write", "m", "-", stdin=as_text(ITEMS[:, :249]), exit_code=1)
    assert "249 bits, but the memory takes 250" in narrow.stderr
    assert stored.json("stats", "m")["writes"] == 1500


def test_a_repeated_load_counts_once(stored):
    for _ in range(2):
        assert stored.json("write", "m", "items.npy", "--request-id", "job-1")["rows"] == 1500
    assert stored.json("stats", "m")["writes"] == 3000


@pytest.mark.parametrize("cut", ["server dies", "user interrupts"])
def test_a_load_that_is_cut_short_says_how_to_resume(stored, cut):
    command = ["write", "m", "items.npy", "--passes", "12"]
    load = subprocess.Popen(
        # A shell's background jobs inherit an ignored SIGINT.
        ["env", "--default-signal=INT", BUILD / "bin/sdm", *command, "--retry-for", "0"],
        cwd=stored.folder,
        env=stored.cli_environment(),
        stderr=subprocess.PIPE,
        text=True,
    )
    while stored.api.GetMemory(name="m").memory.changes < 5:
        time.sleep(0.001)
    stored.restart(crash=True) if cut == "server dies" else load.send_signal(signal.SIGINT)
    request_id = re.search(r"\n +--request-id (\S+)\n$", load.communicate()[1])[1]
    assert load.returncode != 0
    stored.cli(*command, "--request-id", request_id)
    assert stored.json("stats", "m")["writes"] == 13 * 1500


def test_backup_restore_clone_and_delete(stored):
    (stored.folder / "m.sdm").touch()
    (stored.folder / "m.sdm").chmod(0o644)
    stored.cli("backup", "m", "m.sdm")
    assert (stored.folder / "m.sdm").stat().st_mode & 0o077 == 0
    assert "already exists" in stored.cli("restore", "m", "m.sdm", exit_code=1).stderr
    stored.cli("restore", "from-file", "m.sdm")
    stored.cli("restore", "from-pipe", "-", stdin=stored.cli("backup", "m", "-", stdin=b"").stdout)
    stored.cli("clone", "m", "cloned")
    stored.cli("delete", "m")
    stored.restart(crash=True)
    names = [memory["name"] for memory in stored.json("list")["memories"]]
    assert names == ["cloned", "from-file", "from-pipe"]
    for name in names:
        assert stored.cli("read", name, "items.npy").stdout == as_text(ITEMS)
    assert "no memory named 'm'" in stored.cli("backup", "m", "gone.sdm", exit_code=1).stderr
    assert not list(stored.folder.glob("*gone*"))


@pytest.mark.parametrize("answer, left", [(b"\n", 1), (b"y\n", 0)])
def test_delete_asks_at_a_terminal(server, answer, left):
    server.cli("create", "m", "--address-bits", 8)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    result = subprocess.run(
        [BUILD / "bin/sdm", "delete", "m"],
        stdin=terminal,
        capture_output=True,
        env=server.cli_environment(),
    )
    os.close(keyboard)
    os.close(terminal)
    assert b"[y/N]" in result.stderr and result.returncode == left
    assert len(server.json("list")["memories"]) == left


def test_misuse_exits_with_two(server):
    for arguments in [
        [],
        ["frobnicate"],
        ["create", "m"],
        ["create", "m", "--address-bits", "-1"],
        ["create", "m", "--address-bits", 64, "--radius", 20, "--nearest", 5],
        ["read", "m", "cues.txt", "--rule", "majority"],
    ]:
        assert server.cli(*arguments, exit_code=2).stdout == ""


def test_an_empty_value_never_passes_for_none(stored):
    commands = [["write", "m", "items.npy", ""], ["write", "m", "items.npy", "--request-id", ""],
                ["create", "n", "--address-bits", 8, "--patterns", ""], ["--tls-ca", "", "list"],
                ["sequence", "learn", "s", "-", "--recording", ""], ["backup", "", "m.sdm"]]
    for flag in ["--mask", "--out", "--token-file", "--tls-ca", "--tls-cert", "--tls-key"]:
        commands.append(["read", "m", "items.npy", flag, ""])
    for command in commands:
        assert "is empty" in stored.cli(*command, exit_code=2).stderr
    for name in ["CLIENT_TOKEN_FILE", "TLS", "TLS_CA", "CLIENT_TLS_CERT", "CLIENT_TLS_KEY"]:
        assert name in stored.cli("list", env={f"SDM_{name}": ""}, exit_code=2).stderr
    assert stored.json("stats", "m")["writes"] == 1500


@pytest.mark.parametrize("word, exit_code", [("True", 1), ("yes", 1), ("sure", 2), ("false", 0)])
def test_asking_for_tls_never_gives_plaintext(server, word, exit_code):
    server.cli("list", "--retry-for", 0, env={"SDM_TLS": word}, exit_code=exit_code)


def test_health_waits_for_the_server_only_if_told_to(server):
    server.stop()
    server.cli("health", exit_code=1)
    command = [BUILD / "bin/sdm", "health", "--retry-for", "60"]
    with subprocess.Popen(command, env=server.cli_environment()) as health:
        time.sleep(0.3)
        server.start()
    assert health.returncode == 0


def test_every_command_has_examples(server):
    pending = [[]]
    while pending:
        command = pending.pop()
        text = server.cli(*command, "--help").stdout
        children = re.findall(r"^  (\w+)  ", text.partition("Subcommands:")[2], re.M)
        pending += [[*command, child] for child in children]
        assert children or f"Examples:\n  sdm {' '.join(command)}" in text


def test_a_flag_beats_the_environment_and_no_proxy_takes_loopback(server):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        dead = f"127.0.0.1:{unanswered.getsockname()[1]}"
        env = {"SDM_SERVER": dead, "http_proxy": f"http://{dead}", "no_proxy": ""}
        assert dead in server.cli("health", env=env, exit_code=1).stderr
        assert server.json("--server", server.address, "health", env=env)["status"] == "serving"


def test_bench_leaves_the_memories_as_they_were(stored):
    before = stored.json("list")
    report = stored.json(*"bench --locations 5000 --items 50 --seconds 0.02 --clients 2".split())
    assert all(0 < case["p50_ms"] <= case["p99_ms"] for case in report["cases"])
    assert stored.json("list") == before


def test_the_cpp_example_recalls(server):
    output = subprocess.check_output([BUILD / "bin/sdm_example_recall", server.address], text=True)
    assert output.startswith("1000 of 1000")


def test_a_second_server_gets_neither_the_port_nor_the_data(server, tmp_path):
    same_port = Server(tmp_path / "second")
    same_port.port = server.port
    same_data = Server(tmp_path / "third")
    same_data.data = server.data
    for second, cause in [(same_port, "cannot listen"), (same_data, "locked by another")]:
        second.spawn()
        assert second.process.wait(30) == 1 and cause in second.log()


def test_server_flags_come_from_the_environment_too(tmp_path):
    with Server(tmp_path, env={"SDM_THREADS": "3", "SDM_MEMORY_BUDGET": "50MB"}) as server:
        health = server.json("health")
        assert (health["threads"], health["budget_bytes"]) == (3, 50_000_000)
