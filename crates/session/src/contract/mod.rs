//! An approved plan as a contract: when it holds, its checks, and what ends it.

mod amendment;
mod fence;
mod report;

use protocol::event::Kind;
use protocol::{
    Amendments, Check, CheckOutcome, CheckpointCause, Concluding, ContextCleared, ContinuePlan,
    Contract, Fence, Launch, Permissions, Reason, Refusal, Resume, RunEnded, SetPermissions,
    ToolFinished, ToolKind, ToolOutcome, shorten,
};
use wording::phrase;

pub use self::fence::FileSet;
use crate::change::Change;
use crate::plan::obligations;
use crate::state::State;
use crate::tasks::task_list;

/// How often one run is sent back to failing checks.
const RETURNS: u32 = 3;
const LITTER_TOLD_CHARS: usize = 300;

impl State {
    pub(crate) fn contract_in_force(&self) -> Option<&Contract> {
        self.shared
            .contract
            .as_ref()
            .filter(|contract| contract.is_in_force && !self.planning && !self.is_compacting)
    }
}

impl Change {
    /// For the plan that has just been approved.
    pub(crate) fn launch(&mut self, launch: Launch) {
        let plan = self.shared().plan.clone().unwrap_or_default();
        let mut titles: Vec<String> = outline::steps(&plan.markdown)
            .into_iter()
            .map(|step| step.title)
            .collect();
        // With no step to leave open, the report would call any ending complete.
        if titles.is_empty() {
            titles.push(outline::title(&plan.markdown).to_owned());
        }
        let since = self.next_sequence();
        self.emit(Kind::TasksSet(task_list(plan.id(), &titles)));
        let is_notice = [launch.amendments(), self.facts.amendments]
            .into_iter()
            .find(|set| *set != Amendments::Unspecified)
            == Some(Amendments::Notice);
        self.emit(Kind::ContractSet(Contract {
            plan_id: plan.id().to_owned(),
            fence: Some(Fence {
                patterns: plan.files.clone(),
                paths: Vec::new(),
            }),
            checks: plan.checks.iter().map(|command| unrun(command)).collect(),
            is_in_force: true,
            since,
            amendments: if is_notice {
                Amendments::Notice
            } else {
                Amendments::Ask
            }
            .into(),
            ..Contract::default()
        }));
        if launch.permissions() != Permissions::Unspecified {
            self.emit(Kind::PermissionsSet(SetPermissions {
                permissions: launch.permissions,
            }));
        }
        if let Some(models) = launch.models {
            self.change_models(models);
        }
        if launch.fresh_context {
            self.emit(Kind::ContextCleared(ContextCleared {}));
        }
    }

    /// Ends a working run whose model has nothing more to say.
    pub(crate) fn finish_work(&mut self) {
        let (agent, contract) = (self.state(), self.state().contract_in_force());
        // A message that only asks something is no claim that the plan is done.
        let Some(contract) = contract.filter(|_| agent.progress.is_work) else {
            return self.emit(Kind::RunEnded(RunEnded::default()));
        };
        if !agent.progress.is_concluding && agent.progress.is_answering_denial {
            // Nothing has changed, so the user is not asked the same again.
            self.ask_for_checkpoint(CheckpointCause::Report, 0);
        } else if !agent.progress.is_concluding {
            self.run_checks();
        } else if contract.checks.iter().any(Check::has_failed) && agent.progress.returns < RETURNS
        {
            let attempt = agent.progress.returns + 1;
            let unseen = match &contract.litter[..] {
                [] => String::new(),
                litter => format!(
                    " Checks do not see what you put in these cache folders, unless .gitignore had them at approval: {}.",
                    shorten(&litter.join(", "), LITTER_TOLD_CHARS)
                ),
            };
            self.notice(format!(
                "The plan is not done: a check failed. Fix the cause and end your turn, and the checks are run again. \
                 Never weaken a check to make it pass. This is attempt {attempt} of {RETURNS}.{unseen}"
            ));
            self.continue_run();
        } else if agent.notes.iter().any(|note| note.has_users_words) {
            self.continue_run();
        } else {
            self.ask_for_checkpoint(CheckpointCause::Report, 0);
        }
    }

