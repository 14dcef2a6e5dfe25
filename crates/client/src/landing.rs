//! The form that lands a session's work: what it offers, and the command that it sends.
//! The form's [`LandingDraft`] has only what the user has changed. The host's drafts, in its
//! [`LandingPreview`], stand in for the rest.

use i18n::{Message, message};
use protocol::{
    Consent, Land, Landed, LandingDraft, LandingKind, LandingPreview, LandingStage, Report,
    SessionOutcome, SessionStatus, SharedFiles,
};

use crate::{Body, Screen};

/// The draft, as it applies to what the host has found.
#[derive(Clone, Debug, PartialEq)]
pub struct Form {
    pub kind: LandingKind,
    /// Whether there is work to commit first.
    pub commits: bool,
    /// How many files that commit would have.
    pub file_count: usize,
    pub message: String,
    /// Whether the form asks for a branch.
    pub takes_branch: bool,
    pub branch: String,
    pub is_new_branch: bool,
    pub title: String,
    pub body: String,
    pub shared_files: SharedFiles,
    /// The commands that the user has ticked for a merge's checks.
    pub ticked: Vec<String>,
    /// Why the form cannot be sent, if it cannot.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    NothingToCommit,
    NoRemote,
    /// A text is empty, or the user has yet to choose what becomes of shared files.
    Unfilled,
}

impl Form {
    pub fn new(kind: LandingKind, draft: &LandingDraft, preview: &LandingPreview) -> Self {
        let has_shared = !preview.shared.is_empty();
        let shared_files = draft.shared_files();
        let commits =
            !preview.files.is_empty() || (has_shared && shared_files != SharedFiles::Leave);

        let mut file_count = preview.files.len() + preview.omitted as usize;
        if shared_files == SharedFiles::Include {
            file_count += preview.shared.len();
        }

        let text = |typed: &Option<String>, drafted: &str| {
            typed.clone().unwrap_or_else(|| drafted.to_owned())
        };
        let branch = text(&draft.branch, default_branch(kind, preview));
        let takes_branch = match kind {
            LandingKind::Merge => false,
            // Work that was committed to the base needs a branch to be proposed from.
            LandingKind::PullRequest => commits || preview.branch == preview.base,
            _ => commits,
        };
        let mut form = Self {
            kind,
            commits,
            file_count,
            message: text(&draft.message, &preview.message),
            takes_branch,
            is_new_branch: branch.trim() != preview.branch,
            branch,
            title: text(&draft.title, &preview.title),
            body: text(&draft.body, &preview.body),
            shared_files,
            ticked: draft.ticked.clone(),
            obstacle: None,
        };

        let is_commit_unfilled =
            form.message.trim().is_empty() || (has_shared && shared_files == SharedFiles::Refuse);
        let is_branch_unfilled = takes_branch && form.branch.trim().is_empty();
        let is_title_unfilled = kind == LandingKind::PullRequest && form.title.trim().is_empty();
        form.obstacle = if form.publishes() && preview.remote.is_empty() {
            Some(Obstacle::NoRemote)
        } else if kind == LandingKind::Commit && !commits {
            Some(Obstacle::NothingToCommit)
        } else if (commits && is_commit_unfilled) || is_branch_unfilled || is_title_unfilled {
            Some(Obstacle::Unfilled)
        } else {
            None
        };
        form
    }

    /// Says whether the landing sends anything to the remote.
    pub fn publishes(&self) -> bool {
        matches!(self.kind, LandingKind::Push | LandingKind::PullRequest)
    }

    /// Returns the command, which has only what the form shows.
    pub fn request(&self) -> Land {
        let mut request = Land {
            kind: self.kind.into(),
            ..Land::default()
        };
        if self.commits {
            request.message.clone_from(&self.message);
            request.set_shared_files(self.shared_files);
        }
        if self.takes_branch && self.is_new_branch {
            self.branch.trim().clone_into(&mut request.branch);
        }
        if self.kind == LandingKind::PullRequest {
            request.title = Some(self.title.clone());
            request.body = Some(self.body.clone());
        }
        if self.kind == LandingKind::Merge {
            let commands = self.ticked.clone();
            request.consent = Some(Consent { commands });
        }
        request
    }
}

/// Returns what someone who lands a session with this outcome should know first, if anything.
pub fn doubt_about(outcome: SessionOutcome) -> Option<Message> {
    match outcome {
        SessionOutcome::Failed => Some(message!("land-after-failure")),
        SessionOutcome::Unfinished => Some(message!("land-unfinished")),
        SessionOutcome::OutOfDate => Some(message!("land-out-of-date")),
        _ => None,
    }
}

