## Why a landing was refused, held back or not finished.

landing-under-way = The session is committing, pushing or merging. Wait until that has ended.
landing-left-to-source = This goes on in the session that this one was forked from.
landing-only-worktrees-merge = Only a session in a worktree can be merged. This one works in your own checkout, so commit instead.
landing-text-too-long = A branch's name has up to { $branch } bytes, a title up to { $title } characters, and a description up to { $body }. Shorten yours.
landing-empty-title = A pull request needs a title.
landing-needs-terms = To land by itself, a plan needs a list of files and at least one check. Add them, or have it stop at the end.
landing-all-pushed = The remote already has every commit, so a pull request from a new branch would be empty.
landing-other-branch = Nothing was pushed. This session committed to { $branch }, but the folder is now on { $current }. Switch back, or push { $current } yourself.
landing-held-skipped = The agent skipped a step.
landing-held-waived = A check was waived.
landing-held-incomplete = The report is not complete: a step is open, a check has not passed, or the host cannot confirm what changed.
landing-held-too-many = More files changed than a report lists.
landing-held-unplanned = The plan did not cover { $files }.
landing-held-shared = You or another session also changed { $files }.
landing-held-changed = Files have changed since the checks ran.
landing-held-by-hook = A git hook changed the files after the checks ran.
landing-held-foreign-commits = Nothing was pushed, since that would also publish commits which this session did not make: { $commits }.
landing-shared-files = Nothing was committed. Both this session and you, or another session, have changed { $files }. Choose whether the commit takes these files as they are, or leaves them out.
landing-no-own-changes = There is nothing to commit: none of the uncommitted changes are this session's.
landing-no-remote = The repository has no remote to push to. Add one with "git remote add", or only commit.
landing-base-unknown = The branch that this worktree came from is not known, and your checkout is on none. Switch your checkout to the branch to merge into.
landing-conflict = Nothing was merged, since { $base } has changed the same lines in { $files }.
landing-check-failed = Nothing was merged, since this check fails on the result: { $command }
landing-stopped = The checks were stopped, so nothing was merged.
landing-interrupted = The host stopped in the middle of this. Ask again to finish it: nothing is done twice.
landing-nothing-to-mend = The last merge met no conflict and no failing check, so there is nothing to hand to the agent.
landing-more-files = { $files } and { $count } more

## The buttons, the form and the record of a landing, in the app.

land-title = Land this work
land-commit = Commit
land-push = Push
land-pull-request = Open pull request
land-merge = Merge
land-commit-and-push = Commit and push
land-commit-and-open = Commit and open pull request
land-commit-and-merge = Commit and merge
land-action = What to do
land-message = Commit message
land-branch = Branch
land-new-branch = This makes a new branch, and switches to it.
land-request-title = Title
land-request-body = Description
land-files = { $count ->
        [one] 1 file to commit
       *[other] { $count } files to commit
    }
land-unsent-comments = { $count ->
        [one] Your comment on a line has not been sent to the agent. It is under Changes.
       *[other] Your { $count } comments on lines have not been sent to the agent. They are under Changes.
    }
land-after-failure = A check or the last run failed.
land-unfinished = The plan is not finished, or its checks have not run.
land-out-of-date = Files have changed since the report, so it may no longer hold.
land-others = { $count ->
        [one] 1 other changed file is not this session’s, and stays out.
       *[other] { $count } other changed files are not this session’s, and stay out.
    }
land-all-committed = This session has no uncommitted changes here.
land-shared = You or another session also changed { $files }.
land-shared-include = Commit these files as they are
land-shared-include-detail = The other changes in them are committed too.
land-shared-leave = Leave these files out
land-shared-leave-detail = This session’s changes in them stay uncommitted.
land-to-remote = This pushes to { $remote }, at { $url }.
land-into = It is to be merged into { $base }.
land-foreign-commits = { $count ->
        [one] This also publishes a commit that this session did not make: { $commits }
       *[other] This also publishes { $count } commits that this session did not make: { $commits }
    }
land-merge-detail = { $base } is brought in first. It changes only if the checks pass on the result.
land-merge-unchecked = This merges into { $base }. The session has no checks to run on the result.
land-committing = Committing…
land-pushing = Pushing…
land-opening = Opening the pull request…
land-merging = Merging, and running the checks…
landed-committed = Committed { $commit } on { $branch }.
landed-signed = Committed and signed { $commit } on { $branch }.
landed-pushed = Pushed { $branch } to { $remote }.
landed-opened = Opened a pull request.
landed-link = The host has neither gh nor glab for this remote, so open the pull request on its website.
landed-merged = Merged { $branch } into { $base }.
landed-nothing = There was nothing to commit.
landed-held = This waits for you. { $cause }
landed-by = Asked for by { $device }
landed-by-script = Asked for by a script
landed-by-approval = At the plan’s end, as approved by { $device }
landed-by-scripts-approval = At the plan’s end, as approved by a script
landed-view = View pull request
landed-finish = Open it on the website
landed-mend = Have the agent fix it
at-end = At the end
at-end-stop = Stop at the report
at-end-commit = Commit
at-end-pull-request = Open a pull request
at-end-detail = Only if every check passes, and nothing is unplanned, waived or mixed with your own edits.
