"""Reclaims the volumes of ended sessions now. The operator inspects each, and keeps any with unsaved work.

  kubectl agent cleanup                         delete each workspace whose work is all saved
  kubectl agent cleanup --discard fix-rounding  delete this one, even with unsaved work

Reclaiming a volume deletes the session's conversation. Pushed commits stay on the forge.
"""

import sys
from argparse import Namespace
from functools import partial

from agentsession.cli.errors import CliError, HttpStatusError
from agentsession.cli.kube.claims import MANAGED, WorkspaceClaim, by_session, list_workspaces
from agentsession.cli.kube.cluster import CLAIMS, SESSIONS, Cluster
from agentsession.cli.kube.parallel import map_parallel
from agentsession.cli.kube.watching import by_name, key, watch
from agentsession.cli.naming import LONGEST_NAME, nonce
from agentsession.cli.options import VerbParser, seconds, session_name
from agentsession.cli.render.terminal import note, say
from agentsession.domain.names import CLEANUP_REQUEST
from agentsession.domain.read_model.view import Json, has_ended, part


def configure(parser: VerbParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        type=session_name,
        metavar="SESSION",
        default=[],
        help="a session's or a workspace's name",
    )
    parser.add_all_namespaces()
    parser.add_flag("--discard", help="delete the named workspace with its unsaved work, after confirming")
    parser.add_flag("--yes", help="confirm --discard without being asked")
    parser.add_flag("--dry-run", help="only list the workspaces that would be inspected")
    parser.add_argument(
        "--timeout", type=seconds, default=300, help="how long to wait for inspections; by default 5m"
    )


def run(cluster: Cluster, options: Namespace) -> int:
    if options.discard and (len(options.names) != 1 or options.all_namespaces):
        raise CliError("--discard takes the name of one workspace. `kubectl agent workspaces` lists them.")
    namespace = None if options.all_namespaces else cluster.namespace
    if options.names:
        targets = list(
            map_parallel(partial(_find_workspace, cluster, namespace), dict.fromkeys(options.names))
        )
    else:
        targets = [each for each in list_workspaces(cluster, namespace) if each.retention]
    if not targets:
        note("There are no workspaces of ended sessions.")
    elif options.dry_run:
        for each in targets:
            action = "discarded" if options.discard else "inspected"
            say(f"{each.name} would be {action}. Unsaved: {each.unsaved}")
    elif options.discard:
        _discard(cluster, targets[0], options)
    else:
        return _reclaim(cluster, namespace, targets, options)
    return 0


def _find_workspace(cluster: Cluster, namespace: str | None, name: str) -> WorkspaceClaim:
    matches = list(list_workspaces(cluster, namespace, MANAGED | by_name(name)))
    if not matches and len(name) <= LONGEST_NAME:
        matches = list(list_workspaces(cluster, namespace, by_session(name)))
    released = [each for each in matches if each.retention]
    if not matches:
        raise CliError(f"There is no workspace {name}. `kubectl agent workspaces` lists them.")
    if not released:
        raise _in_use_error(matches[0])
    if len(released) > 1:
        raise CliError(
            f"{name} has several workspaces. Name one: {', '.join(each.name for each in released)}."
        )
    return released[0]


def _in_use_error(workspace: WorkspaceClaim) -> CliError:
    return CliError(
        f"Session {workspace.session} uses {workspace.name}. Kill it first, and let its pod stop."
    )


def _reclaim(
    cluster: Cluster, namespace: str | None, targets: list[WorkspaceClaim], options: Namespace
) -> int:
    """Asks the operator to inspect each workspace, and prints whether it then deleted or kept it."""
    request, pending, kept = nonce(8), {key(each.claim): each for each in targets}, 0
    query = MANAGED | (by_name(targets[0].name) if len(targets) == 1 else {})
    claims = watch(cluster, CLAIMS.path(namespace), query, options.timeout, transform=_only_metadata)
    for number, update in enumerate(claims):
        present = {key(claim): WorkspaceClaim(claim) for claim in update.present}
        if number == 0:  # Asking only after the first list means that the watch misses no deletion.
            pending = {name: each for name, each in pending.items() if name in present}
            list(map_parallel(partial(_request_inspection, cluster, request), pending.values()))
        for name in [*update.gone, *present]:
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
                note("To save the work, restore its session. To delete it, use `cleanup --discard NAME`.")
            return 1 if kept and options.names else 0
    raise CliError(
        f"Timed out with {len(pending)} workspace(s) not inspected yet. "
        "The operator continues: see `kubectl agent workspaces`."
    )


def _only_metadata(claim: Json) -> Json:
    return {"metadata": claim["metadata"] | {"managedFields": None}}


def _request_inspection(cluster: Cluster, request: str, workspace: WorkspaceClaim) -> None:
    try:
        cluster.patch(
            CLAIMS.path_of(workspace.claim), {"metadata": {"annotations": {CLEANUP_REQUEST: request}}}
        )
    except HttpStatusError as error:
        if error.status != 404:  # A 404 means that it has just been reclaimed, which the watch reports.
            raise


def _discard(cluster: Cluster, workspace: WorkspaceClaim, options: Namespace) -> None:
    name = options.names[0]
    _require_unused(cluster, workspace)
    if not options.yes:
        note(f"This deletes {workspace.name} for good. Unsaved: {workspace.unsaved}")
        note(f"Type {name} to confirm: ", end="")
        if sys.stdin.readline().strip().lower() not in (name, workspace.name):
            raise CliError("That is not the workspace's name. Nothing was deleted.")
        _require_unused(cluster, workspace)
    metadata = workspace.claim["metadata"]
    try:
        cluster.delete(CLAIMS.path_of(workspace.claim), {k: metadata[k] for k in ("uid", "resourceVersion")})
    except HttpStatusError as error:
        if error.status == 409:
            raise CliError(
                f"{workspace.name} changed meanwhile, so it was not deleted. Try again."
            ) from error
        raise
    say(f"{workspace.name} discarded")


def _require_unused(cluster: Cluster, workspace: WorkspaceClaim) -> None:
    """Checks the session as well as the claim, because the claim shows a restore only a moment later."""
    session = cluster.find(SESSIONS.path(workspace.namespace, workspace.session))
    if (
        session
        and not has_ended(session)
        and part(session, "workspace").get("claimName") in (None, workspace.name)
    ):
        raise _in_use_error(workspace)
