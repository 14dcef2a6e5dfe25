## The verdict that a report leads with.

verdict-passed = Done, and every check passed
verdict-unchecked = Done, with no check to prove it
verdict-waived = Done, but not every check passed
verdict-skipped = Ended, but not every step was done
verdict-failed = A check failed
verdict-unfinished = Not finished
verdict-out-of-date = Out of date: files have changed
summary-source = The summary and the steps are the agent’s own word.
screenshots = Screenshots
screenshot-named = Screenshot: { $name }
check-output = The end of its output
review-files =
    { $count ->
        [one] Review 1 file
       *[other] Review { $count } files
    }

## Reviewing changes.

pick-line-hint = Pick a line to comment on it.
seen = Seen
mark-seen = Seen: { $path }
files-seen = { $seen } of { $total } seen
your-comment-on-line = Your comment on line { $line }
comments-unsent =
    { $count ->
        [one] 1 comment
       *[other] { $count } comments
    }
send-comments = Send to the agent
too-many-comments = One message takes { $count } comments at most. Send these first.

## The list of sessions.

project = Project
all-projects = All projects
outcome-passed = Passed
outcome-done = Done
outcome-failed = Failed
outcome-unfinished = Unfinished
outcome-committed = Committed
outcome-pushed = Pushed
outcome-pull-request = Pull request
outcome-merged = Merged
outcome-not-landed = Not landed

## Notifications.

notice-checks-passed = The plan is done, and its checks passed
notice-check-failed = A check of the plan failed
notice-committed = The work is committed
notice-pushed = The branch is pushed
notice-pull-request = The pull request is open
notice-merged = The work is merged
notice-not-landed = The work could not be landed, and needs you
