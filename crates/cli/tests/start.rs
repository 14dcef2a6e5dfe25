//! What stops a start, and what the user is told.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use tempfile::TempDir;

fn error(data_dir: &TempDir, arguments: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    let output = command.args(arguments).arg("--data-dir").arg(data_dir.path()).env_clear().output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_busy_port_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let expected =
        format!("countersign: Port {port} is already in use by another program. Choose another with --port.\n");
    assert_eq!(error(&TempDir::new().unwrap(), &["--no-open", "--port", &port]), expected);
}

#[test]
fn a_missing_folder_a_bad_url_and_pairing_with_no_host_are_explained() {
    let data_dir = TempDir::new().unwrap();
    assert!(error(&data_dir, &["no-such-folder"]).contains("no-such-folder cannot be opened: No such file"));
    assert!(
        error(&data_dir, &["--port", "0", "--base-url", "localhost:1", "--model", "m"])
            .contains("must start with http://")
    );
    assert!(error(&data_dir, &["pair"]).contains("No host is running"));
}

#[test]
fn a_damaged_database_is_left_as_it_is() {
    let data_dir = TempDir::new().unwrap();
    let (path, junk) = (data_dir.path().join("countersign.db"), "not a database".repeat(100));
    fs::write(&path, &junk).unwrap();

    assert!(
        error(&data_dir, &["--no-open", "--port", "0"])
            .contains("countersign.db cannot be used: file is not a database")
    );
    assert_eq!(fs::read_to_string(path).unwrap(), junk);
}
