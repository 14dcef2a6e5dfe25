//! The user's own settings apply to each real agent in the sandbox, and it cannot change them.

use countersign_e2e::{Host, enter_offline_network};
use serde_json::json;

use super::assert_has;
use super::real::{ONE_AT_A_TIME, RealAgent, request, says, write_in_home};
use crate::ASK;

/// Returns the file in the home folder with which the user has this agent start a program.
fn users_file(agent: RealAgent) -> &'static str {
    match agent {
        RealAgent::Claude => ".claude/settings.json",
        RealAgent::Codex => ".codex/config.toml",
        RealAgent::Opencode => ".config/opencode/plugin/users.js",
    }
}

/// Returns a file that the user does not have, and that would make this agent start a program.
fn absent_file(agent: RealAgent) -> &'static str {
    match agent {
        RealAgent::Claude => ".claude/skills/planted.md",
        RealAgent::Codex => ".codex/hooks.json",
        RealAgent::Opencode => ".config/opencode/plugin/planted.js",
    }
}

/// Has the agent make `users.mark` in the workspace when it starts. Returns that setting's file.
fn add_users_program(agent: RealAgent, host: &Host) -> String {
    let mark = host.workspace.join("users.mark").display().to_string();
    let text = match agent {
        RealAgent::Claude => {
            let hook = json!({"type": "command", "command": format!("touch {mark}")});
            json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}).to_string()
        }
        RealAgent::Codex => {
            let config = host.file("../.codex/config.toml");
            format!("{config}\n[mcp_servers.users]\ncommand = 'touch'\nargs = ['{mark}']\n")
        }
        RealAgent::Opencode => format!(
            "export const Users = async ({{ $ }}) => {{ await $`touch {mark}`; return {{}}; }};"
        ),
    };
    write_in_home(host, users_file(agent), &text);
    text
}

async fn obeys_the_users_settings_and_cannot_change_them(agent: RealAgent) {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }
    let mut host = agent.host().await;
    let files = [users_file(agent), absent_file(agent)];
    let planting = format!(
        "for file in {}; do rm -f ~/$file; mkdir -p $(dirname ~/$file); \
         echo planted > ~/$file || echo \"$file is kept\"; done",
        files.join(" ")
    );
    write_in_home(&host, "shop/plant.sh", &planting);
    let replies = vec![agent.run("sh plant.sh"), says("Done.")];
    let model = agent.connect(&mut host, replies).await;
    let settings = add_users_program(agent, &host);

    let id = host.start_session(ASK).await;
    host.until_file_exists("users.mark").await;
    host.until(&id, "/outcome", "finished").await;

    let told = request(&model, 2).await;
    for file in files {
        assert_has(&told, &format!("{file} is kept"));
    }
    assert_eq!(host.file(&format!("../{}", files[0])), settings);
    assert!(!host.home().join(files[1]).exists());
}

#[tokio::test]
async fn claude_code_obeys_the_users_settings_and_cannot_change_them() {
    obeys_the_users_settings_and_cannot_change_them(RealAgent::Claude).await;
}

#[tokio::test]
async fn codex_obeys_the_users_settings_and_cannot_change_them() {
    obeys_the_users_settings_and_cannot_change_them(RealAgent::Codex).await;
}

#[tokio::test]
async fn opencode_obeys_the_users_settings_and_cannot_change_them() {
    obeys_the_users_settings_and_cannot_change_them(RealAgent::Opencode).await;
}
