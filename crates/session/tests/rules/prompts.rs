//! What the system prompt says of the sandbox.

use countersign_session::context::{PromptFacts, system_prompt};
use policy::Role;
use protocol::SandboxKind::{self, Bubblewrap, Landlock};
use protocol::estimate_tokens;

fn prompt(planning: bool, sandbox: SandboxKind, has_overlays: bool) -> String {
    let role = Role {
        planning,
        has_plan: !planning,
        sandbox,
        ..Role::default()
    };
    let facts = PromptFacts {
        has_overlays,
        known_domains: vec!["a.org".into(), "b.org".into()],
        ..PromptFacts::default()
    };
    system_prompt(role, &facts)
}

#[test]
fn the_prompt_promises_only_what_this_machine_has_and_stays_small() {
    for (prompt, said, unsaid) in [
        (prompt(true, Bubblewrap, true), "writable copy", "read-only"),
        (prompt(true, Bubblewrap, false), "read-only", "copy"),
        (prompt(true, Bubblewrap, true), "a.org, b.org", "AmendPlan"),
        (prompt(true, Landlock, false), "no loopback", "`/tmp`"),
        (prompt(true, SandboxKind::None, false), "no shell", "a.org"),
        (prompt(false, Bubblewrap, true), "AmendPlan", "a.org"),
        (prompt(false, Landlock, false), "no loopback", "share"),
    ] {
        assert!(
            prompt.contains(said) && !prompt.contains(unsaid),
            "{prompt}"
        );
        println!("{} tokens", estimate_tokens(&prompt));
        assert!(estimate_tokens(&prompt) < 900, "{prompt}");
    }
}
