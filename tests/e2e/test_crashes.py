"""kill -9 at random moments, and many clients for a long time."""

import random
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np

from harness.api import BUILD
from harness.binary import expected_counters, export, random_rows
from harness.clients import Crowd
from harness.server import Server, wait_for


def test_retrying_clients_end_with_each_write_once(tmp_path, long):
    rounds, moments, cut_short = 200 if long else 20, random.Random(1), Counter()
    with Server(tmp_path, "--snapshot-log-bytes", 1000) as server:
        with Crowd(server, 6) as crowd:
            for _ in range(rounds):
                goal = crowd.actions + moments.randrange(1, 40)
                wait_for(lambda: crowd.actions >= goal)
                server.kill()
                cut_short["snapshots"] += any(server.data.glob("memories/*/snapshot.tmp"))
                cut_short["creates or deletes"] += any(server.data.glob("memories/*/unsettled"))
                if moments.random() < 0.4:
                    server.spawn()
                    wait_for(lambda: "data in" in server.log())
                    time.sleep(moments.uniform(0, 0.02))
                    server.kill()
                    cut_short["recoveries"] += "listening" not in server.log()
                server.start()
                assert " error " not in server.log()
        crowd.assert_state_of(server)
        crowd.assert_state_of(server.restart())
    retries = sum(client.api.retries for client in crowd.clients)
    print(f"{rounds} rounds, {crowd.actions} actions, {retries} retries, cut short: {cut_short}")
    assert retries >= rounds


def test_the_cli_rides_through_restarts_by_itself(server):
    config = {"address_bits": 64, "locations": 1000, "radius": 24}
    server.api.CreateBinaryMemory(name="m", config=config)
    rows, passes = random_rows(1, 3, 64), 1000
    np.save(server.folder / "rows.npy", rows)
    command = [BUILD / "bin/sdm", "write", "m", server.folder / "rows.npy", "--passes", str(passes)]
    with subprocess.Popen(command, env=server.cli_environment(), stdout=subprocess.DEVNULL) as cli:
        for crash in [True, False, True]:
            before = server.api.GetMemory(name="m").memory.changes
            wait_for(lambda: server.api.GetMemory(name="m").memory.changes > before)
            assert cli.poll() is None
            server.restart(crash)
    assert cli.returncode == 0
    locations, counters = export(server.api, "m")
    assert np.array_equal(counters, passes * expected_counters(locations, 24, rows, rows))


def test_many_clients_leave_the_right_state_and_leak_nothing(tmp_path, long):
    seconds, samples = 300 if long else 4, []
    with Server(tmp_path, "--snapshot-log-bytes", "100KB") as server:
        with Crowd(server, 64, pause=0.1) as crowd:
            for _ in range(100):
                time.sleep(seconds / 100)
                samples.append(server.process_status("VmRSS") / 1000)
        crowd.assert_state_of(server)

        for memory in server.api.ListMemories(page_size=1000).memories:
            server.api.DeleteMemory(name=memory.name)
        descriptors = Path(f"/proc/{server.process.pid}/fd")
        wait_for(lambda: not any("/memories/" in str(fd.resolve()) for fd in descriptors.iterdir()))
    fifths = [round(statistics.median(samples[i:i + 20])) for i in range(0, 100, 20)]
    print(f"{crowd.actions} actions in {seconds} s; median RSS in MB, by fifths: {fifths}")
    if long:  # A short run is all warm-up.
        # The windows of request ids are still filling, by less than 128 bytes an action.
        assert fifths[-1] < 1.1 * fifths[1] + 0.6 * crowd.actions * 128 / 1e6
