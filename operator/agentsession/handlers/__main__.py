"""`python -m agentsession.handlers` runs the operator."""

import gc
import logging
import os
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

import uvloop

from agentsession.certificates import write_bundle
from agentsession.handlers import logs
from agentsession.handlers.settings import Settings
from agentsession.handlers.wiring import operate

log = logging.getLogger("agentsession")


def main() -> None:
    settings = Settings.from_environment(os.environ)
    logs.configure(settings.log_level)
    # A burst of watch events would otherwise have the collector walk every session again and again.
    gc.freeze()
    gc.set_threshold(10_000)
    with NamedTemporaryFile("w", suffix=".pem") as bundle:
        if settings.ca_bundle:
            # Through the environment, because notifications are sent by a library with its own HTTP client.
            write_bundle(Path(bundle.name), settings.ca_bundle, base=os.environ.get("SSL_CERT_FILE"))
            os.environ.update(SSL_CERT_FILE=bundle.name, REQUESTS_CA_BUNDLE=bundle.name)
        try:
            if uvloop.run(operate(settings)):
                return
            log.error("The Lease was lost. This replica stands by once it has been restarted")
        except Exception as error:
            log.exception("The operator can't go on: %s", error)
        sys.exit(1)


if __name__ == "__main__":
    main()
