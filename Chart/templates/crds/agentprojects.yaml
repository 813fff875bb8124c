{{- if .Values.crds.install }}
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
{{- end }}
