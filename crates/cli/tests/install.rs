//! What an installed binary says about itself, and the service that it sets up.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

const BINARY: &str = env!("CARGO_BIN_EXE_countersign");

#[test]
fn the_version_names_the_commit_and_the_formats() {
    let text = String::from_utf8(
        Command::new(BINARY)
            .arg("--version")
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    let formats = "database format 6\nbrowser store format 1\nprotocol 1, revision 6";
    assert_eq!(
        text,
        format!("countersign 0.1.0\ncommit {}\n{formats}\n", commit::COMMIT)
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_service_gets_its_folder_path_and_flags_as_text_and_no_key() {
    let home = tempfile::tempdir().unwrap();
    let (home, odd) = (home.path().canonicalize().unwrap(), r#"100% "$HOME" \"#);
    fs::create_dir_all(home.join(odd).join(odd)).unwrap();
    fs::write(
        home.join("systemctl"),
        "#!/bin/sh\necho \"$@\" >>\"$HOME/calls\"\n",
    )
    .unwrap();
    fs::set_permissions(home.join("systemctl"), fs::Permissions::from_mode(0o755)).unwrap();
    let service = |arguments: &[&str]| {
        let mut command = Command::new(BINARY);
        command
            .arg("service")
            .args(arguments)
            .current_dir(home.join(odd))
            .env_clear();
        command
            .env("HOME", &home)
            .env("PATH", &home)
            .env("OPENAI_API_KEY", "a-secret")
            .output()
            .unwrap()
            .status
            .code()
    };
    let (file, shown) = (
        home.join(".config/systemd/user/countersign.service"),
        home.display(),
    );

    assert_eq!(
        [
            service(&["install", "--port", "many"]),
            service(&["install", "missing"])
        ],
        [Some(2), Some(1)]
    );
    assert!(!file.exists());
    assert_eq!(service(&["install", "--port", "7000", odd]), Some(0));
    let unit = fs::read_to_string(&file).unwrap();
    let data_dir = format!("--data-dir={shown}/.local/share/countersign");
    for line in [
        format!(
            r#"ExecStart=":{BINARY}" "--wait-for-lock" "--no-open" "{data_dir}" "--port" "7000" "100%% \"$HOME\" \\""#
        ),
        format!(r#"WorkingDirectory={shown}/100%% "$HOME" \/"#),
        format!(r#"Environment="PATH={shown}" "XDG_CONFIG_HOME={shown}/.config""#),
    ] {
        assert!(
            unit.lines().any(|known| known == line),
            "{line} is not in\n{unit}"
        );
    }
    assert!(!unit.contains("a-secret"));

    assert_eq!(
        [service(&["uninstall"]), service(&["uninstall"])],
        [Some(0), Some(1)]
    );
    assert_eq!(
        fs::read_to_string(home.join("calls")).unwrap(),
        format!(
            "--user daemon-reload\n--user enable --now {}\n--user disable --now countersign.service\n",
            file.display()
        )
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_service_starts_when_the_host_before_it_ends() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let folder = tempfile::tempdir().unwrap();
    let lock = fs::File::create(folder.path().join("host.lock")).unwrap();
    lock.lock().unwrap();
    let mut command = Command::new(BINARY);
    command
        .args(["--wait-for-lock", "--no-open", "--port", "0", "--data-dir"])
        .arg(folder.path())
        .env_clear();
    let mut service = command.stdout(Stdio::piped()).spawn().unwrap();
    let pid = service.id().to_string();
    let is_waiting =
        |line: &str| line.contains("->") && line.split_whitespace().any(|word| word == pid);
    while !fs::read_to_string("/proc/locks")
        .unwrap()
        .lines()
        .any(is_waiting)
    {
        assert_eq!(service.try_wait().unwrap(), None);
    }

    lock.unlock().unwrap();
    let has_started = BufReader::new(service.stdout.take().unwrap())
        .lines()
        .any(|line| line.unwrap().contains("is ready"));
    service.kill().and_then(|()| service.wait()).unwrap();
    assert!(has_started);
}
