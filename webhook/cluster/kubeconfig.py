"""Choosing the cluster and the user: from kubeconfig files, or from the pod's own account."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from kubernetes import client, config

from webhook.cluster.kubeconfig_format import Cluster, Entry, Kubeconfig, User, read_kubeconfig
from webhook.documents.errors import InputError

_DEFAULT_FILE = "~/.kube/config"


class Choice(NamedTuple):
    cluster: Cluster
    user: User
    namespace: str = "default"


def origin(kubeconfig: str | None, context: str | None) -> str:
    """Where `choose` looks, in the user's words. Empty for the pod's account."""
    in_pod = "KUBERNETES_SERVICE_HOST" in os.environ and not context
    return kubeconfig or os.environ.get("KUBECONFIG") or ("" if in_pod else _DEFAULT_FILE)


def choose(kubeconfig: str | None, context: str | None) -> Choice:
    source = origin(kubeconfig, context)
    if not source:
        return _pod_account()
    names = [source] if kubeconfig else filter(None, source.split(os.pathsep))
    files = [read_kubeconfig(os.path.expanduser(name)) for name in names]  # noqa: PTH111
    if all(file == Kubeconfig() for file in files):
        raise InputError("it is missing or empty")
    name = context or next((file.current_context for file in files if file.current_context), "")
    if not name:
        raise InputError("it has no current-context; choose one with --context")
    chosen = _first("context", name, (file.contexts for file in files)).context
    cluster = _first("cluster", chosen.cluster, (file.clusters for file in files)).cluster
    user = User()
    if chosen.user:
        user = _first("user", chosen.user, (file.users for file in files)).user
    return Choice(cluster, user, chosen.namespace or "default")


def _first(kind: str, name: str, lists: Iterable[list[Entry]]) -> Entry:
    """An entry is taken whole from one file, and never merged with a later one of its name."""
    for entries in lists:
        for entry in entries:
            if entry.name == name:
                return entry
    raise InputError(f"it has no {kind} named {name}" if name else f"the context names no {kind}")


def _pod_account() -> Choice:
    settings = client.Configuration()
    try:
        config.load_incluster_config(settings)
    except (config.ConfigException, OSError, ValueError) as error:
        raise InputError(str(error)) from None
    cluster = Cluster(server=settings.host, certificate_authority=settings.ssl_ca_cert)
    return Choice(cluster, User(token_file=config.incluster_config.SERVICE_TOKEN_FILENAME))
