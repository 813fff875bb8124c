"""AgentProject: a repository, an agent, and the policy that its sessions run under."""

from datetime import date, timedelta
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from agentsession.domain.base import Duration, Model
from agentsession.domain.repository import Repository
from agentsession.domain.resources.agent import Agent
from agentsession.domain.resources.meta import Condition, Metadata
from agentsession.domain.resources.schema import BranchName, FreeForm, ObjectName, Quantity, keyed_by, rules
from agentsession.domain.states import Reaction

RepositoryUrl = Annotated[
    str,
    Field(
        max_length=500,
        json_schema_extra=rules(
            (
                r"self.matches('^(?i)(https?://[^/\\s]+/|ssh://[^/\\s]+/|[\\w.-]+@[^:/\\s]+:)[^\\s?#]+\\s*$')",
                "must look like https://HOST/OWNER/NAME",
            ),
            (
                "!self.matches('^(?i)https?://[^/]*:[^/]*@')",
                "must not hold a credential: put it in the Secret that secretName names",
            ),
        ),
    ),
]
Word = Annotated[str, Field(min_length=1, max_length=200)]
Script = Annotated[str, Field(max_length=16_000)]


class RepositorySpec(Model):
    url: RepositoryUrl
    """The repository's clone URL. An `ssh://` or `git@` address is accepted, but is reached over HTTPS."""
    secret_name: ObjectName
    """The Secret with the repository's credential, which the agent never gets. It has either the key `token`
    (and `username`, if the server needs one), or a GitHub App's `appID`, `installationID` and `privateKey`.
    The optional key `webhookSecret` turns webhooks on."""
    base_branch: BranchName | None = None
    """The branch that sessions start from and that their pull requests target. By default, the repository's
    default branch."""
    allowed_branches: Annotated[tuple[Word, ...], Field(max_length=50)] = ("agent/*",)
    """Shell patterns for the branches that sessions may push. The base branch is never allowed, even if it
    matches."""
    submodules: bool = False
    """Whether to check out submodules, recursively. List the private ones in `alsoReads`."""
    lfs: bool = False
    """Whether to fetch and push Git LFS objects."""
    filter: Annotated[str, Field(pattern=r"^(blob:none|blob:limit=[0-9]+[kmg]?|tree:0)$")] | None = None
    """A filter that makes the clone a partial clone: `blob:none`, `blob:limit=1m` or `tree:0`. Git fetches
    the omitted objects when it needs them."""
    also_reads: Annotated[tuple[RepositoryUrl, ...], Field(max_length=50)] = ()
    """The URLs of other repositories on the same host that the agent may fetch with the project's credential,
    such as private submodules."""

    @property
    def address(self) -> Repository:
        return Repository.parse(self.url)


class ForgeType(StrEnum):
    GITHUB = "github"
    GITEA = "gitea"
    NONE = "none"


class ForgeSpec(Model):
    type: ForgeType | None = None
    """The kind of forge that hosts the repository. With `none`, branches are pushed and no pull request is
    opened. By default `github` for github.com, and `none` for any other host."""
    url: Annotated[str, Field(max_length=500, pattern="^https?://[!-?A-~]+$")] | None = None
    """The forge's base URL. Set it only if the forge is not on the host of `repository.url`."""


class PullRequestSpec(Model):
    draft: bool = False
    """Whether to open pull requests as drafts."""
    labels: Annotated[tuple[Word, ...], Field(max_length=20)] = ()
    """Labels to put on each pull request. On Gitea, the labels must already exist."""
    title_prefix: Annotated[str, Field(max_length=50)] = ""
    """Text to put before the title of each pull request."""
    merge_method: Literal["squash", "merge", "rebase"] = "squash"
    """How a pull request is merged if the `approved-and-green` reaction has the action `auto-merge`."""
    review_bots: Annotated[tuple[Word, ...], Field(max_length=20)] = ()
    """The logins of bots whose comments on a pull request are sent to the agent."""


class SetupSpec(Model):
    once: Script = ""
    """A shell script that runs in a session's new clone before the agent starts. It is retried until it
    succeeds, and then never runs on that volume again."""
    every_start: Script = ""
    """A shell script that runs in the clone each time a pod starts, after `once` and before the agent. It may
    leave a server running in the background."""
    secret_name: ObjectName | None = None
    """A Secret whose keys become environment variables of the `once` script. It is used only while no agent
    has been given a message on the session's volume, and is never mounted in the agent's container."""


class WorkspaceSpec(Model):
    size: Quantity = "10Gi"
    """The size of each session's volume. Raising it also grows the volumes in use, if their storage class
    allows expansion."""
    storage_class_name: ObjectName | None = None
    """The StorageClass of new volumes. By default, the cluster's default class."""
    retain_for: Duration = timedelta(hours=24)
    """How long a volume is kept after its session has ended. A volume with unsaved work is kept past that
    time."""