    pub(crate) fn run_checks(&mut self) {
        let checks = self
            .shared()
            .contract
            .iter()
            .flat_map(|contract| &contract.checks);
        self.emit(Kind::Concluding(Concluding {
            checks: checks.map(|check| check.command.clone()).collect(),
        }));
        self.forget_checks();
    }

    /// Keeps the host's own record of a call that has ended.
    pub(crate) fn record(&mut self, finished: &ToolFinished) {
        let call = finished.call.clone().unwrap_or_default();
        if call.kind() == ToolKind::Check {
            let outcome = match finished.outcome() {
                ToolOutcome::Succeeded => CheckOutcome::Passed,
                ToolOutcome::Failed => CheckOutcome::Failed,
                ToolOutcome::Denied | ToolOutcome::Refused => CheckOutcome::Denied,
                _ => CheckOutcome::NotRun,
            };
            let index = call
                .key
                .rsplit('.')
                .next()
                .and_then(|index| index.parse::<usize>().ok());
            return self.amend(|contract| {
                if let Some(check) = index.and_then(|index| contract.checks.get_mut(index)) {
                    (check.outcome, check.exit_code) = (outcome.into(), finished.exit_code);
                    check.tested.clone_from(&finished.span);
                }
            });
        }
        let has_written =
            finished.lines_added + finished.lines_removed > 0 && self.is_in_workspace();
        if finished.has_changed_files() || has_written {
            self.forget_checks();
            self.amend(|contract| {
                contract.is_out_of_date |=
                    !contract.reported.is_empty() && !contract.checks.is_empty()
            });
        }
        let is_seen = finished.span.as_ref().is_some_and(|span| !span.is_empty());
        if has_written
            && !is_seen
            && !finished.path.is_empty()
            && self.session().contract_in_force().is_some()
        {
            self.amend(|contract| {
                amendment::add_paths(&mut contract.unseen, [finished.path.clone()])
            });
        }
    }

    pub(crate) fn continue_plan(&mut self, request: ContinuePlan) -> Result<(), Refusal> {
        let is_meant =
            |contract: &Contract| request.plan_id.is_empty() || contract.plan_id == request.plan_id;
        if !self.shared().contract.as_ref().is_some_and(is_meant) {
            return Err(Refusal::new(
                Reason::NoSuchPlan,
                phrase!("That is not the plan that was approved last."),
            ));
        }
        if self.shared().run != 0 {
            return Err(Refusal::new(
                Reason::Busy,
                phrase!("The agent is working. Stop it or wait."),
            ));
        }
        if !request.end && self.shared().plan_mode {
            return Err(Refusal::new(
                Reason::Invalid,
                phrase!("Plan mode is on. Turn it off to carry on with the approved plan."),
            ));
        }
        self.amend(|contract| contract.is_in_force = !request.end);
        if !request.end {
            self.shared()
                .pause
                .into_iter()
                .for_each(|_| self.emit(Kind::Resumed(Resume {})));
            let plan = self
                .state()
                .approved
                .as_ref()
                .map(|(plan, _)| obligations(plan))
                .unwrap_or_default();
            let notice = format!(
                "The user wants the approved plan finished. Carry on with it.\n\n{plan}{}",
                self.tasks_in_words()
            );
            self.start_turn(self.next_sequence(), None, Some(notice));
        }
        Ok(())
    }

    /// Changes the contract, if there is one.
    pub(crate) fn amend(&mut self, change: impl FnOnce(&mut Contract)) {
        let Some(mut contract) = self.session().shared.contract.clone() else {
            return;
        };
        change(&mut contract);
        if self.session().shared.contract.as_ref() != Some(&contract) {
            self.acting_for(None, |change| change.emit(Kind::ContractSet(contract)));
        }
    }

    pub(crate) fn forget_checks(&mut self) {
        self.amend(|contract| {
            contract
                .checks
                .iter_mut()
                .for_each(|check| *check = unrun(&check.command))
        });
    }

    fn is_in_workspace(&self) -> bool {
        self.subagent().is_none() || self.shared().workspace.is_empty()
    }
}

fn unrun(command: &str) -> Check {
    Check {
        command: command.to_owned(),
        ..Check::default()
    }
}
