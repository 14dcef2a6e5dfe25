//! The terminal: `run`, `approve`, completions, and the API reference's examples.

use std::process::Stdio;

use countersign_e2e::{Host, Model, Reply, TOKEN, eventually, in_repository};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{APPROVED, ASK, bash, change_port, contract, plan, slow_command};

/// The exit code, standard output and standard error.
async fn run(host: &Host, arguments: &[&str]) -> (i32, String, String) {
    let output = host
        .beside(arguments)
        .args(&host.flags)
        .output()
        .await
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn finish_steps(reply: Reply) -> Reply {
    (1..=2).fold(reply, |reply, id| {
        reply.calls("TaskUpdate", json!({"id": id, "status": "completed"}))
    })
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

    let (code, out, errors) = run(&host, &["run", "--plan", ASK]).await;
    assert_eq!((code, out), (0, format!("{}\n", crate::PLAN)), "{errors}");
    assert_eq!(
        run(&host, &["approve", "--revise", "Add a check"]).await.0,
        0
    );
    assert!(
        host.run(&["approve"])
            .await
            .1
            .contains("No model is connected, so nothing was done")
    );
    assert!(
        run(&host, &["run", "--plan", "--session", "", "yes"])
            .await
            .2
            .contains("Something waits")
    );
    assert!(host.file("src/server.rs").contains("8080"));

    let (code, out, errors) = run(&host, &["approve"]).await;
    assert_eq!((code, &*out), (0, "Done.\u{fffd}[2J\n"), "{errors}");
    assert!(
        errors.starts_with("· Edit src/server.rs\n")
            && errors.contains(&format!("passed: {}", crate::CHECK)),
        "{errors}"
    );
    assert!(host.file("src/server.rs").contains("9090"));
    assert_eq!(
        run(&host, &["approve"]).await,
        (
            1,
            String::new(),
            "countersign: No session waits for you.\n".to_owned()
        )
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
        stubborn(),
        stubborn(),
        slow_command("Wait"),
    ];
    let model = Model::start(replies).await;
    let host = Host::start(model.flags()).await;
    let lines = |out: &str| {
        out.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect::<Vec<Value>>()
    };

    let (code, out, _) = run(&host, &["run", "--json", "--permissions", "ask", "List"]).await;
    let result = lines(&out).pop().unwrap();
    assert_eq!(
        (code, &result["approvals"][0]["subject"]),
        (3, &json!("echo listed"))
    );
    assert_eq!(run(&host, &["approve", "--revise", "No"]).await.0, 1);
    let (code, out, _) = run(
        &host,
        &[
            "approve",
            "--json",
            &result["sessionId"].as_str().unwrap()[..6],
        ],
    )
    .await;
    let entries: Vec<Value> = lines(&out)
        .iter()
        .map(|line| json!([line["kind"], line["arguments"]["command"], line["text"]]))
        .collect();
    assert_eq!(
        (code, json!(entries)),
        (
            0,
            json!([
                ["tool", "echo listed", "listed"],
                ["assistant", null, "There."],
                ["result", null, null]
            ])
        )
    );

    let (code, _, errors) = run(&host, &["run", "Fail"]).await;
    assert!(
        code == 1 && errors.contains("refused the API key"),
        "{errors}"
    );
    assert_eq!(
        [
            run(&host, &["run", " "]).await.0,
            run(&host, &["run", "--nonsense"]).await.0
        ],
        [1, 2]
    );
    run(&host, &["run", "--plan", ASK]).await;
    assert_eq!(run(&host, &["approve"]).await.0, 4);

    let mut waiting = host
        .beside(&["run", "Wait"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let is_running = || {
        host.commands_running().iter().any(|process| {
            std::fs::read_to_string(process.join("cmdline"))
                .is_ok_and(|line| line.contains("until"))
        })
    };
    eventually(async || {
        is_running()
            .then_some(())
            .ok_or("no command runs".to_owned())
    })
    .await;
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
        let (has_worked, script) = host.run(&["completions", shell]).await;
        assert!(has_worked && script.contains("approve"));
        std::fs::write(host.workspace.join("completions"), script).unwrap();
    }
    let complete = r#"bash -c '. ./completions; COMP_WORDS=(countersign run --pl); COMP_CWORD=2; _countersign countersign --pl run; echo "${COMPREPLY[@]}"'"#;
    assert_eq!(host.shell(complete), "--plan\n");
}

#[tokio::test]
async fn the_api_references_examples_run_as_written() {
    let model = Model::start([
        plan(),
        finish_steps(change_port(APPROVED, "8080", "9090")),
        Reply::to("").says("Done."),
    ])
    .await;
    let host = Host::start(model.flags()).await;
    let reference = std::fs::read_to_string(in_repository("docs/api.md")).unwrap();
    let script: String = reference
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    host.shell("mkdir -p ~/.local/share; ln -s ~/data ~/.local/share/countersign; echo 'It must be 9090.' > notes.txt");

    let mut bash = tokio::process::Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", &script])
        .current_dir(&host.workspace)
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", host.home());
    let output = bash.output().await.unwrap();

    let out = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success()
            && out.contains(crate::PLAN)
            && out.contains("src/server.rs")
            && !out.contains(TOKEN),
        "{output:?}"
    );
    assert!(model.news(1).await[0].contains("It must be 9090."));
    assert!(
        host.file("src/server.rs").contains("9090") && host.file("session.html").contains("Done.")
    );
    assert_eq!(
        host.call("session.list", json!({})).await["sessions"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    model.verify();
}
