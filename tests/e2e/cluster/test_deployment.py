"""The Helm chart, against a real Kubernetes API server, and the script for a local cluster."""

import json
import os
import shutil
import subprocess

import pytest

from harness.api import BUILD, REPOSITORY, Api, pack
from harness.binary import random_rows
from harness.cluster import Etcd, eventually, free_port
from harness.server import Server
from harness.tools import need_program, run, self_signed

CHART = REPOSITORY / "deploy/helm/sdm"
NEEDED = "etcd.endpoints={etcd-0.invalid:2379,etcd-1.invalid:2379},tokens.secret=tokens"
SETTINGS = {
    "plain": f"{NEEDED},allowCleartext=true",
    "secure": f"{NEEDED},shards=3,replicas=3,tls.secret=tls,tls.requireClientCertificates=true,"
    "etcd.tlsSecret=etcd,etcd.user=sdm,etcd.passwordSecret=password,etcd.quota=8000000000,"
    "metrics=true,storage.className=fast,extraArgs={--log-format=json}",
}


@pytest.mark.parametrize("name", SETTINGS)
def test_the_chart_passes_lint(name):
    run(need_program("helm"), "lint", "--strict", CHART, "--set", SETTINGS[name])


@pytest.mark.parametrize(
    "settings, cause",
    [
        ("tokens.secret=t", "set etcd.endpoints"),
        ("etcd.endpoints={etcd.invalid:2379}", "set tokens.secret"),
        (NEEDED, "allowCleartext"),
        (f"{SETTINGS['plain']},shards=0", "shards"),
    ],
)
def test_the_chart_names_what_is_missing(settings, cause):
    command = [need_program("helm"), "template", CHART, "--set", settings]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0 and cause in result.stderr


@pytest.fixture
def kubectl(tmp_path):
    """The command that calls a new API server. It has no nodes, so no pod runs."""
    apiserver, client = need_program("kube-apiserver"), need_program("kubectl")
    port = free_port()
    (tmp_path / "tokens.csv").write_text("test-token,tester,1,system:masters\n")
    run("openssl", "genrsa", "-out", tmp_path / "accounts.key", 2048)
    with Etcd(tmp_path, members=1) as etcd, (tmp_path / "apiserver.log").open("w") as log:
        flags = (
            f"--etcd-servers={etcd.endpoints} --bind-address=127.0.0.1 --secure-port={port} "
            "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=. "
            "--token-auth-file=tokens.csv --service-cluster-ip-range=10.0.0.0/24 "
            "--service-account-key-file=accounts.key --service-account-issuer=test "
            "--service-account-signing-key-file=accounts.key"
        )
        server = subprocess.Popen([apiserver, *flags.split()], cwd=tmp_path, stderr=log)
        command = [client, f"--server=https://127.0.0.1:{port}", "--token=test-token"]
        command += [f"--certificate-authority={tmp_path}/apiserver.crt", f"--cache-dir={tmp_path}"]
        command += ["--kubeconfig=/dev/null"]
        try:
            ready = [*command, "get", "--raw=/readyz"]
            eventually(lambda: subprocess.run(ready, capture_output=True).returncode == 0, 120)
            yield command
        finally:
            server.kill()
            server.wait()


def test_kubernetes_accepts_the_chart_and_the_server_its_flags(kubectl, tmp_path):
    run(*kubectl, "create", "namespace", "sdm")
    run(*kubectl, "label", "namespace", "sdm", "pod-security.kubernetes.io/warn=restricted")
    kubectl += ["--namespace=sdm"]
    for name, settings in SETTINGS.items():
        chart = run(need_program("helm"), "template", name, CHART, "-n", "sdm", "--set", settings)
        run(*kubectl, "apply", "--validate=strict", "--warnings-as-errors", "-f-", input=chart)

    objects = json.loads(run(*kubectl, "get", "statefulsets,pdb,services", "-ojson"))["items"]
    kinds = [item["kind"] for item in objects]
    assert kinds == ["StatefulSet"] * 5 + ["PodDisruptionBudget"] * 5 + ["Service"] * 4
    containers = [item["spec"]["template"]["spec"]["containers"][0] for item in objects[:5]]
    shards = [container["args"][0].removeprefix("--shard=") for container in containers]
    assert shards == ["0/2", "1/2", "0/3", "1/3", "2/3"]
    for container in containers:
        # The server parses its flags, and stops at the token file, which is not mounted here.
        flags = [f for f in container["args"] if not f.startswith(("--listen", "--data-dir"))]
        server = Server(tmp_path / "pod", *flags)
        server.spawn()
        assert server.process.wait(30) == 1 and "/secrets/tokens/tokens" in server.log()
    assert_probes_pass_only_with_a_server(containers[0], tmp_path / "plain")
    assert_probes_pass_only_with_a_server(containers[-1], tmp_path / "secure")


def assert_probes_pass_only_with_a_server(container, folder):
    """The server has the pod's TLS flags, and a certificate for the name in values.yaml."""
    (folder / "tls").mkdir(parents=True)
    cert, _ = self_signed(folder / "tls", "DNS:*.secure-sdm-peers.sdm.svc")
    shutil.copy(cert, folder / "tls/ca.crt")

    def exit_code(probe):
        program, *words = container[probe]["exec"]["command"]
        words = [word.replace("/secrets", str(folder)) for word in words]
        words = [word.replace("127.0.0.1:50051", server.address) for word in words]
        return subprocess.run([BUILD / "bin" / program, *words], env={}).returncode

    probes = ["startupProbe", "readinessProbe", "livenessProbe"]
    flags = [f.replace("/secrets", str(folder)) for f in container["args"] if f.startswith("--tls")]
    with Server(folder, *flags) as server:
        eventually(lambda: not any(map(exit_code, probes)))
    assert all(map(exit_code, probes))
    assert ["--live" in container[p]["exec"]["command"] for p in probes] == [True, False, True]


def test_the_script_starts_and_stops_a_cluster(tmp_path):
    need_program("etcd")
    port = free_port()
    settings = {"PORT": str(port), "ETCD_PORT": str(free_port()), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [REPOSITORY / "deploy/local-cluster.sh"],
        env={k: v for k, v in os.environ.items() if k in ("PATH", "SDM_BUILD_DIR")} | settings,
        stdout=subprocess.PIPE,
        text=True,
    ) as script:
        try:
            assert "The cluster is up" in [script.stdout.readline() for _ in range(5)][-1]
            first, last = Api(f"127.0.0.1:{port}"), Api(f"127.0.0.1:{port + 3}")
            rows = pack(random_rows(0, 5, 128))
            first.CreateBinaryMemory(name="m", config={"address_bits": 128})
            first.Write(name="m", addresses=rows)
            assert last.Read(name="m", addresses=rows).data == rows
        finally:
            script.terminate()
    assert script.returncode == 0 and not any(tmp_path.iterdir())
