"""`python -m agentsession.process` runs the operator."""

import gc
import logging
import os
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

import uvloop

from agentsession.certificates import write_bundle
from agentsession.process import logs
from agentsession.process.settings import Settings, SettingsError
from agentsession.process.wiring import LeaseLostError, run_replica

log = logging.getLogger("agentsession")


def main() -> int:
    logs.configure()
    try:
        _run(Settings.from_environment())
    except (SettingsError, LeaseLostError) as error:
        log.error("%s", error)
        return 1
    except Exception as error:
        log.exception("The operator is exiting because of an error: %s", error)
        return 1
    return 0


def _run(settings: Settings) -> None:
    # Libraries stay at WARNING: below that they log request bodies and URLs, which contain secrets.
    log.setLevel(settings.log_level)
    # With the defaults, a burst of watch events makes the garbage collector scan every session many times.
    gc.freeze()
    gc.set_threshold(10_000)
    with NamedTemporaryFile("w", suffix=".pem") as bundle:
        if settings.ca_bundle:
            # The bundle is set in the environment because the notification library has its own HTTP client.
            write_bundle(Path(bundle.name), settings.ca_bundle, base=os.environ.get("SSL_CERT_FILE"))
            os.environ.update(SSL_CERT_FILE=bundle.name, REQUESTS_CA_BUNDLE=bundle.name)
        uvloop.run(run_replica(settings))


if __name__ == "__main__":
    sys.exit(main())
