### Texts in an exported session.

## The note under the title

export-note-with-tools = From Countersign, with tools' arguments and results. Known keys are masked.
export-note-redacted = From Countersign. Tools' arguments and results are left out, and known keys are masked.

## The headings of entries

export-user = User
export-steer = Interjection
export-agent = Agent
export-plan = Plan
export-tasks = Steps
export-report = Report
export-question = Question
export-amendment = Request to amend the plan
export-connection = Connection
export-context = Context
export-tool = Tool: { $name }
export-tool-failed = Tool: { $name } (failed)

## How a card was decided

export-allowed = Allowed
export-allowed-for-plan = Allowed for this plan
export-allowed-always = Always allowed in this workspace
export-denied = Denied
export-undecided = Not decided

## The lines of a report

export-check-waived = { $command } (waived)
export-check-already-failing = { $command } (already failing)
export-check-broken = { $command } (broken by this work)
export-granted = Granted: { $server }
export-granted-command = Granted outside the sandbox: { $command }
export-contacted = Contacted: { $server }
export-refused = Refused: { $server }
export-more-contacts = More servers were contacted or refused than are listed.
export-unconfined = Ran outside the sandbox: { $command }
export-unconfined-agent = The agent worked outside the sandbox, so what it contacted is not known.
export-terms-proposed = The files and checks were proposed from the plan’s text.
export-warning = Warning