class Timing(Model):
    probe_every: Duration = timedelta(seconds=5)
    """How often the operator probes a session that is `detecting`, to find out whether its agent is alive."""
    poll_every: Duration = timedelta(seconds=15)
    """How often the operator polls the forge for pull requests and labelled issues. A pull request that has
    not changed for 10 minutes is polled less often."""
    recent_activity: Duration = timedelta(seconds=60)
    """A session that has used up `limits.relaunches` is not terminated until this long after its agent was
    last active."""
    start_timeout: Duration = timedelta(minutes=10)
    """How long a session's start may make no progress before the session is `stuck`."""
    stall_after: Duration = timedelta(minutes=30)
    """How long a turn may make no progress before the session is `stuck`. It also limits how long a push, or
    the opening of a pull request, may keep failing."""
    pull_request_stall_after: Duration = timedelta(hours=2)
    """How long an idle session's pull request may stay `in_progress` without a change, as when a check hangs,
    before the session is `stuck`."""
    idle_after: Duration = timedelta(minutes=5)
    """How long an agent stays `ready` before `status.activity.state` shows it as `idle`."""
    hibernate_after: Duration = timedelta(minutes=10)
    """How long a session may be idle, or wait for a person, before its pod is stopped. It gets a new pod when
    the agent is needed again."""
    background_grace: Duration = timedelta(minutes=10)
    """How long a turn waits for a background process, such as a dev server, after the agent has stopped."""
    checks_grace: Duration = timedelta(minutes=2)
    """How long after a push a pull request that has no checks is treated as if its checks were pending."""
    end_after: Duration = timedelta(hours=24)
    """How long a session with no open pull request may be idle before it is terminated."""


class Action(StrEnum):
    SEND_TO_AGENT = "send-to-agent"
    NOTIFY = "notify"
    AUTO_MERGE = "auto-merge"
    NONE = "none"


class ReactionSpec(Model):
    action: Action | None = None
    """What to do when the reaction is triggered: send the problem to the agent, notify people, merge the pull
    request, or nothing."""
    attempts: Annotated[int, Field(ge=1, le=100)] | None = None
    """How many messages the reaction may send to the agent. If the problem remains after that, people are
    notified and no more are sent."""
    escalate_after: Duration | None = None
    """How long the agent may take to fix the problem. After that, people are notified and the reaction sends
    no more messages."""


DEFAULT_REACTIONS = dict.fromkeys(Reaction, ReactionSpec(action=Action.NOTIFY)) | {
    Reaction.CI_FAILED: ReactionSpec(action=Action.SEND_TO_AGENT, attempts=2),
    Reaction.CHANGES_REQUESTED: ReactionSpec(
        action=Action.SEND_TO_AGENT, escalate_after=timedelta(minutes=30)
    ),
    Reaction.BOT_COMMENTS: ReactionSpec(action=Action.SEND_TO_AGENT, escalate_after=timedelta(minutes=30)),
    Reaction.MERGE_CONFLICTS: ReactionSpec(action=Action.SEND_TO_AGENT, escalate_after=timedelta(minutes=15)),
    Reaction.AGENT_IDLE: ReactionSpec(action=Action.SEND_TO_AGENT, attempts=2),
}
SENDABLE = tuple(name for name, rule in DEFAULT_REACTIONS.items() if rule.action == Action.SEND_TO_AGENT)
"""The reactions that can send a message to the agent. The others can only notify or merge."""


def _action_only_for(action: Action, *names: Reaction) -> tuple[str, str]:
    """Returns the CEL rule, with its message, that allows `action` only for the named reactions."""
    rule = f"self.all(k, k in {[*map(str, names)]} || !has(self[k].action) || self[k].action != '{action}')"
    return rule, f"{action} is only for {', '.join(names)}"


_REACTION_RULES = rules(
    (f"self.all(k, k in {[*map(str, Reaction)]})", f"the reactions are {', '.join(Reaction)}"),
    _action_only_for(Action.SEND_TO_AGENT, *SENDABLE),
    _action_only_for(Action.AUTO_MERGE, Reaction.APPROVED_AND_GREEN),
)


class NotifySpec(Model):
    secret_name: ObjectName
    """The Secret whose key `urls` lists where notifications go, as one Apprise URL on each line."""


