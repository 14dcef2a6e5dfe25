//! A run from start to end: steps, Stop, failures, pauses and recovery.

use protocol::block::Content;
use protocol::event::Kind;
use protocol::{
    CheckpointCause, Detail, InboxItem, Pause, PauseCause, Placement, Reason, Refusal, Replied,
    Reply, Resume, RunEnded, RunOutcome, RunStarted, ScheduleResume, StepStarted, ToolCall,
};
use wording::phrase;

use crate::calls::identify;
use crate::change::Change;
use crate::guard::Verdict;
use crate::input::CallLabel;
use crate::state::{OpenCall, Stage, State};

const CONTINUE: &str =
    "Your turn was cut off before it was finished. Carry on from where you stopped.";

impl Change {
    /// Moves on until every agent waits for the model, a tool or the user.
    pub(crate) fn advance(&mut self) {
        loop {
            self.lift_idle_pause();
            for key in self
                .session()
                .subagents
                .keys()
                .cloned()
                .collect::<Vec<String>>()
            {
                self.acting_for(Some(key), |change| {
                    while change.shared().run != 0 && change.move_run_on() {}
                });
            }
            self.collect_reports();
            let has_moved = if self.shared().run == 0 {
                self.start_from_inbox()
            } else {
                self.move_run_on()
            };
            if !has_moved {
                return;
            }
        }
    }

    /// False if the run has to wait.
    fn move_run_on(&mut self) -> bool {
        if self.shared().step != 0 {
            return self.shared().abilities().runs_tools && self.attend();
        } else if !self.session().chores.is_empty() || self.session().past_amendments().count() > 0
        {
            return false;
        } else if !self.state().calls.is_empty() {
            return self.dispatch_call();
        } else if (self.state().last_word.is_none() && !self.state().progress.is_concluding)
            || self.has_news()
        {
            self.continue_run();
        } else {
            self.finish_run();
        }
        true
    }

    /// Starts a run and its first step. `message` is the user's message that opens the turn, if one does.
    pub(crate) fn start_run(&mut self, message: Option<InboxItem>) {
        self.start_turn(self.next_sequence(), message, None);
    }

    /// `first_event` is the turn's own. Its checkpoint is taken while the model thinks.
    pub(crate) fn start_turn(
        &mut self,
        first_event: u64,
        message: Option<InboxItem>,
        notice: Option<String>,
    ) {
        self.keep_model();
        self.emit(Kind::RunStarted(RunStarted {
            planning: self.shared().plan_mode,
            compacting: false,
        }));
        self.ask_for_checkpoint(CheckpointCause::Turn, first_event);
        if !self.state().planning {
            self.withdraw_breaches();
        }
        self.tell_plan_news();
        self.claim_waiting();
        if let Some(message) = message {
            self.claim(InboxItem {
                placement: Placement::Queued.into(),
                ..message
            });
        }
        notice.into_iter().for_each(|text| self.notice(text));
        // Providers refuse a history that ends in their own words.
        if self.state().last_word.is_some() {
            self.notice(CONTINUE);
        }
        self.start_step();
    }

    /// An agent that keeps its history has to be told something.
    pub(crate) fn start_step(&mut self) {
        if self.shared().abilities().keeps_history && self.state().unheard.is_empty() {
            self.notice(CONTINUE);
        }
        self.emit(Kind::StepStarted(StepStarted::default()));
    }

    pub(crate) fn continue_run(&mut self) {
        match self.state().guard.verdict(self.state().planning) {
            _ if self.shared().abilities().runs_tools => {}
            Verdict::Stop if !self.has_steer() => {
                return self.cut_off(RunOutcome::Looping, "", String::new());
            }
            Verdict::Nudge(text) => self.notice(text),
            Verdict::Stop | Verdict::Fine => {}
        }
        self.tell_plan_news();
        self.claim_waiting();
        self.start_step();
    }

    fn has_news(&self) -> bool {
        self.has_steer() || !self.state().unheard.is_empty()
    }

    fn finish_run(&mut self) {
        if self.state().planning && self.subagent().is_none() {
            self.finish_planning();
        } else {
            self.finish_work();
        }
    }

    /// Applies a rule to the agent whose step this is, if it still waits for it.
    pub(crate) fn with_step(&mut self, step: u64, rule: impl FnOnce(&mut Self)) {
        self.acting_for_owner(
            |agent| agent.shared.step != 0 && agent.request == step,
            rule,
        );
    }

    pub(crate) fn take_reply(&mut self, step: u64, reply: Reply, labels: Vec<CallLabel>) {
        let calls = identify(step, &reply, labels);
        // Providers refuse an empty assistant turn, so none enters the history.
        let text = reply.text();
        if text.trim().is_empty() && calls.is_empty() {
            return self.take_empty_reply(&reply);
        }
        let has_calls = !calls.is_empty();
        self.note_reply(reply, calls);
        if !has_calls {
            self.check_last_word(&text);
        }
    }

    /// Ends the step.
    pub(crate) fn note_reply(&mut self, reply: Reply, calls: Vec<ToolCall>) {
        let replied = Replied {
            step: self.shared().step,
            text: reply.text(),
            calls,
            cut_short: reply.truncated,
            has_reasoning: !reply.reasoning().is_empty(),
            usage: reply.usage,
        };
        self.emit_with(
            Kind::Replied(replied),
            Some(Detail {
                reply: Some(reply),
                ..Detail::default()
            }),
        );
    }

