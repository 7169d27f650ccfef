"""Certificates for TLS on loopback."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Certificate:
    """Self-signed, so `path` is also the CA file that trusts it."""

    path: Path
    key: Path


def make_certificate(
    folder: Path, name: str = "server", hosts: str = "IP:127.0.0.1,DNS:localhost"
) -> Certificate:
    certificate = Certificate(folder / f"{name}.crt", folder / f"{name}.key")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-noenc", "-subj", f"/CN={name}", "-addext", f"subjectAltName={hosts}"]
    command += ["-out", str(certificate.path), "-keyout", str(certificate.key)]
    subprocess.run(command, check=True, capture_output=True)
    return certificate
