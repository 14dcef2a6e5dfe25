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
export-context = Context
export-tool = Tool: { $name }
export-tool-failed = Tool: { $name } (failed)
