//! A fork: a new session whose log starts as a copy of another's, and in which nothing of the other's goes on.

use protocol::event::Kind;
use protocol::{
    AgentInfo, Checkpointed, EndJob, Event, ForkSession, InboxItem, Organize, Reason, Refusal,
    Resume, RunEnded, RunOutcome, SessionState, SetPermissions, SetPlanMode, WithdrawItem,
};
use wording::phrase;

use crate::change::Change;
use crate::checkpoint::CheckpointJob;
use crate::state::State;

/// A fork before [`crate::Input::Forked`].
pub struct ForkBase {
    pub state: State,
    /// It takes the place of the source's first event. The others are copied as they are, up to the state's sequence.
    pub first: Event,
    /// The ids of those in the copy, and of those of the next message, which the user may send again.
    pub attachments: Vec<String>,
    /// As it is now.
    pub source: SessionState,
}

/// `log` is all of the source's events.
pub fn graft(log: &[Event], session_id: &str, fork: &ForkSession) -> Result<ForkBase, Refusal> {
    let mut first = log
        .first()
        .cloned()
        .ok_or_else(|| State::missing(&fork.source_id))?;
    let length = if fork.before == 0 {
        log.len()
    } else {
        fork.before as usize - 1
    };
    if !(1..=log.len()).contains(&length) {
        return Err(Refusal::new(
            Reason::NotFound,
            phrase!("The conversation has no such message."),
        ));
    }
    if let Some(Kind::Created(created)) = &mut first.kind {
        session_id.clone_into(&mut created.session_id);
    }
    let (mut state, mut source) = (State::default(), SessionState::default());
    [&first]
        .into_iter()
        .chain(&log[1..length])
        .for_each(|event| state.apply(event));
    log.iter().for_each(|event| source.apply(event));
    let messages = log[..length]
        .iter()
        .filter_map(message)
        .chain(log[length..].iter().find_map(message));
    let attachments = messages
        .flat_map(|item| &item.attachments)
        .map(|attachment| attachment.id.clone())
        .collect();
    Ok(ForkBase {
        state,
        first,
        attachments,
        source,
    })
}

fn message(event: &Event) -> Option<&InboxItem> {
    if let Some(Kind::ItemClaimed(item)) = &event.kind {
        Some(item).filter(|item| item.is_from_user())
    } else {
        None
    }
}

impl Change {
    /// What was running, queued or asked at that point belongs to the source, and must not happen twice.
    pub(crate) fn settle_fork(
        &mut self,
        source: &SessionState,
        title: &str,
    ) -> Result<(), Refusal> {
        self.give_up_restoring();
        for chore in self.state().chores.clone() {
            if let CheckpointJob::Checkpoint(_, asked) = chore {
                self.emit(Kind::Checkpointed(Checkpointed {
                    asked: Some(asked),
                    ..Checkpointed::default()
                }));
            }
        }
        self.cancel_all(RunOutcome::Interrupted);
        self.withdraw_breaches();
        if self.shared().run != 0 {
            self.emit(Kind::RunEnded(RunEnded::default()));
        }
        let SessionState {
            jobs,
            inbox,
            pause,
            worktree,
            agent,
            ..
        } = self.shared().clone();
        agent.into_iter().for_each(|agent| {
            self.emit(Kind::AgentSet(AgentInfo {
                conversation: String::new(),
                ..agent
            }))
        });
        for job in jobs {
            self.withdraw_job_card(&job.id);
            self.emit(Kind::JobEnded(EndJob { job_id: job.id }));
        }
        inbox
            .into_iter()
            .for_each(|item| self.emit(Kind::ItemWithdrawn(WithdrawItem { item_id: item.id })));
        pause
            .into_iter()
            .for_each(|_| self.emit(Kind::Resumed(Resume {})));
        if worktree != source.worktree {
            self.lose_worktree();
        }
        // Forking is no way back to permissions or a mode that the user has since tightened.
        self.emit(Kind::PermissionsSet(SetPermissions {
            permissions: source.permissions,
        }));
        if source.plan_mode {
            self.emit(Kind::PlanModeSet(SetPlanMode { enabled: true }));
        }
        let title = [title.trim(), &source.title]
            .into_iter()
            .find(|title| !title.is_empty())
            .map(str::to_owned);
        self.organize(Organize {
            title,
            pinned: Some(false),
            archived: Some(false),
            unread: Some(false),
        })
    }
}
