//! The calls that commit, push, propose and merge a session's work.

use protocol::{Land, LandingKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::CheckOutcome;
use crate::edited::consent_to;

/// Says what a commit would hold and where a push would go, with drafts. It changes nothing.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct PreviewLanding {}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LandingPreview {
    /// The files that a commit would hold.
    pub files: Vec<String>,
    /// How many more there are than are listed.
    pub omitted: u32,
    /// The files that both the session and somebody else have changed.
    pub shared: Vec<String>,
    /// The current branch. It is null if the repository is on none.
    pub branch: Option<String>,
    /// The branch that a pull request or a merge would go into.
    pub base: Option<String>,
    /// The remote that a push would go to.
    pub remote: Option<String>,
    /// The subjects of the commits that a push would publish, and that the host did not make for
    /// this session.
    pub foreign_commits: Vec<String>,
    /// A draft of the commit's message.
    pub message: String,
    /// A draft of a name for a new branch.
    pub new_branch: String,
    /// A draft of the pull request's title.
    pub title: String,
    /// A draft of its description.
    pub body: String,
}

impl From<protocol::LandingPreview> for LandingPreview {
    fn from(preview: protocol::LandingPreview) -> Self {
        Self {
            files: preview.files,
            omitted: preview.omitted,
            shared: preview.shared,
            branch: if_any(preview.branch),
            base: if_any(preview.base),
            remote: if_any(preview.remote),
            foreign_commits: preview.foreign_commits,
            message: preview.message,
            new_branch: preview.new_branch,
            title: preview.title,
            body: preview.body,
        }
    }
}

/// Commits as the user: in a worktree every change, and elsewhere only the session's own.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    /// The commit message.
    pub message: String,
    /// The branch to commit on, which is made if it is new. The default is the current one.
    pub branch: Option<String>,
    /// What to do with files that somebody else has changed too. If there are any, the call is
    /// refused without this.
    pub shared_files: Option<SharedFiles>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum SharedFiles {
    /// They are committed as they are.
    Include,
    /// They stay out of the commit.
    Leave,
}

impl From<Commit> for Land {
    fn from(request: Commit) -> Self {
        let shared_files = match request.shared_files {
            None => protocol::SharedFiles::Refuse,
            Some(SharedFiles::Include) => protocol::SharedFiles::Include,
            Some(SharedFiles::Leave) => protocol::SharedFiles::Leave,
        };
        Self {
            kind: LandingKind::Commit.into(),
            message: request.message,
            branch: request.branch.unwrap_or_default(),
            shared_files: shared_files.into(),
            ..Self::default()
        }
    }
}

/// Pushes the current branch, and records its upstream. Nothing is ever forced.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Push {}

impl From<Push> for Land {
    fn from(_: Push) -> Self {
        Self {
            kind: LandingKind::Push.into(),
            ..Self::default()
        }
    }
}

/// Pushes the current branch, and opens a pull request for it with `gh` or `glab`.
#[derive(Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct OpenPullRequest {
    /// The default is drafted from the plan.
    pub title: Option<String>,
    /// The description, in Markdown. The default is drafted from the plan and its checks.
    pub body: Option<String>,
    /// A new branch to make at the current commit and to open it from, for work that was committed
    /// to the base.
    pub branch: Option<String>,
}

impl From<OpenPullRequest> for Land {
    fn from(request: OpenPullRequest) -> Self {
        Self {
            kind: LandingKind::PullRequest.into(),
            title: request.title,
            body: request.body,
            branch: request.branch.unwrap_or_default(),
            ..Self::default()
        }
    }
}

/// Merges a worktree's branch into the branch that it came from, if the plan's checks pass on the
/// result. They get the domains and ports that the plan was granted.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Merge {
    /// With this, what is not committed yet is committed first.
    pub message: Option<String>,
    /// Those of the plan's granted `uses.commands` that may run outside the sandbox again.
    pub commands: Option<Vec<String>>,
}

impl From<Merge> for Land {
    fn from(request: Merge) -> Self {
        Self {
            kind: LandingKind::Merge.into(),
            message: request.message.unwrap_or_default(),
            consent: consent_to(&request.commands.unwrap_or_default()),
            ..Self::default()
        }
    }
}

/// Proposes a plan in which the agent mends the last merge's conflict or failing check.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct MendMerge {}

/// What the host does by itself once a plan's report is clean.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum AtEnd {
    Stop,
    Commit,
    PullRequest,
}

impl From<AtEnd> for protocol::AtEnd {
    fn from(at_end: AtEnd) -> Self {
        match at_end {
            AtEnd::Stop => Self::Stop,
            AtEnd::Commit => Self::Commit,
            AtEnd::PullRequest => Self::PullRequest,
        }
    }
}

/// How a commit, a push, a pull request or a merge has ended.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Landed {
    /// The `requestId` that began it, or an id of the host's.
    pub id: String,
    pub outcome: LandingOutcome,
    /// Why it is not `done`.
    pub error: Option<String>,
    /// The device that asked, or that approved the plan. It is null for the JSON API.
    pub device: Option<String>,
    /// The commit that was made.
    pub commit: Option<String>,
    pub branch: Option<String>,
    /// The remote that the branch was pushed to.
    pub remote: Option<String>,
    /// The address of the pull request.
    pub url: Option<String>,
    /// Whether `url` is only the page that opens one, since there is neither `gh` nor `glab`.
    pub link_only: bool,
    /// The branch that it was merged into.
    pub merged_into: Option<String>,
    /// The files in which a merge met a conflict.
    pub conflicts: Vec<String>,
    /// The checks that ran on a merge's result.
    pub checks: Vec<MergeCheck>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum LandingOutcome {
    Done,
    Failed,
    /// A plan's own landing was not safe to do unattended.
    Held,
    Conflict,
    CheckFailed,
    Stopped,
    /// The host stopped meanwhile. Sending the call again finishes it.
    Interrupted,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct MergeCheck {
    pub command: String,
    pub outcome: CheckOutcome,
    /// The end of a failing check's output.
    pub output: String,
}

impl From<protocol::Landed> for Landed {
    fn from(landed: protocol::Landed) -> Self {
        let is_merged = landed.stage() == protocol::LandingStage::Merged;
        Self {
            outcome: landed.outcome().into(),
            id: landed.id,
            error: if_any(landed.error),
            device: if_any(landed.device),
            commit: if_any(landed.commit),
            branch: if_any(landed.branch),
            remote: if_any(landed.remote),
            url: if_any(landed.url),
            link_only: landed.is_only_a_link,
            merged_into: is_merged.then_some(landed.base),
            conflicts: landed.divergence.unwrap_or_default().conflicts,
            checks: landed.checks.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<protocol::LandingOutcome> for LandingOutcome {
    fn from(outcome: protocol::LandingOutcome) -> Self {
        match outcome {
            protocol::LandingOutcome::Done => Self::Done,
            protocol::LandingOutcome::Failed => Self::Failed,
            protocol::LandingOutcome::Held => Self::Held,
            protocol::LandingOutcome::Conflict => Self::Conflict,
            protocol::LandingOutcome::CheckFailed => Self::CheckFailed,
            protocol::LandingOutcome::Stopped => Self::Stopped,
            protocol::LandingOutcome::Interrupted => Self::Interrupted,
        }
    }
}

impl From<protocol::MergeCheck> for MergeCheck {
    fn from(check: protocol::MergeCheck) -> Self {
        Self {
            outcome: check.outcome().into(),
            command: check.command,
            output: check.output,
        }
    }
}

fn if_any(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}
