"""Reclaims the volumes of ended sessions now. The operator inspects each, and keeps any with unsaved work.

  kubectl agent cleanup                         every workspace whose work is all saved
  kubectl agent cleanup --discard fix-rounding  this one, whatever it holds

A reclaimed session's conversation is gone. What it pushed is not.
"""

import sys
from argparse import Namespace
from functools import partial

from agentsession.cli.errors import ApiError, CliError
from agentsession.cli.kube.claims import OURS, Workspace, of_session, workspaces
from agentsession.cli.kube.cluster import CLAIMS, SESSIONS, Cluster
from agentsession.cli.kube.parallel import at_once
from agentsession.cli.kube.watching import key, named, watch
from agentsession.cli.naming import LONGEST_NAME, nonce
from agentsession.cli.options import Parser, seconds, session_name
from agentsession.cli.render.terminal import note, say
from agentsession.domain.names import CLEANUP_REQUEST
from agentsession.domain.read_model.view import Json, has_ended, part


def configure(parser: Parser) -> None:
    parser.add_argument(
        "names", nargs="*", type=session_name, metavar="SESSION", default=[], help="or workspace"
    )
    parser.everywhere()
    parser.switch("--discard", help="delete the one named, with its unsaved work, after a confirmation")
    parser.switch("--yes", help="give that confirmation")
    parser.switch("--dry-run", help="only say which would be inspected")
    parser.add_argument(
        "--timeout", type=seconds, default=300, help="how long to wait for the inspections: 5m"
    )


def run(cluster: Cluster, options: Namespace) -> int:
    if options.discard and (len(options.names) != 1 or options.all_namespaces):
        raise CliError("--discard takes the name of one workspace. `kubectl agent workspaces` lists them.")
    namespace = None if options.all_namespaces else cluster.namespace
    if options.names:
        targets = list(at_once(partial(_named, cluster, namespace), dict.fromkeys(options.names)))
    else:
        targets = [each for each in workspaces(cluster, namespace) if each.retention]
    if not targets:
        note("No workspace outlives its session here.")
    elif options.dry_run:
        for each in targets:
            fate = "discarded" if options.discard else "inspected"
            say(f"{each.name} would be {fate}. Unsaved: {each.unsaved}")
    elif options.discard:
        _discard(cluster, targets[0], options)
    else:
        return _reclaim(cluster, namespace, targets, options)
    return 0


def _named(cluster: Cluster, namespace: str | None, name: str) -> Workspace:
    matches = list(workspaces(cluster, namespace, OURS | named(name)))
    if not matches and len(name) <= LONGEST_NAME:
        matches = list(workspaces(cluster, namespace, of_session(name)))
    released = [each for each in matches if each.retention]
    if not matches:
        raise CliError(f"There is no workspace {name}. `kubectl agent workspaces` lists them.")
    if not released:
        raise _in_use(matches[0])
    if len(released) > 1:
        raise CliError(
            f"{name} has several workspaces. Name one: {', '.join(each.name for each in released)}."
        )
    return released[0]


def _in_use(workspace: Workspace) -> CliError:
    return CliError(
        f"Session {workspace.session} uses {workspace.name}. Kill it first, and let its pod stop."
    )


def _reclaim(cluster: Cluster, namespace: str | None, targets: list[Workspace], options: Namespace) -> int:
    request, pending, kept = nonce(8), {key(each.claim): each for each in targets}, 0
    query = OURS | (named(targets[0].name) if len(targets) == 1 else {})
    claims = watch(cluster, CLAIMS.path(namespace), query, options.timeout, keep=_described)
    for number, changes in enumerate(claims):
        present = {key(claim): Workspace(claim) for claim in changes.present}
        if number == 0:  # Only now, so that no deletion can come before the watch.
            pending = {name: each for name, each in pending.items() if name in present}
            list(at_once(partial(_ask_for_an_inspection, cluster, request), pending.values()))
        for name in [*changes.gone, *present]:
            each = present.get(name)
            if name not in pending:
                continue
            if each is None or each.is_deleted:
                say(f"{pending.pop(name).name} reclaimed")
            elif not each.retention or each.retention.get("cleanupRequest") == request:
                kept += 1
                why = f"Unsaved: {each.unsaved}" if each.retention else "Its session was restored."
                say(f"{pending.pop(name).name} kept. {why}")
        if not pending:
            if kept:
                note("Restore a session to save its work, or give it up with `cleanup --discard NAME`.")
            return 1 if kept and options.names else 0
    raise CliError(
        f"{len(pending)} not inspected in time. The operator goes on: see `kubectl agent workspaces`."
    )


def _described(claim: Json) -> Json:
    return {"metadata": claim["metadata"] | {"managedFields": None}}


def _ask_for_an_inspection(cluster: Cluster, request: str, workspace: Workspace) -> None:
    try:
        cluster.patch(
            CLAIMS.path_of(workspace.claim), {"metadata": {"annotations": {CLEANUP_REQUEST: request}}}
        )
    except ApiError as error:
        if error.status != 404:  # Its time was up just now, which the watch will tell.
            raise


def _discard(cluster: Cluster, workspace: Workspace, options: Namespace) -> None:
    name = options.names[0]
    _require_unused(cluster, workspace)
    if not options.yes:
        note(f"This deletes {workspace.name} for good. Unsaved: {workspace.unsaved}")
        note(f"Type {name} to confirm: ", end="")
        if sys.stdin.readline().strip().lower() not in (name, workspace.name):
            raise CliError("That was not its name. Nothing was deleted.")
        _require_unused(cluster, workspace)
    metadata = workspace.claim["metadata"]
    try:
        cluster.delete(CLAIMS.path_of(workspace.claim), {k: metadata[k] for k in ("uid", "resourceVersion")})
    except ApiError as error:
        if error.status == 409:
            raise CliError(
                f"{workspace.name} changed meanwhile, so it was not deleted. Try again."
            ) from error
        raise
    say(f"{workspace.name} discarded")


def _require_unused(cluster: Cluster, workspace: Workspace) -> None:
    """Asks the session too: the claim learns of a restore a moment later."""
    session = cluster.find(SESSIONS.path(workspace.namespace, workspace.session))
    if (
        session
        and not has_ended(session)
        and part(session, "workspace").get("claimName") in (None, workspace.name)
    ):
        raise _in_use(workspace)
