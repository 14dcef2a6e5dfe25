//! An outside agent whose whole process tree runs in the sandbox.

use countersign_session::{AGENT_KEY, AgentEvent, ConnectionStatus, PermissionStatus};
use policy::OutsideRequest;
use protocol::*;
use serde_json::json;

use crate::outside_agents::*;
use crate::scenario::*;

impl Scenario {
    fn reaches(&self, domain: &str) -> bool {
        self.connection(AGENT_KEY, domain) == ConnectionStatus::Allowed
    }

    fn is_refused(&self, domain: &str) -> bool {
        matches!(
            self.connection(AGENT_KEY, domain),
            ConnectionStatus::Refused(_)
        )
    }
}

#[test]
fn what_the_sandbox_confines_needs_no_card_unless_everything_asks() {
    use PermissionStatus::{Awaited, Given, Refused};
    use Permissions::{Ask, Full, Workspace};
    use ToolKind::{Edit, Fetch, Other, Read, Shell};
    for (planning, level, kind, expected) in [
        (false, Workspace, Shell, Given),
        (false, Workspace, Read, Given),
        (false, Workspace, Fetch, Given),
        (false, Workspace, Edit, Given),
        (false, Workspace, Other, Awaited),
        (false, Ask, Shell, Awaited),
        (false, Ask, Edit, Awaited),
        (true, Ask, Shell, Given),
        (true, Full, Edit, Refused),
        (true, Full, Other, Awaited),
    ] {
        let mut session = confined(planning);
        session.set_permissions(level);
        let status = session.asks_for("x", kind, &[".github/ci.yml"]);
        assert_eq!(status, expected, "{planning} {level:?} {kind:?}");
    }
}

#[test]
fn always_allowing_a_confined_command_does_not_let_it_out_of_the_sandbox() {
    let mut session = confined(false);
    session.set_permissions(Permissions::Ask);
    session.asks_for("make", ToolKind::Shell, &[]);
    session.settle(Verdict::AllowAlways, "");
    assert_eq!(
        session.facts.grants,
        [Grant::new(GrantKind::Command, "make")]
    );
    session.finishes("make");
    assert_eq!(
        session.asks_for("make", ToolKind::Shell, &[]),
        PermissionStatus::Given
    );
}

#[test]
fn an_edit_of_a_protected_file_is_refused() {
    let mut session = confined(false);
    session.begins("x", ToolKind::Edit);
    let request = OutsideRequest {
        kind: ToolKind::Edit,
        names_protected_file: true,
        ..Default::default()
    };
    session.agent(AgentEvent::Asked("x".into(), request));
    assert_eq!(session.control().permission("x"), PermissionStatus::Refused);
}

#[test]
fn an_edit_outside_the_fence_is_one_amendment_card() {
    let mut session = confined_under(json!({"files": ["a.rs"]}), &[]);
    session.asks_for("x", ToolKind::Edit, &["a.rs", "b.rs"]);
    assert_eq!(session.card().amendment.unwrap().paths, ["b.rs"]);
    session.settle(Verdict::AllowOnce, "");
    assert_eq!(session.control().permission("x"), PermissionStatus::Given);
    session.agent(AgentEvent::Seen(session.scan("b.rs")));
    assert_eq!(session.cards(), 0);
    session.agent(AgentEvent::Seen(session.scan("c.rs")));
    assert_eq!(session.cards(), 1);
}

#[test]
fn a_change_while_it_plans_is_the_users_own() {
    let mut session = confined(true);
    assert!(session.control().scan_options.is_none());
    session.holds_checkpoints = true;
    session.stop();
    assert_eq!((session.checkpoint_job(), session.cards()), (None, 0));
}

#[test]
fn a_preset_gets_cards_only_while_a_call_is_open_and_once_lasts_for_the_run() {
    let mut session = confined(true);
    assert!(session.is_refused("a.example") && session.network().is_agent_between_calls());

    session.begins("curl", ToolKind::Shell);
    session.proxy_holds(AGENT_KEY, "a.example");
    assert_eq!(session.card().connection.unwrap().command, "curl");
    session.settle(Verdict::Deny, "");
    session.proxy_holds(AGENT_KEY, "b.example");
    session.settle(Verdict::AllowOnce, "");
    assert!(session.is_refused("a.example"));

    session.proxy_holds(AGENT_KEY, "c.example");
    session.finishes("curl");
    assert_eq!(session.cards(), 0);
    assert!(session.reaches("b.example"));

    assert!(
        session
            .hears()
            .contains("denied the connection to a.example")
    );
    session.ends_turn("Done.");
    assert!(session.is_refused("b.example"));
}

#[test]
fn a_custom_agent_gets_cards_with_no_call_and_once_lasts_for_the_session() {
    let abilities = Abilities {
        is_confined: true,
        ..Abilities::OUTSIDE
    };
    let mut session = session_of(agent_with(abilities), true);
    session.proxy_holds(AGENT_KEY, "model.example");
    assert!(session.card().lasts);
    session.settle(Verdict::AllowOnce, "");
    session.hears();
    session.ends_turn("Done.");
    session.restart_host();
    assert!(session.reaches("model.example") && session.is_refused("other.example"));
}

#[test]
fn a_plans_domains_hold_while_working_and_the_workspaces_always() {
    let mut session = confined_under(json!({"uses": {"domains": ["plan.example"]}}), &[]);
    session
        .facts
        .grants
        .push(Grant::new(GrantKind::CommandDomain, "always.example"));
    assert!(session.reaches("plan.example"));
    session.set_plan_mode(true);
    assert!(session.is_refused("plan.example"));
    assert_eq!(
        session.network().domains(AGENT_KEY, &session.facts.grants),
        ["always.example"]
    );
}

#[test]
fn a_session_of_the_hosts_own_agent_has_no_such_process() {
    let mut session = Scenario::working("go");
    session.proxy_holds(AGENT_KEY, "a.example");
    assert_eq!(session.cards(), 0);
}
