## Storage

host-database-unusable = The host cannot use its database, so nothing was saved: { $cause }.
host-record-damaged = a stored record is damaged ({ $cause })
host-log-too-long = This session's log is over 256 MB, which is too much to export, fork, rewind or read at once.
host-history-unreadable = The session's history cannot be read: { $cause }.
host-checkpoints-unusable = The checkpoints cannot be used for that: { $cause }.

## Commands

host-command-id-reused = That request id was already used for something else.
host-model-reads-no-images = { $name } cannot read images. Remove them, or choose another model.
host-worktree-not-removed = The worktree was not removed, and its session is still there. { $cause }
host-fork-at-work = A fork of this session is at work in the same worktree. Stop it or wait.

## Connections and queries

host-message-not-understood = The host did not understand a message. It may need an update.
host-connection-closed = The connection was closed.
host-unknown-query = This host does not know that question. Update the host.
host-no-such-attachment = This session has no such attachment.
host-export-too-large = The export is over 48 MB. Leave the tools out, or fork the session earlier.

## Devices

host-no-such-device = There is no such device.
host-device-unchanged = That request changes nothing.
host-unknown-rights = The rights must be view, approve or full.
host-device-needs-name = A device needs a name.
host-address-too-long = The address is too long for a QR code.
host-too-many-devices = This host has { $count } devices. Revoke some: see `countersign devices`.

## Notifications

host-service-answered = The service answered { $status }.
host-push-malformed = The push subscription is malformed, or over 8 KB.
host-push-not-public = { $origin } is not a public HTTPS push service. `notify.push_services` in the host's config can allow it.
host-push-expired = Its subscription has expired. Open the app there to renew it.

## Models and agents

host-no-model = No model is connected. Connect one in the app, then press Resume.
host-no-such-model = This host has no model { $id }. Connect it, or choose another for the session.
host-too-many-models = A host keeps { $count } models. Remove one first.
host-request-too-large = Even with the history summarised, the request needs about { $size } tokens, and the model's context window has { $window }. Choose a model with a larger one, or shorten AGENTS.md or the plan.
host-no-such-agent = This host has no agent "{ $name }". Name it with --agent or in the config file.

## MCP servers

host-mcp-definition-too-large = The definition of { $name } is over 64 KB.
host-mcp-disabled = { $name } is disabled.
host-mcp-unknown-request = The host does not know that request. It may need an update.

## Workspaces

host-path-not-absolute = A folder's path must start with / or ~.
host-only-workspace = That is the only workspace. Add another first.
host-not-a-workspace = That folder is not a workspace. Add it first.
host-workspace-unfit = { $path } cannot be a workspace: { $cause }.
host-no-such-folder = there is no such folder
host-not-a-folder = it is not a folder
host-name-not-utf8 = its name is not UTF-8

## Restores

host-file-not-restored = { $path }: { $cause }
host-lines =
    { $first }
    { $second }
