# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    pod-security.kubernetes.io/enforce: restricted
  name: agentsession
---
# Source: agentsession/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agentsession
  namespace: "agentsession"
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
spec:
  maxUnavailable: 1
  # A replica that is broken must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: agentsession
      app.kubernetes.io/instance: "agentsession"

---
# Source: agentsession/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agentsession
  namespace: "agentsession"
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
---
# Source: agentsession/templates/crds/agentprojects.yaml
# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentprojects.agentsession.dev
  annotations:
    helm.sh/resource-policy: keep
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
                    description: The repository. An `ssh://` or `git@` address is reached over HTTPS.
                    maxLength: 500
                    type: string
                    x-kubernetes-validations:
                    - message: must look like https://HOST/OWNER/NAME
                      rule: self.matches('^(?i)(https?://[^/\\s]+/|ssh://[^/\\s]+/|[\\w.-]+@[^:/\\s]+:)[^\\s?#]+\\s*$')
                    - message: 'must not hold a credential: put it in the Secret that secretName names'
                      rule: '!self.matches(''^(?i)https?://[^/]*:[^/]*@'')'
                  secretName:
                    description: A Secret with the key `token` (and `username`, if the server needs one), or a GitHub
                      App's `appID`, `installationID` and `privateKey`. Its `webhookSecret` switches webhooks on.
                      The agent never gets it.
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
                    description: Where work starts and pull requests go. By default, the repository's default branch.
                  allowedBranches:
                    default:
                    - agent/*
                    description: Shell patterns for the branches that sessions may push. The base branch is never
                      allowed.
                    items:
                      maxLength: 200
                      minLength: 1
                      type: string
                    maxItems: 50
                    type: array
                  submodules:
                    default: false
                    description: Also check out submodules. List the private ones in `alsoReads`.
                    type: boolean
                  lfs:
                    default: false
                    description: Fetch and push Git LFS objects.
                    type: boolean
                  filter:
                    pattern: ^(blob:none|blob:limit=[0-9]+[kmg]?|tree:0)$
                    type: string
                    description: Make a partial clone, for example `blob:none`.
                  alsoReads:
                    description: Other repositories on the same host that the agent may fetch with the project's
                      credential.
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
                    description: The agent. `custom` is any program that speaks the Agent Client Protocol.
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
                    description: A Secret whose keys become the agent's environment, such as ANTHROPIC_API_KEY.
                  image:
                    maxLength: 500
                    pattern: ^[!-~]+$
                    type: string
                    description: Any glibc image with the project's toolchain. The runner and the agent are brought
                      into it.
                  model:
                    maxLength: 200
                    type: string
                    description: The model. By default, the agent's own choice.
                  env:
                    description: More environment for the agent and the setup scripts.
                    items:
                      properties:
                        name:
                          description: Its name.
                          maxLength: 200
                          pattern: ^[A-Za-z_][-A-Za-z0-9_]*$
                          type: string
                        value:
                          description: Its value.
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
                    description: Put before every task.
                    maxLength: 32000
                    type: string
                  mcpServers:
                    description: MCP servers for the agent.
                    items:
                      properties:
                        name:
                          description: The name that the agent knows it by.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9_-]+$
                          type: string
                        command:
                          maxLength: 4000
                          type: string
                          description: A program to run in the agent's container.
                        args:
                          description: The program's arguments.
                          items:
                            maxLength: 4000
                            type: string
                          maxItems: 50
                          type: array
                        env:
                          description: The program's environment. `${KEY}` in a value stands for that key of the
                            agent's Secret.
                          items:
                            properties:
                              name:
                                description: Its name.
                                maxLength: 200
                                pattern: ^[A-Za-z_][-A-Za-z0-9_]*$
                                type: string
                              value:
                                description: Its value.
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
                          description: The address of an HTTP server.
                        headers:
                          description: Headers for that server. `${KEY}` in a value stands for that key of the agent's
                            Secret.
                          items:
                            properties:
                              name:
                                description: Its name.
                                maxLength: 200
                                pattern: ^[A-Za-z_][-A-Za-z0-9_]*$
                                type: string
                              value:
                                description: Its value.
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
                    description: With `ask`, a person answers the agent's permission requests.
                    enum:
                    - allow
                    - ask
                    type: string
                type: object
                x-kubernetes-validations:
                - message: command goes with type custom, and only with it
                  rule: (self.type == 'custom') == has(self.command)
                description: The coding agent.
              forge:
                properties:
                  type:
                    enum:
                    - github
                    - gitea
                    - none
                    type: string
                    description: 'By default `github` for github.com, and otherwise `none`: branches are pushed,
                      and nothing more.'
                  url:
                    maxLength: 500
                    pattern: ^https?://[!-?A-~]+$
                    type: string
                    description: The forge's address, where it is not the repository's host.
                type: object
                description: Where pull requests are opened and followed.
              pullRequest:
                properties:
                  draft:
                    default: false
                    description: Open pull requests as drafts.
                    type: boolean
                  labels:
                    description: Labels for each pull request.
                    items:
                      maxLength: 200
                      minLength: 1
                      type: string
                    maxItems: 20
                    type: array
                  titlePrefix:
                    description: Put before each title.
                    maxLength: 50
                    type: string
                  mergeMethod:
                    default: squash
                    description: How `auto-merge` merges.
                    enum:
                    - squash
                    - merge
                    - rebase
                    type: string
                  reviewBots:
                    description: Logins of the bots whose comments go to the agent.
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
                    description: A shell script that runs in a new clone.
                    maxLength: 16000
                    type: string
                  everyStart:
                    description: A shell script that runs each time a pod starts.
                    maxLength: 16000
                    type: string
                  secretName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: A Secret whose keys become the environment of `once`. The agent never gets it.
                type: object
                description: Scripts that prepare the clone.
              workspace:
                properties:
                  size:
                    default: 10Gi
                    description: The size of each session's volume. Raising it grows the volumes in use, where the
                      storage can.
                    maxLength: 20
                    pattern: ^[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])$
                    type: string
                  storageClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: By default, the cluster's default class.
                  retainFor:
                    default: 24h
                    description: How long a volume outlives its session's end. One with unsaved work is kept regardless.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                type: object
                description: Each session's volume.
              resources:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: Requests and limits of the agent's container. By default 250m CPU and 512Mi, limited
                  to 4Gi.
              podTemplate:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: '`metadata` and `spec` to merge over the generated pod. Lists merge by name.'
              timing:
                properties:
                  probeEvery:
                    default: 5s
                    description: How often a session in doubt is probed.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  pollEvery:
                    default: 15s
                    description: How often the forge is asked about lively pull requests.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  recentActivity:
                    default: 1m
                    description: An agent that was active this recently is not declared dead.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  startTimeout:
                    default: 10m
                    description: A start that makes no progress for this long is stuck.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  stallAfter:
                    default: 30m
                    description: A turn that makes no progress for this long is stuck.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  pullRequestStallAfter:
                    default: 2h
                    description: A pull request whose checks hang for this long makes its idle session stuck.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  idleAfter:
                    default: 5m
                    description: An agent that has been `ready` for this long is reported as `idle`.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  hibernateAfter:
                    default: 10m
                    description: A session that rests for this long loses its pod until it is needed.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  backgroundGrace:
                    default: 10m
                    description: How long a turn waits for a background process, such as a dev server, once the
                      agent has stopped.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  checksGrace:
                    default: 2m
                    description: How long after a push the absence of checks counts as pending.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  endAfter:
                    default: 24h
                    description: An idle session with no open pull request ends after this long.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                type: object
                description: Intervals and deadlines, written like `90s` or `1h30m`.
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
                      description: What to do.
                    attempts:
                      maximum: 100
                      minimum: 1
                      type: integer
                      description: Tell a person, and stop sending, after this many messages.
                    escalateAfter:
                      pattern: ^([0-9]{1,6}[dhms]){1,4}$
                      type: string
                      description: Tell a person, and stop sending, once the agent has had the matter for this long.
                  type: object
                description: Overrides of the default reactions, by name.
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
                    description: A Secret whose key `urls` holds Apprise URLs, one on each line.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - secretName
                type: object
                description: Where people are told.
              limits:
                properties:
                  running:
                    default: 20
                    description: Sessions with a pod at one time. Others queue.
                    minimum: 0
                    type: integer
                  relaunches:
                    default: 3
                    description: New pods after crashes in a row, before the session is given up.
                    minimum: 0
                    type: integer
                  automaticTurns:
                    default: 10
                    description: Turns that reactions may start after a person's last message.
                    minimum: 0
                    type: integer
                  workingTime:
                    default: 4h
                    description: How long the agent may work after a person's last message.
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                  costUSD:
                    default: 25
                    description: What the agent may spend after a person's last message.
                    exclusiveMinimum: true
                    minimum: 0
                    type: number
                  dailyCostUSD:
                    default: 500
                    description: Once the project's sessions have spent this in a day (UTC), no new turn starts
                      until the next.
                    exclusiveMinimum: true
                    minimum: 0
                    type: number
                type: object
                description: Ceilings on pods, turns, time and money.
              intake:
                properties:
                  label:
                    description: An open issue becomes a session when someone with write access gives it this label.
                    maxLength: 100
                    pattern: '[^ \t\r\n]'
                    type: string
                required:
                - label
                type: object
                description: Makes sessions from labelled issues.
            required:
            - repository
            - agent
            type: object
            x-kubernetes-validations:
            - message: 'intake needs a forge: set forge.type to github or gitea'
              rule: '!has(self.intake) || (has(self.forge) && has(self.forge.type) ? self.forge.type != ''none''
                : self.repository.url.matches(''(?i)[/@]github[.]com[:/]''))'
            description: What is wanted.
          status:
            properties:
              observedGeneration:
                description: The generation that this status describes.
                type: integer
              defaultBranch:
                type: string
                description: The repository's default branch, as the forge last gave it.
              spending:
                properties:
                  day:
                    description: The day, in UTC.
                    format: date
                    type: string
                  costUSD:
                    description: What was spent on that day.
                    type: string
                required:
                - day
                - costUSD
                type: object
                description: What the project's sessions have spent today.
              conditions:
                description: '`Ready`, and what it rests on.'
                items:
                  properties:
                    type:
                      type: string
                    status:
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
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
            description: What the operator has found.
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic

---
# Source: agentsession/templates/crds/agentsessions.yaml
# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentsessions.agentsession.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: agentsession.dev
  scope: Namespaced
  names:
    kind: AgentSession
    plural: agentsessions
    singular: agentsession
    shortNames:
    - ags
    categories:
    - agents
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    selectableFields:
    - jsonPath: .spec.project
    - jsonPath: .status.session.state
    additionalPrinterColumns:
    - name: Project
      type: string
      jsonPath: .spec.project
    - name: State
      type: string
      jsonPath: .status.session.state
    - name: Reason
      type: string
      jsonPath: .status.session.reason
    - name: PR
      type: string
      jsonPath: .status.pr.state
    - name: PR-Reason
      type: string
      jsonPath: .status.pr.reason
    - name: Runtime
      type: string
      jsonPath: .status.runtime.state
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: URL
      type: string
      jsonPath: .status.pr.url
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.session.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: One task for one coding agent, from prompt to merged pull request.
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name has at most 63 characters
          rule: size(self.metadata.name) <= 63
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              project:
                description: The AgentProject, in this namespace. Immutable.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              prompt:
                maxLength: 100000
                pattern: '[^ \t\r\n]'
                type: string
                description: The task. Immutable.
              issue:
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a positive number, or a text of at most 2000 characters
                  rule: 'type(self) == int ? self > 0 : size(self) > 0 && size(self) <= 2000'
                description: An issue's number, whose title and text join the task, or any other reference as text.
                  Immutable.
              branch:
                maxLength: 200
                pattern: ^[^\x00-\x20\x7f~^:?*\[\\]+$
                type: string
                x-kubernetes-validations:
                - message: must be a valid git branch name
                  rule: '!self.matches(''^[-./]|\\.\\.|//|/\\.|\\.lock(/|$)|[./]$|@[{]|^@$|^refs/|^HEAD$'')'
                description: The branch to push. By default `agent/<name>-<task hash>`. Immutable.
              baseBranch:
                maxLength: 200
                pattern: ^[^\x00-\x20\x7f~^:?*\[\\]+$
                type: string
                x-kubernetes-validations:
                - message: must be a valid git branch name
                  rule: '!self.matches(''^[-./]|\\.\\.|//|/\\.|\\.lock(/|$)|[./]$|@[{]|^@$|^refs/|^HEAD$'')'
                description: Where work starts and the pull request goes. By default, the project's. Immutable.
              doneWhen:
                enum:
                - Merged
                - Mergeable
                - TurnEnds
                type: string
                description: What makes the session complete. By default `Merged`, or `TurnEnds` where there is
                  no forge.
              allowEmpty:
                default: false
                description: A turn that changes nothing completes the session.
                type: boolean
              state:
                enum:
                - Running
                - Suspended
                - Held
                - Killed
                type: string
                default: Running
                description: '`Suspended` stops the pod, `Held` keeps it while the agent rests, and `Killed` ends
                  the session.'
              restores:
                default: 0
                description: Raise it to reopen an ended session.
                minimum: 0
                type: integer
              messages:
                description: 'For the agent: each is delivered once, in order. Delivered ones may be removed.'
                items:
                  properties:
                    id:
                      description: Names the message. Each id is delivered once.
                      maxLength: 63
                      minLength: 1
                      type: string
                    text:
                      maxLength: 16000
                      minLength: 1
                      type: string
                      description: What to tell the agent.
                    interrupt:
                      default: false
                      description: Cancel the turn under way first.
                      type: boolean
                    request:
                      maxLength: 63
                      type: string
                      description: The id of the permission request to answer, from `status.activity.request`.
                    answer:
                      enum:
                      - allow
                      - deny
                      type: string
                      description: The answer to that request.
                  required:
                  - id
                  type: object
                  x-kubernetes-validations:
                  - message: request and answer go together
                    rule: has(self.request) == has(self.answer)
                  - message: give either a text, or a request and its answer
                    rule: has(self.text) != has(self.answer)
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - id
                x-kubernetes-list-type: map
              requestedBy:
                maxLength: 100
                pattern: ^@?[-A-Za-z0-9_.]+$
                type: string
                description: A forge login, assigned to the pull request and named in notifications.
              dependsOn:
                description: Sessions in this namespace that must be complete, and merged, before this one starts.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  type: string
                maxItems: 20
                type: array
              ttlAfterEnd:
                pattern: ^([0-9]{1,6}[dhms]){1,4}$
                type: string
                description: Delete the session this long after it ends. Leave it out where a GitOps tool would
                  apply it again.
            required:
            - project
            type: object
            x-kubernetes-validations:
            - message: give a prompt, an issue or both
              rule: has(self.prompt) || has(self.issue)
            - message: 'project is immutable: make a new session'
              rule: 'has(self.project) ? has(oldSelf.project) && self.project == oldSelf.project : !has(oldSelf.project)'
            - message: 'prompt is immutable: make a new session'
              rule: 'has(self.prompt) ? has(oldSelf.prompt) && self.prompt == oldSelf.prompt : !has(oldSelf.prompt)'
            - message: 'issue is immutable: make a new session'
              rule: 'has(self.issue) ? has(oldSelf.issue) && self.issue == oldSelf.issue : !has(oldSelf.issue)'
            - message: 'branch is immutable: make a new session'
              rule: 'has(self.branch) ? has(oldSelf.branch) && self.branch == oldSelf.branch : !has(oldSelf.branch)'
            - message: 'baseBranch is immutable: make a new session'
              rule: 'has(self.baseBranch) ? has(oldSelf.baseBranch) && self.baseBranch == oldSelf.baseBranch : !has(oldSelf.baseBranch)'
            description: What is wanted.
          status:
            properties:
              version:
                description: The format of this status.
                type: integer
              observedGeneration:
                description: The generation that this status describes.
                type: integer
              session:
                properties:
                  state:
                    enum:
                    - not_started
                    - working
                    - idle
                    - needs_input
                    - stuck
                    - detecting
                    - done
                    - terminated
                    type: string
                    description: The canonical state.
                  reason:
                    description: Why.
                    enum:
                    - spawn_requested
                    - waking
                    - relaunching
                    - restored
                    - project_missing
                    - queued
                    - awaiting_branch
                    - awaiting_dependency
                    - daily_budget_spent
                    - project_not_ready
                    - forge_unavailable
                    - earlier_pod
                    - quota_exceeded
                    - pod_refused
                    - unschedulable
                    - image_unavailable
                    - pod_starting
                    - cloning
                    - clone_failed
                    - repository_changed
                    - setup
                    - setup_failed
                    - agent_starting
                    - start_failed
                    - task_in_progress
                    - fixing_ci
                    - resolving_review
                    - resolving_conflicts
                    - turn_ended
                    - no_changes
                    - unsaved_work
                    - push_failed
                    - pr_not_opened
                    - suspended
                    - held
                    - merged_waiting_decision
                    - pr_closed
                    - permission_requested
                    - branch_refused
                    - forge_required
                    - dependency_failed
                    - no_progress
                    - pr_stalled
                    - limit_reached
                    - auth_rejected
                    - access_denied
                    - credit_exhausted
                    - request_too_large
                    - provider_limit
                    - disk_full
                    - turn_cut_off
                    - agent_error
                    - probe_failure
                    - node_unreachable
                    - pod_stopping
                    - runtime_lost
                    - agent_process_exited
                    - turn_complete
                    - mergeable
                    - nothing_to_change
                    - manually_killed
                    - auto_cleanup
                    - pr_merged
                    - error_in_process
                    type: string
                  since:
                    description: When the state was entered.
                    format: date-time
                    type: string
                  message:
                    type: string
                    description: The cause in words, and what a person can do.
                required:
                - state
                - reason
                - since
                type: object
                description: The session as a whole.
              pr:
                properties:
                  state:
                    enum:
                    - none
                    - open
                    - merged
                    - closed
                    type: string
                    description: The state on the forge.
                  reason:
                    enum:
                    - not_created
                    - cleared_on_restore
                    - no_changes
                    - ci_failing
                    - changes_requested
                    - merge_conflicts
                    - merge_ready
                    - approved
                    - review_pending
                    - in_progress
                    - merged
                    - closed_unmerged
                    type: string
                    description: For an open one, what most stands between it and a merge.
                  number:
                    type: integer
                    description: Its number.
                  url:
                    type: string
                    description: Its page.
                  headSha:
                    type: string
                    description: Its head commit.
                  base:
                    type: string
                    description: Its base branch. A later pull request of the session is opened on it too.
                  since:
                    format: date-time
                    type: string
                    description: When the head commit or the reason last changed.
                  headSince:
                    format: date-time
                    type: string
                    description: When the head commit was first seen.
                  draft:
                    type: boolean
                    description: Whether it is a draft.
                  checks:
                    items:
                      properties:
                        name:
                          description: The check's name.
                          type: string
                        state:
                          description: '`passed`, `pending` or `failed`.'
                          type: string
                        url:
                          type: string
                          description: Its page.
                      required:
                      - name
                      - state
                      type: object
                    type: array
                    description: The head commit's checks, failed ones first, at most 20.
                  inherited:
                    type: boolean
                    description: It was opened for another task on the same branch, so it doesn't show that this
                      one was done.
                  hadChecks:
                    type: boolean
                    description: Whether any head so far had checks.
                  carries:
                    type: string
                    description: The agent's latest commit that was seen as the head.
                  endedAtDelivery:
                    type: integer
                    description: How many deliveries there had been when it was merged or closed.
                type: object
                description: The pull request.
              runtime:
                properties:
                  state:
                    enum:
                    - unknown
                    - alive
                    - exited
                    - missing
                    - probe_failed
                    type: string
                    description: The state of the pod and the agent's process.
                  reason:
                    enum:
                    - no_pod
                    - starting
                    - process_running
                    - probe_error
                    - agent_exited
                    - crashed
                    - out_of_memory
                    - disrupted
                    - pod_gone
                    - hibernated
                    - suspended
                    - finished
                    type: string
                    description: Why.
                  since:
                    format: date-time
                    type: string
                    description: When the reason last changed.
                  podName:
                    type: string
                    description: The pod's fixed name.
                  podUid:
                    type: string
                    description: The latest pod in which the agent was seen alive, or that died.
                  crashes:
                    description: Crashes since the last finished turn.
                    type: integer
                  revision:
                    type: string
                    description: A digest of the settings that this pod was made from.
                  lastDeath:
                    properties:
                      reason:
                        enum:
                        - no_pod
                        - starting
                        - process_running
                        - probe_error
                        - agent_exited
                        - crashed
                        - out_of_memory
                        - disrupted
                        - pod_gone
                        - hibernated
                        - suspended
                        - finished
                        type: string
                        description: What ended the pod.
                      message:
                        description: The kubelet's or the runner's words.
                        maxLength: 1000
                        type: string
                    required:
                    - reason
                    type: object
                    description: How the latest pod died, until the next one has started. Its agent is told.
                type: object
                description: The pod and the agent's process.
              activity:
                properties:
                  state:
                    enum:
                    - active
                    - ready
                    - idle
                    - waiting_input
                    - blocked
                    - exited
                    type: string
                    description: What the agent is doing.
                  since:
                    description: Since when.
                    format: date-time
                    type: string
                  source:
                    description: Who said so. The operator says only that the agent has exited.
                    enum:
                    - agent
                    - operator
                    type: string
                  blocker:
                    description: Why it is blocked.
                    enum:
                    - spawn_requested
                    - waking
                    - relaunching
                    - restored
                    - project_missing
                    - queued
                    - awaiting_branch
                    - awaiting_dependency
                    - daily_budget_spent
                    - project_not_ready
                    - forge_unavailable
                    - earlier_pod
                    - quota_exceeded
                    - pod_refused
                    - unschedulable
                    - image_unavailable
                    - pod_starting
                    - cloning
                    - clone_failed
                    - repository_changed
                    - setup
                    - setup_failed
                    - agent_starting
                    - start_failed
                    - task_in_progress
                    - fixing_ci
                    - resolving_review
                    - resolving_conflicts
                    - turn_ended
                    - no_changes
                    - unsaved_work
                    - push_failed
                    - pr_not_opened
                    - suspended
                    - held
                    - merged_waiting_decision
                    - pr_closed
                    - permission_requested
                    - branch_refused
                    - forge_required
                    - dependency_failed
                    - no_progress
                    - pr_stalled
                    - limit_reached
                    - auth_rejected
                    - access_denied
                    - credit_exhausted
                    - request_too_large
                    - provider_limit
                    - disk_full
                    - turn_cut_off
                    - agent_error
                    - probe_failure
                    - node_unreachable
                    - pod_stopping
                    - runtime_lost
                    - agent_process_exited
                    - turn_complete
                    - mergeable
                    - nothing_to_change
                    - manually_killed
                    - auto_cleanup
                    - pr_merged
                    - error_in_process
                    type: string
                  message:
                    type: string
                    description: The blocker in words.
                  request:
                    properties:
                      id:
                        description: Name it in a message's `request`.
                        maxLength: 63
                        type: string
                      title:
                        description: What the agent wants to do.
                        maxLength: 1000
                        type: string
                    required:
                    - id
                    - title
                    type: object
                    description: The permission request that waits for an answer.
                required:
                - state
                - since
                type: object
                description: What the agent last reported.
              detecting:
                properties:
                  attempts:
                    description: Probes in a row with the same evidence.
                    type: integer
                  startedAt:
                    description: When the doubt began.
                    format: date-time
                    type: string
                  lastTickAt:
                    format: date-time
                    type: string
                    description: The latest probe that was counted.
                  evidenceHash:
                    description: A digest of the evidence.
                    type: string
                required:
                - startedAt
                - evidenceHash
                type: object
                description: Present while it is in doubt whether the agent lives.
              workspace:
                properties:
                  claimName:
                    description: The PersistentVolumeClaim.
                    type: string
                  branch:
                    description: The branch that is pushed.
                    type: string
                  state:
                    enum:
                    - in_use
                    - retained
                    - kept
                    - reclaimed
                    type: string
                    description: '`kept` means that it may hold unsaved work, so it is not deleted.'
                  unsaved:
                    items:
                      type: string
                    type: array
                    description: What the latest inspection found unsaved.
                  readRequest:
                    type: string
                    description: The latest request for a reader pod that was served.
                required:
                - claimName
                - branch
                type: object
                description: The volume and the branch.
              work:
                description: The clone after the latest turn.
                properties:
                  head:
                    description: The head of the session's branch.
                    maxLength: 64
                    type: string
                  commits:
                    description: How many commits it is ahead of the base branch. Zero if together they change nothing.
                    exclusiveMaximum: true
                    maximum: 2147483648
                    minimum: 0
                    type: integer
                  subject:
                    description: The subject of the first of them.
                    maxLength: 1000
                    type: string
                  uncommitted:
                    description: 'The work that is not on that branch: changed files, stashes and commits elsewhere.'
                    maxLength: 1000
                    type: string
                  push:
                    description: '`ok`: the remote has it all. `retrying`: the runner tries again. `rejected`: the
                      agent must act.'
                    enum:
                    - ok
                    - retrying
                    - rejected
                    type: string
                  pushError:
                    description: Why the push failed.
                    maxLength: 1000
                    type: string
                  mergedHead:
                    description: The merged head whose commits the branch has left behind.
                    maxLength: 64
                    type: string
                type: object
              turn:
                properties:
                  number:
                    description: The delivery that began the latest turn.
                    type: integer
                  endedAt:
                    format: date-time
                    type: string
                    description: When it was seen finished.
                  stoppedAt:
                    format: date-time
                    type: string
                    description: When the agent was seen to stop, while the turn waits for its background work.
                  ownCycles:
                    type: integer
                    description: How often the agent went on by itself.
                  answers:
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 2
                    type: array
                    description: Digests of the agent's words that went to the pull request.
                required:
                - number
                type: object
                description: The latest turn.
              delivered:
                description: What has reached the agent.
                properties:
                  count:
                    description: Deliveries so far. The runner takes only a higher count than it has.
                    exclusiveMaximum: true
                    maximum: 2147483648
                    minimum: 0
                    type: integer
                  messages:
                    description: The ids of people's latest messages.
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 300
                    type: array
                  feedback:
                    description: Digests of the reviews and comments.
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 1000
                    type: array
                  automatic:
                    description: Turns that reactions started since a person's last message.
                    exclusiveMaximum: true
                    maximum: 2147483648
                    minimum: 0
                    type: integer
                  reactions:
                    additionalProperties:
                      maxLength: 64
                      type: string
                    description: The reactions in the latest delivery, with their occasions.
                    type: object
                  byPerson:
                    description: Whether the latest delivery was a person's.
                    type: boolean
                type: object
              reactions:
                additionalProperties:
                  properties:
                    occasion:
                      type: string
                      description: The latest occasion that was acted on.
                    owed:
                      description: A message waits for the agent to be ready.
                      type: boolean
                    attempts:
                      description: Messages sent since the budget was armed.
                      type: integer
                    withAgent:
                      description: The agent has been told, and has not dealt with it yet.
                      type: boolean
                    since:
                      format: date-time
                      type: string
                      description: Since when the escalation clock has been running.
                    seconds:
                      description: What that clock showed when it was last stopped.
                      type: integer
                    escalated:
                      description: A person was told, and nothing more is sent.
                      type: boolean
                    head:
                      type: string
                      description: The agent's commit when the latest message was taken.
                  type: object
                description: What each reaction has done, and what is left of its budget.
                type: object
              outbox:
                description: Notifications and answers that have not been acknowledged yet.
                items:
                  properties:
                    id:
                      description: Names the notice, so that a retry is known as one.
                      type: string
                    to:
                      description: Where it goes.
                      enum:
                      - people
                      - pull-request
                      type: string
                    title:
                      description: What happened.
                      type: string
                    text:
                      description: The rest.
                      type: string
                    since:
                      description: When it became owed.
                      format: date-time
                      type: string
                  required:
                  - id
                  - to
                  - text
                  - since
                  type: object
                type: array
              usage:
                properties:
                  turns:
                    description: Turns so far.
                    type: integer
                  workingSeconds:
                    description: Time spent in them.
                    type: integer
                  costUSD:
                    type: string
                    description: Their cost. Absent if the agent reports none.
                  day:
                    format: date
                    type: string
                    description: The latest day (UTC) with a cost.
                  dayCostUSD:
                    type: string
                    description: The cost on that day.
                  model:
                    maxLength: 200
                    type: string
                    description: The model that answered last, as the agent names it.
                type: object
                description: Turns, time and money spent.
              result:
                properties:
                  summary:
                    description: The agent's last words, truncated.
                    type: string
                required:
                - summary
                type: object
                description: What the agent had to say.
              dependencies:
                description: The dependencies that have been met.
                items:
                  properties:
                    name:
                      description: The session.
                      type: string
                    summary:
                      description: Its agent's last words.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              renewedAtDelivery:
                type: integer
                description: How many deliveries there had been when the conversation was found lost, and a new
                  one begun.
              renewedOnSameVolume:
                type: boolean
                description: Whether that conversation still has the files of the earlier one.
              holdsBranch:
                description: No other live session may use the branch.
                type: boolean
              restingSince:
                format: date-time
                type: string
                description: Since when the agent has had nothing to do, while clocks run.
              handled:
                properties:
                  restores:
                    description: The latest `spec.restores` seen.
                    type: integer
                  killed:
                    description: Whether `spec.state` was last seen as Killed.
                    type: boolean
                  epoch:
                    description: Restores carried out.
                    type: integer
                  doneAtTurn:
                    type: integer
                    description: The turn with which the session was last done. Once restored, it takes a later
                      one to be done again.
                type: object
                description: The requests in `spec` that have been carried out.
              conditions:
                description: Ready, Reconciling, Stalled and Complete. Pipelines gate on Complete.
                items:
                  properties:
                    type:
                      type: string
                    status:
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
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
            description: Where the session stands.
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic

---
# Source: agentsession/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentsession
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
rules:
  - {apiGroups: [agentsession.dev], resources: [agentsessions], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [agentsession.dev], resources: [agentprojects], verbs: [get, list, watch]}
  - {apiGroups: [agentsession.dev], resources: [agentsessions/status, agentprojects/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [agentsession], verbs: [get, create, patch]}
---
# Source: agentsession/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentsession-viewer
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
rules:
  - {apiGroups: [agentsession.dev], resources: [agentsessions, agentprojects], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
# Source: agentsession/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentsession-session-author
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
rules:
  - {apiGroups: [agentsession.dev], resources: [agentsessions, agentprojects], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [agentsession.dev], resources: [agentsessions], verbs: [create, update, patch, delete]}
---
# Source: agentsession/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentsession-project-admin
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
rules:
  - {apiGroups: [agentsession.dev], resources: [agentsessions, agentprojects], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [agentsession.dev], resources: [agentsessions], verbs: [create, update, patch, delete]}
  - {apiGroups: [agentsession.dev], resources: [agentprojects], verbs: [create, update, patch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [patch, delete]}

---
# Source: agentsession/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: agentsession
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agentsession}
subjects:
  - kind: ServiceAccount
    name: agentsession
    namespace: "agentsession"

---
# Source: agentsession/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agentsession-own
  namespace: "agentsession"
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [agentsession-link], verbs: [get]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [agentsession], verbs: [get, list, watch, update]}
---
# Source: agentsession/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agentsession-own
  namespace: "agentsession"
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: agentsession-own}
subjects:
  - kind: ServiceAccount
    name: agentsession
    namespace: "agentsession"
---
# Source: agentsession/templates/service.yaml
# Serves /healthz, /readyz, /metrics and /webhooks/<namespace>/<project>
apiVersion: v1
kind: Service
metadata:
  name: agentsession
  namespace: "agentsession"
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
spec:
  selector:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
  ports:
    - {name: http, port: 8080, targetPort: http}

---
# Source: agentsession/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentsession
  namespace: "agentsession"
  labels:
    app.kubernetes.io/name: agentsession
    app.kubernetes.io/instance: "agentsession"
    app.kubernetes.io/version: "0.3.0"
spec:
  replicas: 2
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: agentsession
      app.kubernetes.io/instance: "agentsession"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agentsession
        app.kubernetes.io/instance: "agentsession"
        app.kubernetes.io/version: "0.3.0"
    spec:
      serviceAccountName: agentsession
      # Service links would add variables such as AGENTSESSION_PORT, which look like the operator's settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: "localhost/agentsession-operator:0.3.0"
          imagePullPolicy: IfNotPresent
          env:
            - name: AGENTSESSION_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: AGENTSESSION_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: AGENTSESSION_POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: AGENTSESSION_NAME
              value: agentsession
            - name: AGENTSESSION_AGENT_IMAGE
              value: "localhost/agentsession-agent:0.3.0"
            - name: AGENTSESSION_IMAGE_PULL_POLICY
              value: IfNotPresent
            - name: AGENTSESSION_IMAGE_PULL_SECRETS
              value: "[]"
            - name: AGENTSESSION_WATCH_NAMESPACES
              value: "[]"
            - name: AGENTSESSION_NETWORK_POLICY
              value: "{\"egress\":[{\"to\":[{\"namespaceSelector\":{}},{\"ipBlock\":{\"cidr\":\"0.0.0.0/0\",\"except\":[\"169.254.0.0/16\"]}},{\"ipBlock\":{\"cidr\":\"::/0\",\"except\":[\"fe80::/10\",\"fd00:ec2::/32\",\"fd20:ce::254/128\"]}}]},{\"ports\":[{\"port\":53,\"protocol\":\"UDP\"},{\"port\":53,\"protocol\":\"TCP\"}]}],\"ingress\":[{\"from\":[{\"namespaceSelector\":{\"matchLabels\":{\"kubernetes.io/metadata.name\":\"agentsession\"}},\"podSelector\":{\"matchLabels\":{\"app.kubernetes.io/instance\":\"agentsession\",\"app.kubernetes.io/name\":\"agentsession\"}}}],\"ports\":[{\"port\":7420,\"protocol\":\"TCP\"}]}],\"podSelector\":{\"matchLabels\":{\"app.kubernetes.io/managed-by\":\"agentsession\"}},\"policyTypes\":[\"Ingress\",\"Egress\"]}"
            - name: AGENTSESSION_LOG_LEVEL
              value: INFO
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: agentsession
              app.kubernetes.io/instance: "agentsession"
