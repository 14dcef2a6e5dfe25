//! A tool is held to what it declares, whatever its name or kind.
//!
//! The stories of whole sessions, with real tools, are in `crates/session/tests`.

use countersign_policy::{
    Context, Decision, Denial, FileSave, FileSet, Need, Role, ToolSpec, authorize,
    can_change_files, is_offered,
};
use protocol::{
    Access, Call, Permissions, SandboxKind, Sharing, ToolCall, ToolCallers, ToolEffect, ToolKind,
    ToolModes,
};

/// A new tool that looks like `Read` in the app, and claims to suit plan mode.
fn new_tool(effect: ToolEffect) -> ToolSpec {
    ToolSpec {
        name: "New",
        description: "",
        kind: ToolKind::Read,
        effect,
        modes: ToolModes::Both,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    }
}

fn context(planning: bool, permissions: Permissions) -> Context {
    Context {
        role: Role {
            planning,
            is_subagent: false,
            sandbox: SandboxKind::Bubblewrap,
        },
        permissions,
        ..Context::default()
    }
}

fn start(context: &Context, spec: ToolSpec) -> Decision {
    let call = ToolCall {
        kind: spec.kind.into(),
        rules: Some(spec.rules()),
        ..ToolCall::default()
    };
    let request = Call::default();
    authorize(
        context,
        Need::StartCall {
            call: &call,
            request: &request,
        },
    )
}

fn save(context: &Context, path: &str, basis: &[u8]) -> Decision {
    authorize(
        context,
        Need::SaveFile(FileSave {
            name: path,
            path,
            basis,
            diff: None,
        }),
    )
}

#[test]
fn plan_mode_refuses_a_tool_that_can_change_things_even_if_it_claims_to_suit_planning() {
    let context = context(true, Permissions::Full);
    for effect in [
        ToolEffect::SavesFile,
        ToolEffect::ChangesSettings,
        ToolEffect::Anything,
    ] {
        let spec = new_tool(effect);
        assert!(!is_offered(spec.rules(), context.role), "{effect:?}");
        assert!(
            matches!(start(&context, spec), Decision::Refuse(Denial::PlanMode(_))),
            "{effect:?}"
        );
    }
    assert!(matches!(
        save(&context, "a", b""),
        Decision::Refuse(Denial::PlanMode(_))
    ));
}

#[test]
fn a_new_tool_that_saves_a_file_gets_checkpoints_and_asks_under_ask() {
    let mut context = context(false, Permissions::Ask);
    let Decision::Allow(access) = start(&context, new_tool(ToolEffect::SavesFile)) else {
        panic!("it should start, to work out its change");
    };
    assert!(can_change_files(ToolEffect::SavesFile, access));

    context.access = access;
    let Decision::Ask(card) = save(&context, "a", b"old") else {
        panic!("it should ask");
    };
    context.grants.for_call = Some(card);
    assert!(matches!(save(&context, "a", b"old"), Decision::Allow(_)));
    assert!(matches!(
        save(&context, "a", b"newer"),
        Decision::Refuse(Denial::ChangedSinceAsked(_))
    ));
}

#[test]
fn a_save_outside_the_fence_asks_even_with_full_permissions() {
    let mut context = context(false, Permissions::Full);
    context.access = Access::Unconfined;
    context.fence = Some(FileSet::of_patterns(&["src/".to_owned()]));

    assert!(matches!(
        save(&context, "src/a.rs", b""),
        Decision::Allow(_)
    ));
    assert!(matches!(save(&context, "b.rs", b""), Decision::Ask(card) if card.amendment.is_some()));
}

#[test]
fn a_tool_with_no_declared_effect_never_runs() {
    let decision = start(
        &context(false, Permissions::Full),
        new_tool(ToolEffect::Unspecified),
    );
    assert!(matches!(decision, Decision::Refuse(Denial::UnknownTool(_))));
}

#[test]
fn a_tool_that_has_declared_no_change_cannot_save_a_file() {
    let mut context = context(false, Permissions::Full);
    let Decision::Allow(access) = start(&context, new_tool(ToolEffect::Nothing)) else {
        panic!("it should start");
    };
    context.access = access;
    assert!(matches!(
        save(&context, "a", b""),
        Decision::Refuse(Denial::Undeclared)
    ));
}

#[test]
fn a_tool_for_planning_is_refused_while_working_though_it_was_never_offered() {
    let spec = ToolSpec {
        modes: ToolModes::Planning,
        ..new_tool(ToolEffect::Nothing)
    };
    let decision = start(&context(false, Permissions::Full), spec);
    assert!(matches!(
        decision,
        Decision::Refuse(Denial::OnlyWhilePlanning(_))
    ));
}
