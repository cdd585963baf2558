"""A serving certificate that can be replaced while the server runs."""

import ssl
import tempfile
import threading
from datetime import timedelta

from webhook.certificates import x509
from webhook.runtime.logs import log
from webhook.runtime.metrics import Metrics


def make_context(certificate_pem: bytes, key_pem: bytes) -> ssl.SSLContext:
    """Raise a ValueError that names the cause if the pair cannot be served."""
    if not x509.read_certificates(certificate_pem):
        raise ValueError("the certificate is not PEM")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    # The ssl module loads keys from files only. This one is private, and gone at once.
    with tempfile.NamedTemporaryFile() as file:
        file.write(certificate_pem + b"\n" + key_pem)
        file.flush()
        try:
            context.load_cert_chain(file.name, password=b"")
        except ssl.SSLError as error:
            if "MISMATCH" in str(error):
                raise ValueError("the key does not belong to the certificate") from None
            raise ValueError("the key is not an unencrypted PEM key") from None
    return context


class Certificates:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._pem = b""
        self.loaded = threading.Event()
        # Nobody trusts this one. It lets probes be answered until the real one is there.
        lifetime = timedelta(days=1)
        stand_in = x509.new_leaf(x509.new_authority(lifetime), ["podfit"], lifetime)
        self.listening_context = make_context(stand_in.certificate_pem, stand_in.key_pem)
        self._current = self.listening_context
        # Loading into a live context is not atomic, so each handshake picks a finished one.
        self.listening_context.sni_callback = self._pick

    def _pick(self, connection: ssl.SSLSocket | ssl.SSLObject, name: object, _: object) -> None:
        connection.context = self._current

    def use(self, certificate_pem: bytes, key_pem: bytes) -> None:
        if certificate_pem == self._pem:
            return
        self._current, self._pem = make_context(certificate_pem, key_pem), certificate_pem
        expiry = x509.read_certificates(certificate_pem)[0].not_valid_after_utc
        self._metrics.certificate_expiry.labels("serving").set(expiry.timestamp())
        log.info("certificate in use", extra={"fields": {"expires": expiry.isoformat()}})
        self.loaded.set()
