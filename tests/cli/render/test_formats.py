"""The formats for programs."""

import json

import pytest
import yaml

from tests.cli.samples import session


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_list_that_is_printed_item_by_item_is_one_document(api, agent, count):
    for number in range(count):
        api.add(session(f"s{number}", spec={"prompt": "null\n\n  two\n\n"}))
    listed = json.loads(out := agent("ls", "-o", "json").out)
    assert out == json.dumps(listed, indent=4) + "\n"
    assert listed == yaml.safe_load(agent("ls", "-o", "yaml").out)
    assert listed == {"apiVersion": "v1", "kind": "List", "items": api.all()}
