{{- if .Values.crds.install }}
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
                description: The name of the session's AgentProject, which must be in the same namespace. Immutable.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              prompt:
                maxLength: 100000
                pattern: '[^ \t\r\n]'
                type: string
                description: The task for the agent. Set `prompt`, `issue` or both. Immutable.
              issue:
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a positive number, or a text of at most 2000 characters
                  rule: 'type(self) == int ? self > 0 : size(self) > 0 && size(self) <= 2000'
                description: The issue to work on. For an issue number, the issue's title and text are added to
                  the task, and the pull request closes it. Any other reference, such as a URL, is passed to the
                  agent as text. Immutable.
              branch:
                maxLength: 200
                pattern: ^[^\x00-\x20\x7f~^:?*\[\\]+$
                type: string
                x-kubernetes-validations:
                - message: must be a valid git branch name
                  rule: '!self.matches(''^[-./]|\\.\\.|//|/\\.|\\.lock(/|$)|[./]$|@[{]|^@$|^refs/|^HEAD$'')'
                description: The branch that the agent's commits are pushed to. It must match the project's `repository.allowedBranches`.
                  By default `agent/<name>-<task hash>`. Immutable.
              baseBranch:
                maxLength: 200
                pattern: ^[^\x00-\x20\x7f~^:?*\[\\]+$
                type: string
                x-kubernetes-validations:
                - message: must be a valid git branch name
                  rule: '!self.matches(''^[-./]|\\.\\.|//|/\\.|\\.lock(/|$)|[./]$|@[{]|^@$|^refs/|^HEAD$'')'
                description: The branch that the work starts from and that the pull request targets. By default,
                  the project's base branch. Immutable.
              doneWhen:
                enum:
                - Merged
                - Mergeable
                - TurnEnds
                type: string
                description: 'When the session is complete: once its pull request is merged (`Merged`), once it
                  is ready to merge (`Mergeable`), or once a turn has ended with all work pushed (`TurnEnds`). By
                  default `Merged`, or `TurnEnds` if the project has no forge.'
              allowEmpty:
                default: false
                description: Whether the session is complete if the agent finishes without changing anything. If
                  false, such a session waits for a person.
                type: boolean
              state:
                enum:
                - Running
                - Suspended
                - Held
                - Killed
                type: string
                default: Running
                description: The desired state of the session. `Suspended` stops the pod. `Held` pauses the agent
                  but keeps the pod, so that a person can work in it. `Killed` ends the session. Set `Running` again
                  to continue from any of them.
              restores:
                default: 0
                description: 'A counter: raise it to reopen an ended session. Raising it on a live session does
                  nothing.'
                minimum: 0
                type: integer
              messages:
                description: Messages for the agent. Each is delivered once, in order. You may remove those that
                  `status.delivered.messages` lists.
                items:
                  properties:
                    id:
                      description: A name for the message, unique within the session. Each id is delivered only
                        once.
                      maxLength: 63
                      minLength: 1
                      type: string
                    text:
                      maxLength: 16000
                      minLength: 1
                      type: string
                      description: The text to send to the agent. Set either `text`, or `request` and `answer`.
                    interrupt:
                      default: false
                      description: Whether to cancel the agent's current turn and deliver the message now, instead
                        of waiting for the agent to stop.
                      type: boolean
                    request:
                      maxLength: 63
                      type: string
                      description: The id of the permission request that this message answers, from `status.activity.request.id`.
                    answer:
                      enum:
                      - allow
                      - deny
                      type: string
                      description: Whether to allow or deny the permission request that `request` names.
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
                description: The forge login of the person who asked for the task. The pull request is assigned
                  to them, and notifications name them.
              dependsOn:
                description: The names of sessions in this namespace that must be complete, with any pull request
                  merged, before this session starts.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  type: string
                maxItems: 20
                type: array
              ttlAfterEnd:
                pattern: ^([0-9]{1,6}[dhms]){1,4}$
                type: string
                description: How long after the session ends it is deleted. By default it is never deleted. Leave
                  this out if a GitOps tool would apply the session again.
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
            description: The task, and the messages and requests that steer the session.
          status:
            properties:
              version:
                description: The version of this status's format. An operator does not change a session whose status
                  has a newer format than it knows.
                type: integer
              observedGeneration:
                description: The `metadata.generation` that this status was computed from, or -1 if there is no
                  status yet.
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
                    description: The state of the session. `done` and `terminated` mean that it has ended. `needs_input`
                      and `stuck` usually need a person. `detecting` means that the operator is checking whether
                      the agent is alive.
                  reason:
                    description: Why the session is in its state. docs/lifecycle.md explains each reason and what
                      to do about it.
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
                    description: When the session entered its current state.
                    format: date-time
                    type: string
                  message:
                    type: string
                    description: An explanation of the session's reason, and what a person can do about it.
                required:
                - state
                - reason
                - since
                type: object
                description: The overall state of the session, and the reason for it.
              pr:
                properties:
                  state:
                    enum:
                    - none
                    - open
                    - merged
                    - closed
                    type: string
                    description: The state of the pull request on the forge, or `none` if the session has no pull
                      request.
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
                    description: The detail of the pull request's state. For an open one it is the main obstacle
                      to a merge, or `merge_ready` if there is none.
                  number:
                    type: integer
                    description: The number of the pull request.
                  url:
                    type: string
                    description: The URL of the pull request's web page.
                  headSha:
                    type: string
                    description: The SHA of the pull request's head commit.
                  base:
                    type: string
                    description: The pull request's base branch, as the forge last reported it. If the session opens
                      another pull request, that one targets this branch too.
                  since:
                    format: date-time
                    type: string
                    description: When the pull request's head commit, reason or checks last changed.
                  headSince:
                    format: date-time
                    type: string
                    description: When the operator first saw the pull request's current head commit.
                  draft:
                    type: boolean
                    description: Whether the pull request is a draft.
                  checks:
                    items:
                      properties:
                        name:
                          description: The name of the check.
                          type: string
                        state:
                          description: 'The state of the check''s newest run: `passed`, `pending` or `failed`.'
                          type: string
                        url:
                          type: string
                          description: The URL of the check's web page.
                      required:
                      - name
                      - state
                      type: object
                    type: array
                    description: Up to 20 checks of the pull request's head commit, failed ones first.
                  inherited:
                    type: boolean
                    description: True if the pull request was opened for another task on the same branch. Its existence
                      then does not mean that this session's task was done.
                  hadChecks:
                    type: boolean
                    description: Whether any head commit of the pull request has had checks. If so, a head commit
                      without checks counts as pending.
                  carries:
                    type: string
                    description: The SHA of the agent's latest commit that was seen as the pull request's head.
                      If it differs from `work.head`, the pull request has not shown the agent's newest work yet.
                  endedAtDelivery:
                    type: integer
                    description: The value of `delivered.count` when the pull request was merged or closed. A higher
                      count means that the agent has been asked for more since then.
                type: object
                description: The session's pull request, as the forge last reported it.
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
                    description: Whether the session's pod and the agent's process in it are alive.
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
                    description: Why the pod and the agent's process are in this state, such as `hibernated` or
                      `out_of_memory`.
                  since:
                    format: date-time
                    type: string
                    description: When `runtime.reason` last changed.
                  podName:
                    type: string
                    description: The name of the session's pod. Every pod of the session has this same name.
                  podUid:
                    type: string
                    description: The UID of the latest pod in which the agent was seen alive, or which was seen
                      to die.
                  crashes:
                    description: How often the agent has crashed since its last finished turn. Above the project's
                      `limits.relaunches`, the session is terminated.
                    type: integer
                  revision:
                    type: string
                    description: A digest of the project's settings and Secrets that the latest pod was made from.
                      If they have changed, the pod is replaced before the next turn.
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
                        description: What ended the pod, such as `crashed` or `out_of_memory`.
                      message:
                        description: The details of the pod's death, usually from the kubelet or the runner.
                        maxLength: 1000
                        type: string
                    required:
                    - reason
                    type: object
                    description: How the previous pod died. It is kept until the next pod has started, so that the
                      agent can be told.
                type: object
                description: The state of the session's pod and of the agent's process.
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
                    description: What the agent is doing. `active` is working, and `ready` is waiting for a message.
                      `idle` has been ready for the project's `timing.idleAfter`. `waiting_input` needs a permission,
                      `blocked` cannot continue, and `exited` is not running.
                  since:
                    description: When the agent entered its current activity state.
                    format: date-time
                    type: string
                  source:
                    description: 'Who reported the activity: the agent''s pod, or the operator when it marks the
                      agent as `exited`.'
                    enum:
                    - agent
                    - operator
                    type: string
                  blocker:
                    description: The reason why the agent is `blocked`, such as `auth_rejected`.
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
                    description: An explanation of why the agent is `blocked`, and what to do about it.
                  request:
                    properties:
                      id:
                        description: The id of the permission request. To answer it, add an entry to `spec.messages`
                          with this id as its `request`.
                        maxLength: 63
                        type: string
                      title:
                        description: What the agent asks permission to do.
                        maxLength: 1000
                        type: string
                    required:
                    - id
                    - title
                    type: object
                    description: The permission request that the agent is waiting on, while it is `waiting_input`.
                required:
                - state
                - since
                type: object
                description: What the agent is doing, as it last reported.
              detecting:
                properties:
                  attempts:
                    description: How many probes in a row, one every `probeEvery`, have failed in the same way.
                      At 3, the session becomes `stuck`.
                    type: integer
                  startedAt:
                    description: When the operator began to doubt that the agent is alive. After 5 minutes of doubt,
                      the session becomes `stuck`.
                    format: date-time
                    type: string
                  lastTickAt:
                    format: date-time
                    type: string
                    description: The time of the latest probe that was counted in `attempts`.
                  evidenceHash:
                    description: A digest of how the latest probe failed. When it changes, `attempts` starts again
                      from 0.
                    type: string
                required:
                - startedAt
                - evidenceHash
                type: object
                description: The record of failed probes. Present while the agent may be dead, or awaits its relaunch.
              workspace:
                properties:
                  claimName:
                    description: The name of the session's PersistentVolumeClaim.
                    type: string
                  branch:
                    description: The branch that the agent's commits are pushed to.
                    type: string
                  state:
                    enum:
                    - in_use
                    - retained
                    - kept
                    - reclaimed
                    type: string
                    description: The state of the volume. It is `in_use` while the session is live, `retained` for
                      the project's `workspace.retainFor` after that, and `reclaimed` once deleted. `kept` means
                      that it may hold unsaved work, so it is not deleted.
                  unsaved:
                    items:
                      type: string
                    type: array
                    description: The unsaved work that the latest inspection found on the volume, or why that inspection
                      failed.
                  readRequest:
                    type: string
                    description: The last value of the annotation `agentsession.dev/read` for which a reader pod
                      was started. The CLI uses such a pod to read the transcript and the diff.
                required:
                - claimName
                - branch
                type: object
                description: The session's volume and branch.
              work:
                description: 'The state of the agent''s git clone after the latest turn: its commits, and whether
                  they are pushed.'
                properties:
                  head:
                    description: The SHA of the head of the session's branch, in the agent's clone.
                    maxLength: 64
                    type: string
                  commits:
                    description: How many commits the session's branch is ahead of the base branch. It is 0 if those
                      commits together change nothing.
                    exclusiveMaximum: true
                    maximum: 2147483648
                    minimum: 0
                    type: integer
                  subject:
                    description: The subject of the first commit ahead of the base branch. It is the default title
                      of the pull request.
                    maxLength: 1000
                    type: string
                  uncommitted:
                    description: 'A list of the work that is not on the session''s branch: changed files, stashes,
                      and commits on other branches.'
                    maxLength: 1000
                    type: string
                  push:
                    description: The result of the latest push. With `ok`, the remote has every commit. With `retrying`,
                      the push failed and the runner will try again. With `rejected`, the agent must fix its commits
                      first.
                    enum:
                    - ok
                    - retrying
                    - rejected
                    type: string
                  pushError:
                    description: Why the latest push failed.
                    maxLength: 1000
                    type: string
                  mergedHead:
                    description: The head commit of a merged pull request, once the runner has moved the session's
                      branch onto the base branch without the merged commits.
                    maxLength: 64
                    type: string
                type: object
              turn:
                properties:
                  number:
                    description: 'Identifies the turn: it is the value of `delivered.count` for the delivery that
                      started it.'
                    type: integer
                  endedAt:
                    format: date-time
                    type: string
                    description: When the operator saw the turn finish. Absent while the turn is in progress.
                  stoppedAt:
                    format: date-time
                    type: string
                    description: When the operator saw the agent stop. Present only while the turn waits for the
                      agent's background work.
                  ownCycles:
                    type: integer
                    description: How often the agent resumed by itself during the turn, as it does when its background
                      work ends.
                  answers:
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 2
                    type: array
                    description: Digests of the agent's replies in this turn that were posted on the pull request,
                      so that none is posted twice.
                required:
                - number
                type: object
                description: The latest turn. A turn is the agent's work on the task, on a message, or on a reaction
                  such as a failed check.
              delivered:
                description: The record of what has been delivered to the agent, so that nothing is delivered twice.
                properties:
                  count:
                    description: How many deliveries the agent has received. A delivery is the task, messages from
                      people, or a message from reactions. The runner accepts a delivery only if its count is higher
                      than this.
                    exclusiveMaximum: true
                    maximum: 2147483648
                    minimum: 0
                    type: integer
                  messages:
                    description: The ids of the most recent entries of `spec.messages` that have been delivered.
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 300
                    type: array
                  feedback:
                    description: Digests of the ids of the reviews and comments that have been delivered.
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 1000
                    type: array
                  automatic:
                    description: How many turns reactions have started since a person's last message or restore.
                      The project's `limits.automaticTurns` caps it.
                    exclusiveMaximum: true
                    maximum: 2147483648
                    minimum: 0
                    type: integer
                  reactions:
                    additionalProperties:
                      maxLength: 64
                      type: string
                    description: The reactions in the latest delivery, each with an id of the event that triggered
                      it.
                    type: object
                  byPerson:
                    description: Whether the latest delivery was the task, a message or an answer, and not reactions.
                      Such a delivery resets the session's limits.
                    type: boolean
                type: object
              reactions:
                additionalProperties:
                  properties:
                    occasion:
                      type: string
                      description: Identifies the last event that the reaction acted on, such as one set of failed
                        checks, so that the same event is not taken for a new one.
                    owed:
                      description: Whether the reaction has a message to send as soon as the agent can take one.
                      type: boolean
                    attempts:
                      description: How many messages the reaction has sent to the agent. It is reset when the problem
                        is fixed, and by a person's message or a restore.
                      type: integer
                    withAgent:
                      description: Whether the agent has been told and the problem still shows, so that `escalateAfter`
                        runs.
                      type: boolean
                    since:
                      format: date-time
                      type: string
                      description: When the reaction's `escalateAfter` timer was last started. Absent while the
                        timer is paused.
                    seconds:
                      description: How many seconds the reaction's `escalateAfter` timer had counted when it was
                        last paused.
                      type: integer
                    escalated:
                      description: Whether the reaction has run out of attempts or time. If so, people were notified
                        and it sends the agent nothing more.
                      type: boolean
                    head:
                      type: string
                      description: The head of the agent's branch when it received the reaction's latest message.
                        It shows whether the agent has committed since.
                  type: object
                description: 'The state of each reaction, such as `ci-failed`: what it last acted on, and the attempts
                  and time that it has used.'
                type: object
              outbox:
                description: The notifications and pull request comments that have not been delivered yet. The newest
                  20 are kept.
                items:
                  properties:
                    id:
                      description: Identifies the notice, so that a retry is not taken for a new notice.
                      type: string
                    to:
                      description: 'Where the notice goes: to the project''s notification URLs (`people`), or into
                        a comment on the pull request (`pull-request`).'
                      enum:
                      - people
                      - pull-request
                      type: string
                    title:
                      description: The title of a notification, which says what happened. A pull request comment
                        has none.
                      type: string
                    text:
                      description: The body of the notification or pull request comment.
                      type: string
                    since:
                      description: When the notice was added to the outbox.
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
                    description: How many turns the session has started.
                    type: integer
                  workingSeconds:
                    description: How many seconds the agent has worked, over all of the session's turns.
                    type: integer
                  costUSD:
                    type: string
                    description: The session's total cost in US dollars, as the agent estimates it. Absent if the
                      agent reports no cost.
                  day:
                    format: date
                    type: string
                    description: The latest day (UTC) on which the session's cost rose.
                  dayCostUSD:
                    type: string
                    description: The session's cost in US dollars on `day`. It counts towards the project's `limits.dailyCostUSD`.
                  model:
                    maxLength: 200
                    type: string
                    description: The model that answered last, by the name that the agent reports.
                type: object
                description: The turns, working time and cost of the session, over all of its pods.
              result:
                properties:
                  summary:
                    description: The agent's final message from the last time that it stopped, truncated if it is
                      long.
                    type: string
                required:
                - summary
                type: object
                description: What the agent said when it last stopped.
              dependencies:
                description: The sessions in `spec.dependsOn` that have completed. They stay here even if they are
                  deleted.
                items:
                  properties:
                    name:
                      description: The name of the session that this one depended on.
                      type: string
                    summary:
                      description: The final message of that dependency's agent. It is passed to this session's
                        agent with the task.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              renewedAtDelivery:
                type: integer
                description: The value of `delivered.count` when the agent's conversation was last found to be lost,
                  and a new one was started.
              renewedOnSameVolume:
                type: boolean
                description: Whether the conversation that replaced a lost one has the same files. If false, it
                  started from the pushed branch.
              holdsBranch:
                description: Whether this session has reserved its branch. Other sessions that name the same branch
                  wait until this one ends.
                type: boolean
              restingSince:
                format: date-time
                type: string
                description: When the agent last ran out of things to do. The project's `timing.hibernateAfter`
                  and `timing.endAfter` count from this time. Absent while the session is working, paused or ended.
              handled:
                properties:
                  restores:
                    description: The value of `spec.restores` that the operator last saw. A higher value reopens
                      an ended session.
                    type: integer
                  killed:
                    description: Whether `spec.state` was `Killed` when the operator last saw it. Changing it from
                      `Killed` reopens the session.
                    type: boolean
                  epoch:
                    description: How many times the session has been restored. Each restore resets its limits.
                    type: integer
                  doneAtTurn:
                    type: integer
                    description: The `turn.number` at which the session last became `done`. After a restore, only
                      a later turn can make it `done` again.
                type: object
                description: The kill and restore requests in `spec` that the operator has seen, so that it acts
                  on each only once.
              conditions:
                description: The conditions `Ready`, `Reconciling`, `Stalled` and `Complete`. A pipeline should
                  wait for `Complete`.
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
            description: The state of the session, and of its pull request, pod, agent and volume.
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic
{{- end }}
