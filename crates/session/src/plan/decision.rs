//! Plan mode and the four decisions. The card's buttons, a typed phrase and the API all end up in `decide_plan`.

use protocol::event::Kind;
use protocol::limits::check_size;
use protocol::send_message::Answers;
use protocol::{
    DecidePlan, Decision, GatewayMarker, PauseCause, Plan, PlanMarked, PlanStatus, Reason, Refusal,
    Resume, Review, SendMessage, SetPlanMode,
};
use wording::phrase;

use super::phrase::is_approval;
use super::terms::tidy;
use crate::change::Change;

impl Change {
    pub(crate) fn set_plan_mode(&mut self, enabled: bool) {
        if enabled == self.shared().plan_mode {
            return;
        }
        self.emit(Kind::PlanModeSet(SetPlanMode { enabled }));
        if enabled {
            self.ask_about_jobs();
        }
        if !enabled && self.shared().pending_plan().is_some() {
            self.mark_plan(PlanStatus::SetAside, PlanMarked::default());
            // What was written while planning must not run with full tools by surprise.
            self.pause(PauseCause::PlanSetAside, false);
        }
    }

    /// The decision that a message stands for, if it answers the pending plan.
    pub(crate) fn as_decision(&self, message: &SendMessage) -> Result<Option<DecidePlan>, Refusal> {
        let marker = match &message.answers {
            Some(Answers::PlanId(plan_id)) if !plan_id.is_empty() => {
                Some(self.open_marker(plan_id)?)
            }
            Some(Answers::PendingPlan(true)) => self.state().marker(""),
            _ => None,
        };
        let Some(GatewayMarker { plan_id, .. }) =
            marker.filter(|marker| marker.status() == PlanStatus::Pending)
        else {
            return Ok(None);
        };
        let (decision, input) = if is_approval(&message.text) {
            (Decision::Execute, String::new())
        } else {
            (Decision::Revise, message.text.clone())
        };
        Ok(Some(DecidePlan {
            plan_id,
            decision: decision.into(),
            input,
            review: message.review.clone(),
            launch: None,
        }))
    }

    /// The decision, the mode change and the turn that follows are one commit.
    pub(crate) fn decide_plan(
        &mut self,
        command_id: String,
        decision: DecidePlan,
    ) -> Result<(), Refusal> {
        let unknown = || {
            Refusal::new(
                Reason::Invalid,
                phrase!("The decision must be execute, revise, reject or abandon."),
            )
        };
        let status = decision.decision().outcome().ok_or_else(unknown)?;
        let Review { comments, edited } = decision.review.unwrap_or_default();
        let input = format!("{}\n\n{}", decision.input.trim(), comments.trim())
            .trim()
            .to_owned();
        check_size(&input)?;
        self.open_marker(&decision.plan_id)?;
        let edited = edited
            .map(|terms| tidy(terms, &self.shared().workspace))
            .transpose();
        let edited = edited.map_err(|cause| Refusal::new(Reason::Invalid, cause))?;
        if status == PlanStatus::Revised && input.is_empty() && edited.is_none() {
            return Err(Refusal::new(
                Reason::EmptyMessage,
                "To revise a plan, say what should change.",
            ));
        }
        if self.shared().run != 0 {
            return Err(Refusal::new(
                Reason::Busy,
                "The agent is working. Stop it or wait, then decide on the plan.",
            ));
        }

        let turn = self.next_sequence();
        self.mark_plan(
            status,
            PlanMarked {
                marker: None,
                input,
                command_id,
                edited,
            },
        );
        self.set_plan_mode(matches!(status, PlanStatus::Revised | PlanStatus::Rejected));
        if status == PlanStatus::Abandoned {
            self.pause(PauseCause::PlanAbandoned, false);
            return Ok(());
        }
        if status == PlanStatus::Approved {
            self.launch(decision.launch.unwrap_or_default());
        }
        // The queue was paused only because this plan had no decision.
        if self
            .shared()
            .pause
            .is_some_and(|pause| pause.cause() == PauseCause::PlanSetAside)
        {
            self.emit(Kind::Resumed(Resume {}));
        }
        self.start_turn(turn, None, None);
        Ok(())
    }

    /// Changes the status of the newest plan.
    pub(super) fn mark_plan(&mut self, status: PlanStatus, marked: PlanMarked) {
        let plan_id = self
            .shared()
            .plan
            .as_ref()
            .map(Plan::id)
            .unwrap_or_default()
            .to_owned();
        let marker = self.marker(&plan_id, status, &marked.command_id);
        self.emit(Kind::PlanMarked(PlanMarked { marker, ..marked }));
    }

    /// The first decision wins. Every plan but the newest is settled.
    fn open_marker(&self, plan_id: &str) -> Result<GatewayMarker, Refusal> {
        let Some(marker) = self.state().marker(plan_id) else {
            return Err(Refusal::new(
                Reason::NoSuchPlan,
                "This session has no such plan.",
            ));
        };
        let outcome = match marker.status() {
            PlanStatus::Pending | PlanStatus::SetAside => return Ok(marker),
            PlanStatus::Approved => "approved",
            PlanStatus::Revised => "sent back for revision",
            PlanStatus::Rejected => "rejected",
            PlanStatus::Abandoned => "abandoned",
            PlanStatus::Superseded => "replaced by a newer one",
        };
        Err(Refusal::new(
            Reason::AlreadySettled,
            format!("That plan was already {outcome}."),
        ))
    }
}
