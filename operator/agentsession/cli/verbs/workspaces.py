"""Lists the volumes that outlive their sessions, with what is unsaved in each.

`kept` may hold unsaved work, and is never deleted by the operator. `retained` waits out `retainFor`.
"""

from argparse import Namespace

from agentsession.cli.kube.claims import Workspace, workspaces
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import Parser
from agentsession.cli.render.formats import FORMATS, print_list
from agentsession.cli.render.terminal import YELLOW, Cell, Table, age, note
from agentsession.domain.states import WorkspaceState


def configure(parser: Parser) -> None:
    parser.everywhere()
    parser.switch("-a", "--all", help="include those that live sessions use")
    parser.output(*FORMATS)


def run(cluster: Cluster, options: Namespace) -> None:
    every = workspaces(cluster, None if options.all_namespaces else cluster.namespace)
    found = sorted(
        (w for w in every if options.all or w.retention), key=lambda w: w.state != WorkspaceState.KEPT
    )
    if options.output:
        typed = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}  # A list's items leave these out.
        print_list((typed | each.claim for each in found), options.output)
    elif found:
        header: list[Cell] = ["NAMESPACE", "NAME", "SESSION", "STATE", "SIZE", "RELEASED", "UNSAVED"]
        Table().print(row[not options.all_namespaces :] for row in [header, *map(_row, found)])
    else:
        note("No workspace outlives its session here.")


def _row(workspace: Workspace) -> list[Cell]:
    released = workspace.retention.get("releasedAt")
    return [
        workspace.namespace,
        workspace.name,
        workspace.session,
        (workspace.state, YELLOW * (workspace.state == WorkspaceState.KEPT)),
        workspace.claim["spec"]["resources"]["requests"]["storage"],
        age(released) if released else "-",
        workspace.unsaved if workspace.retention else "-",
    ]
