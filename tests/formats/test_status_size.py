"""The largest status, worked out from the models, is within what docs/operations.md states."""

import re

from agentsession.domain.limits import MAX_MESSAGE, MAX_MESSAGES, MAX_PROMPT
from agentsession.domain.protocol.conversation import MAX_NOTE, MAX_SUMMARY
from agentsession.domain.resources.status import SessionStatus
from agentsession.domain.states import Reaction
from dev.layout import ROOT

ETCD_LIMIT = 1536 * 1024
NAME = 80
"""For a word, a number, a time, a digest or the name of an object."""
# What the deciders clip to, where the schema states no bound. A new list must be bounded, or be added here.
CLIPPED = {
    "session.message": MAX_NOTE,
    "activity.message": MAX_NOTE,
    "pr.url": 600,
    "pr.checks": 20,
    "pr.checks.name": 100,
    "pr.checks.url": 300,
    "workspace.branch": 250,
    "workspace.unsaved": 16,
    "workspace.unsaved.": 256,
    "outbox": 20,
    "outbox.title": 250,
    "outbox.text": MAX_SUMMARY,
    "result.summary": MAX_SUMMARY,
    "dependencies": 20,
    "dependencies.summary": 2000,
    "conditions": 4,
    "conditions.message": MAX_NOTE,
}
SCHEMA = SessionStatus.model_json_schema()


def largest(schema, path=""):
    """In characters of JSON."""
    if "$ref" in schema:
        return largest(SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]], path)
    if "anyOf" in schema:
        return max(largest(each, path) for each in schema["anyOf"])
    if "properties" in schema:
        fields = schema["properties"].items()
        return 2 + sum(len(name) + 4 + largest(each, f"{path}{name}.") for name, each in fields)
    if "additionalProperties" in schema:
        return len(Reaction) * (NAME + largest(schema["additionalProperties"], path))
    if "items" in schema:
        count = schema.get("maxItems") or CLIPPED[path[:-1]]
        return count * (1 + largest(schema["items"], path if "$ref" in schema["items"] else f"{path}."))
    return 2 + schema.get("maxLength", CLIPPED.get(path[:-1], NAME))


def test_the_largest_status_is_as_stated_and_fits_beside_the_largest_spec():
    manual = (ROOT / "docs" / "operations.md").read_text()
    stated = int(re.search(r"\| A session's status \| ([\d,]+) characters", manual)[1].replace(",", ""))
    assert 0.8 * stated < largest(SCHEMA) <= stated
    assert stated + MAX_PROMPT + MAX_MESSAGES * MAX_MESSAGE < ETCD_LIMIT
