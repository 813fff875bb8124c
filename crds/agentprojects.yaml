# Generated from the models by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentprojects.agentsession.dev
spec:
  group: agentsession.dev
  scope: Namespaced
  names:
    kind: AgentProject
    plural: agentprojects
    singular: agentproject
    shortNames:
    - agp
    categories:
    - agents
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Repository
      type: string
      jsonPath: .spec.repository.url
    - name: Agent
      type: string
      jsonPath: .spec.agent.type
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A repository, an agent, and the policy that its sessions run under.
        required:
        - spec
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              repository:
                properties:
                  url:
                    description: The repository's clone URL. An `ssh://` or `git@` address is accepted, but is reached
                      over HTTPS.
                    maxLength: 500
                    type: string
                    x-kubernetes-validations:
                    - message: must look like https://HOST/OWNER/NAME
                      rule: self.matches('^(?i)(https?://[^/\\s]+/|ssh://[^/\\s]+/|[\\w.-]+@[^:/\\s]+:)[^\\s?#]+\\s*$')
                    - message: 'must not hold a credential: put it in the Secret that secretName names'
                      rule: '!self.matches(''^(?i)https?://[^/]*:[^/]*@'')'
                  secretName:
                    description: The Secret with the repository's credential, which the agent never gets. It has
                      either the key `token` (and `username`, if the server needs one), or a GitHub App's `appID`,
                      `installationID` and `privateKey`. The optional key `webhookSecret` turns webhooks on.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  baseBranch:
                    maxLength: 200
                    pattern: ^[^\x00-\x20\x7f~^:?*\[\\]+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a valid git branch name
                      rule: '!self.matches(''^[-./]|\\.\\.|//|/\\.|\\.lock(/|$)|[./]$|@[{]|^@$|^refs/|^HEAD$'')'
                    description: The branch that sessions start from and that their pull requests target. By default,
                      the repository's default branch.
                  allowedBranches:
                    default:
                    - agent/*
                    description: Shell patterns for the branches that sessions may push. The base branch is never
                      allowed, even if it matches.
                    items:
                      maxLength: 200
                      minLength: 1
                      type: string
                    maxItems: 50
                    type: array
                  submodules:
                    default: false
                    description: Whether to check out submodules, recursively. List the private ones in `alsoReads`.
                    type: boolean
                  lfs:
                    default: false
                    description: Whether to fetch and push Git LFS objects.
                    type: boolean
                  filter:
                    pattern: ^(blob:none|blob:limit=[0-9]+[kmg]?|tree:0)$
                    type: string
                    description: 'A filter that makes the clone a partial clone: `blob:none`, `blob:limit=1m` or
                      `tree:0`. Git fetches the omitted objects when it needs them.'
                  alsoReads:
                    description: The URLs of other repositories on the same host that the agent may fetch with the
                      project's credential, such as private submodules.
                    items:
                      maxLength: 500
                      type: string
                      x-kubernetes-validations:
                      - message: must look like https://HOST/OWNER/NAME
                        rule: self.matches('^(?i)(https?://[^/\\s]+/|ssh://[^/\\s]+/|[\\w.-]+@[^:/\\s]+:)[^\\s?#]+\\s*$')
                      - message: 'must not hold a credential: put it in the Secret that secretName names'
                        rule: '!self.matches(''^(?i)https?://[^/]*:[^/]*@'')'
                    maxItems: 50
                    type: array
                required:
                - url
                - secretName
                type: object
                description: The repository that sessions work on.
              agent:
                properties:
                  type:
                    enum:
                    - claude-code
                    - codex
                    - gemini
                    - opencode
                    - custom
                    type: string
                    default: claude-code
                    description: Which coding agent to run. `custom` runs `command`, which can be any program that
                      speaks the Agent Client Protocol.
                  command:
                    items:
                      maxLength: 4000
                      type: string
                    maxItems: 50
                    minItems: 1
                    type: array
                    description: The program and arguments of a `custom` agent.
                  secretName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: A Secret whose keys become the agent's environment variables, such as ANTHROPIC_API_KEY.
                  image:
                    maxLength: 500
                    pattern: ^[!-~]+$
                    type: string
                    description: The image that the agent works in, such as the project's CI image. It needs glibc
                      and a shell. The runner and the agent are copied into the pod when it starts. By default,
                      the operator's agent image.
                  model:
                    maxLength: 200
                    type: string
                    description: The model that the agent uses. By default, the agent chooses.
                  env:
                    description: Extra environment variables for the agent and the setup scripts. The values are
                      taken literally.
                    items:
                      properties:
                        name:
                          description: The name of the environment variable or HTTP header.
                          maxLength: 200
                          pattern: ^[A-Za-z_][-A-Za-z0-9_]*$
                          type: string
                        value:
                          description: The value of the environment variable or HTTP header.
                          maxLength: 4000
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  instructions:
                    description: Standing instructions for the agent, which are put before the task of every session.
                    maxLength: 32000
                    type: string
                  mcpServers:
                    description: Model Context Protocol (MCP) servers whose tools the agent may use.
                    items:
                      properties:
                        name:
                          description: The name under which the agent sees this MCP server.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9_-]+$
                          type: string
                        command:
                          maxLength: 4000
                          type: string
                          description: The MCP server's program, which runs in the agent's container. Set either
                            `command` or `url`.
                        args:
                          description: The arguments for the MCP server's `command`.
                          items:
                            maxLength: 4000
                            type: string
                          maxItems: 50
                          type: array
                        env:
                          description: Environment variables for the MCP server's `command`. `${KEY}` in a value
                            is replaced by that key of the agent's Secret.
                          items:
                            properties:
                              name:
                                description: The name of the environment variable or HTTP header.
                                maxLength: 200
                                pattern: ^[A-Za-z_][-A-Za-z0-9_]*$
                                type: string
                              value:
                                description: The value of the environment variable or HTTP header.
                                maxLength: 4000
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 100
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        url:
                          maxLength: 4000
                          type: string
                          description: The URL of an MCP server that is reached over HTTP. Set either `command`
                            or `url`.
                        headers:
                          description: HTTP headers to send to the MCP server's `url`. `${KEY}` in a value is replaced
                            by that key of the agent's Secret.
                          items:
                            properties:
                              name:
                                description: The name of the environment variable or HTTP header.
                                maxLength: 200
                                pattern: ^[A-Za-z_][-A-Za-z0-9_]*$
                                type: string
                              value:
                                description: The value of the environment variable or HTTP header.
                                maxLength: 4000
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 100
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: give either a command or a url
                        rule: has(self.command) != has(self.url)
                    maxItems: 20
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  permissions:
                    default: allow
                    description: Who answers the agent's permission requests. With `allow`, all are granted. With
                      `ask`, the session waits for a person to answer each one.
                    enum:
                    - allow
                    - ask
                    type: string
                type: object
                x-kubernetes-validations:
                - message: command goes with type custom, and only with it
                  rule: (self.type == 'custom') == has(self.command)
                description: Which coding agent the sessions run, and its settings.
              forge:
                properties:
                  type:
                    enum:
                    - github
                    - gitea
                    - none
                    type: string
                    description: The kind of forge that hosts the repository. With `none`, branches are pushed and
                      no pull request is opened. By default `github` for github.com, and `none` for any other host.
                  url:
                    maxLength: 500
                    pattern: ^https?://[!-?A-~]+$
                    type: string
                    description: The forge's base URL. Set it only if the forge is not on the host of `repository.url`.
                type: object
                description: The forge (GitHub or Gitea) on which pull requests are opened and followed.
              pullRequest:
                properties:
                  draft:
                    default: false
                    description: Whether to open pull requests as drafts.
                    type: boolean
                  labels:
                    description: Labels to put on each pull request. On Gitea, the labels must already exist.
                    items:
                      maxLength: 200
                      minLength: 1
                      type: string
                    maxItems: 20
                    type: array
                  titlePrefix:
                    description: Text to put before the title of each pull request.
                    maxLength: 50
                    type: string
                  mergeMethod:
                    default: squash
                    description: How a pull request is merged if the `approved-and-green` reaction has the action
                      `auto-merge`.
                    enum:
                    - squash
                    - merge
                    - rebase
                    type: string
                  reviewBots:
                    description: The logins of bots whose comments on a pull request are sent to the agent.
                    items:
                      maxLength: 200
                      minLength: 1
                      type: string
                    maxItems: 20
                    type: array
                type: object
                description: How pull requests are opened and merged.
              setup:
                properties:
                  once:
                    description: A shell script that runs in a session's new clone before the agent starts. It is
                      retried until it succeeds, and then never runs on that volume again.
                    maxLength: 16000
                    type: string
                  everyStart:
                    description: A shell script that runs in the clone each time a pod starts, after `once` and
                      before the agent. It may leave a server running in the background.
                    maxLength: 16000
                    type: string
                  secretName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: A Secret whose keys become environment variables of the `once` script. It is used
                      only while no agent has been given a message on the session's volume, and is never mounted
                      in the agent's container.
                type: object
                description: Scripts that prepare a session's clone before the agent starts, for example by installing
                  dependencies.
              workspace:
                properties:
                  size:
                    default: 10Gi
                    description: The size of each session's volume. Raising it also grows the volumes in use, if
                      their storage class allows expansion.
                    maxLength: 20
                    pattern: ^[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])$
                    type: string
                  storageClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: The StorageClass of new volumes. By default, the cluster's default class.
                  retainFor:
                    default: 24h
                    description: How long a volume is kept after its session has ended. A volume with unsaved work
                      is kept past that time.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                type: object
                description: The size, storage class and retention of each session's volume.
              resources:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: The resource requests and limits of the agent's container. It replaces the default,
                  which requests 250m CPU and 512Mi of memory, and limits memory to 4Gi.
              podTemplate:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: Pod `metadata` and `spec` to merge over each session's generated pod. Lists are merged
                  by `name`, and volume mounts by `mountPath`.
              timing:
                properties:
                  probeEvery:
                    default: 5s
                    description: How often the operator probes a session that is `detecting`, to find out whether
                      its agent is alive.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  pollEvery:
                    default: 15s
                    description: How often the operator polls the forge for pull requests and labelled issues. A
                      pull request that has not changed for 10 minutes is polled less often.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  recentActivity:
                    default: 1m
                    description: A session that has used up `limits.relaunches` is not terminated until this long
                      after its agent was last active.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  startTimeout:
                    default: 10m
                    description: How long a session's start may make no progress before the session is `stuck`.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  stallAfter:
                    default: 30m
                    description: How long a turn may make no progress before the session is `stuck`. It also limits
                      how long a push, or the opening of a pull request, may keep failing.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  pullRequestStallAfter:
                    default: 2h
                    description: How long an idle session's pull request may stay `in_progress` without a change,
                      as when a check hangs, before the session is `stuck`.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  idleAfter:
                    default: 5m
                    description: How long an agent stays `ready` before `status.activity.state` shows it as `idle`.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  hibernateAfter:
                    default: 10m
                    description: How long a session may be idle, or wait for a person, before its pod is stopped.
                      It gets a new pod when the agent is needed again.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  backgroundGrace:
                    default: 10m
                    description: How long a turn waits for a background process, such as a dev server, after the
                      agent has stopped.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  checksGrace:
                    default: 2m
                    description: How long after a push a pull request that has no checks is treated as if its checks
                      were pending.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  endAfter:
                    default: 24h
                    description: How long a session with no open pull request may be idle before it is terminated.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                type: object
                description: Polling intervals and timeouts, each written like `90s` or `1h30m`.
              reactions:
                additionalProperties:
                  properties:
                    action:
                      enum:
                      - send-to-agent
                      - notify
                      - auto-merge
                      - none
                      type: string
                      description: 'What to do when the reaction is triggered: send the problem to the agent, notify
                        people, merge the pull request, or nothing.'
                    attempts:
                      maximum: 100
                      minimum: 1
                      type: integer
                      description: How many messages the reaction may send to the agent. If the problem remains
                        after that, people are notified and no more are sent.
                    escalateAfter:
                      pattern: ^([0-9]{1,6}[dhms]){1,4}$
                      type: string
                      description: How long the agent may take to fix the problem. After that, people are notified
                        and the reaction sends no more messages.
                  type: object
                description: Overrides of the default reactions, by reaction name, such as `ci-failed`. A reaction
                  is what the operator does about an event such as a failed check or a review. Fields that are left
                  out keep their defaults.
                maxProperties: 11
                type: object
                x-kubernetes-validations:
                - message: the reactions are ci-failed, changes-requested, bot-comments, merge-conflicts, agent-idle,
                    approved-and-green, agent-stuck, agent-needs-input, agent-exited, pr-closed, all-complete
                  rule: self.all(k, k in ['ci-failed', 'changes-requested', 'bot-comments', 'merge-conflicts', 'agent-idle',
                    'approved-and-green', 'agent-stuck', 'agent-needs-input', 'agent-exited', 'pr-closed', 'all-complete'])
                - message: send-to-agent is only for ci-failed, changes-requested, bot-comments, merge-conflicts,
                    agent-idle
                  rule: self.all(k, k in ['ci-failed', 'changes-requested', 'bot-comments', 'merge-conflicts', 'agent-idle']
                    || !has(self[k].action) || self[k].action != 'send-to-agent')
                - message: auto-merge is only for approved-and-green
                  rule: self.all(k, k in ['approved-and-green'] || !has(self[k].action) || self[k].action != 'auto-merge')
              notify:
                properties:
                  secretName:
                    description: The Secret whose key `urls` lists where notifications go, as one Apprise URL on
                      each line.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - secretName
                type: object
                description: Where to send notifications, such as when a session needs a person. If it is left out,
                  none are sent.
              limits:
                properties:
                  running:
                    default: 20
                    description: How many of the project's sessions may have a pod at the same time. Further sessions
                      are queued.
                    minimum: 0
                    type: integer
                  relaunches:
                    default: 3
                    description: How many crashes in a row are followed by a new pod. One more crash terminates
                      the session. A finished turn resets the count.
                    minimum: 0
                    type: integer
                  automaticTurns:
                    default: 10
                    description: How many turns reactions may start in a session, counted from a person's last message
                      or restore.
                    minimum: 0
                    type: integer
                  workingTime:
                    default: 4h
                    description: How long a session's agent may work, counted from a person's last message or restore.
                      At the limit, the turn stops and the session is `stuck`.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  costUSD:
                    default: 25
                    description: How many US dollars a session's agent may spend, counted from a person's last message
                      or restore. At the limit, the turn stops and the session is `stuck`. It applies only to agents
                      that report their cost.
                    exclusiveMinimum: true
                    minimum: 0
                    type: number
                  dailyCostUSD:
                    default: 500
                    description: How many US dollars all of the project's sessions may spend in one day (UTC). At
                      the limit, running turns finish, and no new turn starts until the next day.
                    exclusiveMinimum: true
                    minimum: 0
                    type: number
                type: object
                description: Limits on running pods, relaunches, automatic turns, working time and cost.
              intake:
                properties:
                  label:
                    description: The label to watch for. An open issue becomes a session when someone with write
                      access gives it this label.
                    maxLength: 100
                    pattern: '[^ \t\r\n]'
                    type: string
                required:
                - label
                type: object
                description: If set, issues with a given label become sessions. It needs a forge.
            required:
            - repository
            - agent
            type: object
            x-kubernetes-validations:
            - message: 'intake needs a forge: set forge.type to github or gitea'
              rule: '!has(self.intake) || (has(self.forge) && has(self.forge.type) ? self.forge.type != ''none''
                : self.repository.url.matches(''(?i)[/@]github[.]com[:/]''))'
            description: The repository, the agent, and the settings that apply to all of the project's sessions.
          status:
            properties:
              observedGeneration:
                description: The `metadata.generation` that this status was computed from, or -1 if there is no
                  status yet.
                type: integer
              defaultBranch:
                type: string
                description: The repository's default branch, as the forge last reported it.
              spending:
                properties:
                  day:
                    description: The day (UTC) that `costUSD` covers.
                    format: date
                    type: string
                  costUSD:
                    description: How many US dollars the project's sessions have spent on that day, including deleted
                      sessions.
                    type: string
                required:
                - day
                - costUSD
                type: object
                description: What the project's sessions have spent today. It counts towards `limits.dailyCostUSD`.
              conditions:
                description: The conditions `Ready` and `WithinBudget`, plus `ForgeWorking` if the project has a
                  forge and `NotifyWorking` if it has `notify`.
                items:
                  properties:
                    type:
                      description: The name of the condition, such as `Ready`.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: Why the condition has this status, as one word in CamelCase.
                      type: string
                    message:
                      description: Why the condition has this status, as text for people. It may be empty.
                      type: string
                    lastTransitionTime:
                      description: When the condition's status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
                      description: The `metadata.generation` that the condition was computed from.
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
            description: The project's health and spending, as the operator last observed them.
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic
