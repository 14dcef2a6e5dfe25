### The refusals and failures of a session's rules.

## Commands

session-unknown-command = This host does not know that command. Update the host.
session-already-exists = That session already exists.
session-agent-is-working = The agent is working. Stop it or wait.
session-request-changes-nothing = That request changes nothing.
session-empty-title = A title needs at least one character.
session-no-worktree = This session has no worktree.
session-cannot-steer = This agent cannot be steered. The message stays queued for a turn of its own.
session-nothing-to-compact = There is nothing to compact yet.

## Runs

session-empty-reply = The model's reply was empty.
session-calls-as-text = The model writes its tool calls as text, so nothing runs. Check its server's chat template, or choose another model.
session-no-limit-to-await = The session no longer waits for a limit to reset.

## Approvals

session-unknown-verdict = The verdict must allow, deny or answer.
session-unknown-permissions = The permissions must be ask, workspace or full.
session-too-many-grants = A workspace can always allow { $count } things, each of up to { $bytes } bytes. Allow this one once.

## Plans

session-unknown-decision = The decision must be execute, revise, reject or abandon.
session-reply-is-not-offered = Only the newest reply in plan mode can be used as a plan.
session-bad-plan-text = The plan must be Markdown text, neither empty nor over 1 MB.
session-too-many-files = A plan lists up to { $count } files, each of up to { $bytes } bytes.
session-too-many-checks = A plan lists up to { $count } checks, each of up to { $bytes } bytes.
session-file-outside-workspace = "{ $file }" is outside the workspace. List only files that are in it.
session-not-the-approved-plan = That is not the plan that was approved last.
session-plan-mode-is-on = Plan mode is on. Turn it off to carry on with the approved plan.
session-no-such-check = The approved plan has no check "{ $command }". Name one exactly as the plan does.

## A plan's access

session-bad-uses = "uses" must be an object with no more than these three lists: "domains", "ports" and "commands".
session-too-many-uses = A plan uses up to { $domains } domains, { $ports } ports and { $commands } commands.
session-bad-domain = "{ $domain }" is not a domain. Write only a name or an address, such as example.org or *.example.org, with no scheme, port, path or space. A port of this machine goes under ports.
session-domain-too-wide = "{ $domain }" is too wide. Name each domain, or those under one owner's name, such as *.example.org.
session-bad-port = "{ $port }" is not a port. Write a number from 1 to 65535.
session-own-port = Port { $port } is Countersign's own, so a plan cannot use it. Leave it out.
session-bad-listed-command = "{ $command }" cannot be listed. Write one line of up to { $bytes } bytes, with no control or invisible characters.
session-listed-command-too-wide = "{ $command }" is too wide. Write the exact command line that is to run, and neither a pattern nor a bare shell.
session-not-for-plan = This cannot be allowed for a plan, since it is not about a domain or no plan is being carried out. Allow it once.

## Rewinds and forks

session-no-such-message = The conversation has no such message.
session-no-such-turn = The conversation has no such turn.
session-no-such-rewind = The conversation has no such rewind.
session-turn-has-no-checkpoint = That turn has no checkpoint, so only the conversation can go back.
session-rewind-needs-target = A rewind needs a turn, and files, the conversation or both.
session-restore-interrupted = The host stopped while files were being restored, so some may not have been.
