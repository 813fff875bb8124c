"""Lists the volumes that outlive their sessions, and the unsaved work in each.

A `kept` volume may hold unsaved work, so the operator never deletes it. A `retained` one is deleted once
the project's `retainFor` has passed.
"""

from argparse import Namespace

from agentsession.cli.kube.claims import WorkspaceClaim, list_workspaces
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import VerbParser
from agentsession.cli.render.formats import FORMATS, print_list
from agentsession.cli.render.terminal import YELLOW, Cell, Table, age, note
from agentsession.domain.states import WorkspaceState


def configure(parser: VerbParser) -> None:
    parser.add_all_namespaces()
    parser.add_flag("-a", "--all", help="include the volumes of live sessions")
    parser.add_output(*FORMATS)


def run(cluster: Cluster, options: Namespace) -> None:
    every = list_workspaces(cluster, None if options.all_namespaces else cluster.namespace)
    found = sorted(
        (w for w in every if options.all or w.retention), key=lambda w: w.state != WorkspaceState.KEPT
    )
    if options.output:
        typed = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}  # The API omits these in a list.
        print_list((typed | each.claim for each in found), options.output)
    elif found:
        header: list[Cell] = ["NAMESPACE", "NAME", "SESSION", "STATE", "SIZE", "RELEASED", "UNSAVED"]
        Table().print(row[not options.all_namespaces :] for row in [header, *map(_row, found)])
    else:
        note("There are no workspaces of ended sessions.")


def _row(workspace: WorkspaceClaim) -> list[Cell]:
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
