//! The npm package and the install script, around a script that stands in for the binary.

#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use tempfile::TempDir;
use toolchain::{npm, printed, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const STAND_IN: &str = r#"#!/bin/sh
[ "$1" = --version ] && exit 0
[ "$1" = serve ] && { echo ready; exec sleep 600; }
printf '[%s]' "$@"
exit 7
"#;

/// A folder with one archive, on which `cargo xtask package` has run.
struct Release {
    folder: TempDir,
    archive: PathBuf,
}

impl Release {
    fn new(platform: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let name = format!("countersign-{VERSION}-{platform}");
        let binary = folder.path().join(&name).join("countersign");
        fs::create_dir(binary.parent().unwrap()).unwrap();
        fs::write(&binary, STAND_IN).unwrap();
        fs::set_permissions(&binary, fs::Permissions::from_mode(0o755)).unwrap();

        let pack = r#"tar -czf "$0.tar.gz" "$0" && shasum -a 256 "$0.tar.gz" > "$0.tar.gz.sha256""#;
        run(Command::new("sh")
            .args(["-c", pack, &name])
            .current_dir(&folder))
        .unwrap();

        // Cargo builds the examples with the tests, and these are in the folder `deps` beside them.
        let xtask = env::current_exe()
            .unwrap()
            .with_file_name("../examples/xtask");
        run(Command::new(xtask).arg("package").arg(folder.path())).unwrap();
        Self {
            archive: folder.path().join(format!("{name}.tar.gz")),
            folder,
        }
    }

    fn for_this_machine() -> Self {
        Self::new(&printed(Command::new("rustc").args(["--print", "host-tuple"])).unwrap())
    }

    /// Installs the npm package with no network, and returns the command that it adds.
    fn install_with_npm(&self) -> Command {
        let mut npm = npm().unwrap();
        run(npm
            .args([
                "install",
                "--offline",
                "--silent",
                "--no-audit",
                "--prefix=app",
            ])
            .arg(format!("./countersign-{VERSION}.tgz"))
            .current_dir(&self.folder))
        .unwrap();

        let mut command =
            Command::new(self.folder.path().join("app/node_modules/.bin/countersign"));
        command.envs(npm.get_envs().map(|(name, value)| (name, value.unwrap())));
        command
    }

    fn run_install_script(&self) -> Output {
        let folder = self.folder.path();
        Command::new("sh")
            .arg(folder.join("install.sh"))
            .env("HOME", folder.join("my home"))
            .env(
                "COUNTERSIGN_RELEASE_URL",
                format!("file://{}", folder.display()),
            )
            .output()
            .unwrap()
    }
}

fn errors_of(output: &Output) -> String {
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn the_npm_command_passes_on_arguments_the_exit_code_and_a_signal() {
    let release = Release::for_this_machine();
    let mut command = release.install_with_npm();
    let output = command.args(["two words", "$HOME"]).output().unwrap();
    assert_eq!(output.stdout, b"[two words][$HOME]");
    assert_eq!(output.status.code(), Some(7));

    let mut command = release.install_with_npm();
    let mut host = command.arg("serve").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(host.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "ready");
    run(Command::new("sh").args(["-c", &format!("kill {}", host.id())])).unwrap();
    assert_eq!(host.wait().unwrap().signal(), Some(15));
    // The output ends only once the binary has ended too.
    assert!(lines.next().is_none());
}

#[test]
fn on_a_platform_with_no_binary_both_say_so() {
    let (platform, in_node) = if cfg!(target_os = "linux") {
        ("aarch64-apple-darwin", "darwin-arm64")
    } else {
        ("x86_64-unknown-linux-gnu", "linux-x64")
    };
    let release = Release::new(platform);

    let errors = errors_of(&release.install_with_npm().output().unwrap());
    assert!(
        errors.contains("This package has no binary for"),
        "{errors}"
    );
    assert!(errors.contains(&format!("only for {in_node}.")), "{errors}");
    assert!(errors_of(&release.run_install_script()).contains("cannot be downloaded"));
}

#[test]
fn the_script_installs_the_binary_and_never_one_that_fails_its_checksum() {
    let release = Release::for_this_machine();
    let installed = release.folder.path().join("my home/.local/bin/countersign");
    assert!(release.run_install_script().status.success());
    assert_eq!(fs::read_to_string(&installed).unwrap(), STAND_IN);

    fs::write(&installed, "the version before").unwrap();
    let mut archive = fs::read(&release.archive).unwrap();
    archive.push(0);
    fs::write(&release.archive, archive).unwrap();
    assert!(errors_of(&release.run_install_script()).contains("does not match its checksum"));
    assert_eq!(fs::read_to_string(installed).unwrap(), "the version before");
}
