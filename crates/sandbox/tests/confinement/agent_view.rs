//! An agent finds its program, its own state and the user's settings, and can change only its state.

use countersign_sandbox::{AgentView, PrivateFile, Sealed, StateFolder, Writes};
use protocol::Access::Unconfined;
use protocol::SandboxKind::Bubblewrap;

use crate::agent::{Agent, save_by_rename};
use crate::machine::Machine;

const SET_UP: &str = r#"set -e; cd ..
mkdir -p data/state .claude dotfiles/.git dotfiles/skills dotfiles/common/ship .config/tool
echo real | tee .claude/.credentials.json .claude.json .claude/history dotfiles/private >/dev/null
echo private >data/state/.credentials.json; echo mine >.claude/settings.json; echo kept >.config/tool/a
echo notes >dotfiles/CLAUDE.md; ln -s ../dotfiles/CLAUDE.md ../dotfiles/skills .claude
echo skill >dotfiles/common/ship/SKILL.md; ln -s ../common/ship ../../.ssh dotfiles/skills"#;

fn view(machine: &Machine) -> AgentView {
    let path = |name: &str| machine.home.join(name);
    let file = |name: &str, text: &str| PrivateFile {
        place: path(name),
        text: text.into(),
    };
    let readable = [
        ".claude/CLAUDE.md",
        ".claude/skills",
        ".claude/absent",
        ".ssh",
        "",
    ];
    AgentView {
        readable: readable.map(path).into(),
        state: vec![StateFolder {
            place: path(".claude"),
            source: path("data/state"),
        }],
        files: vec![
            file(".claude.json", "cleaned"),
            file(".config/tool/.gitignore", "ignore"),
            file(".config/other/.gitignore", "ignore"),
        ],
        sealed: vec![
            Sealed::File(file(".claude/settings.json", "{}")),
            Sealed::File(file(".claude/settings.local.json", "{}")),
            Sealed::Folder(path(".claude/plugins")),
            Sealed::Folder(path(".config/tool")),
            Sealed::Folder(path(".config/other")),
        ],
    }
}

fn start(machine: &Machine, view: &AgentView) -> Agent {
    machine.agent_with(machine.agent_policy(Writes::WorkspaceLater, view))
}

async fn assert_sees_only_its_own(agent: &mut Agent) {
    let files = "cd ../.claude && for file in .credentials.json settings.json settings.local.json \
                 CLAUDE.md skills/ship/SKILL.md ../.claude.json ../.config/tool/a \
                 ../.config/{tool,other}/.gitignore; do echo $(cat $file); done | xargs";
    assert_eq!(
        agent.ok(files).await,
        "private mine {} notes skill cleaned kept ignore ignore"
    );
    for attempt in [
        "cat history",
        "cat skills/.ssh/id",
        "cat ../.ssh/id",
        "cat ../dotfiles/private",
        "cat ../data/token",
        "echo >settings.json",
        "rm settings.local.json",
        "echo >new && mv new CLAUDE.md",
        "mkdir skills/new",
        "mkdir plugins/new",
        "rmdir plugins",
        "echo >../.claude.json",
        "echo >../.config/tool/b",
        "echo >../.config/other/b",
        "mv ../.config ../old",
        "mv ../.claude ../old",
    ] {
        agent.fails(&format!("cd ../.claude && {attempt}")).await;
    }
}

#[tokio::test]
async fn the_users_settings_apply_and_cannot_be_changed_even_after_they_are_saved() {
    let machine = Machine::new(Bubblewrap).await;
    machine.ok(Unconfined, SET_UP).await;
    let mut agent = start(&machine, &view(&machine));
    assert_sees_only_its_own(&mut agent).await;

    save_by_rename(&machine.home.join(".claude/settings.json"), "saved");
    agent.handle.open_workspace().unwrap();
    assert_sees_only_its_own(&mut agent).await;

    agent
        .ok("cd ../.claude && echo refreshed >new && mv new .credentials.json")
        .await;
    agent.end().await;
    let login = |folder: &str| machine.file(&format!("../{folder}/.credentials.json"));
    assert_eq!(login("data/state").unwrap(), "refreshed\n");
    assert_eq!(login(".claude").unwrap(), "real\n");
    assert_eq!(machine.file("../.claude/settings.json").unwrap(), "saved");
    assert_eq!(machine.file("../.config/tool/.gitignore"), None);
}

#[tokio::test]
async fn links_that_are_left_in_its_folders_lead_no_mount_astray() {
    let machine = Machine::new(Bubblewrap).await;
    machine.ok(Unconfined, SET_UP).await;
    let links = "ln -s \"$PWD/made\" ../data/state/settings.json && ln -s \"$PWD\" ../data/state/skills \
                 && mkdir -p ../data/state/CLAUDE.md/inner && : >../data/state/plugins";
    machine.ok(Unconfined, links).await;
    let before = machine.snapshot();

    let mut agent = start(&machine, &view(&machine));
    assert_sees_only_its_own(&mut agent).await;
    agent.end().await;
    assert!(machine.snapshot() == before);
}

#[tokio::test]
async fn whole_folders_of_settings_may_be_links() {
    let machine = Machine::new(Bubblewrap).await;
    machine.ok(Unconfined, SET_UP).await;
    let moves = "cd .. && mv .claude claude && ln -s claude .claude \
                 && mv .config dotfiles/config && ln -s dotfiles/config .config";
    machine.ok(Unconfined, moves).await;

    let mut agent = start(&machine, &view(&machine));
    assert_sees_only_its_own(&mut agent).await;
    agent.end().await;
}

#[tokio::test]
async fn settings_stay_read_only_when_their_repository_is_the_workspace() {
    let mut machine = Machine::new(Bubblewrap).await;
    machine.ok(Unconfined, SET_UP).await;
    machine.workspace = machine.home.join("dotfiles");

    let mut agent = start(&machine, &view(&machine));
    agent.handle.open_workspace().unwrap();
    agent.ok("echo >private").await;
    agent.fails("echo >CLAUDE.md").await;
    agent.fails("mkdir skills/new").await;
    agent.end().await;
}

#[tokio::test]
async fn a_link_or_a_script_into_a_tree_of_packages_runs() {
    let machine = Machine::new(Bubblewrap).await;
    let set_up = r#"set -e; cd ..; mkdir -p tools/node_modules/{agent,library} links
        echo private >tools/notes; echo works >tools/node_modules/library/word
        printf '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../library/word"' >tools/node_modules/agent/run
        printf '#!/bin/sh\nbasedir=$(dirname "$0")\nexec "$basedir/../tools/node_modules/agent/run"' >links/script
        chmod +x tools/node_modules/agent/run links/script; ln -s ../tools/node_modules/agent/run links/link"#;
    machine.ok(Unconfined, set_up).await;

    for program in ["link", "script"] {
        let view = AgentView {
            readable: vec![machine.home.join("links").join(program)],
            ..AgentView::default()
        };
        let mut agent = start(&machine, &view);
        assert_eq!(agent.ok(&format!("../links/{program}")).await, "works");
        agent.fails("cat ../tools/notes").await;
        agent
            .fails("echo >../tools/node_modules/library/word")
            .await;
        agent.end().await;
    }
}
