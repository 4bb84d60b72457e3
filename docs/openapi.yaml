openapi: 3.1.0
info:
  title: Chanfleet daemon API
  version: "1"
  description: |
    The HTTP API of `serve`. api.md has the limits and an introduction.

    A route under `/workspace` means the primary workspace. Most also exist under
    `/workspaces/{workspace}`, and refuse an unknown workspace with 400
    `workspace_mismatch` and an untrusted one with 403 `untrusted_workspace`.
servers:
  - url: http://127.0.0.1:4170
security:
  - token: []
  - login: []

paths:
  /health:
    get:
      summary: Whether the daemon answers
      description: >-
        With `--require-auth` it needs the token.
      security: []
      responses:
        "200":
          description: Always `ok`, whatever the workers do
          content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } }
        default: { $ref: "#/components/responses/Refusal" }

  /ready:
    get:
      summary: Whether the daemon has booted, is not shutting down, and has not lost every worker
      security: []
      responses:
        "200":
          description: Ready
          content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } }
        "503":
          description: Not ready
          content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } }
        default: { $ref: "#/components/responses/Refusal" }

  /capabilities:
    get:
      summary: Features, limits and workspaces
      responses:
        "200":
          description: What this daemon can do
          content: { application/json: { schema: { $ref: "#/components/schemas/Capabilities" } } }
        default: { $ref: "#/components/responses/Refusal" }

  /metrics:
    get:
      summary: Prometheus metrics
      responses:
        "200":
          description: The text format
          content: { text/plain: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/status:
    get:
      summary: What needs attention
      responses:
        "200":
          description: Issues and workers
          content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/channels:
    get:
      summary: The channels of all settings files, once for each workspace that owns one
      responses:
        "200":
          description: Selected or not, and valid or not
          content: { application/json: { schema: { $ref: "#/components/schemas/ConfiguredChannels" } } }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/channels/{workspace}/{channel}/start:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    post:
      summary: Add a channel of any file to the selection
      responses:
        "204": { description: Done }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_runtime_owner_mismatch`" }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/channels/{workspace}/{channel}/stop:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    post:
      summary: Take a channel of any file out of the selection
      responses:
        "204": { description: Done }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_runtime_owner_mismatch`" }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/channels/{workspace}/{channel}/restart:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    post:
      summary: Replace the worker of a channel of any file
      responses:
        "204": { description: Done }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_runtime_owner_mismatch`, `channel_worker_not_enabled`" }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/turns:
    get:
      summary: The chat turns that are running
      responses:
        "200":
          description: Oldest first
          content: { application/json: { schema: { $ref: "#/components/schemas/Turns" } } }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/turns/{channel}/{turn}/stop:
    parameters:
      - $ref: "#/components/parameters/channel"
      - $ref: "#/components/parameters/turn"
    post:
      summary: Cancel a running chat turn
      responses:
        "204": { description: "The agent was asked to stop" }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_turn_not_found`" }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/restart:
    get:
      summary: See how a restart is going, and whether another build is installed
      responses:
        "200":
          description: The restart
          content: { application/json: { schema: { $ref: "#/components/schemas/Restart" } } }
        default: { $ref: "#/components/responses/Refusal" }
    post:
      summary: Run the installed version once the running turns have ended
      description: >-
        It is over when `phase` is `idle` again. Without an `error`, the installed version then runs.
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/RestartRequest" } } }
      responses:
        "202":
          description: The installed version has passed its check
          content: { application/json: { schema: { $ref: "#/components/schemas/Restart" } } }
        "409": { $ref: "#/components/responses/Refusal", description: "`restart_refused`" }
        default: { $ref: "#/components/responses/Refusal" }
    delete:
      summary: Call off a restart that waits for turns
      responses:
        "204": { description: "It is called off" }
        "409": { $ref: "#/components/responses/Refusal", description: "`restart_refused`" }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/agent-check:
    post:
      summary: Start a channel's agent in the daemon's environment, and prompt nothing
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/AgentCheckRequest" } } }
      responses:
        "200":
          description: What was found
          content: { application/json: { schema: { $ref: "#/components/schemas/AgentCheck" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/events/state:
    get:
      summary: Follow the fleet
      description: >-
        The whole state with its queues, at once and after each change.
      responses:
        "200":
          description: Events named `state`, each with this data
          content: { text/event-stream: { schema: { $ref: "#/components/schemas/State" } } }
        "503": { $ref: "#/components/responses/Refusal", description: "`too_many_streams`, `daemon_draining`" }
        default: { $ref: "#/components/responses/Refusal" }

  /daemon/events/lifecycle:
    get:
      summary: Follow the turns of every channel
      description: >-
        From now on, across reloads. There is no replay, and a reader that falls far behind is
        disconnected.
      responses:
        "200":
          description: Events named by their `type`, each with this data
          content: { text/event-stream: { schema: { $ref: "#/components/schemas/LifecycleEvent" } } }
        "503": { $ref: "#/components/responses/Refusal", description: "`too_many_streams`, `daemon_draining`" }
        default: { $ref: "#/components/responses/Refusal" }

  /workspace/channel:
    get:
      summary: The selection and its workers
      parameters:
        - { name: queues, in: query, schema: { type: boolean }, description: Ask the workers for their queue depths. }
      responses:
        "200":
          description: The fleet, also during a change
          content: { application/json: { schema: { $ref: "#/components/schemas/State" } } }
        default: { $ref: "#/components/responses/Refusal" }
    put:
      summary: Choose the channels that run
      description: >-
        Unchanged workers keep running. On a failure the old selection is restored before the
        answer. The selection is not saved.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/SetRequest" } } }
      responses:
        "200":
          description: Channels were on before
          content: { application/json: { schema: { $ref: "#/components/schemas/SetResult" } } }
        "201":
          description: Channels were off before
          content: { application/json: { schema: { $ref: "#/components/schemas/SetResult" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_channel_selection`, `channel_workspace_mismatch`, `ambiguous_channel_workspace`" }
        "403": { $ref: "#/components/responses/Refusal", description: "`untrusted_workspace`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_service_conflict`, `channel_control_workspace_limit_reached`" }
        "500": { $ref: "#/components/responses/Refusal", description: "`channel_worker_stop_failed`, with `state`" }
        "502": { $ref: "#/components/responses/Refusal", description: "`channel_worker_start_failed`, with `rolledBack`, `startupFailures` and `state`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`daemon_draining`" }
        default: { $ref: "#/components/responses/Refusal" }
    delete:
      summary: Stop every channel
      responses:
        "200":
          description: "`changed` is false if they were off"
          content: { application/json: { schema: { $ref: "#/components/schemas/StopResult" } } }
        "500": { $ref: "#/components/responses/Refusal", description: "`channel_worker_stop_failed`, with `state`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`daemon_draining`" }
        default: { $ref: "#/components/responses/Refusal" }

  /workspace/channel/reload:
    post:
      summary: Reread the settings and replace every worker
      responses:
        "200":
          description: Running turns go on
          content: { application/json: { schema: { $ref: "#/components/schemas/ReloadResult" } } }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_worker_not_enabled`" }
        "500": { $ref: "#/components/responses/Refusal", description: "`channel_worker_stop_failed`, with `state`" }
        "502": { $ref: "#/components/responses/Refusal", description: "`channel_worker_start_failed`, with `rolledBack`, `startupFailures` and `state`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`daemon_draining`" }
        default: { $ref: "#/components/responses/Refusal" }

  /channels/{channel}/webhooks/{source}:
    parameters:
      - $ref: "#/components/parameters/channel"
      - $ref: "#/components/parameters/source"
    post:
      summary: Start a task from another system
      description: >-
        GitHub and GitLab send their own bodies instead. See webhooks.md.
      security: [{ webhookSecret: [] }, { gitHubSignature: [] }, { gitLabToken: [] }]
      parameters:
        - { name: target, in: query, schema: { type: string }, description: "For GitHub and GitLab, if the source has several." }
        - { name: Idempotency-Key, in: header, schema: { type: string, maxLength: 255 } }
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Webhook" } } }
      responses:
        "200":
          description: GitHub's ping, which starts nothing
          content: { application/json: { schema: { $ref: "#/components/schemas/WebhookResult" } } }
        "202":
          description: The task is stored, or was before
          content: { application/json: { schema: { $ref: "#/components/schemas/WebhookResult" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "A missing field, or `channel_webhook_invalid_task`" }
        "401": { $ref: "#/components/responses/Refusal", description: "A wrong secret, or an unknown or stopped channel or source" }
        "404": { $ref: "#/components/responses/Refusal", description: "An unknown target" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_webhook_target_unavailable`" }
        "500": { $ref: "#/components/responses/Refusal", description: "`channel_webhook_enqueue_failed`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`channel_webhook_queue_full`, `channel_worker_unavailable`" }
        "504": { $ref: "#/components/responses/Refusal", description: "`channel_webhook_enqueue_timeout`" }
        default: { $ref: "#/components/responses/Refusal" }

  /workspace/notify:
    post: &notify
      summary: Send a message with no turn
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Notification" } } }
      responses:
        "200":
          description: Delivered
          content: { application/json: { schema: { $ref: "#/components/schemas/Notified" } } }
        "202":
          description: Stored, and waiting in the outbox. Do not send it again
          content: { application/json: { schema: { $ref: "#/components/schemas/Notified" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`channel_delivery_invalid`" }
        "502": { $ref: "#/components/responses/Refusal", description: "`channel_delivery_rejected`, `channel_delivery_failed`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`channel_worker_unavailable`, `channel_delivery_queue_full`" }
        "504": { $ref: "#/components/responses/Refusal", description: "`channel_delivery_timeout`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/notify:
    parameters:
      - $ref: "#/components/parameters/workspace"
    post: *notify

  /workspace/channel/observed-contacts:
    get: &contacts
      summary: Admitted senders and groups
      parameters:
        - { name: freshWithinSeconds, in: query, schema: { type: integer, minimum: 1, maximum: 31536000, default: 604800 } }
      responses:
        "200":
          description: The latest first
          content: { application/json: { schema: { $ref: "#/components/schemas/Contacts" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_freshness`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channel/observed-contacts:
    parameters:
      - $ref: "#/components/parameters/workspace"
    get: *contacts

  /workspace/channel/audit:
    get: &audit
      summary: Who asked for what, who decided, and what changed
      parameters:
        - { name: channel, in: query, schema: { type: string } }
        - { name: sender, in: query, schema: { type: string }, description: "The ID of who asked, or of who decided." }
        - { name: kind, in: query, schema: { enum: [permission, question, plan, tool, changes, command, pairing] } }
        - { name: search, in: query, schema: { type: string } }
        - { name: since, in: query, schema: { type: string, format: date-time } }
        - { name: before, in: query, schema: { type: integer, minimum: 1 }, description: "The last ID of the page before." }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
      responses:
        "200":
          description: The newest first
          content: { application/json: { schema: { $ref: "#/components/schemas/Audit" } } }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channel/audit:
    parameters:
      - $ref: "#/components/parameters/workspace"
    get: *audit

  /workspace/channel/usage:
    get: &usage
      summary: Turns, tokens and cost by day, channel and person
      parameters:
        - { name: channel, in: query, schema: { type: string } }
        - { name: sender, in: query, schema: { type: string } }
        - { name: days, in: query, schema: { type: integer, minimum: 1, maximum: 400, default: 30 } }
      responses:
        "200":
          description: The newest day first. More than 50,000 rows are refused.
          content: { application/json: { schema: { $ref: "#/components/schemas/Usage" } } }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channel/usage:
    parameters:
      - $ref: "#/components/parameters/workspace"
    get: *usage

  /workspace/channel/outbox:
    get: &outbox
      summary: Undelivered replies
      responses:
        "200":
          description: Also while no channel runs
          content: { application/json: { schema: { $ref: "#/components/schemas/Outbox" } } }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channel/outbox:
    parameters:
      - $ref: "#/components/parameters/workspace"
    get: *outbox

  /workspace/channel/outbox/{reply}:
    parameters:
      - $ref: "#/components/parameters/reply"
    delete: &dropReply
      summary: Give up a reply
      responses:
        "204": { description: "Dropped" }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_reply_not_found`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channel/outbox/{reply}:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/reply"
    delete: *dropReply

  /workspace/channel/outbox/{reply}/retry:
    parameters:
      - $ref: "#/components/parameters/reply"
    post: &retryReply
      summary: Try a reply again
      responses:
        "204": { description: "It will be tried" }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_reply_not_found`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channel/outbox/{reply}/retry:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/reply"
    post: *retryReply

  /workspace/channel-types:
    get: &channelTypes
      summary: The settings keys of each type of channel
      responses:
        "200":
          description: Own keys first, then shared ones
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/ChannelType" } } } }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channel-types:
    parameters:
      - $ref: "#/components/parameters/workspace"
    get: *channelTypes

  /workspace/channels:
    get: &instances
      summary: The channels in the workspace's .chanfleet/settings.json, or under /user in the user-level file
      responses:
        "200":
          description: Secrets are never shown
          content: { application/json: { schema: { $ref: "#/components/schemas/Instances" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`channel_settings_unmanageable`: the file is broken" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels:
    parameters:
      - $ref: "#/components/parameters/workspace"
    get: *instances
  /user/channels:
    get: *instances

  /workspace/channels/{channel}:
    parameters:
      - $ref: "#/components/parameters/channel"
    put: &putInstance
      summary: Create or replace a channel
      description: >-
        The file keeps its comments. A running channel's worker is replaced.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Upsert" } } }
      responses:
        "200":
          description: The instances after the change
          content: { application/json: { schema: { $ref: "#/components/schemas/Mutation" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_channel_instance_name`, `invalid_channel_management_request`, `channel_settings_invalid_config`, `channel_settings_invalid_secret`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_settings_conflict`: the revision is stale" }
        "502": { $ref: "#/components/responses/Refusal", description: "`channel_worker_start_failed`: the file is saved, and the old worker runs" }
        default: { $ref: "#/components/responses/Refusal" }
    delete: &deleteInstance
      summary: Stop a channel and remove its settings
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Removal" } } }
      responses:
        "200":
          description: The instances after the change
          content: { application/json: { schema: { $ref: "#/components/schemas/Mutation" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_channel_instance_name`, `invalid_channel_management_request`" }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_settings_conflict`: the revision is stale" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels/{channel}:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    put: *putInstance
    delete: *deleteInstance
  /user/channels/{channel}:
    parameters:
      - $ref: "#/components/parameters/channel"
    put: *putInstance
    delete: *deleteInstance

  /workspace/channels/{channel}/startup:
    parameters:
      - $ref: "#/components/parameters/channel"
    put: &startup
      summary: Add a channel to serve.channels, or take it out
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Startup" } } }
      responses:
        "200":
          description: The instances after the change
          content: { application/json: { schema: { $ref: "#/components/schemas/Mutation" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_channel_instance_name`, `invalid_channel_management_request`" }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_settings_conflict`: the revision is stale" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels/{channel}/startup:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    put: *startup
  /user/channels/{channel}/startup:
    parameters:
      - $ref: "#/components/parameters/channel"
    put: *startup

  /workspace/channels/{channel}/start:
    parameters:
      - $ref: "#/components/parameters/channel"
    post: &start
      summary: Add a channel to the selection
      responses:
        "200":
          description: The instances after the change
          content: { application/json: { schema: { $ref: "#/components/schemas/Mutation" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_runtime_owner_mismatch`" }
        "502": { $ref: "#/components/responses/Refusal", description: "`channel_worker_start_failed`, with `rolledBack`, `startupFailures` and `state`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels/{channel}/start:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    post: *start

  /workspace/channels/{channel}/stop:
    parameters:
      - $ref: "#/components/parameters/channel"
    post: &stop
      summary: Take a channel out of the selection
      responses:
        "200":
          description: The instances after the change
          content: { application/json: { schema: { $ref: "#/components/schemas/Mutation" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_runtime_owner_mismatch`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels/{channel}/stop:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    post: *stop

  /workspace/channels/{channel}/restart:
    parameters:
      - $ref: "#/components/parameters/channel"
    post: &restart
      summary: Replace a channel's worker
      responses:
        "200":
          description: The instances after the change
          content: { application/json: { schema: { $ref: "#/components/schemas/Mutation" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_runtime_owner_mismatch`, `channel_worker_not_enabled`" }
        "502": { $ref: "#/components/responses/Refusal", description: "`channel_worker_start_failed`, with `rolledBack`, `startupFailures` and `state`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels/{channel}/restart:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    post: *restart

  /workspace/channels/{channel}/pairing-requests:
    parameters:
      - $ref: "#/components/parameters/channel"
    get: &pairingRequests
      summary: Who waits to be let in
      responses:
        "200":
          description: Also while the channel is stopped
          content: { application/json: { schema: { $ref: "#/components/schemas/PairingRequests" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_pairing_not_enabled`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels/{channel}/pairing-requests:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    get: *pairingRequests

  /workspace/channels/{channel}/pairing-requests/approve:
    parameters:
      - $ref: "#/components/parameters/channel"
    post: &approve
      summary: Let a sender or a group in
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PairingCode" } } }
      responses:
        "200":
          description: In force at once
          content: { application/json: { schema: { $ref: "#/components/schemas/PairingApproved" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_pairing_request_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_pairing_not_enabled`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels/{channel}/pairing-requests/approve:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    post: *approve

  /workspace/channels/{channel}/pairing-requests/deny:
    parameters:
      - $ref: "#/components/parameters/channel"
    post: &deny
      summary: Turn a sender or a group away for an hour
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PairingCode" } } }
      responses:
        "200":
          description: They are told
          content: { application/json: { schema: { $ref: "#/components/schemas/PairingDenied" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_pairing_request_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_pairing_not_enabled`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels/{channel}/pairing-requests/deny:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    post: *deny

  /workspace/channels/{channel}/pairing-approvals:
    parameters:
      - $ref: "#/components/parameters/channel"
    get: &approvals
      summary: Who was let in by pairing
      responses:
        "200":
          description: Senders and groups
          content: { application/json: { schema: { $ref: "#/components/schemas/PairingApprovals" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_instance_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_pairing_not_enabled`" }
        default: { $ref: "#/components/responses/Refusal" }
    delete: &revoke
      summary: Take an approval back
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PairingRevocation" } } }
      responses:
        "200":
          description: In force at once
          content: { application/json: { schema: { $ref: "#/components/schemas/PairingRevoked" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`channel_pairing_approval_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`channel_pairing_not_enabled`" }
        default: { $ref: "#/components/responses/Refusal" }
  /workspaces/{workspace}/channels/{channel}/pairing-approvals:
    parameters:
      - $ref: "#/components/parameters/workspace"
      - $ref: "#/components/parameters/channel"
    get: *approvals
    delete: *revoke

  /session:
    post:
      summary: Create a session, or join the workspace's shared one
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/SessionRequest" } } }
      responses:
        "200":
          description: The session
          content: { application/json: { schema: { $ref: "#/components/schemas/Session" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_request`, `workspace_mismatch`" }
        "403": { $ref: "#/components/responses/Refusal", description: "`untrusted_workspace`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`session_settings_conflict`: it is open with another approval mode or model" }
        "502": { $ref: "#/components/responses/Refusal", description: "`agent_failed`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`session_limit_exceeded`" }
        default: { $ref: "#/components/responses/Refusal" }

  /session/{session}/load:
    parameters:
      - $ref: "#/components/parameters/session"
    post:
      summary: Join a session, also one that was closed
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/SessionRequest" } } }
      responses:
        "200":
          description: The session and its history
          content: { application/json: { schema: { $ref: "#/components/schemas/LoadedSession" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_request`, `workspace_mismatch`" }
        "403": { $ref: "#/components/responses/Refusal", description: "`untrusted_workspace`" }
        "404": { $ref: "#/components/responses/Refusal", description: "`session_not_found`" }
        "409": { $ref: "#/components/responses/Refusal", description: "`session_settings_conflict`: it is open with another approval mode or model" }
        "502": { $ref: "#/components/responses/Refusal", description: "`agent_failed`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`session_limit_exceeded`" }
        default: { $ref: "#/components/responses/Refusal" }

  /session/{session}:
    parameters:
      - $ref: "#/components/parameters/session"
      - $ref: "#/components/parameters/client"
    delete:
      summary: Close a session
      responses:
        "204": { description: "The agent keeps its history" }
        "404": { $ref: "#/components/responses/Refusal", description: "`session_not_found`" }
        default: { $ref: "#/components/responses/Refusal" }

  /session/{session}/prompt:
    parameters:
      - $ref: "#/components/parameters/session"
      - $ref: "#/components/parameters/client"
    post:
      summary: Queue a turn
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Prompt" } } }
      responses:
        "202":
          description: It ends with a `turn_complete` or `turn_error` event
          content: { application/json: { schema: { $ref: "#/components/schemas/PromptAccepted" } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_request`, `invalid_client_id`" }
        "404": { $ref: "#/components/responses/Refusal", description: "`session_not_found`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`prompt_queue_full`" }
        default: { $ref: "#/components/responses/Refusal" }

  /session/{session}/cancel:
    parameters:
      - $ref: "#/components/parameters/session"
      - $ref: "#/components/parameters/client"
    post:
      summary: Cancel the running turn
      responses:
        "204": { description: "Also when there is none" }
        "404": { $ref: "#/components/responses/Refusal", description: "`session_not_found`" }
        default: { $ref: "#/components/responses/Refusal" }

  /session/{session}/events:
    parameters:
      - $ref: "#/components/parameters/session"
      - $ref: "#/components/parameters/client"
    get:
      summary: Follow a session
      description: >-
        With Last-Event-ID it first replays the events above that ID, then sends `replay_complete`.
        `state_resync_required` says that what follows does not continue from that ID. The response
        names its epoch in X-Qwen-Event-Epoch.
      parameters:
        - { name: Last-Event-ID, in: header, schema: { type: integer, minimum: 0 } }
        - { name: X-Qwen-Event-Epoch, in: header, schema: { type: string } }
      responses:
        "200":
          description: Events named by their `type`, each with this data
          content: { text/event-stream: { schema: { $ref: "#/components/schemas/Event" } } }
        "404": { $ref: "#/components/responses/Refusal", description: "`session_not_found`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`too_many_streams`, `daemon_draining`" }
        default: { $ref: "#/components/responses/Refusal" }

  /session/{session}/permission/{request}:
    parameters:
      - $ref: "#/components/parameters/session"
      - $ref: "#/components/parameters/client"
      - $ref: "#/components/parameters/request"
    post:
      summary: Answer a permission request
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Vote" } } }
      responses:
        "200":
          description: Settled
          content: { application/json: { schema: { type: object } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_option_id`" }
        "404": { $ref: "#/components/responses/Refusal", description: "`permission_request_not_found`" }
        default: { $ref: "#/components/responses/Refusal" }

  /permission/{request}:
    parameters:
      - $ref: "#/components/parameters/request"
      - $ref: "#/components/parameters/client"
    post:
      summary: Answer any session's permission request
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Vote" } } }
      responses:
        "200":
          description: Settled
          content: { application/json: { schema: { type: object } } }
        "400": { $ref: "#/components/responses/Refusal", description: "`invalid_option_id`" }
        "404": { $ref: "#/components/responses/Refusal", description: "`permission_request_not_found`" }
        default: { $ref: "#/components/responses/Refusal" }

  # --no-web turns off all that follow.
  /:
    get:
      summary: The console
      security: []
      responses:
        "200":
          description: Its page
          content: { text/html: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Refusal" }

  /assets/{path}:
    parameters:
      - $ref: "#/components/parameters/path"
    get:
      summary: The console's files
      security: []
      responses:
        "200": { description: "A file" }
        default: { $ref: "#/components/responses/Refusal" }

  /auth/code:
    post:
      summary: Mint a login code
      security: [{ token: [] }]
      responses:
        "200":
          description: It works once
          content: { application/json: { schema: { $ref: "#/components/schemas/LoginCode" } } }
        default: { $ref: "#/components/responses/Refusal" }

  /auth/login:
    post:
      summary: Trade a code or the token for a session
      security: []
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Login" } } }
      responses:
        "200":
          description: A session that the request carried has ended
          content: { application/json: { schema: { $ref: "#/components/schemas/LoginSession" } } }
        "401": { $ref: "#/components/responses/Refusal", description: "A wrong, used or expired code, or a wrong token" }
        "403": { $ref: "#/components/responses/Refusal", description: "`forbidden_origin`" }
        default: { $ref: "#/components/responses/Refusal" }

  /auth/logout:
    post:
      summary: End the session, and its streams
      security: []
      responses:
        "204": { description: "The session that the request carried, if any, has ended" }
        default: { $ref: "#/components/responses/Refusal" }

  /chat/{channel}/{path}:
    parameters:
      - $ref: "#/components/parameters/channel"
      - $ref: "#/components/parameters/path"
    get: &chat
      summary: The routes of a channel of type web
      responses:
        "200": { description: "The channel's answer, streamed" }
        "404": { $ref: "#/components/responses/Refusal", description: "The channel is of another type" }
        "413": { $ref: "#/components/responses/Refusal", description: "`body_too_large`" }
        "503": { $ref: "#/components/responses/Refusal", description: "`channel_worker_unavailable`" }
        default: { $ref: "#/components/responses/Refusal" }
    post: *chat
    put: *chat
    delete: *chat

components:
  securitySchemes:
    token: { type: http, scheme: bearer }
    login: { type: http, scheme: bearer, description: "A session from `/auth/login`, sent by the daemon's own page." }
    webhookSecret: { type: apiKey, in: header, name: X-Qwen-Webhook-Secret }
    gitHubSignature: { type: apiKey, in: header, name: X-Hub-Signature-256 }
    gitLabToken: { type: apiKey, in: header, name: X-Gitlab-Token }

  parameters:
    workspace: { name: workspace, in: path, required: true, schema: { type: string }, description: An ID or a URL-encoded path. }
    channel: { name: channel, in: path, required: true, schema: { type: string } }
    source: { name: source, in: path, required: true, schema: { type: string } }
    turn: { name: turn, in: path, required: true, schema: { type: string } }
    session: { name: session, in: path, required: true, schema: { type: string } }
    request: { name: request, in: path, required: true, schema: { type: string } }
    path: { name: path, in: path, required: true, schema: { type: string } }
    reply: { name: reply, in: path, required: true, schema: { type: integer } }
    client: { name: X-Qwen-Client-Id, in: header, schema: { type: string }, description: The session's `clientId`. }

  responses:
    Refusal:
      description: >-
        Any route may answer 400 (malformed JSON, with no code; `invalid_client_id`), 401,
        403 `forbidden_origin`, 413 `body_too_large` or 500 `internal_error`.
      content: { application/json: { schema: { $ref: "#/components/schemas/Error" } } }

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: { type: string, description: "Names cause and remedy." }
        code: { type: string }
        hint: { type: string, description: "The remedy, where `error` is a fixed word." }
        owner: { enum: [serve, channel] }
        pid: { type: integer }
        rolledBack: { type: boolean }
        rollbackError: { type: string }
        startupFailures: { type: array, items: { $ref: "#/components/schemas/StartupFailure" } }
        startupFailuresTruncated: { type: boolean }
        state: { $ref: "#/components/schemas/State" }
        sessionId: { type: string }
    Health:
      type: object
      required: [status]
      properties:
        status: { enum: [ok, ready, not_ready] }
    Capabilities:
      type: object
      required: [v, version, protocolVersions, mode, features, modelServices, workspaceCwd, transports, limits, workspaces]
      properties:
        v: { type: integer }
        version: { type: string }
        protocolVersions: { $ref: "#/components/schemas/ProtocolVersions" }
        mode: { type: string }
        features: { type: array, items: { type: string } }
        modelServices: { type: array, items: { type: string } }
        workspaceCwd: { type: string }
        transports: { type: array, items: { type: string } }
        limits: { $ref: "#/components/schemas/Limits" }
        workspaces: { type: array, items: { $ref: "#/components/schemas/Workspace" } }
    ProtocolVersions:
      type: object
      required: [current, supported]
      properties:
        current: { type: string }
        supported: { type: array, items: { type: string } }
    Limits:
      type: object
      required: [maxBodyBytes, maxPromptBytes, maxUploadBytes, maxJsonDepth, maxEventStreams]
      properties:
        maxBodyBytes: { type: integer }
        maxPromptBytes: { type: integer }
        maxUploadBytes: { type: integer }
        maxJsonDepth: { type: integer }
        maxEventStreams: { type: integer }
    Workspace:
      type: object
      required: [id, cwd, primary, trusted]
      properties:
        id: { type: string }
        cwd: { type: string }
        primary: { type: boolean }
        trusted: { type: boolean }
    Status:
      type: object
      required: [v, status, issues, daemon, runtime]
      properties:
        v: { type: integer }
        status: { enum: [ok, warning, error] }
        issues: { type: array, items: { $ref: "#/components/schemas/Issue" } }
        daemon: { $ref: "#/components/schemas/Process" }
        runtime: { $ref: "#/components/schemas/Runtime" }
        sandboxProblem: { type: string, description: "Why agents cannot be sandboxed here, with the remedy." }
    Issue:
      type: object
      required: [code, severity, message, section]
      properties:
        code: { type: string, description: "api.md lists them." }
        severity: { enum: [warning, error] }
        message: { type: string }
        section: { type: string }
    RestartRequest:
      type: object
      properties:
        now: { type: boolean, description: "Gives running turns only 10 seconds." }
    Restart:
      type: object
      required: [phase, bootId, version, turns]
      properties:
        phase: { enum: [idle, waiting, stopping, starting] }
        bootId: { type: string, description: "Another after each restart." }
        version: { type: string }
        turns: { type: integer, description: "Those that are running." }
        installed: { type: string, description: "The version on disk, if that is another build." }
        error: { type: string, description: "Why the last restart left the earlier version running." }
    AgentCheckRequest:
      type: object
      required: [channel]
      properties:
        channel: { type: string }
    AgentCheck:
      type: object
      properties:
        name: { type: string }
        path: { type: string }
        problem: { type: string, description: "Absent if the agent starts and is logged in." }
    Process:
      type: object
      required: [pid, version, uptimeMs]
      properties:
        pid: { type: integer }
        version: { type: string }
        uptimeMs: { type: integer }
    Runtime:
      type: object
      required: [channelWorker]
      properties:
        channelWorker: { $ref: "#/components/schemas/Worker" }
        channelWorkers: { type: array, items: { $ref: "#/components/schemas/Worker" }, description: "With several workspaces." }
    Selection:
      type: object
      required: [mode]
      properties:
        mode: { enum: [all, names] }
        names: { type: array, items: { type: string }, description: "Trimmed and deduplicated. Order counts." }
    State:
      type: object
      required: [enabled, selection, transition, workers]
      properties:
        enabled: { type: boolean }
        selection: { oneOf: [{ $ref: "#/components/schemas/Selection" }, { type: "null" }] }
        pendingSelection: { $ref: "#/components/schemas/Selection" }
        transition: { enum: [idle, starting, reconciling, stopping, rolling_back] }
        workers: { type: array, items: { $ref: "#/components/schemas/Worker" } }
        settingsProblems: { type: array, items: { $ref: "#/components/schemas/SettingsProblem" } }
        waitingEdits: { type: array, items: { $ref: "#/components/schemas/WaitingEdit" } }
    SettingsProblem:
      type: object
      required: [message]
      properties:
        workspaceCwd: { type: string }
        message: { type: string }
    WaitingEdit:
      type: object
      required: [workspaceCwd]
      properties:
        workspaceCwd: { type: string }
        files: { type: array, items: { type: string } }
        since: { type: string, format: date-time }
    Worker:
      type: object
      required: [enabled, state, channels, restartCount, primary]
      properties:
        enabled: { type: boolean }
        state: { enum: [disabled, starting, running, exited, failed, stopped] }
        channels: { type: array, items: { type: string }, description: "The connected ones." }
        requestedChannels: { type: array, items: { type: string } }
        adapters: { type: array, items: { $ref: "#/components/schemas/Adapter" } }
        pid: { type: integer }
        startedAt: { type: string, format: date-time }
        restartCount: { type: integer }
        workspaceId: { type: string }
        workspaceCwd: { type: string }
        primary: { type: boolean }
        error: { type: string }
        exitCode: { type: integer }
        signal: { type: string }
        lastExitAt: { type: string, format: date-time }
        lastRestartAt: { type: string, format: date-time }
        nextRestartAt: { type: string, format: date-time }
        lastHeartbeatAt: { type: string, format: date-time }
        staleHeartbeatAt: { type: string, format: date-time }
        storeIncident: { type: string, description: What became of a store whose files were taken away under this worker. }
        startupFailures: { type: array, items: { $ref: "#/components/schemas/StartupFailure" } }
        startupFailuresTruncated: { type: boolean }
    Adapter:
      type: object
      required: [name, state]
      properties:
        name: { type: string }
        state: { enum: [starting, connected, error] }
        error: { type: string }
        queue: { $ref: "#/components/schemas/Queue" }
    Queue:
      type: object
      required: [running, queued, outbox, held]
      properties:
        running: { type: integer }
        queued: { type: integer }
        outbox: { type: integer }
        held: { type: integer }
    StartupFailure:
      type: object
      required: [channel, phase, message]
      properties:
        channel: { type: string }
        phase: { enum: [connect] }
        code: { type: string }
        message: { type: string }
        workspaceCwd: { type: string }
    SetRequest:
      type: object
      required: [selection]
      properties:
        selection: { $ref: "#/components/schemas/Selection" }
    SetResult:
      type: object
      required: [changed, replaced, partial, state]
      properties:
        changed: { type: boolean }
        replaced: { type: boolean }
        partial: { type: boolean, description: "Some channels did not connect." }
        state: { $ref: "#/components/schemas/State" }
    StopResult:
      type: object
      required: [changed, state]
      properties:
        changed: { type: boolean }
        state: { $ref: "#/components/schemas/State" }
    ReloadResult:
      type: object
      required: [reloaded, worker]
      properties:
        reloaded: { type: boolean }
        worker: { $ref: "#/components/schemas/Worker" }
    Turns:
      type: object
      required: [turns]
      properties:
        turns: { type: array, items: { $ref: "#/components/schemas/Turn" } }
    Turn:
      type: object
      required: [id, channelName, workspaceCwd, sessionId, chatId, senderId, startedAt, awaitsPermission]
      properties:
        id: { type: string }
        channelName: { type: string }
        workspaceCwd: { type: string }
        sessionId: { type: string }
        chatId: { type: string }
        senderId: { type: string }
        startedAt: { type: string, format: date-time }
        awaitsPermission: { type: boolean }
        waitsFor: { type: string, description: How the oldest open request begins. }
        senderName: { type: string }
        text: { type: string, description: How the message begins. }
    LifecycleEvent:
      type: object
      required: [type, channelName, chatId, sessionId, turnId, identity, memoryScope]
      properties:
        type: { enum: [started, text_chunk, tool_call, cancelled, completed, failed] }
        channelName: { type: string }
        chatId: { type: string }
        sessionId: { type: string }
        turnId: { type: string }
        messageId: { type: string }
        identity: { $ref: "#/components/schemas/Identity" }
        memoryScope: { $ref: "#/components/schemas/MemoryScope" }
        resumed: { type: boolean, description: "On `started`: a new worker took the turn over, and repeats its text and tool calls." }
        chunk: { type: string }
        toolCall: { $ref: "#/components/schemas/Tool" }
        reason: { enum: [cancel_command, clear, steer, timeout] }
        error: { type: string }
    Identity:
      type: object
      required: [id, displayName]
      properties:
        id: { type: string }
        displayName: { type: string }
        description: { type: string }
    MemoryScope:
      type: object
      required: [namespace, mode]
      properties:
        namespace: { type: string }
        mode: { enum: [metadata-only] }
    Tool:
      type: object
      required: [toolCallId, title]
      properties:
        toolCallId: { type: string }
        title: { type: string }
        kind: { type: string }
        status: { type: string }
    Webhook:
      type: object
      required: [eventType, targetRef, title]
      properties:
        eventType: { type: string }
        targetRef: { type: string }
        title: { type: string }
        summary: { type: string }
        payload: { type: object }
    WebhookResult:
      type: object
      required: [accepted]
      properties:
        accepted: { type: boolean }
    Notification:
      type: object
      required: [text, delivery]
      properties:
        text: { type: string, description: "Markdown." }
        delivery: { $ref: "#/components/schemas/Delivery" }
    Delivery:
      type: object
      required: [kind, target]
      properties:
        kind: { enum: [channel] }
        target: { $ref: "#/components/schemas/DeliveryTarget" }
    DeliveryTarget:
      type: object
      required: [channelName, type, id]
      properties:
        channelName: { type: string }
        type: { enum: [user, chat] }
        id: { type: string }
        threadId: { type: string }
    Notified:
      type: object
      required: [delivered, deliveryId]
      properties:
        delivered: { type: boolean }
        deliveryId: { type: string }
    Contacts:
      type: object
      required: [users, groups]
      properties:
        users: { type: array, items: { $ref: "#/components/schemas/Contact" } }
        groups: { type: array, items: { $ref: "#/components/schemas/GroupContact" } }
    Contact:
      type: object
      required: [id, label, lastObservedAt]
      properties:
        channelName: { type: string }
        id: { type: string }
        label: { type: string }
        lastObservedAt: { type: string, format: date-time }
    GroupContact:
      type: object
      required: [id, label, lastObservedAt, users, topics]
      properties:
        channelName: { type: string }
        id: { type: string }
        label: { type: string }
        lastObservedAt: { type: string, format: date-time }
        users: { type: array, items: { $ref: "#/components/schemas/Contact" } }
        topics: { type: array, items: { $ref: "#/components/schemas/TopicContact" } }
    TopicContact:
      type: object
      required: [id, label, lastObservedAt, users]
      properties:
        channelName: { type: string }
        id: { type: string }
        label: { type: string }
        lastObservedAt: { type: string, format: date-time }
        users: { type: array, items: { $ref: "#/components/schemas/Contact" } }
    Outbox:
      type: object
      required: [replies]
      properties:
        replies: { type: array, items: { $ref: "#/components/schemas/Reply" } }
    Reply:
      type: object
      required: [id, channelName, chatId, state, parts, sent, createdAt]
      properties:
        id: { type: integer }
        channelName: { type: string }
        chatId: { type: string }
        threadId: { type: string }
        state: { enum: [waiting, held, failed] }
        error: { type: string }
        parts: { type: integer }
        sent: { type: integer }
        text: { type: string, description: "How the first unsent part begins, or its file's name." }
        createdAt: { type: string, format: date-time }
    ChannelType:
      type: object
      required: [type, displayName, manageable, fields]
      properties:
        type: { type: string }
        displayName: { type: string }
        manageable: { type: boolean }
        setup: { type: string }
        login: { type: boolean, description: "`channel login` obtains the credentials." }
        fields: { type: array, items: { $ref: "#/components/schemas/Field" } }
    Field:
      type: object
      required: [key, label, kind]
      properties:
        key: { type: string }
        label: { type: string }
        kind: { enum: [string, secret, boolean, number, enum, string-list, record, object] }
        required: { type: boolean }
        envResolvable: { type: boolean }
        description: { type: string }
        options: { type: array, items: { $ref: "#/components/schemas/FieldOption" } }
        default: { type: string }
        multiline: { type: boolean }
        properties: { type: array, items: { $ref: "#/components/schemas/Field" } }
        shared: { type: boolean, description: "Every type has this key." }
    FieldOption:
      type: object
      required: [value, label]
      properties:
        value: { type: string }
        label: { type: string }
    ConfiguredChannels:
      type: object
      required: [channels, warnings]
      properties:
        channels: { type: array, items: { $ref: "#/components/schemas/ConfiguredChannel" } }
        warnings: { type: array, items: { type: string }, description: "Doubtful keys, and files that cannot be read." }
    ConfiguredChannel:
      type: object
      description: One that no workspace owns has no type, file or workspace. One that runs on an entry that is gone has no file.
      required: [name, pairing, startsWithServe, runtime]
      properties:
        name: { type: string }
        type: { type: string }
        file: { type: string }
        source: { enum: [user, workspace, qwen], description: Whose the file is. Qwen Code's are never written. }
        workspaceId: { type: string }
        workspaceCwd: { type: string }
        pairing: { type: boolean, description: Whether the pairing routes serve it. }
        startsWithServe: { type: boolean }
        runtime: { $ref: "#/components/schemas/InstanceRuntime" }
        allowedUsers: { type: array, items: { type: string } }
        operators: { type: array, items: { type: string } }
        error: { type: string, description: Why it cannot start on the settings as they are saved. }
    Instances:
      type: object
      required: [revision, instances]
      properties:
        revision: { type: string }
        instances: { type: object, additionalProperties: { $ref: "#/components/schemas/Instance" } }
    Instance:
      type: object
      required: [name, config, secrets, startsWithServe, runtime]
      properties:
        name: { type: string }
        config: { type: object }
        secrets: { type: object, additionalProperties: { $ref: "#/components/schemas/SecretState" } }
        startsWithServe: { type: boolean }
        runtime: { $ref: "#/components/schemas/InstanceRuntime" }
    SecretState:
      type: object
      required: [present]
      properties:
        present: { type: boolean }
        source: { enum: [literal, environment] }
    InstanceRuntime:
      type: object
      required: [state]
      properties:
        state: { enum: [stopped, starting, connected, error] }
        lastError: { type: string }
    Mutation:
      type: object
      required: [snapshot, instance]
      properties:
        snapshot: { $ref: "#/components/schemas/Instances" }
        instance: { $ref: "#/components/schemas/Instance" }
    Upsert:
      type: object
      required: [expectedRevision, config]
      properties:
        expectedRevision: { type: string }
        config: { type: object, description: "The whole entry, with `type` and with no secret." }
        secrets: { type: object, additionalProperties: { $ref: "#/components/schemas/SecretUpdate" }, description: "One that is not named is preserved." }
        startsWithServe: { type: boolean, description: "If given, it is saved in the same edit." }
        verify: { type: boolean, description: "Try new credentials of a channel that does not run, too. If the platform refuses them, nothing is saved." }
    SecretUpdate:
      type: object
      required: [operation]
      properties:
        operation: { enum: [preserve, replace, clear] }
        value: { type: string, description: "The secret, or `$VARIABLE`." }
    Removal:
      type: object
      required: [expectedRevision]
      properties:
        expectedRevision: { type: string }
    Startup:
      type: object
      required: [expectedRevision, enabled]
      properties:
        expectedRevision: { type: string }
        enabled: { type: boolean }
    PairingRequests:
      type: object
      required: [requests]
      properties:
        requests: { type: array, items: { $ref: "#/components/schemas/PairingRequest" } }
    PairingRequest:
      type: object
      required: [senderId, senderName, subject, code, createdAt]
      properties:
        senderId: { type: string }
        senderName: { type: string }
        subject: { $ref: "#/components/schemas/PairingSubject" }
        code: { type: string }
        createdAt: { type: integer, description: "Milliseconds since the epoch." }
    PairingSubject:
      type: object
      required: [type, id, name]
      properties:
        type: { enum: [user, group] }
        id: { type: string }
        name: { type: string }
    PairingCode:
      type: object
      required: [code]
      properties:
        code: { type: string }
    PairingApproved:
      type: object
      required: [approved, requests]
      properties:
        approved: { $ref: "#/components/schemas/PairingRequest" }
        requests: { type: array, items: { $ref: "#/components/schemas/PairingRequest" } }
    PairingDenied:
      type: object
      required: [denied, requests]
      properties:
        denied: { $ref: "#/components/schemas/PairingRequest" }
        requests: { type: array, items: { $ref: "#/components/schemas/PairingRequest" } }
    Audit:
      type: object
      required: [entries]
      properties:
        entries: { type: array, items: { $ref: "#/components/schemas/AuditEntry" } }
    AuditEntry:
      type: object
      description: record.md describes the values.
      required: [id, at, channelName, kind, what]
      properties:
        id: { type: integer }
        at: { type: string, format: date-time }
        channelName: { type: string }
        chatId: { type: string }
        senderId: { type: string }
        senderName: { type: string }
        turnId: { type: string }
        kind: { type: string }
        what: { type: string }
        decision: { type: string }
        by: { type: string }
        deciderId: { type: string }
        deciderName: { type: string }
        grant: { type: string }
    Usage:
      type: object
      required: [rows]
      properties:
        rows: { type: array, items: { $ref: "#/components/schemas/UsageRow" } }
    UsageRow:
      type: object
      required: [day, channelName, senderId, senderName, turns, inputTokens, outputTokens, cost, currency]
      properties:
        day: { type: string, format: date }
        channelName: { type: string }
        senderId: { type: string }
        senderName: { type: string }
        turns: { type: integer }
        inputTokens: { type: integer }
        outputTokens: { type: integer }
        cost: { type: number }
        currency: { type: string, description: "Empty if the agent reported no cost." }
    PairingApprovals:
      type: object
      required: [senderIds, groupIds]
      properties:
        senderIds: { type: array, items: { type: string } }
        groupIds: { type: array, items: { type: string } }
        names: { type: object, additionalProperties: { type: string } }
    PairingRevocation:
      type: object
      properties:
        senderId: { type: string }
        groupId: { type: string, description: "Give one of the two." }
    PairingRevoked:
      type: object
      required: [revoked, senderIds, groupIds]
      properties:
        revoked: { type: string }
        senderIds: { type: array, items: { type: string } }
        groupIds: { type: array, items: { type: string } }
        names: { type: object, additionalProperties: { type: string } }
    SessionRequest:
      type: object
      properties:
        cwd: { type: string, description: "The primary workspace unless set." }
        sessionScope: { enum: [single, thread], description: "`single`, the default, joins the shared session." }
        approvalMode: { enum: [plan, default, auto-edit, auto, yolo] }
        modelServiceId: { type: string, description: "A model that the agent offers." }
    Session:
      type: object
      required: [sessionId, workspaceCwd, attached, clientId, createdAt]
      properties:
        sessionId: { type: string }
        workspaceCwd: { type: string }
        attached: { type: boolean }
        clientId: { type: string }
        createdAt: { type: string, format: date-time }
    LoadedSession:
      type: object
      required: [sessionId, workspaceCwd, attached, clientId, createdAt, lastEventId, eventEpoch, state, hasActivePrompt, compactedReplay, liveJournal]
      properties:
        sessionId: { type: string }
        workspaceCwd: { type: string }
        attached: { type: boolean }
        clientId: { type: string }
        createdAt: { type: string, format: date-time }
        lastEventId: { type: integer }
        eventEpoch: { type: string }
        state: { type: object }
        hasActivePrompt: { type: boolean }
        compactedReplay: { type: array, items: { $ref: "#/components/schemas/Event" } }
        liveJournal: { type: array, items: { $ref: "#/components/schemas/Event" } }
    Prompt:
      type: object
      required: [prompt]
      properties:
        prompt: { type: array, items: { $ref: "#/components/schemas/Content" } }
    Content:
      type: object
      required: [type]
      properties:
        type: { type: string, description: "An ACP content block, such as `text` or `image`." }
        text: { type: string }
        data: { type: string }
        mimeType: { type: string }
    PromptAccepted:
      type: object
      required: [promptId, lastEventId, eventEpoch]
      properties:
        promptId: { type: string }
        lastEventId: { type: integer }
        eventEpoch: { type: string }
    Vote:
      type: object
      required: [outcome]
      properties:
        outcome: { $ref: "#/components/schemas/Outcome" }
    Outcome:
      type: object
      required: [outcome]
      properties:
        outcome: { enum: [selected, cancelled] }
        optionId: { type: string }
    Event:
      type: object
      required: [v, type, data]
      properties:
        id: { type: integer, description: "The last two types have none." }
        v: { type: integer }
        type: { enum: [session_update, permission_request, permission_resolved, prompt_cancelled, turn_complete, turn_error, session_closed, replay_complete, state_resync_required] }
        promptId: { type: string }
        data: { type: object, description: "api.md lists its keys." }
    LoginCode:
      type: object
      required: [code, path, expiresInMs]
      properties:
        code: { type: string }
        path: { type: string, description: "The link, relative to this address." }
        expiresInMs: { type: integer }
    LoginSession:
      type: object
      required: [session, expiresInMs]
      properties:
        session: { type: string, description: Send it in place of the token. }
        expiresInMs: { type: integer }
    Login:
      type: object
      properties:
        code: { type: string }
        token: { type: string }
