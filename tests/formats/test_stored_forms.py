"""Each folder here holds what one release stored on a real cluster. Every later release must open it whole.

Never edit these files. A release that stores something new adds a folder, with `make formats`.
"""

import json
from pathlib import Path

import pytest

from agentsession.adapters.kubernetes.claims import claim_fact
from agentsession.adapters.link.key import LinkKey
from agentsession.decide.compose import decide
from agentsession.domain.facts import Facts
from agentsession.domain.names import OUTCOME, PLACEMENT, RETENTION, Key
from agentsession.domain.protocol.link import Guidance, token_hash
from agentsession.domain.resources.project import AgentProject
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.resources.status import Outcome
from agentsession.runner.layout import Layout
from agentsession.runner.state.journal import Journal, State

HERE = Path(__file__).parent


def each(pattern):
    paths = sorted(HERE.glob(f"*/{pattern}.json"))
    assert paths, pattern
    stored = [json.loads(path.read_text()) for path in paths]
    return pytest.mark.parametrize(
        "stored", stored, ids=[f"{path.parent.name}/{path.stem}" for path in paths]
    )


def lost(stored, opened, path=""):
    """The paths of stored values that were dropped or changed. New fields may have joined them."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        return [at for name in stored for at in lost(stored[name], opened.get(name), f"{path}.{name}")]
    if isinstance(stored, list) and isinstance(opened, list) and len(stored) == len(opened):
        return [at for pair in zip(stored, opened, strict=True) for at in lost(*pair, f"{path}[]")]
    return [] if stored == opened else [path]


def opens_whole(model, stored):
    opened = model.model_validate(stored)
    assert lost({part: stored[part] for part in ("spec", "status")}, opened.to_json()) == []
    return opened


@each("project*")
def test_a_project_opens_whole(stored):
    opens_whole(AgentProject, stored)


@each("session*")
def test_a_session_opens_whole_and_names_the_same_claim_and_branch(stored):
    session, workspace = opens_whole(AgentSession, stored), stored["status"]["workspace"]
    assert (session.identity, session.branch) == (workspace["claimName"], workspace["branch"])


@each("session-ended*")
def test_an_outcome_opens_whole_and_keeps_a_session_without_its_status_from_running_again(stored):
    text = stored["metadata"]["annotations"][OUTCOME]
    assert lost(json.loads(text), Outcome.model_validate_json(text).to_json()) == []

    restored = AgentSession.model_validate(stored | {"status": {}})
    status = decide(restored, None, Facts(), restored.metadata.creation_timestamp).status
    assert status.session.to_json() == stored["status"]["session"]


@each("claim*")
def test_a_claims_annotations_open_whole(stored):
    claim, annotations = claim_fact(stored), stored["metadata"]["annotations"]
    assert lost(json.loads(annotations[PLACEMENT]), claim.placement.to_json()) == []
    if RETENTION in annotations:  # A claim gets it when its session ends.
        assert lost(json.loads(annotations[RETENTION]), claim.retention.to_json()) == []


@each("journal*")
def test_a_volumes_journal_opens_whole(stored, tmp_path):
    (tmp_path / ".agentsession").mkdir()
    (tmp_path / ".agentsession" / "journal.json").write_text(json.dumps(stored))
    journal = Journal(Layout(volume=tmp_path), State(), lambda: None)
    journal.load()
    assert lost(stored, journal.state.to_json()) == []


def test_a_running_pod_still_knows_the_operators_token():
    token = LinkKey(b"secret").token(Key("shop", "task"), "nonce")
    assert token_hash(token) == "ef71e2f99cda6c111ee14aaff2853df2082157784c37148366eaac33ab5a449c"


def test_a_running_pod_still_understands_that_it_must_pause():
    sent = Guidance(paused=True).to_json()
    assert (sent["rest"], Guidance.model_validate({"rest": True}).paused) == (True, True)
