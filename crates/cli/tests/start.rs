//! What stops a start, and what the user is told.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use tempfile::TempDir;

const DATABASE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../e2e/fixtures/stored-1/countersign.db"
);

fn error(data_dir: &TempDir, arguments: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    let output = command
        .args(arguments)
        .arg("--data-dir")
        .arg(data_dir.path())
        .env_clear()
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn a_busy_port_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let expected = format!(
        "countersign: Port {port} is already in use by another program. Choose another with --port.\n"
    );
    assert_eq!(
        error(&TempDir::new().unwrap(), &["--no-open", "--port", &port]),
        expected
    );
}

#[test]
fn a_missing_folder_a_bad_url_and_pairing_with_no_host_are_explained() {
    let data_dir = TempDir::new().unwrap();
    assert!(
        error(&data_dir, &["no-such-folder"])
            .contains("no-such-folder cannot be opened: No such file")
    );
    assert!(
        error(
            &data_dir,
            &["--port", "0", "--base-url", "localhost:1", "--model", "m"]
        )
        .contains("must start with http://")
    );
    assert!(error(&data_dir, &["pair"]).contains("No host is running"));
}

#[test]
fn a_damaged_or_newer_database_is_left_as_it_is_and_the_remedy_is_named() {
    let whole = fs::read(DATABASE).unwrap();
    let mut newer = whole.clone();
    // The last byte of SQLite's `user_version`.
    newer[63] = 200;
    for (bytes, cause, remedy) in [
        (
            "not a database".repeat(100).into_bytes(),
            "file is not a database",
            "put a backup in its place",
        ),
        (
            whole[..whole.len() / 2].to_vec(),
            "malformed",
            "put a backup in its place",
        ),
        (
            newer,
            "a newer version of Countersign",
            "Update Countersign",
        ),
    ] {
        let data_dir = TempDir::new().unwrap();
        let path = data_dir.path().join("countersign.db");
        fs::write(&path, &bytes).unwrap();

        let error = error(&data_dir, &["--no-open", "--port", "0"]);
        assert!(
            ["countersign.db cannot be used", cause, remedy]
                .iter()
                .all(|part| error.contains(part)),
            "{error}"
        );
        assert!(fs::read(path).unwrap() == bytes, "{cause}");
    }
}

/// On a small disk of its own, since a folder's mode would not stop root.
#[test]
#[cfg(target_os = "linux")]
fn a_full_or_read_only_data_directory_is_left_as_it_is_and_the_remedy_is_named() {
    for (fault, cause, remedy) in [
        (
            "cat /dev/zero >filler 2>/dev/null",
            "No space left on device",
            "Free some space",
        ),
        (
            "mount -o remount,ro,bind $PWD",
            "Read-only file system",
            "Mend its owner, mode or mount",
        ),
    ] {
        let folder = TempDir::new().unwrap();
        let script = format!(
            r#"mount -t tmpfs -o size=2m disk "$1" && cd "$1" && cp "$2" . || exit; {fault}
            "$0" --no-open --port 0 --data-dir .; echo "exit $?"; cmp "$2" countersign.db"#
        );
        let mut command = Command::new("unshare");
        command.args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            &script,
            env!("CARGO_BIN_EXE_countersign"),
        ]);
        let output = command.arg(folder.path()).arg(DATABASE).output().unwrap();

        let error = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.success() && error.contains(cause) && error.contains(remedy),
            "{error}"
        );
        assert_eq!(output.stdout, b"exit 1\n");
    }
}

#[test]
fn a_ruined_page_stops_the_start_or_is_found_by_the_doctor() {
    const PAGE: usize = 4096;
    let whole = fs::read(DATABASE.replace("stored-1", "stored-6")).unwrap();
    // SQLite gives the first table the second page.
    for (page, arguments) in [
        (1, &["--no-open", "--port", "0"][..]),
        (whole.len() / PAGE - 1, &["doctor"]),
    ] {
        let (data_dir, mut bytes) = (TempDir::new().unwrap(), whole.clone());
        bytes[page * PAGE..][..PAGE].fill(0xff);
        fs::write(data_dir.path().join("countersign.db"), &bytes).unwrap();

        let error = error(&data_dir, arguments);
        assert!(
            error.contains("countersign.db cannot be used") && error.contains("put a backup"),
            "{error}"
        );
        assert!(fs::read(data_dir.path().join("countersign.db")).unwrap() == bytes);
    }
}
