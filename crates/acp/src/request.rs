//! A request for permission that waits for its answer.

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome,
};

use crate::dials::is_daring;

pub(crate) struct Waiting {
    pub options: Vec<PermissionOption>,
    pub responder: Responder<RequestPermissionResponse>,
}

/// What we answer. It is never "always": that would be kept in the agent, where the user can neither see nor revoke it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Allow,
    /// Leave plan mode, and change nothing else.
    CarryOut,
    Reject,
    Cancel,
}

impl Waiting {
    pub fn offers(&self, answer: Answer) -> bool {
        choose(&self.options, answer).is_some()
    }

    /// With no choice for it, the request is cancelled.
    pub fn answer(self, answer: Answer) {
        let outcome =
            choose(&self.options, answer).map_or(RequestPermissionOutcome::Cancelled, |option| {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                    option.option_id.clone(),
                ))
            });
        let _ = self
            .responder
            .respond(RequestPermissionResponse::new(outcome));
    }
}

fn choose(options: &[PermissionOption], answer: Answer) -> Option<&PermissionOption> {
    options.iter().find(|option| match (answer, option.kind) {
        (Answer::Allow, PermissionOptionKind::AllowOnce)
        | (Answer::Reject, PermissionOptionKind::RejectOnce) => true,
        (Answer::CarryOut, PermissionOptionKind::AllowOnce) => {
            !is_daring(&format!("{} {}", option.option_id, option.name))
        }
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways};

    use super::*;

    #[test]
    fn an_approval_never_bypasses_permissions_or_clears_the_context_whatever_kind_the_choice_claims()
     {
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
        assert_eq!(choose(&options, Answer::CarryOut), Some(&options[4]));
        assert_eq!(
            [Answer::CarryOut, Answer::Reject].map(|answer| choose(&options[..4], answer)),
            [None, None]
        );
    }
}
