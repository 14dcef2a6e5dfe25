//! Adding folders, sessions in worktrees, and folders that have gone.

use countersign_e2e::{Device, Fixture, Host, Model, Reply, SERVER_FILE, Scenario};
use serde_json::json;

use crate::session_management::noted;
use crate::{ASK, change_port};

#[tokio::test]
async fn a_folder_is_added_in_the_app_and_its_sessions_outlive_it() {
    Scenario::run(noted(), async |scenario| {
        let blog = scenario.host.workspace.with_file_name("blog");
        std::fs::create_dir(&blog).unwrap();
        let tab = scenario.sign_in(Device::DESKTOP).await;
        tab.click("Add a folder").await;
        tab.type_text("bl").await;
        tab.until_true("document.querySelector('datalist').innerHTML.includes('\"~/blog\"')")
            .await;

        tab.press_key("Enter").await;
        tab.sees("cannot be a workspace").await;
        tab.type_text("og").await;
        tab.press_key("Enter").await;
        tab.sees_no("dialog").await;

        tab.send("Hello").await;
        tab.sees("Noted.").await;
        let id = tab.session_id().await;
        scenario
            .host
            .until(&id, "/workspace", blog.to_str().unwrap())
            .await;
        scenario.host.until(&id, "/status", "idle").await;

        tab.goto("/").await;
        tab.click("Take this folder off the list").await;
        tab.click("Forget").await;
        tab.sees_no("option \"blog").await;
        tab.goto(&format!("/session/{id}")).await;

        std::fs::remove_dir(&blog).unwrap();
        scenario.restart_host().await;
        tab.reload().await;
        tab.sees("has moved or gone").await;
        tab.sees("Noted.").await;

        let body = json!({"sessionId": id, "format": "markdown"});
        let export = scenario.host.call("session.export", body).await;
        assert!(export["text"].as_str().unwrap().contains("Noted."));

        let device = Device {
            locale: "zh-CN",
            ..Device::DESKTOP
        };
        let chinese = scenario.join(device, &id).await;
        chinese.send("还在吗").await;
        chinese.sees("blog：没有这个文件或文件夹。").await;
        tab.sees("cannot be opened: No such file").await;
    })
    .await;
}

#[tokio::test]
async fn two_plans_run_side_by_side_in_worktrees_and_one_is_committed_and_cleaned_up() {
    let rule = Fixture::by_rule(|request| {
        let messages = request["messages"].as_array().unwrap();
        let port = if messages[1].to_string().contains(ASK) {
            "9090"
        } else {
            "7070"
        };
        let replies_so_far = messages
            .iter()
            .filter(|message| message["role"] == "assistant")
            .count();
        match replies_so_far {
            0 => Reply::default().plans("Change the port."),
            1 => change_port("", "8080", port).held(),
            _ => Reply::default().says("Done."),
        }
    });
    Scenario::run(rule, async |scenario| {
        scenario.host.make_repository();
        let tab = scenario.sign_in(Device::DESKTOP).await;
        tab.click_selector(".places .option").await;
        tab.send(&format!("/plan {ASK}")).await;
        tab.approve().await;
        let body = json!({"worktree": true, "planModeEnabled": true});
        let other = scenario.host.call("session.create", body).await;
        let other_id = other["sessionId"].as_str().unwrap();
        scenario.host.prompt(other_id, "Serve on port 7070").await;
        scenario.host.until(other_id, "/status", "waiting").await;

        scenario.host.prompt(other_id, "ok").await;
        scenario.model.request(4).await;
        assert_eq!(
            scenario
                .host
                .try_call("worktree.remove", &other)
                .await
                .status,
            409
        );

        let fork = scenario.host.call("session.fork", other.clone()).await;
        let response = scenario.host.try_call("worktree.remove", &fork).await;
        assert!(
            response.body["message"]
                .as_str()
                .unwrap()
                .contains("is at work")
        );

        scenario.host.call("session.delete", fork).await;
        for _ in 0..2 {
            scenario.model.release();
        }
        let theirs = scenario.host.until(other_id, "/status", "idle").await["workspace"]
            .as_str()
            .unwrap()
            .to_owned();
        let own = scenario
            .host
            .until(&tab.session_id().await, "/status", "idle")
            .await;
        let branch = own["worktree"]["branch"].as_str().unwrap();
        tab.sees(&format!("shop · {branch}")).await;

        tab.click("Worktree").await;
        tab.sees("M src/server.rs").await;
        tab.golden_of("worktree", "dialog").await;
        let message = "Don't use $(touch pwned) 8080";
        let commit = json!({"sessionId": own["sessionId"], "message": message});
        scenario.host.call("worktree.commit", commit).await;
        tab.press_key("Escape").await;
        tab.click("Worktree").await;
        tab.sees("Everything is committed.").await;

        tab.click("Clean up").await;
        tab.sees(&format!(
            "Any commits that were not merged are on the branch {branch}"
        ))
        .await;
        let log = scenario.host.shell(&format!(
            "git log -1 --format=%s {branch}; git show {branch}:src/server.rs"
        ));
        assert_eq!(
            log,
            format!(
                "Don't use $(touch pwned) 8080\n{}",
                SERVER_FILE.replace("8080", "9090")
            )
        );
        assert_eq!(scenario.host.file("src/server.rs"), SERVER_FILE);

        for call in ["worktree.remove", "session.delete"] {
            let response = scenario.host.try_call(call, &other).await;
            assert!(
                response.body["message"]
                    .as_str()
                    .unwrap()
                    .contains("Commit or discard")
            );
        }

        assert!(
            std::fs::read_to_string(format!("{theirs}/src/server.rs"))
                .unwrap()
                .contains("7070")
        );
        let body = json!({"sessionId": other_id, "discard": true});
        scenario.host.call("worktree.remove", body).await;
        assert_eq!(
            scenario
                .host
                .shell("git worktree list | wc -l; git branch | wc -l")
                .replace(' ', ""),
            "1\n2\n"
        );
    })
    .await;
}

#[tokio::test]
async fn a_worktree_needs_a_repository_and_a_branch_and_with_no_sandbox_runs_none_of_its_hooks() {
    let model = Model::start([]).await;
    let mut host = Host::start(model.flags()).await;
    host.configure("[sandbox]\nuse = 'none'");
    host.restart().await;
    let refusal = host
        .try_call("session.create", &json!({"worktree": true}))
        .await
        .body;
    assert!(
        refusal["message"]
            .as_str()
            .unwrap()
            .contains("not the top of a git repository"),
        "{refusal}"
    );

    host.shell(
        "mkdir hooks; for name in post-checkout pre-commit; \
         do printf '#!/bin/sh\\ntouch ~/ran' > hooks/$name; done; chmod +x hooks/*",
    );
    host.make_repository();
    host.shell("git config core.hooksPath hooks");

    let id = host.call("session.create", json!({"worktree": true})).await;
    let folder = host.call("session.get", id.clone()).await["workspace"].take();
    std::fs::write(format!("{}/new", folder.as_str().unwrap()), "").unwrap();
    let body = json!({"sessionId": id["sessionId"], "message": "Add"});
    host.call("worktree.commit", body).await;
    assert!(!host.home().join("ran").exists());

    host.shell("git commit --allow-empty -qm Control");
    assert!(host.home().join("ran").exists());

    host.shell(&format!(
        "cd {folder}; git checkout -q --detach; git commit --allow-empty -qm Loose"
    ));
    let response = host.try_call("worktree.remove", &id).await;
    assert!(
        response.body["message"]
            .as_str()
            .unwrap()
            .contains("on no branch")
    );
}
