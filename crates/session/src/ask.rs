//! Approvals and questions: calls that wait for the user, and are settled once.

use protocol::ask::About;
use protocol::event::Kind;
use protocol::limits::check_verdict_words;
use protocol::{
    Approval, Ask, AskSettled, DecideAsk, GatewayMarker, Grant, PlanStatus, Reason, Refusal,
    ToolCall, ToolOutcome, Verdict,
};
use wording::{phrase, say};

use crate::change::Change;
use crate::state::State;

/// In one workspace. Every device is sent all of them.
const GRANTS: usize = 500;
const GRANT_BYTES: usize = 4000;

impl State {
    /// Text answers only a question, and a verdict only an approval.
    pub(crate) fn open_ask(&self, id: &str, is_question: bool) -> Result<Ask, Refusal> {
        let what = if is_question { "question" } else { "approval" };
        let mut alike = self
            .shared
            .asks
            .iter()
            .filter(|ask| ask.question().is_some() == is_question);
        if let Some(ask) = alike.find(|ask| id.is_empty() || ask.id() == id) {
            return Ok(ask.clone());
        }
        let id = if id.is_empty() && !is_question {
            &self.newest_approval
        } else {
            id
        };
        let outcome = match self.ask_statuses.get(id) {
            None | Some(PlanStatus::Pending) => {
                return Err(Refusal::new(
                    Reason::NoSuchAsk,
                    format!("This session has no such {what}."),
                ));
            }
            Some(PlanStatus::Approved) if is_question => "answered",
            Some(PlanStatus::Approved) => "allowed",
            Some(PlanStatus::Rejected) => "denied",
            Some(_) => "withdrawn, because its run ended",
        };
        Err(Refusal::new(
            Reason::AlreadySettled,
            format!("That {what} was already {outcome}."),
        ))
    }

    pub(crate) fn ask_marker(&self, ask_id: &str) -> Option<GatewayMarker> {
        let status = self.ask_statuses.get(ask_id)?;
        Some(GatewayMarker::new(ask_id, *status))
    }
}

impl Change {
    pub(crate) fn seek_approval(&mut self, call: ToolCall, approval: Approval) {
        self.ask(call, About::Approval(approval));
    }

    pub(crate) fn ask(&mut self, call: ToolCall, about: About) {
        let delegation = self
            .subagent()
            .and_then(|key| self.session().open_call(key));
        let subagent = delegation
            .map(|open| open.call.subject.clone())
            .unwrap_or_default();
        let subagent_key = self.subagent().unwrap_or_default().to_owned();
        let marker = Some(GatewayMarker::new(self.next_card_id(), PlanStatus::Pending));
        let ask = Ask {
            marker,
            call: Some(call),
            subagent,
            subagent_key,
            about: Some(about),
        };
        self.acting_for(None, |change| change.emit(Kind::Asked(ask)));
    }

    /// An allowed call is only due again. It passes the gate anew, so plan mode turned on meanwhile still refuses it.
    pub(crate) fn decide_ask(
        &mut self,
        command_id: String,
        decision: DecideAsk,
    ) -> Result<(), Refusal> {
        let (verdict, input) = (decision.verdict(), decision.input.trim().to_owned());
        let unknown = || {
            Refusal::new(
                Reason::Invalid,
                phrase!("The verdict must allow, deny or answer."),
            )
        };
        let status = verdict.decision().outcome().ok_or_else(unknown)?;
        check_verdict_words(verdict, &input)?;
        let ask = self
            .session()
            .open_ask(&decision.ask_id, verdict == Verdict::Answer)?;
        let granted = if verdict == Verdict::AllowAlways {
            self.new_grants(&ask)?
        } else {
            Vec::new()
        };

        let marker = self.marker(ask.id(), status, &command_id);
        let settled = AskSettled {
            marker,
            verdict: verdict.into(),
            input: input.clone(),
            command_id,
            granted,
        };
        self.facts.grants.extend(settled.granted.clone());
        self.emit(Kind::AskSettled(settled));
        self.settle_amendment(&ask, verdict);
        if let Some(job_id) = ask.job_id().filter(|_| verdict == Verdict::Deny) {
            self.end_job_for_reason(job_id, &input);
        }
        let (outcome, output) = match verdict {
            Verdict::Answer => (
                ToolOutcome::Succeeded,
                format!("The user answered:\n{input}"),
            ),
            Verdict::Deny => (ToolOutcome::Denied, denial(&ask, &input)),
            _ => return Ok(()),
        };
        let call = ask.call.clone().unwrap_or_default();
        // Such an agent is told only yes or no.
        if self.shared().abilities().runs_tools
            && self.state().open_call(ask.key()).is_some()
            && !input.is_empty()
        {
            self.notice(format!("{} {}\n{output}", call.name, call.subject));
        }
        self.acting_for_owner(
            |agent| agent.open_call(ask.key()).is_some(),
            |change| change.answer(call, outcome, output),
        );
        Ok(())
    }

    /// Closes the card of a call that will never run.
    pub(crate) fn withdraw_ask(&mut self, key: &str) {
        let ask = self
            .session()
            .shared
            .asks
            .iter()
            .find(|ask| ask.key() == key)
            .cloned();
        ask.iter().for_each(|ask| self.withdraw(ask));
    }

    pub(crate) fn withdraw(&mut self, ask: &Ask) {
        let marker = Some(GatewayMarker::new(ask.id(), PlanStatus::Abandoned));
        self.acting_for(None, |change| {
            change.emit(Kind::AskSettled(AskSettled {
                marker,
                ..AskSettled::default()
            }))
        });
    }

    fn new_grants(&self, ask: &Ask) -> Result<Vec<Grant>, Refusal> {
        let lacking = ask
            .approval()
            .into_iter()
            .flat_map(|approval| &approval.grants);
        let new: Vec<Grant> = lacking
            .filter(|grant| !self.facts.grants.contains(grant))
            .cloned()
            .collect();
        if self.facts.grants.len() + new.len() > GRANTS
            || new.iter().any(|grant| grant.subject.len() > GRANT_BYTES)
        {
            let message = say!(
                "A workspace can always allow {GRANTS} things, each of up to {GRANT_BYTES} bytes. Allow this one once."
            );
            return Err(Refusal::new(Reason::Invalid, message));
        }
        Ok(new)
    }
}

fn denial(ask: &Ask, reason: &str) -> String {
    let cause = if ask.amendment().is_some() {
        " That file is not in the approved plan."
    } else {
        ""
    };
    let verdict = format!(
        "The user denied this, so it was not done.{cause} Do not try to get the same result another way."
    );
    match reason {
        "" => format!("{verdict} Go on without it, or say why you cannot."),
        reason => format!("{verdict}\n\nThe user's reason:\n{reason}"),
    }
}
