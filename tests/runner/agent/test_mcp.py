import pytest

from agentsession.domain.resources.agent import McpServer
from agentsession.runner.agent.mcp import describe
from agentsession.runner.failure import FailureError


@pytest.mark.parametrize("command", ["docs", "./docs"])
def test_a_command_is_found_in_the_path_or_the_clone(tmp_path, command):
    (tmp_path / "docs").touch(mode=0o755)
    found = describe(McpServer(name="docs", command=command), {}, tmp_path, str(tmp_path))
    assert found["command"] == str(tmp_path / "docs")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"command": "absent"}, "docs needs absent"),
        ({"url": "https://docs.example", "headers": [{"name": "A", "value": "${KEY}"}]}, "docs needs KEY"),
    ],
)
def test_a_missing_command_or_secret_key_is_named(tmp_path, fields, expected):
    with pytest.raises(FailureError, match=expected):
        describe(McpServer(name="docs", **fields), {}, tmp_path, str(tmp_path))