    /// Only the session's own agent streams, so `partial` is never a subagent's.
    pub(crate) fn fail(&mut self, partial: &str, error: String, resets_at: i64) {
        self.cut_off(
            RunOutcome::Failed,
            if self.subagent().is_none() {
                partial
            } else {
                ""
            },
            error,
        );
        if let Some(pause) = self.shared().pause.filter(|_| resets_at != 0) {
            self.emit(Kind::Paused(Pause { resets_at, ..pause }));
        }
    }

    pub(crate) fn schedule_resume(&mut self, schedule: ScheduleResume) -> Result<(), Refusal> {
        if self.shared().pause.is_none_or(|pause| pause.resets_at == 0) {
            return Err(Refusal::new(
                Reason::NotFound,
                phrase!("The session no longer waits for a limit to reset."),
            ));
        }
        self.emit(Kind::ResumeScheduled(schedule));
        Ok(())
    }

    /// Stop names its run, so a late one cannot end a newer run.
    pub(crate) fn stop(&mut self, run: u64, partial: &str) {
        let active = self.shared().run;
        if active != 0 && (run == 0 || run == active) {
            self.cut_off(RunOutcome::Stopped, partial, String::new());
            self.end_jobs(
                |job| job.run == active,
                "was ended when the user pressed Stop.",
            );
        }
    }

    /// A run that waits for the user outlives the host, so that the answer can still be given.
    pub(crate) fn recover(&mut self) {
        let was_working = |agent: &State, open: &OpenCall| {
            agent.is_in_hand(open)
                || agent
                    .subagents
                    .get(&open.call.key)
                    .is_some_and(State::is_working)
        };
        self.give_up_restoring();
        // What an agent asked in the middle of a request has gone with its process.
        let is_waiting = self.shared().step == 0
            && self
                .shared()
                .asks
                .iter()
                .any(|ask| !ask.is_breach() && ask.job_id().is_none());
        if !is_waiting && self.shared().run != 0 {
            self.cut_off(RunOutcome::Interrupted, "", String::new());
        } else if self
            .state()
            .calls
            .iter()
            .any(|open| was_working(self.state(), open))
        {
            // A call that was waiting for its turn would now start by itself.
            self.cancel_calls(RunOutcome::Interrupted, |agent, open| {
                open.stage == Stage::Due || was_working(agent, open)
            });
        }
        for job_id in self
            .session()
            .job_ids()
            .map(str::to_owned)
            .collect::<Vec<String>>()
        {
            self.end_job(&job_id, "ended when the host stopped.");
        }
    }

    pub(crate) fn resume(&mut self) {
        let Some(pause) = self.shared().pause else {
            return;
        };
        self.emit(Kind::Resumed(Resume {}));
        if pause.unfinished && self.state().is_compacting && self.shared().run != 0 {
            // The cut-off turn takes over, and its first step makes the summary.
            self.emit(Kind::RunEnded(RunEnded::default()));
        }
        if pause.unfinished && self.is_free() {
            self.start_run(None);
        }
    }

    /// Holds whatever the user has waiting. With nothing waiting and nothing unfinished, there is nothing to pause.
    pub(crate) fn pause(&mut self, cause: PauseCause, unfinished: bool) {
        let earlier = self.shared().pause;
        let unfinished = unfinished || earlier.is_some_and(|pause| pause.unfinished);
        // Deciding a plan lifts the pause that it caused, so it must not take over a pause that has another cause.
        let cause = earlier
            .filter(|_| cause == PauseCause::PlanSetAside)
            .map_or(cause, |pause| pause.cause());
        if unfinished || self.shared().inbox.iter().any(InboxItem::is_from_user) {
            self.emit(Kind::Paused(Pause {
                cause: cause.into(),
                unfinished,
                ..Pause::default()
            }));
        }
    }

    fn lift_idle_pause(&mut self) {
        let holds_nothing = !self.shared().inbox.iter().any(|item| item.held);
        if holds_nothing && self.shared().pause.is_some_and(|pause| !pause.unfinished) {
            self.emit(Kind::Resumed(Resume {}));
        }
    }

    /// Ends the run early. Partial text is kept, and every open call gets its result.
    pub(crate) fn cut_off(&mut self, outcome: RunOutcome, partial: &str, error: String) {
        let step = self.shared().step;
        if step != 0 && !partial.trim().is_empty() {
            let reply = Reply {
                blocks: vec![Content::Text(partial.to_owned()).into()],
                ..Reply::default()
            };
            let replied = Replied {
                step,
                text: partial.to_owned(),
                cut_short: true,
                ..Replied::default()
            };
            self.emit_with(
                Kind::Replied(replied),
                Some(Detail {
                    reply: Some(reply),
                    ..Detail::default()
                }),
            );
        }
        self.cancel_all(outcome);
        self.emit(Kind::RunEnded(RunEnded {
            error_translation: None,
            outcome: outcome.into(),
            error,
            offered_step: 0,
        }));
        let may_have_written = !self.state().planning || self.shared().abilities().runs_tools;
        if self.subagent().is_none() && may_have_written && !self.state().is_compacting {
            self.ask_for_checkpoint(CheckpointCause::CutOff, 0);
        }
        match outcome {
            _ if self.subagent().is_some() => {}
            RunOutcome::Stopped | RunOutcome::Finished => self.pause(PauseCause::Stopped, false),
            RunOutcome::Failed => self.pause(PauseCause::Failed, !self.state().is_compacting),
            RunOutcome::Interrupted => {
                self.pause(PauseCause::Interrupted, !self.state().is_compacting)
            }
            RunOutcome::Looping => self.pause(PauseCause::Looping, true),
        }
    }
}