class Limits(Model):
    running: Annotated[int, Field(ge=0)] = 20
    """How many of the project's sessions may have a pod at the same time. Further sessions are queued."""
    relaunches: Annotated[int, Field(ge=0)] = 3
    """How many crashes in a row are followed by a new pod. One more crash terminates the session. A finished
    turn resets the count."""
    automatic_turns: Annotated[int, Field(ge=0)] = 10
    """How many turns reactions may start in a session, counted from a person's last message or restore."""
    working_time: Duration = timedelta(hours=4)
    """How long a session's agent may work, counted from a person's last message or restore. At the limit, the
    turn stops and the session is `stuck`."""
    cost_usd: Annotated[float, Field(gt=0, alias="costUSD")] = 25
    """How many US dollars a session's agent may spend, counted from a person's last message or restore. At
    the limit, the turn stops and the session is `stuck`. It applies only to agents that report their cost."""
    daily_cost_usd: Annotated[float, Field(gt=0, alias="dailyCostUSD")] = 500
    """How many US dollars all of the project's sessions may spend in one day (UTC). At the limit, running
    turns finish, and no new turn starts until the next day."""


class IntakeSpec(Model):
    label: Annotated[str, Field(max_length=100, pattern=r"[^ \t\r\n]")]
    """The label to watch for. An open issue becomes a session when someone with write access gives it this
    label."""


_HAS_FORGE = (
    "has(self.forge) && has(self.forge.type) ? self.forge.type != 'none' "
    ": self.repository.url.matches('(?i)[/@]github[.]com[:/]')"
)


class ProjectSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                f"!has(self.intake) || ({_HAS_FORGE})",
                "intake needs a forge: set forge.type to github or gitea",
            )
        )
    )

    repository: RepositorySpec
    """The repository that sessions work on."""
    agent: Agent
    """Which coding agent the sessions run, and its settings."""
    forge: ForgeSpec = ForgeSpec()
    """The forge (GitHub or Gitea) on which pull requests are opened and followed."""
    pull_request: PullRequestSpec = PullRequestSpec()
    """How pull requests are opened and merged."""
    setup: SetupSpec = SetupSpec()
    """Scripts that prepare a session's clone before the agent starts, for example by installing
    dependencies."""
    workspace: WorkspaceSpec = WorkspaceSpec()
    """The size, storage class and retention of each session's volume."""
    resources: FreeForm | None = None
    """The resource requests and limits of the agent's container. It replaces the default, which requests 250m
    CPU and 512Mi of memory, and limits memory to 4Gi."""
    pod_template: FreeForm | None = None
    """Pod `metadata` and `spec` to merge over each session's generated pod. Lists are merged by `name`, and
    volume mounts by `mountPath`."""
    timing: Timing = Timing()
    """Polling intervals and timeouts, each written like `90s` or `1h30m`."""
    reactions: Annotated[
        dict[Reaction, ReactionSpec], Field(max_length=len(Reaction), json_schema_extra=_REACTION_RULES)
    ] = {}
    """Overrides of the default reactions, by reaction name, such as `ci-failed`. A reaction is what the
    operator does about an event such as a failed check or a review. Fields that are left out keep their
    defaults."""
    notify: NotifySpec | None = None
    """Where to send notifications, such as when a session needs a person. If it is left out, none are
    sent."""
    limits: Limits = Limits()
    """Limits on running pods, relaunches, automatic turns, working time and cost."""
    intake: IntakeSpec | None = None
    """If set, issues with a given label become sessions. It needs a forge."""

    @property
    def forge_type(self) -> ForgeType:
        on_github = self.repository.address.origin == "https://github.com"
        return self.forge.type or (ForgeType.GITHUB if on_github else ForgeType.NONE)

    def reaction(self, name: Reaction) -> ReactionSpec:
        """Returns a reaction's settings: its defaults, with the project's overrides applied."""
        default, override = DEFAULT_REACTIONS[name], self.reactions.get(name)
        return default.replace(**{field: value for field, value in override or () if value is not None})


class Spending(Model):
    day: date
    """The day (UTC) that `costUSD` covers."""
    cost_usd: Annotated[str, Field(alias="costUSD")]
    """How many US dollars the project's sessions have spent on that day, including deleted sessions."""


class ProjectStatus(Model):
    observed_generation: int = -1
    """The `metadata.generation` that this status was computed from, or -1 if there is no status yet."""
    default_branch: str | None = None
    """The repository's default branch, as the forge last reported it."""
    spending: Spending | None = None
    """What the project's sessions have spent today. It counts towards `limits.dailyCostUSD`."""
    conditions: Annotated[tuple[Condition, ...], Field(json_schema_extra=keyed_by("type"))] = ()
    """The conditions `Ready` and `WithinBudget`, plus `ForgeWorking` if the project has a forge and
    `NotifyWorking` if it has `notify`."""


class AgentProject(Model):
    """A repository, an agent, and the policy that its sessions run under."""

    metadata: Metadata
    spec: ProjectSpec
    """The repository, the agent, and the settings that apply to all of the project's sessions."""
    status: ProjectStatus = ProjectStatus()
    """The project's health and spending, as the operator last observed them."""
