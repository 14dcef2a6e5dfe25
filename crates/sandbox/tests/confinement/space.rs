//! The commands of a space share a loopback, `/tmp`, `$TMPDIR` and a private home, and nothing that
//! they leave there leads a later command out.

use std::fs;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::{PermissionsExt, symlink};

use countersign_sandbox::{Policy, move_out_leftovers};
use protocol::Access::{ReadOnly, Unconfined, Workspace};
use protocol::SandboxKind::{Bubblewrap, Landlock};
use tempfile::TempDir;

use crate::machine::{Job, Machine, PY, SANDBOXES, until};

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

#[tokio::test]
async fn a_server_that_a_job_starts_is_reached_by_the_next_command_of_its_space_alone() {
    let machine = Machine::new(Bubblewrap).await;
    let server = "py 's = socket.create_server((\"127.0.0.1\", 3000)); print(\"ready\", flush=True); c.pause()'";
    let _job = machine.job(&format!("{PY}{server}")).await;

    let connect = "echo >/dev/tcp/127.0.0.1/3000";
    machine.ok(Workspace, connect).await;
    let other = machine.sandbox.space(machine.home.join("data/tmp/other"));
    let policy = Policy::for_command(Workspace, &machine.workspace, &other);
    assert_ne!(machine.run_with(policy, connect).await.exit_code, 0);
}

#[tokio::test]
async fn the_host_listens_inside_the_space_on_the_lowest_free_port() {
    let machine = Machine::new(Bubblewrap).await;
    assert!(machine.space.has_own_loopback());
    let listen = |port| machine.space.listen(loopback(port));
    let mut listeners: Vec<TcpListener> = (0..20).map(|_| listen(0).unwrap()).collect();
    let ports = listeners.iter().map(|it| it.local_addr().unwrap().port());
    assert!(ports.eq(61000..61020));
    assert!(listen(61000).is_err());

    // Even a port that needs privileges on the host can be had.
    listeners.push(listen(80).unwrap());
    let process = machine
        .spawn(Workspace, "head -1 </dev/tcp/127.0.0.1/80")
        .unwrap();
    let listener = tokio::net::TcpListener::from_std(listeners.pop().unwrap()).unwrap();
    let stream = listener.accept().await.unwrap().0;
    stream.into_std().unwrap().write_all(b"hello\n").unwrap();
    assert_eq!(process.output().await.unwrap().text, "hello\n");
}

#[tokio::test]
async fn a_command_has_no_privilege_over_the_shared_network() {
    let machine = Machine::new(Bubblewrap).await;
    let take_down = "fcntl.ioctl(socket.socket(), 0x8914, struct.pack(\"16sH22x\", b\"lo\", 0))";
    for attempt in [
        format!("py '{take_down}'"),
        format!("py 'c.unshare(0x10000000); {take_down}'"),
        "py 'socket.socket(socket.AF_INET, socket.SOCK_RAW, 6)'".to_owned(),
    ] {
        let output = machine.run(Workspace, &format!("{PY}{attempt}")).await;
        assert!(
            output.text.contains("PermissionError"),
            "{attempt}: {output:?}"
        );
    }
    machine
        .ok(Workspace, "grep 'CapPrm:.0*$' /proc/self/status")
        .await;
}

#[tokio::test]
async fn temporary_files_and_the_home_folder_are_kept_for_the_next_command_and_are_private() {
    let mut machine = Machine::new(Bubblewrap).await;
    let name = machine
        .home
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned();
    let files = format!("/tmp/{name} $TMPDIR/note ../.toolrc");
    machine
        .ok(Workspace, &format!("echo kept | tee {files}"))
        .await;

    // The host starts again.
    let folder = machine.home.join("data/tmp/space");
    machine.space = machine.sandbox.space(folder.clone());
    move_out_leftovers(&folder, &machine.home.join("data/tmp/trash"));

    assert_eq!(
        machine.ok(Workspace, &format!("cat {files} | xargs")).await,
        "kept kept kept"
    );
    assert_eq!(machine.ok(Workspace, "echo $TMPDIR").await, "/run/tmp");
    machine
        .fails(Unconfined, &format!("cat /tmp/{name} || cat ../.toolrc"))
        .await;
}

