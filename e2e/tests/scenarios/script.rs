//! The terminal: `run`, `approve`, completions, and the API reference's examples.

use std::process::Stdio;

use countersign_e2e::{CliOutput, Host, Model, Reply, TOKEN, eventually, in_repository, require};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{APPROVED, ASK, bash, change_port, contract, plan, slow_command};

/// How a command ended, with each of its streams apart.
#[derive(Debug, PartialEq)]
struct Exit {
    code: i32,
    stdout: String,
    stderr: String,
}

/// Runs `countersign ARGUMENTS` with the host's own flags.
async fn run(host: &Host, arguments: &[&str]) -> Exit {
    let output = host
        .cli_command(arguments)
        .args(&host.flags)
        .output()
        .await
        .unwrap();
    Exit {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn finish_steps(mut reply: Reply) -> Reply {
    for id in 1..=2 {
        reply = reply.calls("TaskUpdate", json!({"id": id, "status": "completed"}));
    }
    reply
}

#[tokio::test]
async fn with_no_host_running_a_plan_is_made_refined_and_approved_from_the_terminal() {
    let replies = [
        plan(),
        Reply::to("Add a check").calls(
            "ExitPlanMode",
            json!({"plan": crate::PLAN, "checks": [crate::CHECK]}),
        ),
        finish_steps(change_port(APPROVED, "8080", "9090")),
        Reply::to("").says("Done.\u{1b}[2J"),
    ];

    let model = Model::start(replies).await;
    let mut host = Host::start(model.flags()).await;
    host.kill().await;

    let Exit {
        code,
        stdout,
        stderr,
    } = run(&host, &["run", "--plan", ASK]).await;
    assert_eq!(code, 0, "{stderr}");
    assert_eq!(stdout, format!("{}\n", crate::PLAN), "{stderr}");
    assert_eq!(
        run(&host, &["approve", "--revise", "Add a check"])
            .await
            .code,
        0
    );
    assert!(
        host.run(&["approve"])
            .await
            .printed
            .contains("No model is connected, so nothing was done")
    );
    assert!(
        run(&host, &["run", "--plan", "--session", "", "yes"])
            .await
            .stderr
            .contains("Something waits")
    );
    assert!(host.file("src/server.rs").contains("8080"));

    let Exit {
        code,
        stdout,
        stderr,
    } = run(&host, &["approve"]).await;
    assert_eq!(code, 0, "{stderr}");
    assert_eq!(stdout, "Done.\u{fffd}[2J\n", "{stderr}");
    assert!(
        stderr.starts_with("· Edit src/server.rs\n")
            && stderr.contains(&format!("passed: {}", crate::CHECK)),
        "{stderr}"
    );
    assert!(host.file("src/server.rs").contains("9090"));
    assert_eq!(
        run(&host, &["approve"]).await,
        Exit {
            code: 1,
            stdout: String::new(),
            stderr: "countersign: No session waits for you.\n".to_owned()
        }
    );
    model.verify();
}

#[tokio::test]
async fn beside_a_host_it_prints_json_lines_and_each_ending_has_its_exit_code() {
    let stubborn = || Reply::to("").says("It is fine.");
    let replies = [
        bash("List", "echo listed"),
        Reply::to("listed").says("There."),
        Reply::to("Fail").fails(401, "No."),
        contract(),
        stubborn(),
        stubborn(),
        slow_command("Wait"),
    ];

    let model = Model::start(replies).await;
    let host = Host::start(model.flags()).await;
    let lines = |stdout: &str| {
        stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect::<Vec<Value>>()
    };

    let Exit { code, stdout, .. } =
        run(&host, &["run", "--json", "--permissions", "ask", "List"]).await;
    let result = lines(&stdout).pop().unwrap();
    assert_eq!(code, 3);
    assert_eq!(result["approvals"][0]["subject"], json!("echo listed"));
    assert_eq!(run(&host, &["approve", "--revise", "No"]).await.code, 1);

    let Exit { code, stdout, .. } = run(
        &host,
        &[
            "approve",
            "--json",
            &result["sessionId"].as_str().unwrap()[..6],
        ],
    )
    .await;
    let entries: Vec<Value> = lines(&stdout)
        .iter()
        .map(|line| json!([line["kind"], line["arguments"]["command"], line["text"]]))
        .collect();
    assert_eq!(code, 0);
    assert_eq!(
        json!(entries),
        json!([
            ["tool", "echo listed", "listed"],
            ["assistant", null, "There."],
            ["result", null, null]
        ])
    );

    let Exit { code, stderr, .. } = run(&host, &["run", "Fail"]).await;
    assert!(
        code == 1 && stderr.contains("refused the API key"),
        "{stderr}"
    );
    assert_eq!(
        [
            run(&host, &["run", " "]).await.code,
            run(&host, &["run", "--nonsense"]).await.code
        ],
        [1, 2]
    );

    run(&host, &["run", "--plan", ASK]).await;
    assert_eq!(run(&host, &["approve"]).await.code, 4);

    let mut waiting = host
        .cli_command(&["run", "Wait"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let is_running = || {
        host.commands_running().iter().any(|process| {
            std::fs::read_to_string(process.join("cmdline"))
                .is_ok_and(|line| line.contains("until"))
        })
    };
    eventually(async || require(is_running(), "no command runs")).await;

    kill_process(
        Pid::from_raw(waiting.id().unwrap() as i32).unwrap(),
        Signal::INT,
    )
    .unwrap();
    assert_eq!(waiting.wait().await.unwrap().code(), Some(130));
    host.until_no_command_runs().await;
    model.verify();
}

#[tokio::test]
async fn completions_complete_in_bash_and_exist_for_zsh_and_fish() {
    let host = Host::start(Vec::new()).await;
    for shell in ["zsh", "fish", "bash"] {
        let CliOutput {
            succeeded,
            printed: script,
        } = host.run(&["completions", shell]).await;
        assert!(succeeded && script.contains("approve"));
        std::fs::write(host.workspace.join("completions"), script).unwrap();
    }

    let complete = r#"bash -c '. ./completions; COMP_WORDS=(countersign run --pl); COMP_CWORD=2; _countersign countersign --pl run; echo "${COMPREPLY[@]}"'"#;
    assert_eq!(host.shell(complete), "--plan\n");
}

#[tokio::test]
async fn the_api_references_examples_run_as_written() {
    let replies = [
        plan(),
        finish_steps(change_port(APPROVED, "8080", "9090")),
        Reply::to("").says("Done."),
    ];
    let model = Model::start(replies).await;
    let host = Host::start(model.flags()).await;
    let reference = std::fs::read_to_string(in_repository("docs/api.md")).unwrap();
    let script: String = reference
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    host.shell(
        "mkdir -p ~/.local/share; ln -s ~/data ~/.local/share/countersign; \
         echo 'It must be 9090.' > notes.txt",
    );

    let mut bash = tokio::process::Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", &script])
        .current_dir(&host.workspace)
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", host.home());
    let output = bash.output().await.unwrap();

    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success()
            && stdout.contains(crate::PLAN)
            && stdout.contains("src/server.rs")
            && !stdout.contains(TOKEN),
        "{output:?}"
    );
    assert!(model.new_messages(1).await[0].contains("It must be 9090."));
    assert!(
        host.file("src/server.rs").contains("9090") && host.file("session.html").contains("Done.")
    );

    let answer = host.call("session.list", json!({})).await;
    assert_eq!(answer["sessions"].as_array().unwrap().len(), 1);
    model.verify();
}
