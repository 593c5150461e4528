"""A certificate for servers on loopback, which nobody trusts until a test says so."""

import ssl
import subprocess

from tests.browser import require

MAKING = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"


class Certificate:
    def __init__(self, folder):
        self.file, self.key = folder / "certificate.pem", folder / "certificate.key"
        command = [require("openssl"), *MAKING.split(), "-keyout", self.key, "-out", self.file]
        subprocess.run(command, check=True, capture_output=True)

    def for_server(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.file, self.key)
        return context