#[tokio::test]
async fn confined_and_unconfined_commands_have_the_same_tmpdir() {
    for kind in SANDBOXES {
        let machine = Machine::new(kind).await;
        let real = machine
            .ok(Unconfined, "echo one >$TMPDIR/note; echo $TMPDIR")
            .await;
        machine
            .ok(
                ReadOnly,
                &format!("echo two >>$TMPDIR/note; echo three >>{real}/note"),
            )
            .await;
        assert_eq!(
            machine.ok(Unconfined, "xargs <$TMPDIR/note").await,
            "one two three"
        );
    }
}

#[tokio::test]
async fn a_workspace_may_be_in_a_folder_that_the_sandbox_replaces() {
    for parent in ["/tmp", "/dev/shm"] {
        let mut machine = Machine::new(Bubblewrap).await;
        let workspace = TempDir::new_in(parent).unwrap();
        machine.workspace = workspace.path().canonicalize().unwrap();
        machine
            .ok(
                Workspace,
                "echo kept >file && rm -rf \"$TMPDIR\"/* \"$TMPDIR\"/.[!.]*",
            )
            .await;
        machine.fails(ReadOnly, "echo >file").await;
        assert_eq!(machine.run_in_copy("echo >>file").await.exit_code, 0);
        assert_eq!(machine.file("file").unwrap(), "kept\n");
    }
}

#[tokio::test]
async fn what_a_command_plants_where_mounts_will_be_neither_leads_out_nor_breaks_later_commands() {
    let machine = Machine::new(Bubblewrap).await;
    let outside = machine.home.join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("file"), "hunter2").unwrap();
    let outside = outside.display();
    let plant = format!(
        "cd .. && ln -s {outside} .pyenv && ln -s /oldroot{outside} .cache && ln -s {outside}/file .nvmrc &&
         mkdir -p .tool-versions/full && echo >.nvm && ln -s {outside} .volta &&
         mkdir -p .local/share && chmod 0 .local/share .local . /tmp \"$TMPDIR\""
    );
    machine.ok(Workspace, &plant).await;

    let install = "cd .. && mkdir -p .pyenv .cache/node .nvm .local/share/mise volta && ln -s volta .volta &&
        echo real | tee .pyenv/x .cache/node/x .nvm/x .local/share/mise/x volta/x .nvmrc .tool-versions";
    machine.ok(Unconfined, install).await;
    let read = "echo >/tmp/x && echo >$TMPDIR/x && cd .. &&
        cat .pyenv/x .cache/node/x .nvm/x .local/share/mise/x .volta/x .nvmrc .tool-versions | uniq -c";
    assert_eq!(machine.ok(Workspace, read).await, "7 real");

    let untouched = format!("ls -A {outside} && cat {outside}/file");
    assert_eq!(machine.ok(Unconfined, &untouched).await, "file\nhunter2");
}

