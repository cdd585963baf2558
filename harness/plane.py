"""A real control plane on loopback: etcd, the API server, the scheduler and the controllers."""

import base64
import http.client
import json
import secrets
import signal
import ssl
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from typing import NamedTuple

from harness import free_port, outside_a_pod, wait_until
from harness.certificates import write_certificates
from harness.programs import ASKED_VERSION, program
from webhook.workloads.kinds import kind_of

_CONTROLLERS = (
    "deployment,replicaset,job,cronjob,statefulset,daemonset,horizontalpodautoscaling,resourcequota,"
    "resourceclaim-controller"
)
# The API server closes a connection that is idle for 90 seconds.
_IDLE_SECONDS = 60


class Reply(NamedTuple):
    status: int
    body: dict
    warnings: str


class ControlPlane:
    def __init__(self, folder, *, scheduler=True, controllers=True, api_flags=(), users=None):
        """`users` maps more tokens to `name,uid,group`."""
        self.folder = folder
        self._parts = {"kube-scheduler": scheduler, "kube-controller-manager": controllers}
        self._api_flags = api_flags
        self._processes = {}
        self._files = write_certificates(folder / "pki")
        self._token = secrets.token_hex(16)
        self._users = {self._token: "admin,admin,system:masters", **(users or {})}
        self._port, self._etcd = free_port(), f"http://127.0.0.1:{free_port()}"
        self._local = threading.local()
        self.kubeconfig = self.kubeconfig_for("admin", self._token)

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in reversed(list(self._processes)):
            self._kill(name)

    def _spawn(self, name, *arguments):
        with (self.folder / f"{name}.log").open("a") as log:
            self._processes[name] = subprocess.Popen(
                [program(name), *arguments], stdout=log, stderr=log, start_new_session=True
            )

    def _kill(self, name):
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    def _start(self):
        peer = f"http://127.0.0.1:{free_port()}"
        self._spawn(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={self._etcd}",
            f"--advertise-client-urls={self._etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )
        rows = (f"{token},{user}\n" for token, user in self._users.items())
        (self.folder / "tokens.csv").write_text("".join(rows))
        self.start_api_server()
        if ASKED_VERSION:
            running = self.call("GET", "/version")["gitVersion"]
            assert f"{running}.".startswith(f"v{ASKED_VERSION}."), running
        common = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        if self._parts["kube-scheduler"]:
            self._spawn("kube-scheduler", *common, "--kube-api-qps=1000", "--kube-api-burst=1000")
        if self._parts["kube-controller-manager"]:
            self._spawn(
                "kube-controller-manager",
                *common,
                f"--controllers={_CONTROLLERS}",
                "--use-service-account-credentials",
                "--horizontal-pod-autoscaler-sync-period=1s",
            )

    def start_api_server(self):
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            f"--secure-port={self._port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.77.0.0/24",
            f"--tls-cert-file={self._files.certificate}",
            f"--tls-private-key-file={self._files.key}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self._files.certificate}",
            f"--service-account-signing-key-file={self._files.key}",
            "--service-account-issuer=https://localhost",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            # With etcd 3.4, that feature ends every watch that names no resourceVersion.
            "--feature-gates=WatchList=false",
            *self._api_flags,
        )
        wait_until(self._is_ready, "the API server", seconds=120)

    def stop_api_server(self):
        self._kill("kube-apiserver")

    @contextmanager
    def controllers_paused(self):
        """As they are between two tries, for as long as a test needs."""
        process = self._processes["kube-controller-manager"]
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)

    def _is_ready(self):
        for name in ("etcd", "kube-apiserver"):
            if self._processes[name].poll() is not None:
                raise RuntimeError((self.folder / f"{name}.log").read_text()[-2000:])
        try:
            paths = ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system")
            return all(self.request("GET", path).status == 200 for path in paths)
        except (OSError, http.client.HTTPException):
            return False

    def kubeconfig_for(self, user, token):
        cluster = {
            "server": f"https://127.0.0.1:{self._port}",
            "certificate-authority": self._files.ca,
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
        }
        path = self.folder / f"{user}.kubeconfig"
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        return str(path)

    def account_kubeconfig(self, namespace, name):
        token = self.kubectl("-n", namespace, "create", "token", name, "--duration=24h").stdout
        return self.kubeconfig_for(name, token.strip())

    def request(self, method, path, body=None):
        """One call as the administrator, on a connection that this thread keeps open."""
        if not hasattr(self._local, "connection"):
            context = ssl.create_default_context(cafile=self._files.ca)
            self._local.connection = http.client.HTTPSConnection(
                "127.0.0.1", self._port, context=context, timeout=60
            )
        elif time.monotonic() - self._local.used > _IDLE_SECONDS:
            self._local.connection.close()
        self._local.used = time.monotonic()
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": kind}
        try:
            payload = None if body is None else json.dumps(body).encode()
            self._local.connection.request(method, path, payload, headers)
            response = self._local.connection.getresponse()
            data = response.read()
        except (OSError, http.client.HTTPException):
            self._local.connection.close()
            raise
        parsed = json.loads(data) if data.startswith(b"{") else {}
        return Reply(response.status, parsed, response.getheader("Warning", ""))

    def call(self, method, path, body=None):
        reply = self.request(method, path, body)
        assert reply.status < 300, reply.body
        return reply.body

    def run(self, *command, stdin=None, check=True, kubeconfig=None):
        environment = {
            **{k: v for k, v in outside_a_pod().items() if not k.startswith("HELM_")},
            "HOME": str(self.folder),
            "KUBECONFIG": kubeconfig or self.kubeconfig,
        }
        done = subprocess.run(
            list(map(str, command)),
            input=stdin,
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def kubectl(self, *arguments, objects=(), check=True):
        if objects:
            listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})
            return self.run(program("kubectl"), *arguments, "-f", "-", stdin=listed, check=check)
        return self.run(program("kubectl"), *arguments, check=check)

    def apply(self, *objects, flags=(), check=True):
        return self.kubectl("apply", *flags, objects=objects, check=check)

    def pods(self, namespace):
        return self.call("GET", f"/api/v1/namespaces/{namespace}/pods")["items"]

    def events(self, namespace, source="podfit-monitor"):
        path = f"/api/v1/namespaces/{namespace}/events?fieldSelector=source={source}"
        return self.call("GET", path)["items"]

    def store(self, folder, made):
        """Straight into etcd, because the API server lets nobody set a creationTimestamp."""
        entry = {"key": f"/registry/{folder}/{made['metadata']['name']}", "value": json.dumps(made)}
        body = {name: base64.b64encode(text.encode()).decode() for name, text in entry.items()}
        with closing(http.client.HTTPConnection(self._etcd.removeprefix("http://"))) as etcd:
            etcd.request("POST", "/v3/kv/put", json.dumps(body))
            assert etcd.getresponse().status == 200

    def new_namespace(self):
        body = {"metadata": {"generateName": "test-"}}
        return self.call("POST", "/api/v1/namespaces", body)["metadata"]["name"]

    def define(self, group, version, kind, plural, scope="Namespaced", scalable=False):
        """Install a custom kind that takes any fields, unless it is there."""
        path = f"/apis/{group}/{version}/{plural}"
        if self.request("GET", path).status == 200:
            return
        schema = {
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        }
        served = {"name": version, "served": True, "storage": True, "schema": schema}
        if scalable:
            counts = {
                "specReplicasPath": ".spec.replicas",
                "statusReplicasPath": ".status.replicas",
            }
            served["subresources"] = {"scale": counts}
        spec = {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [served],
        }
        # A group under k8s.io, such as Spark's, needs this.
        approval = {"api-approved.kubernetes.io": "unapproved"}
        body = {"metadata": {"name": f"{plural}.{group}", "annotations": approval}, "spec": spec}
        self.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", body)
        wait_until(lambda: self.request("GET", path).status == 200, f"{plural} to be served")

    def define_kind_of(self, workload):
        kind = kind_of(workload["apiVersion"], workload["kind"])
        version = workload["apiVersion"].rpartition("/")[2]
        self.define(kind.group, version, kind.name, kind.plural, scalable=kind.scalable)
