"""The shipped manifests on a control plane. With no kubelet, the replicas are local processes."""

import json

import yaml

from harness import INSTALL, PODFIT, wait_until
from harness.balancer import Balancer
from harness.objects import pod
from harness.server import Monitor, Server
from webhook.policy.loader import load_policy

HOME = "podfit-system"
MONITOR = "podfit-monitor"
USAGE = f"/api/v1/namespaces/{HOME}/configmaps/podfit-usage"
LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{HOME}/leases/{MONITOR}"
CONFIG_MAP = f"/api/v1/namespaces/{HOME}/configmaps/podfit-policy"
CLOUD = f"/api/v1/namespaces/{HOME}/configmaps/podfit-cloud"
SECRET = f"/api/v1/namespaces/{HOME}/secrets/podfit-tls"
REGISTRATIONS = [
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/podfit"
    for kind in ("mutating", "validating")
]


class Installation:
    """Replicas run with the Deployment's arguments and only the ServiceAccount's rights."""

    def __init__(self, plane):
        self.plane = plane
        self.balancer = Balancer()
        self.replicas = self.balancer.replicas
        self.monitor = None
        self.monitor_environment = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_monitor()
        self.stop_replicas()
        self.balancer.close()

    def apply_manifest(self, failure_policy="Fail", manifest=INSTALL):
        self.plane.kubectl("apply", "-f", manifest)
        self.set_failure_policy(failure_policy)
        self.route_to(self.balancer.port)

    def edit_webhooks(self, change):
        for path in REGISTRATIONS:
            while True:
                found = self.plane.call("GET", path)
                for webhook in found["webhooks"]:
                    change(webhook)
                reply = self.plane.request("PUT", path, found)
                if reply.status != 409:
                    assert reply.status == 200, reply.body
                    break

    def set_failure_policy(self, name):
        self.edit_webhooks(
            lambda hook: hook["name"] == "policy.podfit.dev" or hook.update(failurePolicy=name)
        )

    def route_to(self, port):
        """The API server dials an ExternalName's host, and still checks the Service's own name."""
        service = {"spec": {"type": "ExternalName", "externalName": "localhost"}}
        self.plane.call("PATCH", f"/api/v1/namespaces/{HOME}/services/podfit", service)
        self.edit_webhooks(lambda webhook: webhook["clientConfig"]["service"].update(port=port))

    def _arguments_of(self, name):
        deployment = self.plane.call("GET", f"/apis/apps/v1/namespaces/{HOME}/deployments/{name}")
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        return container["args"]

    def launch_monitor(self, *more, **options):
        self.stop_monitor()
        kubeconfig = self.plane.account_kubeconfig(HOME, MONITOR)
        arguments = [*self._arguments_of(MONITOR), *more]
        self.monitor = Monitor(
            self.plane.folder,
            arguments,
            kubeconfig=kubeconfig,
            env=self.monitor_environment,
            **options,
        )
        return self.monitor

    def start_monitor(self, *more, **options):
        return self.launch_monitor(*more, **options).wait_ready()

    def stop_monitor(self):
        if self.monitor:
            self.monitor.kill()
        self.monitor = None

    def launch(self, *more, **options):
        kubeconfig = self.plane.folder / "podfit.kubeconfig"
        if not self.replicas:
            self.plane.account_kubeconfig(HOME, "podfit")
        arguments = [*self._arguments_of("podfit"), *more]
        replica = Server(self.plane.folder, arguments, kubeconfig=str(kubeconfig), **options)
        self.replicas.append(replica)
        return replica

    def start_replicas(self, count=1, *more, **options):
        started = [self.launch(*more, **options) for _ in range(count)]
        for replica in started:
            replica.wait_ready()
        wait_until(lambda: set(started) <= set(self.balancer.ready), "the balancer")
        self.wait_in_force()
        return started

    def stop_replicas(self):
        while self.replicas:
            self.replicas.pop().kill()

    def dry_run(self, body, path="/api/v1/namespaces/default/pods"):
        return self.plane.request("POST", f"{path}?dryRun=All", body)

    def is_in_force(self):
        reply = self.dry_run(pod(labels={"podfit.dev/probe": "true"}))
        return all(f"webhook={name}" in reply.warnings for name in ("mutate", "validate"))

    def has_read_facts(self):
        warnings = self.dry_run(pod(labels={"podfit.dev/probe": "true"})).warnings
        return "webhook=validate" in warnings and "probe: facts" not in warnings

    def wait_in_force(self):
        wait_until(self.is_in_force, "both webhooks to answer")

    def write_policy(self, policy):
        text = policy if isinstance(policy, str) else yaml.safe_dump(policy)
        return self.plane.request("PATCH", CONFIG_MAP, {"data": {"policy.yaml": text}})

    def set_policy(self, policy):
        reply = self.write_policy(policy)
        assert reply.status == 200, reply.body
        digest = load_policy(reply.body["data"]["policy.yaml"], "policy").digest
        for replica in filter(None, (*self.replicas, self.monitor)):
            wait_until(lambda r=replica: _digest_in_force(r) == digest, "the policy to be in force")

    def podfit(self, *arguments, **options):
        return self.plane.run(PODFIT, *arguments, check=False, **options)

    def doctor(self, *arguments):
        done = self.podfit("doctor", "-o", "json", *arguments)
        return done.returncode, [fault["cause"] for fault in json.loads(done.stdout)["faults"]]


def _digest_in_force(replica):
    return next((entry["policy"] for entry in reversed(replica.log()) if "policy" in entry), None)
