//! What a session's commands share with each other and with nobody else, and when that goes.

use countersign_e2e::{Internet, eventually, require};
use serde_json::json;

use super::{assert_has, assert_lacks, curl, job, wait_until};
use crate::trust::test_bed::{TestBed, orders, run};

/// This command writes "quokka" in each private place. It spells the word backwards, so
/// that only those files have it.
const LEAVE_NOTES: &str =
    "mkdir -p ~/.cache/tool; echo akkouq | rev | tee /tmp/a $TMPDIR/b > ~/.cache/tool/c";

const READ_NOTES: &str = "cat /tmp/a $TMPDIR/b ~/.cache/tool/c";

impl TestBed {
    /// Waits until this many text files under the host's home folder hold the word "quokka".
    async fn until_notes_on_disk(&self, expected: usize) {
        eventually(async || {
            let found = self.shell("grep -rlsI ^quokka ~ || true");
            require(found.lines().count() == expected, found)
        })
        .await;
    }

    /// Turns plan mode on, and lets the session's only job go on.
    async fn plan_beside_job(&self, id: &str) {
        let body = json!({"sessionId": id, "enabled": true});
        self.call("session.setPlanMode", body).await;
        self.allow(id).await;
    }
}

#[tokio::test]
async fn a_jobs_server_is_reached_by_the_next_command_and_by_nobody_else() {
    let Some(_internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let id = bed.open().await;
    let fetch = curl("localhost:3000/AGENTS.md");
    let work = [
        job("python3 -m http.server --bind 127.0.0.1 3000"),
        wait_until(&fetch),
    ];
    assert_has(&bed.turn(&id, &work).await[1], "Keep functions short.");

    let other = bed.open().await;
    let attempt = [run(&fetch)];
    assert_has(&bed.turn(&other, &attempt).await[0], "Failed to connect");
    assert!(std::net::TcpStream::connect("127.0.0.1:3000").is_err());

    bed.plan_beside_job(&id).await;
    assert_has(&bed.turn(&id, &attempt).await[0], "Failed to connect");
    assert_eq!(bed.get(&id).await["jobs"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_sessions_own_unix_socket_works_and_the_users_in_the_workspace_does_not() {
    let bed = TestBed::with("true").await;
    let users = std::os::unix::net::UnixListener::bind(bed.workspace.join("user.sock")).unwrap();
    users.set_nonblocking(true).unwrap();
    let socket = "import socket, time; s = socket.socket(socket.AF_UNIX)";
    let connect = |path: &str| {
        format!("python3 -c \"{socket}; s.connect('{path}'); print('Connected'.upper())\"")
    };
    let serve =
        format!("python3 -c \"{socket}; s.bind('/tmp/own.sock'); s.listen(); time.sleep(600)\"");
    let work = [
        job(&serve),
        wait_until(&connect("/tmp/own.sock")),
        run(&connect("user.sock")),
    ];

    let id = bed.open().await;
    let results = bed.turn(&id, &work).await;

    assert_has(&results[1], "CONNECTED");
    assert_lacks(&results[2], "CONNECTED");
    assert!(users.accept().is_err());
}

#[tokio::test]
async fn temporary_files_and_caches_are_shared_by_a_sessions_commands_and_go_with_it() {
    let bed = TestBed::with("true").await;
    let id = bed.open().await;
    let results = bed.turn(&id, &[run(LEAVE_NOTES), run(READ_NOTES)]).await;
    assert_eq!(results[1], "quokka\nquokka\nquokka");
    assert!(!bed.home().join(".cache/tool").exists());

    let other = bed.open().await;
    assert_lacks(&bed.turn(&other, &[run(READ_NOTES)]).await[0], "quokka");

    let body = json!({"sessionId": id, "enabled": true});
    bed.call("session.setPlanMode", body).await;
    let planning = [run(READ_NOTES), run(LEAVE_NOTES), run(READ_NOTES)];
    let results = bed.turn(&id, &planning).await;
    assert_lacks(&results[0], "quokka");
    assert_eq!(results[2], "quokka\nquokka\nquokka");
    bed.until_notes_on_disk(6).await;

    bed.call("session.delete", json!({"sessionId": id})).await;
    bed.until_notes_on_disk(0).await;
}

#[tokio::test]
async fn a_throwaway_copy_goes_with_its_command_and_after_a_crash() {
    let mut bed = TestBed::with("true").await;
    let build = "mkdir -p out/deep; echo akkouq | rev > out/deep/built; chmod 500 out/deep";
    let id = bed.open_with(json!({"planModeEnabled": true})).await;
    bed.turn(&id, &[run(build)]).await;
    bed.until_notes_on_disk(0).await;

    bed.prompt(&id, &orders(&[run(&format!("{build}; sleep 600"))]))
        .await;
    bed.until_notes_on_disk(1).await;
    bed.host.kill().await;
    bed.until_no_command_runs().await;
    bed.host.restart().await;

    bed.until_notes_on_disk(0).await;
}