/// A pull request cannot come from the branch that it goes into.
fn default_branch(kind: LandingKind, preview: &LandingPreview) -> &str {
    let is_on_base = preview.base.is_empty() || preview.branch == preview.base;
    if preview.branch.is_empty() || (kind == LandingKind::PullRequest && is_on_base) {
        &preview.new_branch
    } else {
        &preview.branch
    }
}

/// Returns a stored draft without the texts that have been used. A commit uses its message and its
/// branch, even if the push after it fails. Another plan starts afresh.
pub fn current_draft(stored: LandingDraft, screen: &Screen) -> LandingDraft {
    let plan_id = screen.contract.as_ref().map(|plan| plan.plan_id.clone());
    let fresh = LandingDraft {
        plan_id: plan_id.unwrap_or_default(),
        commits: screen.landing.commits,
        ..LandingDraft::default()
    };
    if stored.plan_id != fresh.plan_id {
        fresh
    } else if stored.commits != fresh.commits {
        LandingDraft {
            title: stored.title,
            body: stored.body,
            ..fresh
        }
    } else {
        stored
    }
}

/// Something that a landing has done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Committed,
    Pushed,
    Opened,
    Merged,
    NothingToDo,
}

/// Returns what a landing has done, in order.
pub fn steps(landed: &Landed) -> Vec<Step> {
    let mut steps = Vec::new();
    if !landed.commit.is_empty() {
        steps.push(Step::Committed);
    }
    if !landed.remote.is_empty() {
        steps.push(Step::Pushed);
    }
    match landed.stage() {
        LandingStage::PullRequest => steps.push(Step::Opened),
        LandingStage::Merged => steps.push(Step::Merged),
        LandingStage::None if landed.is_done() => steps.push(Step::NothingToDo),
        _ => {}
    }
    steps
}

impl Screen {
    /// Says whether a landing can begin now.
    pub fn can_land(&self) -> bool {
        let is_gone = self.worktree.as_ref().is_some_and(|tree| tree.is_removed);
        self.status != SessionStatus::Running && self.run == 0 && !self.is_acting && !is_gone
    }

    /// Returns every kind of landing that the session has.
    pub fn possible_landings(&self) -> Vec<LandingKind> {
        let mut kinds = vec![
            LandingKind::Commit,
            LandingKind::Push,
            LandingKind::PullRequest,
        ];
        if self.worktree.is_some() {
            kinds.push(LandingKind::Merge);
        }
        kinds
    }

    /// Returns those that would take the work further.
    pub fn next_landings(&self) -> Vec<LandingKind> {
        let stage = self.landing.stage();
        let mut kinds = self.possible_landings();
        kinds.retain(|kind| match kind {
            LandingKind::Unspecified | LandingKind::Commit => stage < LandingStage::Committed,
            LandingKind::Push => stage < LandingStage::Pushed,
            // Once there is a pull request, a push adds to it.
            LandingKind::PullRequest => stage < LandingStage::Merged && self.landing.url.is_empty(),
            LandingKind::Merge => stage < LandingStage::PullRequest,
        });
        kinds
    }

    /// Says whether this report carries the buttons of landing.
    pub fn lands_from_report(&self, report: &Report) -> bool {
        let changes = report.changes.as_ref();
        let has_changes = changes.is_some_and(|changes| !changes.files.is_empty());
        has_changes
            && matches!(self.landing_row(), Some(Body::Report(row)) if row.plan == report.plan)
    }

    /// Says whether this record of a landing carries them.
    pub fn lands_from_record(&self, landed: &Landed) -> bool {
        matches!(self.landing_row(), Some(Body::Landed(row)) if row.id == landed.id)
    }

    /// Says whether the agent can be handed what kept the last merge from going through.
    pub fn can_mend_merge(&self) -> bool {
        let last = self.landing.last.as_ref();
        last.is_some_and(|landed| landed.divergence.is_some())
    }

    /// The buttons stand in one place, which is the newest report or landing. A plan that waits
    /// comes first.
    fn landing_row(&self) -> Option<&Body> {
        if !self.can_land() || self.open_plan.is_some() {
            return None;
        }
        let mut bodies = self.rows.iter().rev().map(|row| &row.body);
        bodies.find(|body| matches!(body, Body::Report(_) | Body::Landed(_)))
    }
}
