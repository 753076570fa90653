"""A private certificate authority, so that a test's server can stand in for a real host over real TLS."""

import ssl
import subprocess
from collections.abc import Iterable
from pathlib import Path


class Authority:
    """Keeps its files in `folder`. A client trusts it by way of `variables`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._issue("authority", "-addext", "keyUsage=critical,keyCertSign")
        self.variables = dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(folder / "authority.pem"))

    def server_context(self, hosts: Iterable[str]) -> ssl.SSLContext:
        names = ",".join(f"DNS:{host}" for host in hosts)
        signed = ("-CA", "authority.pem", "-CAkey", "authority.key")
        self._issue("server", *signed, "-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._folder / "server.pem", self._folder / "server.key")
        return context

    def _issue(self, name: str, *options: str) -> None:
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key")
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN=Test {name}", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)
