# Why an outside agent has gone. Its own last words may follow each of these.

agents-not-installed = { $title } cannot be started. Install it with `npm install -g { $package }` on Node.js 22 or later, then press Resume.
agents-cannot-start = { $title } cannot be started. Check its command, then press Resume.
agents-exited = { $title } ended unexpectedly ({ $status }). Resume starts it again.
agents-closed = { $title } closed its connection. Resume starts it again.
agents-bad-output = { $title } wrote something that is not the Agent Client Protocol, so it was ended. Check its command and version, then press Resume.
agents-unreadable-line = A line was over 16 MB, or not UTF-8.

# Why an outside agent cannot go on.

agents-silent = { $title } said nothing for { $seconds } seconds, so it was ended. Resume starts it again. `timeout_seconds` in the config file gives it longer.
agents-log-in-with = { $title } is not logged in. Run `{ $command }` in a terminal on the host, then press Resume.
agents-log-in = { $title } is not logged in. Log in to it in a terminal on the host, then press Resume.
agents-answered-with-error = { $title } answered with an error. Resume tries again.
agents-turn-too-large = The agent was ended: a turn may have { $replies } steps, { $calls } calls at once and 64 MB of text. Resume starts another.
agents-wrong-version = { $title } does not speak version 1 of the Agent Client Protocol. Check its command and version.
agents-no-such-model = { $title } has no model { $model }. Choose another for the session.
agents-option-does-not-stay = { $title } does not stay in the setting "{ $value }", so it was ended. Check its own settings.

agents-cannot-confine = { $title } was not started, since its sandbox cannot be set up: { $cause }.
agents-cannot-prepare = { $title } was not started, since its folders, login or ports cannot be prepared: { $cause }. Resume tries again.
agents-no-home = the host has no home folder
agents-refused-domains = The sandbox refused its connections to { $domains }.
agents-sandbox-remedy = { $title } runs in the sandbox. If that is the cause, list what it needs as `domains` or `ports` under `[agents.{ $name }]` in the config file, and restart Countersign. With `sandbox = false` there, it is only watched.
agents-tools-not-reached = Countersign's tools did not reach { $title }, so it cannot list a plan's files and checks, tick steps or ask to amend. Check that it takes MCP servers, and has no other named "countersign".
agents-guard-note = The sandbox stepped in. { $note }
agents-refused-write = The sandbox refused a write to { $paths }. A folder that the agent needs for its work can be added under `sandbox.writable` in Countersign's config.
agents-refused-path = The sandbox does not show { $paths }. A path can be added under `sandbox.readable` in Countersign's config.
agents-refused-variable = The sandbox does not pass on { $names }, which looks like a credential. It can be named under `sandbox.variables` in Countersign's config.
agents-refused-port = The sandbox kept it from port { $ports } on the host's loopback, where something is listening.
