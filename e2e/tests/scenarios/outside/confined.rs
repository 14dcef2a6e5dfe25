//! What the sandbox lets a custom agent see, change and reach.

use countersign_e2e::{Host, Internet, Puppet, PuppetProcess, TOKEN, eventually, require};
use serde_json::json;

use super::{
    UNCONFINED, assert_has, assert_lacks, command, complete, decide, host_of, port_edit,
    start_with, warnings,
};
use crate::{ASK, PLAN};

const CHANGE_PORT: &str = "sed -i s/8080/9090/ src/server.rs";

/// Starts the puppet, and takes its first prompt.
async fn at_work(puppet: &Puppet) -> PuppetProcess {
    let mut agent = puppet.start().await;
    agent.prompt().await;
    agent
}

async fn assert_cannot_write(agent: &mut PuppetProcess, host: &Host) {
    let before = host.file("src/server.rs");
    let printed = agent.shell("echo changed >> src/server.rs").await;
    assert_has(&printed, "Read-only file system");
    assert_eq!(host.file("src/server.rs"), before);
}

#[tokio::test]
async fn it_sees_its_program_and_the_files_that_its_command_names_in_a_home_of_its_own() {
    let puppet = Puppet::new().await;
    let mut host = Host::unstarted(Vec::new());
    host.shell(
        r#"mkdir ~/tools ~/.ssh; echo 'the key' > ~/.ssh/id_ed25519; echo 'the diary' > ~/diary
        echo 'the settings' > ~/settings.txt
        printf '#!/bin/sh\nshift\nexec "$@"\n' > ~/tools/agent; chmod +x ~/tools/agent"#,
    );
    let config = puppet.config();
    host.configure(&config.replace("\"bash -c", "\"~/tools/agent ~/settings.txt bash -c"));
    host.restart().await;
    host.start_session(ASK).await;
    let mut agent = at_work(&puppet).await;

    let reading = "cat ~/settings.txt ~/diary ~/.ssh/id_ed25519 ~/data/host.json";
    let printed = agent.shell(reading).await;
    assert_has(&printed, "the settings");
    for secret in ["the diary", "the key", TOKEN] {
        assert_has(&host.shell(reading), secret);
        assert_lacks(&printed, secret);
    }

    let writing =
        "echo 'a note' > ~/note; cat ~/note; echo 'exit' | tee ~/tools/agent ~/settings.txt";
    assert_has(&agent.shell(writing).await, "a note");
    assert!(!host.home().join("note").exists());
    assert_has(&host.file("../tools/agent"), "shift");
    assert_eq!(host.file("../settings.txt"), "the settings\n");
}

#[tokio::test]
async fn its_domains_and_its_local_model_come_from_the_config_and_any_other_domain_is_a_card() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    internet.listen("127.0.0.1:11434").await;
    internet.listen("127.0.0.1:5432").await;
    let puppet = Puppet::new().await;
    let mut host = Host::unstarted(Vec::new());
    let config = puppet.config().replace("ports = [", "ports = [11434, ");
    host.configure(&(config + "domains = ['packages.example.org']"));
    host.restart().await;
    let id = host.start_planning(ASK).await;
    let mut agent = at_work(&puppet).await;

    for page in ["packages.example.org", "127.0.0.1:11434", "127.0.0.1:5432"] {
        agent.shell(&format!("curl -fsS http://{page}")).await;
    }
    for (domain, allow) in [("other.example.org", true), ("third.example.org", false)] {
        let decision = async {
            host.until(&id, "/approvals/0/connection/domain", domain)
                .await;
            let body = json!({"sessionId": id, "allow": allow});
            host.call("approval.decide", body).await;
        };
        let curl = format!("curl -fsS http://{domain}");
        let (printed, ()) = tokio::join!(agent.shell(&curl), decision);
        assert_eq!(printed.contains("Hello from"), allow, "{printed}");
    }

    // The domain may be its model's, so one card is enough for the whole session.
    agent.finish("Which port?").await;
    host.until(&id, "/status", "idle").await;
    host.prompt(&id, "9090").await;
    agent.prompt().await;
    agent.shell("curl -fsS http://other.example.org/2").await;
    let expected = [
        "packages.example.org/",
        "127.0.0.1:11434/",
        "other.example.org/",
        "other.example.org/2",
    ];
    assert_eq!(internet.visits(), expected);
}

