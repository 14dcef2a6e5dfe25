//! What an installed binary says about itself, and the service that it sets up.

#![allow(clippy::unwrap_used)]

use std::process::Command;

const BINARY: &str = env!("CARGO_BIN_EXE_countersign");

#[test]
fn the_version_names_the_commit_and_the_formats() {
    let output = Command::new(BINARY).arg("--version").output().unwrap();

    let formats = "database format 7\nbrowser store format 1\nprotocol 1, revision 6";
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        format!("countersign 0.1.0\ncommit {}\n{formats}\n", commit::COMMIT)
    );
}

#[cfg(target_os = "linux")]
mod service {
    use std::fs::{self, File, Permissions};
    use std::io::{BufRead, BufReader};
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::process::{Command, Stdio};

    use super::BINARY;

    /// A folder's name with everything that systemd would expand or unquote.
    const ODD_NAME: &str = r#"100% "$HOME" \"#;

    /// Writes a `systemctl` into `home` that only notes its arguments in the file `calls`.
    fn fake_systemctl(home: &Path) {
        let path = home.join("systemctl");
        fs::write(&path, "#!/bin/sh\necho \"$@\" >>\"$HOME/calls\"\n").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    }

    /// Runs `countersign service`, and returns its exit code.
    fn run_service(home: &Path, arguments: &[&str]) -> Option<i32> {
        let output = Command::new(BINARY)
            .arg("service")
            .args(arguments)
            .current_dir(home.join(ODD_NAME))
            .env_clear()
            .env("HOME", home)
            .env("PATH", home)
            .env("OPENAI_API_KEY", "a-secret")
            .output()
            .unwrap();
        output.status.code()
    }

    fn is_waiting_for_a_lock(process_id: u32) -> bool {
        let process_id = process_id.to_string();
        let locks = fs::read_to_string("/proc/locks").unwrap();
        let mut waiters = locks.lines().filter(|line| line.contains("->"));
        waiters.any(|line| line.split_whitespace().any(|word| word == process_id))
    }

    #[test]
    fn a_service_gets_its_folder_path_and_flags_as_text_and_no_key() {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        fs::create_dir_all(home.join(ODD_NAME).join(ODD_NAME)).unwrap();
        fake_systemctl(&home);
        let unit_file = home.join(".config/systemd/user/countersign.service");

        assert_eq!(run_service(&home, &["install", "--port", "many"]), Some(2));
        assert_eq!(run_service(&home, &["install", "missing"]), Some(1));
        assert!(!unit_file.exists());

        let arguments = ["install", "--port", "7000", ODD_NAME];
        assert_eq!(run_service(&home, &arguments), Some(0));
        let unit = fs::read_to_string(&unit_file).unwrap();
        let shown = home.display();
        let data_dir = format!("--data-dir={shown}/.local/share/countersign");
        for expected in [
            format!(
                r#"ExecStart=":{BINARY}" "--wait-for-lock" "--no-open" "{data_dir}" "--port" "7000" "100%% \"$HOME\" \\""#
            ),
            format!(r#"WorkingDirectory={shown}/100%% "$HOME" \/"#),
            format!(r#"Environment="PATH={shown}" "XDG_CONFIG_HOME={shown}/.config""#),
        ] {
            assert!(
                unit.lines().any(|line| line == expected),
                "{expected} is not in\n{unit}"
            );
        }
        assert!(!unit.contains("a-secret"));

        assert_eq!(run_service(&home, &["uninstall"]), Some(0));
        assert_eq!(run_service(&home, &["uninstall"]), Some(1));
        assert_eq!(
            fs::read_to_string(home.join("calls")).unwrap(),
            format!(
                "--user daemon-reload\n\
                 --user enable --now {}\n\
                 --user disable --now countersign.service\n",
                unit_file.display()
            )
        );
    }

    #[test]
    fn a_service_starts_when_the_host_before_it_ends() {
        let data_dir = tempfile::tempdir().unwrap();
        let lock = File::create(data_dir.path().join("host.lock")).unwrap();
        lock.lock().unwrap();

        let mut service = Command::new(BINARY)
            .args(["--wait-for-lock", "--no-open", "--port", "0", "--data-dir"])
            .arg(data_dir.path())
            .env_clear()
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        while !is_waiting_for_a_lock(service.id()) {
            assert_eq!(service.try_wait().unwrap(), None);
        }
        lock.unlock().unwrap();

        let mut lines = BufReader::new(service.stdout.take().unwrap()).lines();
        let has_started = lines.any(|line| line.unwrap().contains("is ready"));
        service.kill().unwrap();
        service.wait().unwrap();
        assert!(has_started);
    }
}
