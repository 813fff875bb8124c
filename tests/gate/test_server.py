import subprocess
import sys


def test_the_gate_does_not_import_pydantic():
    check = (
        "import sys, agentsession.gate.server, agentsession.domain.names; sys.exit('pydantic' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
