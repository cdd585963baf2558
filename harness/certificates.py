"""A throw-away CA and a certificate for loopback."""

from datetime import timedelta
from typing import NamedTuple

from webhook.certificates import x509

SERVICE_HOST = "podfit.podfit-system.svc"


class Files(NamedTuple):
    ca: str
    certificate: str
    key: str


def write_certificates(folder, authority=None):
    lifetime = timedelta(days=30)
    authority = authority or x509.new_authority(lifetime)
    leaf = x509.new_leaf(authority, ["localhost", "127.0.0.1", SERVICE_HOST], lifetime)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tls.key").touch(mode=0o600)
    contents = {
        "ca.crt": authority.certificate_pem,
        "tls.crt": leaf.certificate_pem,
        "tls.key": leaf.key_pem,
    }
    for name, pem in contents.items():
        (folder / name).write_bytes(pem)
    return Files(*(str(folder / name) for name in contents))
