import os
import traceback
from unittest.mock import patch

import pytest

from agentsession.process.settings import Settings, SettingsError

REQUIRED = {
    "AGENTSESSION_NAMESPACE": "ops",
    "AGENTSESSION_POD_NAME": "replica",
    "AGENTSESSION_POD_IP": "127.0.0.1",
    "AGENTSESSION_AGENT_IMAGE": "agent",
}
PROXY = "http://user:hunter2@proxy:3128"


def read(**changes):
    """Reads the settings from the required variables and these changes. None removes a variable."""
    variables = {name: value for name, value in (REQUIRED | changes).items() if value is not None}
    with patch.dict(os.environ, variables, clear=True):
        return Settings.from_environment()


def test_lists_and_objects_are_read_as_json_and_unknown_variables_are_ignored():
    settings = read(
        AGENTSESSION_WATCH_NAMESPACES='["shop", "2024"]',
        AGENTSESSION_NETWORK_POLICY='{"egress": []}',
        AGENTSESSION_LOG_LEVEL="debug",
        AGENTSESSION_PORT="tcp://service:8080",
    )
    assert (settings.watch_namespaces, settings.network_policy) == (("shop", "2024"), {"egress": []})
    assert (settings.log_level, settings.listen_port, settings.image_pull_secrets) == ("DEBUG", 8080, ())


def test_pods_get_the_proxy_variables_that_are_set_in_both_cases():
    settings = read(HTTPS_PROXY=PROXY, NO_PROXY="", http_proxy="not from the chart")
    assert settings.install.network == {"HTTPS_PROXY": PROXY, "https_proxy": PROXY}
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("AGENTSESSION_POD_NAME", None),
        ("AGENTSESSION_LISTEN_PORT", PROXY),
        ("AGENTSESSION_LISTEN_PORT", "70000"),
        ("AGENTSESSION_WATCH_NAMESPACES", "shop,bank"),
        ("AGENTSESSION_IMAGE_PULL_SECRETS", "[1]"),
        ("AGENTSESSION_NETWORK_POLICY", "[]"),
        ("AGENTSESSION_LOG_LEVEL", "loud"),
    ],
)
def test_the_error_for_a_bad_value_names_the_variable_and_hides_the_proxys_password(variable, value):
    with pytest.raises(SettingsError, match=f"{variable}: ") as caught:
        read(HTTPS_PROXY=PROXY, **{variable: value})
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
