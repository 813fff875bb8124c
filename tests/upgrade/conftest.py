"""Puts the latest release on the local cluster, and lends the test the cluster suite's fixtures."""

import pytest

from dev import release, up
from dev.process import DevError
from tests.cluster.conftest import (  # noqa: F401
    accounts,
    kubectl,
    new_project,
    operator,
    pytest_configure,
    pytest_runtest_makereport,
    pytest_runtest_setup,
)


@pytest.fixture(scope="session", autouse=True)
def released(tmp_path_factory):
    """The folder of the release's files. Afterwards the cluster runs the checkout, even after a failure."""
    folder = tmp_path_factory.mktemp("release")
    try:
        release.export(folder)
    except DevError as error:
        pytest.exit(str(error), returncode=1)
    up.up()  # Builds the images to upgrade to.
    try:
        up.up(folder)
        yield folder
    finally:
        up.up()
