"""Adds a company's certificate authorities to those that the system trusts."""

import ssl
from pathlib import Path

# A project's own image may keep its bundle where our Python doesn't look.
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")


def write_bundle(path: Path, authorities: str, *, base: str | None = None) -> None:
    """Writes a PEM file with these authorities, after those in the file `base` or else the system's.

    Most programs use such a file in place of the system's, so it has to hold both.
    """
    candidates = (base, *_SYSTEM_BUNDLES, ssl.get_default_verify_paths().cafile)
    system = next((Path(name).read_bytes() for name in candidates if name and Path(name).is_file()), b"")
    path.write_bytes(b"%b\n%b\n" % (system, authorities.encode()))
