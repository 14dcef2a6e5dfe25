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
