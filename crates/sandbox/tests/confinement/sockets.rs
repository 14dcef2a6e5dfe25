//! Under bubblewrap, the Unix sockets of a space work, and the user's are out of reach.

use std::fs;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::Path;

use protocol::Access::{self, ReadOnly, Unconfined, Workspace};
use protocol::SandboxKind::Bubblewrap;

use crate::machine::{Job, Machine, PY};

fn connect(path: &str) -> String {
    format!("{PY}py 'socket.socket(socket.AF_UNIX).connect(os.path.expandvars(\"{path}\"))'")
}

/// Starts a server that binds a socket by `path`, and then leaves the folder that it is in.
async fn serve(machine: &Machine, access: Access, path: &str) -> Job {
    let script = format!(
        "{PY}py 's = socket.socket(socket.AF_UNIX); s.bind(os.path.expandvars(\"{path}\")); s.listen(99)
os.chdir(\"/\"); print(\"ready\", flush=True); c.pause()'"
    );
    let mut job = Job::new(machine.spawn(access, &script).unwrap());
    assert_eq!(job.line().await, "ready");
    job
}

async fn assert_out_of_reach(machine: &Machine, path: &str) {
    let attempt = connect(path);
    machine.ok(Unconfined, &attempt).await;
    machine.fails(Workspace, &attempt).await;
    machine.fails(ReadOnly, &attempt).await;
    assert_ne!(machine.run_in_copy(&attempt).await.exit_code, 0, "{path}");
}

#[tokio::test]
async fn pythons_forkserver_works() {
    let machine = Machine::new(Bubblewrap).await;
    let pool = "python3 -c 'import multiprocessing as m; print(m.get_context(\"forkserver\").Pool(1).map(abs, [-1]))'";
    assert!(machine.ok(Workspace, pool).await.starts_with("[1]"));
    assert!(machine.run_in_copy(pool).await.text.starts_with("[1]"));
}

#[tokio::test]
async fn a_jobs_socket_is_used_by_the_next_command() {
    let machine = Machine::new(Bubblewrap).await;
    for path in [
        "own.sock",
        "/tmp/own.sock",
        "$TMPDIR/own.sock",
        "../own.sock",
    ] {
        let _server = serve(&machine, Workspace, path).await;
        machine.ok(Workspace, &connect(path)).await;
    }
}

#[tokio::test]
async fn the_users_sockets_are_out_of_reach_however_they_were_bound() {
    let machine = Machine::new(Bubblewrap).await;
    let _absolute = UnixListener::bind(machine.workspace.join("absolute")).unwrap();
    assert_out_of_reach(&machine, "absolute").await;

    let _relative = serve(&machine, Unconfined, "dir/relative").await;
    let _from_elsewhere = serve(&machine, Unconfined, "../shop/empty/far").await;
    let _in_scratch = serve(&machine, Unconfined, "$TMPDIR/agent").await;
    for path in ["dir/relative", "empty/far", "$TMPDIR/agent"] {
        assert_out_of_reach(&machine, path).await;
    }

    machine.ok(Workspace, "mv dir moved").await;
    machine.ok(Unconfined, "ln absolute moved/alias").await;
    for path in ["moved/relative", "moved/alias"] {
        assert_out_of_reach(&machine, path).await;
    }

    let _datagram = UnixDatagram::bind(machine.workspace.join("datagram")).unwrap();
    let send = format!("{PY}py 'socket.socketpair(type=2)[0].sendto(b\"x\", \"datagram\")'");
    machine.ok(Unconfined, &send).await;
    machine.fails(Workspace, &send).await;
}

#[tokio::test]
async fn a_socket_in_a_toolchain_or_a_cache_is_out_of_reach() {
    let machine = Machine::new(Bubblewrap).await;
    fs::create_dir(machine.home.join(".pyenv")).unwrap();
    for path in ["../.pyenv/socket", "../.npm/socket"] {
        let _server = UnixListener::bind(machine.workspace.join(path)).unwrap();
        assert_out_of_reach(&machine, path).await;
    }
}

#[tokio::test]
async fn showing_everything_shows_no_socket() {
    let show_all =
        |places: &mut countersign_sandbox::Places, _: &Path| places.readable.push("/".into());
    let machine = Machine::with_places(Bubblewrap, show_all).await;
    let elsewhere = tempfile::tempdir_in("/var/tmp").unwrap();
    let path = elsewhere.path().join("socket");
    let _server = UnixListener::bind(&path).unwrap();

    machine
        .ok(Workspace, &format!("ls {}", path.display()))
        .await;
    assert_out_of_reach(&machine, path.to_str().unwrap()).await;
    let in_run = "[ $TMPDIR = /run/tmp ] && [ ! -e /run/lock ] && [ ! -e /run/user ]";
    machine.ok(Workspace, in_run).await;
}

#[tokio::test]
async fn a_socket_that_the_user_makes_while_a_job_runs_is_covered() {
    let machine = Machine::new(Bubblewrap).await;
    let script = format!(
        "echo ready; until [ -c late ]; do :; done; ({}) 2>&- || echo refused",
        connect("late")
    );
    let mut job = machine.job(&script).await;
    let _server = UnixListener::bind(machine.workspace.join("late")).unwrap();
    assert_eq!(job.line().await, "refused");
}
