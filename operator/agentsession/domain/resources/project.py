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
    """The repository. An `ssh://` or `git@` address is reached over HTTPS."""
    secret_name: ObjectName
    """A Secret with the key `token` (and `username`, if the server needs one), or a GitHub App's `appID`,
    `installationID` and `privateKey`. Its `webhookSecret` switches webhooks on. The agent never gets it."""
    base_branch: BranchName | None = None
    """Where work starts and pull requests go. By default, the repository's default branch."""
    allowed_branches: Annotated[tuple[Word, ...], Field(max_length=50)] = ("agent/*",)
    """Shell patterns for the branches that sessions may push. The base branch is never allowed."""
    submodules: bool = False
    """Also check out submodules. List the private ones in `alsoReads`."""
    lfs: bool = False
    """Fetch and push Git LFS objects."""
    filter: Annotated[str, Field(pattern=r"^(blob:none|blob:limit=[0-9]+[kmg]?|tree:0)$")] | None = None
    """Make a partial clone, for example `blob:none`."""
    also_reads: Annotated[tuple[RepositoryUrl, ...], Field(max_length=50)] = ()
    """Other repositories on the same host that the agent may fetch with the project's credential."""

    @property
    def address(self) -> Repository:
        return Repository.parse(self.url)


class ForgeType(StrEnum):
    GITHUB = "github"
    GITEA = "gitea"
    NONE = "none"


class ForgeSpec(Model):
    type: ForgeType | None = None
    """By default `github` for github.com, and otherwise `none`: branches are pushed, and nothing more."""
    url: Annotated[str, Field(max_length=500, pattern="^https?://[!-?A-~]+$")] | None = None
    """The forge's address, where it is not the repository's host."""


class PullRequestSpec(Model):
    draft: bool = False
    """Open pull requests as drafts."""
    labels: Annotated[tuple[Word, ...], Field(max_length=20)] = ()
    """Labels for each pull request."""
    title_prefix: Annotated[str, Field(max_length=50)] = ""
    """Put before each title."""
    merge_method: Literal["squash", "merge", "rebase"] = "squash"
    """How `auto-merge` merges."""
    review_bots: Annotated[tuple[Word, ...], Field(max_length=20)] = ()
    """Logins of the bots whose comments go to the agent."""


class SetupSpec(Model):
    once: Script = ""
    """A shell script that runs in a new clone."""
    every_start: Script = ""
    """A shell script that runs each time a pod starts."""
    secret_name: ObjectName | None = None
    """A Secret whose keys become the environment of `once`. The agent never gets it."""


class WorkspaceSpec(Model):
    size: Quantity = "10Gi"
    """The size of each session's volume. Raising it grows the volumes in use, where the storage can."""
    storage_class_name: ObjectName | None = None
    """By default, the cluster's default class."""
    retain_for: Duration = timedelta(hours=24)
    """How long a volume outlives its session's end. One with unsaved work is kept regardless."""


class Timing(Model):
    probe_every: Duration = timedelta(seconds=5)
    """How often a session in doubt is probed."""
    poll_every: Duration = timedelta(seconds=15)
    """How often the forge is asked about lively pull requests."""
    recent_activity: Duration = timedelta(seconds=60)
    """An agent that was active this recently is not declared dead."""
    start_timeout: Duration = timedelta(minutes=10)
    """A start that makes no progress for this long is stuck."""
    stall_after: Duration = timedelta(minutes=30)
    """A turn that makes no progress for this long is stuck."""
    pull_request_stall_after: Duration = timedelta(hours=2)
    """A pull request whose checks hang for this long makes its idle session stuck."""
    idle_after: Duration = timedelta(minutes=5)
    """An agent that has been `ready` for this long is reported as `idle`."""
    hibernate_after: Duration = timedelta(minutes=10)
    """A session that rests for this long loses its pod until it is needed."""
    background_grace: Duration = timedelta(minutes=10)
    """How long a turn waits for a background process, such as a dev server, once the agent has stopped."""
    checks_grace: Duration = timedelta(minutes=2)
    """How long after a push the absence of checks counts as pending."""
    end_after: Duration = timedelta(hours=24)
    """An idle session with no open pull request ends after this long."""


class Action(StrEnum):
    SEND_TO_AGENT = "send-to-agent"
    NOTIFY = "notify"
    AUTO_MERGE = "auto-merge"
    NONE = "none"