#[tokio::test]
async fn a_job_that_keeps_swapping_a_folder_for_a_link_never_leads_a_new_command_out() {
    let machine = Machine::new(Bubblewrap).await;
    let outside = machine.home.join("outside");
    fs::create_dir(&outside).unwrap();
    let swap = format!(
        "cd .. && mkdir .cache && ln -s {} link && py 'print(\"ready\", flush=True)
while True: c.renameat2(-100, b\".cache\", -100, b\"link\", 2)'",
        outside.display()
    );
    let job = machine.job(&format!("{PY}{swap}")).await;

    fs::create_dir_all(machine.home.join(".cache/node")).unwrap();
    for _ in 0..20 {
        if let Ok(process) = machine.spawn(Workspace, "true") {
            process.output().await.unwrap();
        }
    }
    drop(job);
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
}

#[tokio::test]
async fn cleaning_a_space_deletes_what_a_crash_left_and_follows_no_link() {
    let mut machine = Machine::new(Bubblewrap).await;
    let folder = machine.home.join("data/tmp/space");
    let copy = machine.space.throwaway_copy().unwrap();
    let lock = "mkdir -p shut/in && chmod 0 shut/in shut";
    assert_eq!(
        machine
            .spawn_in(&copy, lock)
            .output()
            .await
            .unwrap()
            .exit_code,
        0
    );
    std::mem::forget(copy);
    machine.space = machine.sandbox.space(folder.clone());

    move_out_leftovers(&folder, &machine.home.join("data/tmp/trash"));
    assert_eq!(fs::read_dir(folder.join("copies")).unwrap().count(), 0);
    // There is an overlay for each cache, and CARGO_HOME may name some outside the test's home.
    let in_overlays =
        "find ../data/tmp/space/overlays -mindepth 2 -maxdepth 2 -printf '%f\\n' | sort -u";
    assert_eq!(machine.ok(Unconfined, in_overlays).await, "upper");

    // In an earlier release, commands could write to the whole folder.
    let old = machine.home.join("data/tmp/old");
    fs::create_dir(&old).unwrap();
    symlink(&machine.workspace, old.join("copies")).unwrap();
    fs::write(old.join("note"), "").unwrap();
    fs::set_permissions(old.join("note"), PermissionsExt::from_mode(0o400)).unwrap();
    move_out_leftovers(&old, &machine.home.join("data/tmp/trash"));
    assert_eq!(fs::read_dir(&old).unwrap().count(), 0);
    assert!(machine.file("file").is_some());
}

#[tokio::test]
async fn a_paused_command_stands_still_until_it_is_resumed() {
    for kind in SANDBOXES {
        let machine = Machine::new(kind).await;
        let script = "echo ready; until [ -e go ]; do :; done; echo done";
        let mark = machine.home.display().to_string();
        let process = machine
            .spawn(Workspace, &format!("{script} # {mark}"))
            .unwrap();
        let pauser = process.pauser();
        let mut job = Job::new(process);
        assert_eq!(job.line().await, "ready");

        pauser.pause();
        until(|| are_all_stopped(&mark)).await;
        fs::write(machine.workspace.join("go"), "").unwrap();
        pauser.resume();
        assert_eq!(job.line().await, "done");

        assert_eq!(job.line().await, "");
        pauser.pause();
    }
}

/// Says whether each process that has `mark` in its command line is stopped.
fn are_all_stopped(mark: &str) -> bool {
    fs::read_dir("/proc").unwrap().flatten().all(|process| {
        let read = |name| fs::read_to_string(process.path().join(name)).unwrap_or_default();
        !read("cmdline").contains(mark) || read("status").contains("T (stopped)")
    })
}

#[tokio::test]
async fn under_landlock_a_command_can_only_connect_to_the_ports_that_it_is_given() {
    let machine = Machine::new(Landlock).await;
    assert!(!machine.space.has_own_loopback());
    let given = machine.space.listen(loopback(0)).unwrap();
    let neighbour = TcpListener::bind(loopback(0)).unwrap();
    let ports = [given.local_addr().unwrap().port()];
    let other = format!(
        "(\"127.0.0.1\", {})",
        neighbour.local_addr().unwrap().port()
    );
    let policy = Policy {
        host_ports: &ports,
        ..machine.policy(Workspace)
    };

    let connect = format!("echo >/dev/tcp/127.0.0.1/{}", ports[0]);
    assert_eq!(machine.run_with(policy, &connect).await.exit_code, 0);
    machine.fails(Workspace, &connect).await;
    for attempt in [
        format!("socket.create_connection({other})"),
        format!("socket.socket().sendto(b\"x\", socket.MSG_FASTOPEN, {other})"),
        format!("socket.socket(proto=262).connect({other})"),
        "socket.socket(type=socket.SOCK_DGRAM)".to_owned(),
        "socket.socket(socket.AF_UNIX)".to_owned(),
        "socket.socket().bind((\"127.0.0.1\", 0))".to_owned(),
        "socket.socket().listen()".to_owned(),
    ] {
        let output = machine
            .run_with(policy, &format!("{PY}py '{attempt}'"))
            .await;
        assert!(
            output.text.contains("PermissionError"),
            "{attempt}: {output:?}"
        );
    }
}
