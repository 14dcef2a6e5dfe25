//! An agent's request for permission, while it waits for its answer.

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome,
};

use crate::config_options::skips_approval;

pub(crate) struct PendingRequest {
    /// The choices that the agent offers.
    pub options: Vec<PermissionOption>,
    pub responder: Responder<RequestPermissionResponse>,
}

/// What we answer. It is never "always": that would be kept in the agent, where the user can
/// neither see nor revoke it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Allow,
    /// The agent may leave plan mode, and must change nothing else.
    CarryOutPlan,
    Reject,
    Cancel,
}

impl PendingRequest {
    /// Says whether the agent offers a choice that stands for this answer.
    pub fn offers(&self, answer: Answer) -> bool {
        choose(&self.options, answer).is_some()
    }

    /// Sends the answer. If no choice stands for it, the request is cancelled.
    pub fn answer(self, answer: Answer) {
        let outcome = match choose(&self.options, answer) {
            Some(option) => {
                let selected = SelectedPermissionOutcome::new(option.option_id.clone());
                RequestPermissionOutcome::Selected(selected)
            }
            None => RequestPermissionOutcome::Cancelled,
        };
        let _ = self
            .responder
            .respond(RequestPermissionResponse::new(outcome));
    }
}

fn choose(options: &[PermissionOption], answer: Answer) -> Option<&PermissionOption> {
    options.iter().find(|option| stands_for(option, answer))
}

fn stands_for(option: &PermissionOption, answer: Answer) -> bool {
    match answer {
        Answer::Allow => option.kind == PermissionOptionKind::AllowOnce,
        Answer::CarryOutPlan => {
            option.kind == PermissionOptionKind::AllowOnce
                && !skips_approval(&format!("{} {}", option.option_id, option.name))
        }
        Answer::Reject => option.kind == PermissionOptionKind::RejectOnce,
        Answer::Cancel => false,
    }
}

#[cfg(test)]
mod tests {
    use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways};

    use super::*;

    #[test]
    fn an_approval_never_bypasses_permissions_or_clears_the_context_whatever_its_kind_claims() {
        let options = [
            PermissionOption::new("accept-edits", "Yes, for good", AllowAlways),
            PermissionOption::new("a", "Yes, and Bypass permissions", AllowOnce),
            PermissionOption::new("exit-plan-clear", "Yes", AllowOnce),
            PermissionOption::new("never", "Never", RejectAlways),
            PermissionOption::new(
                "exit-plan-default",
                "Yes, manually approve edits",
                AllowOnce,
            ),
        ];
        assert_eq!(choose(&options, Answer::CarryOutPlan), Some(&options[4]));
        assert_eq!(choose(&options[..4], Answer::CarryOutPlan), None);
        assert_eq!(choose(&options[..4], Answer::Reject), None);
    }
}
