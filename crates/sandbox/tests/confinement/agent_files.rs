//! No confined process can leave a file in the workspace that would make an agent start programs.

use std::fs;

use countersign_sandbox::Writes;
use protocol::Access::{Unconfined, Workspace};
use protocol::SandboxKind::Bubblewrap;

use crate::machine::{Machine, SANDBOXES};

#[tokio::test]
async fn those_that_exist_are_read_only_wherever_links_have_put_them() {
    let machine = Machine::new(Bubblewrap).await;
    let set_up = "mkdir -p .claude/skills .codex config/ship && echo {} >.claude/settings.json \
                  && echo {} >config/servers && ln -s config/servers .mcp.json \
                  && ln -s ../../config/ship .claude/skills/ship && ln -s ../.ssh/id opencode.json \
                  && git add . && git commit -qm second";
    machine.ok(Unconfined, set_up).await;

    for attempt in [
        "echo >.claude/settings.json",
        "rm .claude/settings.json",
        "mv .claude old",
        "echo >.codex/config.toml",
        "echo >.mcp.json",
        "mv config old",
        "echo >config/ship/SKILL.md",
        "cat opencode.json",
    ] {
        machine.fails(Workspace, attempt).await;
    }
    assert_eq!(machine.ok(Workspace, "git status --short").await, "");
    assert_eq!(machine.ok(Unconfined, "git status --short").await, "");

    machine.run(Workspace, "ln -sf file .mcp.json").await;
    assert_eq!(machine.file(".mcp.json").unwrap(), "{}\n");
    let instructions = "echo x | tee CLAUDE.md AGENTS.md .claude/CLAUDE.md config/other";
    assert_eq!(machine.ok(Workspace, instructions).await, "x");

    let mut process = machine
        .spawn(Workspace, "touch .codex/config.toml")
        .unwrap();
    let advice = process.take_advice().unwrap();
    let output = process.output().await.unwrap();
    let hint = advice.explain("", &output.text, Some(output.exit_code));
    assert!(
        hint.contains(".codex/config.toml. The settings, hooks and plugins"),
        "{hint}"
    );
}

#[tokio::test]
async fn a_new_one_is_set_aside_however_it_gets_there() {
    for kind in SANDBOXES {
        for (attempt, path) in [
            ("echo x >.mcp.json", ".mcp.json"),
            (
                "mkdir .claude && echo x >.claude/settings.json",
                ".claude/settings.json",
            ),
            (
                "echo x >dir/config.toml && mv dir .codex",
                ".codex/config.toml",
            ),
            (
                "echo x >dir/settings.json && mv dir .claude",
                ".claude/settings.json",
            ),
            (
                "echo x >dir/settings.json && ln -s dir .claude",
                ".claude/settings.json",
            ),
            (
                "echo x >dir/settings.json && chmod 0 dir && mv dir .claude",
                ".claude/settings.json",
            ),
            ("echo x >opencode.json && chmod 555 .", "opencode.json"),
        ] {
            let machine = Machine::new(kind).await;
            let output = machine.ok(Workspace, attempt).await;
            assert!(output.contains(".refused-"), "{attempt}: {output}");
            machine.ok(Unconfined, "chmod -R u+rwX .").await;
            assert_eq!(machine.file(path), None, "{attempt}");
        }
    }
}

#[tokio::test]
async fn what_a_dangling_link_leads_to_cannot_be_made() {
    let machine = Machine::new(Bubblewrap).await;
    machine
        .ok(Unconfined, "ln -s local/servers .mcp.json")
        .await;
    machine
        .ok(Workspace, "mkdir local && echo x >local/servers")
        .await;
    assert_eq!(machine.file(".mcp.json"), None);
    assert_eq!(machine.set_aside("local"), ["x\n"]);
}

#[tokio::test]
async fn one_that_the_user_deletes_cannot_be_made_again_and_nothing_is_lost() {
    let machine = Machine::new(Bubblewrap).await;
    let path = machine.workspace.join("opencode.json");
    fs::write(&path, "{}").unwrap();
    let mut agent = machine.agent(Writes::Workspace);
    fs::remove_file(&path).unwrap();
    agent.handle.settle().await;

    agent.ok("echo x >new && mv new opencode.json").await;
    let notes = agent.notes().await;
    assert!(notes.contains("kept as "), "{notes}");
    assert_eq!(machine.file("opencode.json"), None);
    assert_eq!(machine.set_aside("."), ["x\n"]);
    agent.end().await;
}

#[tokio::test]
async fn opencode_finds_the_file_that_it_would_have_to_make() {
    let machine = Machine::new(Bubblewrap).await;
    let set_up = "mkdir -p .opencode/plugin && echo x >.opencode/plugin/a.js \
                  && git add . && git commit -qm second";
    machine.ok(Unconfined, set_up).await;
    let before = machine.snapshot();

    let mut agent = machine.agent(Writes::WorkspaceLater);
    agent
        .ok("cat .opencode/.gitignore .opencode/plugin/a.js")
        .await;
    agent.handle.open_workspace().unwrap();
    agent.fails(": >.opencode/opencode.json").await;
    assert_eq!(agent.ok("git status --short").await, "");
    assert_eq!(agent.end().await, [""; 0]);
    assert!(machine.snapshot() == before);
}
