import subprocess
import sys

from dev import generate
from dev.layout import ROOT

STALE = "run `make generate`"


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_the_crds_match_the_models(tmp_path):
    # In a process of its own: the generator must be the first to import the models.
    program = (
        "import pathlib, sys; from dev import crds; crds.FOLDER = pathlib.Path(sys.argv[1]); crds.main()"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT, check=True)
    assert contents(ROOT / "crds") == contents(tmp_path), STALE


def test_the_charts_crds_match_the_crds():
    expected = {path.name: text for path, text in generate.chart_crds().items()}
    assert contents(generate.CHART_CRDS) == expected, STALE


def test_the_plain_install_matches_the_chart():
    assert generate.INSTALL.read_text() == generate.plain_install(), STALE