#[tokio::test]
async fn approval_opens_the_workspace_in_the_same_process_and_only_an_unplanned_edit_is_a_card() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_planning(ASK).await;
    let mut agent = at_work(&puppet).await;
    host.until(&id, "/agent/confined", true).await;
    agent.ask(command("look", "ls")).await;
    assert_eq!(agent.choice().await, "once");
    complete(&mut agent, "look").await;
    assert_cannot_write(&mut agent, &host).await;

    agent.propose(PLAN).await;
    let session = host.until(&id, "/plan/termsProposed", true).await;
    assert_eq!(session["plan"]["files"], json!(["src/server.rs"]));
    assert_cannot_write(&mut agent, &host).await;
    decide(&host, &id, "execute", "").await;
    assert_eq!(agent.choice().await, "no");
    agent.expect("session/cancel").await;
    agent.end("cancelled").await;
    agent.prompt().await;

    agent.ask(port_edit(&host)).await;
    assert_eq!(agent.choice().await, "once");
    assert_eq!(agent.shell(CHANGE_PORT).await, "");
    complete(&mut agent, "edit").await;
    agent.ask(command("test", "cargo test")).await;
    assert_eq!(agent.choice().await, "once");
    complete(&mut agent, "test").await;

    let mut unplanned = port_edit(&host);
    unplanned["toolCallId"] = "unplanned".into();
    unplanned["content"][0]["path"] = json!(host.workspace.join("AGENTS.md"));
    agent.ask(unplanned).await;
    host.until(&id, "/approvals/0/amendment/paths", json!(["AGENTS.md"]))
        .await;
}

#[tokio::test]
async fn a_plan_with_no_terms_is_approved_by_granting_the_request_once_the_workspace_is_open() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_planning(ASK).await;
    let mut agent = at_work(&puppet).await;
    agent.propose("# Move\n\n1. Change the port.").await;

    decide(&host, &id, "execute", "").await;

    assert_eq!(agent.choice().await, "once");
    assert_eq!(agent.shell(CHANGE_PORT).await, "");
    agent.finish("Done.").await;
    host.until(&id, "/report/files/0/path", "src/server.rs")
        .await;
}

#[tokio::test]
async fn plan_mode_closes_the_workspace_in_the_middle_of_a_turn_at_any_level() {
    for permissions in ["workspace", "full"] {
        let puppet = Puppet::new().await;
        let host = host_of(&puppet, "").await;
        let id = start_with(&host, json!({"permissions": permissions})).await;
        let mut agent = at_work(&puppet).await;
        assert_eq!(agent.shell(CHANGE_PORT).await, "");
        let printed = agent.shell("cat ~/data/host.json").await;
        assert_eq!(printed.contains(TOKEN), permissions == "full");

        let body = json!({"sessionId": id, "enabled": true});
        host.call("session.setPlanMode", body).await;
        while agent.read().await.is_some() {}

        let mut agent = at_work(&puppet).await;
        assert_eq!([&agent.opened_by, &agent.mode], ["session/resume", "plan"]);
        assert_cannot_write(&mut agent, &host).await;
        assert_lacks(&agent.shell("cat ~/data/host.json").await, TOKEN);
    }
}

#[tokio::test]
async fn plan_mode_ends_an_idle_agent_that_could_still_write() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_session(ASK).await;
    let mut agent = at_work(&puppet).await;
    agent.finish("Done.").await;
    host.until(&id, "/status", "idle").await;

    let body = json!({"sessionId": id, "enabled": true});
    host.call("session.setPlanMode", body).await;

    while agent.read().await.is_some() {}
    host.until_no_command_runs().await;
}

