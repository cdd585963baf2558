"""Putting pods before the real scheduler."""

from harness import wait_until

CORE = "/api/v1"
ANY_TAINT = [{"operator": "Exists"}]


def create(plane, path, name, **body):
    plane.call("POST", path, {"metadata": {"name": name}, **body})


def add_bound_claim(plane, namespace, name, terms, access="ReadWriteMany"):
    """No volume controller runs, so this does its part."""
    size, volume = {"storage": "1Gi"}, f"{namespace}-{name}"
    spec = {"accessModes": [access], "storageClassName": ""}
    own = {"capacity": size, "csi": {"driver": "disk.example.com", "volumeHandle": volume}}
    if terms:
        own["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
    create(plane, f"{CORE}/persistentvolumes", volume, spec=spec | own)
    claim = {
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {**spec, "volumeName": volume, "resources": {"requests": size}},
    }
    plane.call("POST", f"{CORE}/namespaces/{namespace}/persistentvolumeclaims", claim)


def mounts(claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def gets_a_node(plane, namespace, subject):
    """At once or by preemption. No kubelet ends the victims, so the Nodes stay as full."""
    path = f"{CORE}/namespaces/{namespace}/pods"
    plane.call("POST", path, subject)
    path += "/" + subject["metadata"]["name"]

    def decided():
        found = plane.call("GET", path)
        return found if found["status"].get("conditions") else None

    found = wait_until(decided)
    plane.call("DELETE", f"{path}?gracePeriodSeconds=0")
    return bool(found["spec"].get("nodeName") or found["status"].get("nominatedNodeName"))


def _is_answered(found):
    """The scheduler tries a pod again once another pod's allocation of its claim is written."""
    conditions = found["status"].get("conditions")
    return conditions and "being allocated" not in conditions[0].get("message", "")


class Trial:
    """One workload at a time, so that none is in another's way."""

    def __init__(self, plane, subject):
        self._plane, self._subject = plane, subject
        self._namespace, self._name = (subject["metadata"][key] for key in ("namespace", "name"))
        self._path = f"/apis/apps/v1/namespaces/{self._namespace}/{subject['kind'].lower()}s"

    def _pods(self):
        path = f"{CORE}/namespaces/{self._namespace}/pods?labelSelector=name={self._name}"
        return self._plane.call("GET", path)["items"]

    def __enter__(self):
        """Gives whether all its pods got a node. Once one is refused, so are its equals."""
        self._plane.call("POST", self._path, self._subject)

        def decided():
            answered = list(filter(_is_answered, self._pods()))
            return len(answered) == self._subject["spec"]["replicas"] and answered

        return all("nodeName" in found["spec"] for found in wait_until(decided))

    def __exit__(self, *_):
        self._plane.call("PATCH", f"{self._path}/{self._name}", {"spec": {"replicas": 0}})
        wait_until(lambda: not self._pods())
        self._plane.call("DELETE", f"{self._path}/{self._name}")