class ReactionSpec(Model):
    action: Action | None = None
    """What to do."""
    attempts: Annotated[int, Field(ge=1, le=100)] | None = None
    """Tell a person, and stop sending, after this many messages."""
    escalate_after: Duration | None = None
    """Tell a person, and stop sending, once the agent has had the matter for this long."""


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


def _only(action: Action, *names: Reaction) -> tuple[str, str]:
    rule = f"self.all(k, k in {[*map(str, names)]} || !has(self[k].action) || self[k].action != '{action}')"
    return rule, f"{action} is only for {', '.join(names)}"


_REACTION_RULES = rules(
    (f"self.all(k, k in {[*map(str, Reaction)]})", f"the reactions are {', '.join(Reaction)}"),
    _only(Action.SEND_TO_AGENT, *SENDABLE),
    _only(Action.AUTO_MERGE, Reaction.APPROVED_AND_GREEN),
)


class NotifySpec(Model):
    secret_name: ObjectName
    """A Secret whose key `urls` holds Apprise URLs, one on each line."""


class Limits(Model):
    running: Annotated[int, Field(ge=0)] = 20
    """Sessions with a pod at one time. Others queue."""
    relaunches: Annotated[int, Field(ge=0)] = 3
    """New pods after crashes in a row, before the session is given up."""
    automatic_turns: Annotated[int, Field(ge=0)] = 10
    """Turns that reactions may start after a person's last message."""
    working_time: Duration = timedelta(hours=4)
    """How long the agent may work after a person's last message."""
    cost_usd: Annotated[float, Field(gt=0, alias="costUSD")] = 25
    """What the agent may spend after a person's last message."""
    daily_cost_usd: Annotated[float, Field(gt=0, alias="dailyCostUSD")] = 500
    """Once the project's sessions have spent this in a day (UTC), no new turn starts until the next."""


class IntakeSpec(Model):
    label: Annotated[str, Field(max_length=100, pattern=r"[^ \t\r\n]")]
    """An open issue becomes a session when someone with write access gives it this label."""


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
    """The coding agent."""
    forge: ForgeSpec = ForgeSpec()
    """Where pull requests are opened and followed."""
    pull_request: PullRequestSpec = PullRequestSpec()
    """How pull requests are opened and merged."""
    setup: SetupSpec = SetupSpec()
    """Scripts that prepare the clone."""
    workspace: WorkspaceSpec = WorkspaceSpec()
    """Each session's volume."""
    resources: FreeForm | None = None
    """Requests and limits of the agent's container. By default 250m CPU and 512Mi, limited to 4Gi."""
    pod_template: FreeForm | None = None
    """`metadata` and `spec` to merge over the generated pod. Lists merge by name."""
    timing: Timing = Timing()
    """Intervals and deadlines, written like `90s` or `1h30m`."""
    reactions: Annotated[
        dict[Reaction, ReactionSpec], Field(max_length=len(Reaction), json_schema_extra=_REACTION_RULES)
    ] = {}
    """Overrides of the default reactions, by name."""
    notify: NotifySpec | None = None
    """Where people are told."""
    limits: Limits = Limits()
    """Ceilings on pods, turns, time and money."""
    intake: IntakeSpec | None = None
    """Makes sessions from labelled issues."""

    @property
    def forge_type(self) -> ForgeType:
        on_github = self.repository.address.origin == "https://github.com"
        return self.forge.type or (ForgeType.GITHUB if on_github else ForgeType.NONE)

    def reaction(self, name: Reaction) -> ReactionSpec:
        default, override = DEFAULT_REACTIONS[name], self.reactions.get(name)
        return default.replace(**{field: value for field, value in override or () if value is not None})


class Spending(Model):
    day: date
    """The day, in UTC."""
    cost_usd: Annotated[str, Field(alias="costUSD")]
    """What was spent on that day."""


class ProjectStatus(Model):
    observed_generation: int = -1
    """The generation that this status describes."""
    default_branch: str | None = None
    """The repository's default branch, as the forge last gave it."""
    spending: Spending | None = None
    """What the project's sessions have spent today."""
    conditions: Annotated[tuple[Condition, ...], Field(json_schema_extra=keyed_by("type"))] = ()
    """`Ready`, and what it rests on."""


class AgentProject(Model):
    """A repository, an agent, and the policy that its sessions run under."""

    metadata: Metadata
    spec: ProjectSpec
    """What is wanted."""
    status: ProjectStatus = ProjectStatus()
    """What the operator has found."""
