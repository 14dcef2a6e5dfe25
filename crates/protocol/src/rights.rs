//! What a device may do. The host enforces it, and the app offers nothing else.

use crate::command::Action;
use crate::{Ask, OWN_AGENT, Permissions, Reason, Refusal, Rights, Verdict};

impl Rights {
    /// From the fewest to the most.
    pub const ALL: [Self; 3] = [Self::View, Self::Approve, Self::Full];

    /// `standing` is the session's permissions, or for a new session the host's default. `asks` are those that wait.
    pub fn needed_for(action: &Action, standing: Permissions, asks: &[Ask]) -> Self {
        let is_looser = |wanted: Permissions| wanted > standing.or_usual();
        let loosens = match action {
            // An outside agent has no sandbox. With none named, the session gets the one that the host was set up with.
            Action::Create(create) => {
                is_looser(create.permissions()) || !["", OWN_AGENT].contains(&&*create.agent)
            }
            Action::SetPermissions(set) => is_looser(set.permissions()),
            Action::DecidePlan(decision) => decision
                .launch
                .iter()
                .any(|launch| is_looser(launch.permissions())),
            Action::DecideAsk(decision) if decision.verdict() == Verdict::AllowOnce => {
                let meant = asks
                    .iter()
                    .filter(|ask| decision.ask_id.is_empty() || ask.id() == decision.ask_id);
                meant
                    .filter_map(Ask::approval)
                    .any(|approval| approval.needs_full_control)
            }
            Action::DecideAsk(decision) => decision.verdict() == Verdict::AllowAlways,
            _ => false,
        };
        let destroys = match action {
            Action::Delete(_) => true,
            Action::ChangeWorktree(request) => {
                request.change == Some(crate::change_worktree::Change::Remove(true))
            }
            _ => false,
        };
        if loosens || destroys {
            Self::Full
        } else {
            Self::Approve
        }
    }

    pub fn require(self, needed: Self) -> Result<(), Refusal> {
        let message = match self {
            _ if self >= needed => return Ok(()),
            Self::Approve => "That needs a device with full control.",
            _ => "This device can only view. A device with full control can change its rights.",
        };
        Err(Refusal::new(Reason::Forbidden, message))
    }

    /// As flags and the JSON API spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unspecified | Self::View => "view",
            Self::Approve => "approve",
            Self::Full => "full",
        }
    }
}

impl std::str::FromStr for Rights {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL
            .into_iter()
            .find(|known| known.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or("the rights must be view, approve or full")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CreateSession, DecideAsk, Grant, SetPermissions, Stop};

    #[test]
    fn only_deleting_and_loosening_what_stands_need_full_control() {
        use Permissions::{Ask, Full, Unspecified, Workspace};
        let set = |level: Permissions| {
            Action::SetPermissions(SetPermissions {
                permissions: level.into(),
            })
        };
        let create = |level: Permissions| {
            Action::Create(CreateSession {
                permissions: level.into(),
                ..Default::default()
            })
        };
        let with_agent = |name: &str| {
            Action::Create(CreateSession {
                agent: name.into(),
                ..Default::default()
            })
        };
        let decide = |verdict: Verdict| {
            Action::DecideAsk(DecideAsk {
                verdict: verdict.into(),
                ..Default::default()
            })
        };
        let approve = |level: Permissions| {
            let launch = Some(crate::Launch {
                permissions: level.into(),
                ..Default::default()
            });
            Action::DecidePlan(crate::DecidePlan {
                launch,
                ..Default::default()
            })
        };
        for (action, standing, needed) in [
            (set(Full), Workspace, Rights::Full),
            (set(Workspace), Ask, Rights::Full),
            (create(Workspace), Ask, Rights::Full),
            (with_agent("claude"), Full, Rights::Full),
            (with_agent(OWN_AGENT), Ask, Rights::Approve),
            (approve(Full), Workspace, Rights::Full),
            (approve(Unspecified), Ask, Rights::Approve),
            (decide(Verdict::AllowAlways), Full, Rights::Full),
            (Action::Delete(crate::DeleteSession {}), Full, Rights::Full),
            (set(Workspace), Unspecified, Rights::Approve),
            (set(Ask), Full, Rights::Approve),
            (create(Unspecified), Ask, Rights::Approve),
            (decide(Verdict::AllowOnce), Ask, Rights::Approve),
            (Action::Revoke(Grant::default()), Ask, Rights::Approve),
            (Action::Stop(Stop::default()), Ask, Rights::Approve),
        ] {
            assert_eq!(
                Rights::needed_for(&action, standing, &[]),
                needed,
                "{action:?}"
            );
        }
        let approval = crate::Approval {
            needs_full_control: true,
            ..Default::default()
        };
        let asks = [crate::Ask {
            about: Some(crate::ask::About::Approval(approval)),
            ..Default::default()
        }];
        let needed = [Verdict::AllowOnce, Verdict::Deny]
            .map(|verdict| Rights::needed_for(&decide(verdict), Full, &asks));
        assert_eq!(needed, [Rights::Full, Rights::Approve]);
    }
}