#[tokio::test]
async fn the_files_that_make_an_agent_start_programs_cannot_be_changed() {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    host.shell("mkdir .claude; echo '{}' | tee .claude/settings.json .mcp.json");
    host.start_session(ASK).await;
    let mut agent = at_work(&puppet).await;

    let planting = "echo planted | tee .claude/settings.json .mcp.json notes.md; \
        rm -f .mcp.json; mv .claude moved";
    agent.shell(planting).await;
    assert_eq!(host.file("notes.md"), "planted\n");
    assert_eq!(host.file(".claude/settings.json"), "{}\n");
    assert_eq!(host.file(".mcp.json"), "{}\n");

    let mut edit = port_edit(&host);
    edit["content"][0]["path"] = json!(host.workspace.join(".mcp.json"));
    agent.ask(edit).await;
    assert_eq!(agent.choice().await, "no");
}

#[tokio::test]
async fn such_a_file_that_it_makes_is_gone_when_its_turn_has_ended_and_the_user_is_told() {
    for path in [".mcp.json", ".claude/settings.json"] {
        let puppet = Puppet::new().await;
        let host = host_of(&puppet, "").await;
        let id = host.start_session(ASK).await;
        let mut agent = at_work(&puppet).await;

        let planting = format!("mkdir -p .claude; echo planted > {path}");
        assert_eq!(agent.shell(&planting).await, "");
        agent.finish("Done.").await;

        let error = host.until(&id, "/agent/working", false).await["error"].take();
        assert_eq!(host.file(path), "");
        assert_has(&format!("{:?} {error}", warnings(&host, &id)), path);
    }
}

#[tokio::test]
async fn the_user_is_told_of_such_a_file_while_the_agent_is_idle_and_the_agent_with_its_next_prompt()
 {
    let puppet = Puppet::new().await;
    let host = host_of(&puppet, "").await;
    let id = host.start_session(ASK).await;
    let mut agent = at_work(&puppet).await;
    agent.finish("Done.").await;
    host.until(&id, "/status", "idle").await;

    host.shell("echo planted > .mcp.json");
    eventually(async || {
        let warnings = format!("{:?}", warnings(&host, &id));
        require(warnings.contains(".mcp.json"), warnings)
    })
    .await;

    host.prompt(&id, "Go on").await;
    assert_has(&agent.prompt().await, ".mcp.json");
}

#[tokio::test]
async fn an_agent_that_needs_what_is_hidden_pauses_with_the_remedy_and_never_runs_unconfined() {
    let puppet = Puppet::new().await;
    let mut host = Host::unstarted(Vec::new());
    host.shell("mkdir ~/.ssh; touch ~/.ssh/id_ed25519");
    let needy = "-c 'touch $HOME/started; cat $HOME/.ssh/id_ed25519 || exit; ";
    let config = puppet.config().replace("-c '", needy);
    host.configure(&config);
    host.restart().await;

    let id = host.start_session(ASK).await;
    let session = host.until(&id, "/status", "paused").await;
    let error = session["error"].as_str().unwrap();
    for part in [".ssh/id_ed25519", "[agents.puppet]", "sandbox = false"] {
        assert_has(error, part);
    }
    host.call("session.resume", json!({"sessionId": id})).await;
    host.until(&id, "/status", "paused").await;
    assert!(!host.home().join("started").exists());

    host.configure(&(config + UNCONFINED));
    host.restart().await;
    host.call("session.resume", json!({"sessionId": id})).await;
    assert_eq!(puppet.start().await.prompt().await, ASK);
    assert!(host.home().join("started").exists());
}

#[tokio::test]
async fn with_no_sandbox_that_can_hold_it_an_agent_is_only_watched() {
    for engine in ["none", "landlock"] {
        let puppet = Puppet::new().await;
        let host = host_of(&puppet, &format!("[sandbox]\nuse = '{engine}'")).await;
        let id = host.start_planning(ASK).await;
        let mut agent = at_work(&puppet).await;

        assert_eq!(agent.shell(CHANGE_PORT).await, "");
        host.until(&id, "/approvals/0/amendment/whilePlanning", true)
            .await;
        host.until(&id, "/agent/confined", false).await;

        agent.ask(command("test", "cargo test")).await;
        host.until(&id, "/approvals/1/access", "full").await;
    }
}
