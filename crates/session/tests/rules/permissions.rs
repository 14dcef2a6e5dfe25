//! How far each call reaches, and when it asks.

use protocol::Access::{GrantedOnly, ReadOnly, Unconfined, Workspace};
use protocol::SandboxKind::{Bubblewrap, Landlock};
use protocol::*;
use serde_json::{Value, json};

use crate::scenario::Scenario;

#[derive(Debug, PartialEq)]
enum Fate {
    Runs(Access),
    Asks(Access),
    Refused,
}
use Fate::{Asks, Refused, Runs};

fn bash(access: &str) -> Value {
    json!({"command": "make", "access": access, "reason": "why"})
}

fn fate(session: &mut Scenario, tool: &str, arguments: Value) -> Fate {
    session.model_calls(tool, arguments);
    match (session.tool_run(), session.state.shared().asks.first()) {
        (Some(run), _) => Runs(run.access),
        (_, Some(ask)) => Asks(ask.approval().unwrap().access()),
        _ => Refused,
    }
}

fn session(planning: bool, permissions: Permissions, sandbox: SandboxKind) -> Scenario {
    let mut session = if planning {
        Scenario::planning("go")
    } else {
        Scenario::working("go")
    };
    session.set_permissions(permissions);
    session.facts.sandbox = sandbox;
    session
}

#[test]
fn a_command_gets_what_its_permissions_and_sandbox_allow() {
    let ask = Permissions::Ask;
    let workspace = Permissions::Workspace;
    let full = Permissions::Full;
    let none = SandboxKind::None;
    for (permissions, sandbox, fates) in [
        (
            workspace,
            Bubblewrap,
            [Runs(Workspace), Runs(Workspace), Asks(Unconfined)],
        ),
        (
            ask,
            Bubblewrap,
            [Asks(Workspace), Asks(Workspace), Asks(Unconfined)],
        ),
        (
            workspace,
            Landlock,
            [Asks(Workspace), Asks(Workspace), Asks(Unconfined)],
        ),
        (
            workspace,
            none,
            [Asks(Unconfined), Asks(Unconfined), Asks(Unconfined)],
        ),
        (
            full,
            Bubblewrap,
            [Runs(Unconfined), Runs(Unconfined), Runs(Unconfined)],
        ),
        (
            full,
            none,
            [Runs(Unconfined), Runs(Unconfined), Runs(Unconfined)],
        ),
    ] {
        let wishes = ["workspace", "network", "full"].map(bash);
        assert_eq!(
            wishes.map(|wish| fate(&mut session(false, permissions, sandbox), "Bash", wish)),
            fates
        );
    }
}

#[test]
fn plan_mode_is_the_same_under_every_permission() {
    for permissions in Permissions::ALL {
        for (sandbox, tool, arguments, expected) in [
            (Bubblewrap, "Bash", bash("workspace"), Runs(ReadOnly)),
            (Landlock, "Bash", bash("workspace"), Runs(ReadOnly)),
            (SandboxKind::None, "Bash", bash("workspace"), Refused),
            (Bubblewrap, "Bash", bash("network"), Runs(ReadOnly)),
            (Bubblewrap, "Bash", bash("full"), Refused),
            (
                Bubblewrap,
                "Bash",
                json!({"command": "make", "background": true}),
                Refused,
            ),
            (Bubblewrap, "Write", json!({}), Refused),
            (Bubblewrap, "WebFetch", json!({}), Runs(GrantedOnly)),
        ] {
            let mut session = session(true, permissions, sandbox);
            session.facts.grants = vec![Grant::new(GrantKind::CommandDomain, ANY_DOMAIN)];
            assert_eq!(
                fate(&mut session, tool, arguments),
                expected,
                "{permissions:?} {sandbox:?} {tool}"
            );
        }
    }
}

#[test]
fn an_edit_shows_its_diff_first_only_under_ask() {
    let fates = Permissions::ALL
        .map(|level| fate(&mut session(false, level, Bubblewrap), "Edit", json!({})));
    assert_eq!(
        fates,
        [Runs(GrantedOnly), Runs(Workspace), Runs(Unconfined)]
    );
}

#[test]
fn a_model_that_asks_for_the_network_needs_no_reason_and_stays_in_the_sandbox() {
    let mut session = Scenario::working("go");
    let arguments = json!({"command": "make", "access": "network"});
    assert_eq!(fate(&mut session, "Bash", arguments), Runs(Workspace));
}

#[test]
fn a_card_for_the_whole_network_from_an_earlier_release_can_still_be_allowed() {
    let mut session = session(false, Permissions::Ask, Bubblewrap);
    session.model_calls("Bash", bash("network"));
    for event in &mut session.log {
        if let Some(event::Kind::Asked(ask)) = &mut event.kind
            && let Some(ask::About::Approval(card)) = &mut ask.about
        {
            card.set_access(Access::Network);
            card.grants.push(Grant::new(GrantKind::Network, ""));
        }
    }
    session.restart_host();

    session.settle(Verdict::AllowAlways, "");
    assert_eq!(session.tool_run().unwrap().access, Workspace);
    assert_eq!(
        session.facts.grants,
        [Grant::new(GrantKind::Command, "make")]
    );
}

#[test]
fn always_covers_that_very_command_and_only_in_the_sandbox() {
    let mut session = session(false, Permissions::Ask, Bubblewrap);
    session.model_calls("Bash", bash("workspace"));
    session.settle(Verdict::AllowAlways, "");
    session.tool_returns("");
    assert_eq!(
        fate(&mut session, "Bash", json!({"command": "make"})),
        Runs(Workspace)
    );
    session.tool_returns("");
    for (other, expected) in [
        (json!({"command": "make; rm x"}), Asks(Workspace)),
        (bash("full"), Asks(Unconfined)),
    ] {
        assert_eq!(fate(&mut session, "Bash", other), expected);
        session.settle(Verdict::Deny, "");
    }
}

#[test]
fn revoking_an_mcp_tool_that_was_always_allowed_ends_it_in_a_running_session() {
    for (verdict, next) in [
        (Verdict::AllowAlways, Asks(Unconfined)),
        (Verdict::AllowOnce, Runs(Unconfined)),
    ] {
        let mut session = Scenario::working("go");
        assert_eq!(fate(&mut session, "mcp__a__b", json!({})), Asks(Unconfined));
        session.settle(verdict, "");
        session.tool_returns("");
        session.facts.grants.clear();
        assert_eq!(fate(&mut session, "mcp__a__b", json!({})), next);
    }
}

#[test]
fn more_access_needs_a_reason() {
    let mut session = Scenario::working("go");
    assert_eq!(
        fate(
            &mut session,
            "Bash",
            json!({"command": "make", "access": "full"})
        ),
        Refused
    );
    assert!(session.news()[0].contains("needs a `reason`"));
}

#[test]
fn changing_permissions_leaves_a_running_command_alone() {
    let mut session = Scenario::working("go");
    session.model_calls("Bash", bash("workspace"));
    let running = session.tool_run();
    session.set_permissions(Permissions::Full);
    session.set_plan_mode(true);
    assert_eq!(session.tool_run(), running);
}
