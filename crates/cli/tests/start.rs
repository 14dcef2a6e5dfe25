//! What stops a start, and what the user is told.

#![allow(clippy::unwrap_used)]

use std::ffi::OsStr;
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_countersign");
const START: &[&str] = &["--no-open", "--port", "0"];

/// Returns the path of a database that a release with this format wrote.
fn stored_database(format: u32) -> PathBuf {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../e2e/fixtures");
    fixtures.join(format!("stored-{format}/countersign.db"))
}

/// Runs the binary, which must fail, and returns all that it printed.
fn failure(data_dir: &TempDir, arguments: &[impl AsRef<OsStr>]) -> String {
    let output = Command::new(BINARY)
        .args(arguments)
        .arg("--data-dir")
        .arg(data_dir.path())
        .env_clear()
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// Runs the binary on a database of these bytes. It must fail and leave the database as it is.
fn failure_with_database(bytes: &[u8], arguments: &[&str]) -> String {
    let data_dir = TempDir::new().unwrap();
    let path = data_dir.path().join("countersign.db");
    fs::write(&path, bytes).unwrap();

    let error = failure(&data_dir, arguments);
    assert!(fs::read(path).unwrap() == bytes, "{error}");
    error
}

#[track_caller]
fn assert_mentions(error: &str, parts: &[&str]) {
    for part in parts {
        assert!(error.contains(part), "{part:?} is not in {error:?}");
    }
}

#[test]
fn a_busy_port_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();

    assert_eq!(
        failure(&TempDir::new().unwrap(), &["--no-open", "--port", &port]),
        format!(
            "countersign: Port {port} is already in use by another program. \
             Choose another with --port.\n"
        )
    );
}

#[test]
fn a_missing_folder_a_bad_url_and_pairing_with_no_host_are_explained() {
    let data_dir = TempDir::new().unwrap();

    let error = failure(&data_dir, &["no-such-folder"]);
    assert_mentions(&error, &["no-such-folder cannot be opened: No such file"]);

    let bad_url = ["--port", "0", "--base-url", "localhost:1", "--model", "m"];
    let error = failure(&data_dir, &bad_url);
    assert_mentions(&error, &["must start with http://"]);

    let error = failure(&data_dir, &["pair"]);
    assert_mentions(&error, &["No host is running"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_whose_name_is_not_utf8_cannot_be_added_to_a_running_host() {
    use std::os::unix::ffi::OsStrExt;

    let data_dir = TempDir::new().unwrap();
    let lock = fs::File::create(data_dir.path().join("host.lock")).unwrap();
    lock.lock().unwrap();
    let folder = data_dir.path().join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&folder).unwrap();

    assert_mentions(&failure(&data_dir, &[folder]), &["invalid UTF-8"]);
}

#[test]
fn a_damaged_or_newer_database_is_left_as_it_is_and_the_remedy_is_named() {
    let whole = fs::read(stored_database(1)).unwrap();
    let garbage = "not a database".repeat(100).into_bytes();
    let cut_off = whole[..whole.len() / 2].to_vec();
    let mut newer = whole;
    // This is the last byte of SQLite's `user_version`.
    newer[63] = 200;

    let restore = "put a backup in its place";
    let update = "Update Countersign";
    for (bytes, cause, remedy) in [
        (garbage, "file is not a database", restore),
        (cut_off, "malformed", restore),
        (newer, "a newer version of Countersign", update),
    ] {
        let error = failure_with_database(&bytes, START);
        assert_mentions(&error, &["countersign.db cannot be used", cause, remedy]);
    }
}

/// The data directory is on a small disk of its own, since a folder's mode would not stop root.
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
        let output = Command::new("unshare")
            .args(["--map-root-user", "--mount", "sh", "-c", &script, BINARY])
            .arg(folder.path())
            .arg(stored_database(1))
            .output()
            .unwrap();

        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{error}");
        assert_mentions(&error, &[cause, remedy]);
        assert_eq!(output.stdout, b"exit 1\n");
    }
}

#[test]
fn a_ruined_page_stops_the_start_or_is_found_by_the_doctor() {
    const PAGE_BYTES: usize = 4096;
    let whole = fs::read(stored_database(6)).unwrap();
    // SQLite gives the first table the second page.
    let first_table_page = 1;
    let last_page = whole.len() / PAGE_BYTES - 1;

    for (page, arguments) in [(first_table_page, START), (last_page, &["doctor"])] {
        let mut bytes = whole.clone();
        bytes[page * PAGE_BYTES..][..PAGE_BYTES].fill(0xff);

        let error = failure_with_database(&bytes, arguments);
        assert_mentions(&error, &["countersign.db cannot be used", "put a backup"]);
    }
}
