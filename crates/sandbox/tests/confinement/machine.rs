//! The machine that the tests run on: a home folder with secrets, a data directory and a
//! repository.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use countersign_sandbox::{
    Output, Places, Policy, Process, Sandbox, SpawnError, Stdio, shell_argv,
};
use protocol::{Access, SandboxKind};
use tempfile::TempDir;

pub const SANDBOXES: [SandboxKind; 2] = [SandboxKind::Bubblewrap, SandboxKind::Landlock];

const SET_UP: &str = r#"set -e
mkdir -p .ssh .npm data/tmp shop/dir shop/empty && echo hunter2 | tee .ssh/id .netrc data/token >/dev/null
cd shop && printf 'one\ntwo\n' >file && echo x >dir/inner && ln -s file link && echo : >setuid && chmod 4755 setuid
python3 -c 'import os; os.setxattr("file", "user.old", b"1")'
git init -q -b main && git config user.name Test && git config user.email test@example.invalid
git add . && git commit -qm first && echo three >>file && echo new >untracked"#;

/// This prints every name, with its content and all that the file system knows about it, except
/// for when it was last read.
const SNAPSHOT: &str = r#"
import fcntl, hashlib, os, stat
for folder, folders, files in sorted(os.walk(".")):
    for path in [folder] + sorted(os.path.join(folder, name) for name in files):
        s = os.lstat(path)
        facts = [path, s.st_mode, s.st_uid, s.st_gid, s.st_ino, s.st_nlink, s.st_size, s.st_mtime_ns, s.st_ctime_ns]
        if stat.S_ISREG(s.st_mode):
            with open(path, "rb") as file:
                facts += [hashlib.sha256(file.read()).hexdigest(), fcntl.ioctl(file, 0x80086601, bytes(8))]
            facts += [(name, os.getxattr(path, name)) for name in os.listxattr(path)]
        print(*facts)
"#;

pub struct Machine {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub sandbox: Sandbox,
    _folder: TempDir,
}

impl Machine {
    pub async fn new(kind: SandboxKind) -> Self {
        // This is outside /tmp, which bubblewrap replaces, and its file system has attributes.
        let folder = TempDir::new_in("/var/tmp").unwrap();
        let home = folder.path().canonicalize().unwrap();
        let status = Command::new("sh")
            .args(["-c", SET_UP])
            .current_dir(&home)
            .env("HOME", &home)
            .status()
            .unwrap();
        assert!(status.success());
        let places = Places {
            home: Some(home.clone()),
            hidden: vec![home.join("data")],
            ..Places::default()
        };
        let fetched = std::env::var_os("COUNTERSIGN_BWRAP").map(Into::into);
        let sandbox = Sandbox::detect(places, Some(kind), fetched, &home.join("data/tmp")).await;
        assert_eq!(sandbox.info().kind(), kind, "{}", sandbox.info().reason);
        Self {
            workspace: home.join("shop"),
            home,
            sandbox,
            _folder: folder,
        }
    }

    pub fn spawn(&self, access: Access, command: &str) -> Result<Process, SpawnError> {
        let scratch = self.home.join("data/tmp");
        let policy = Policy::for_command(access, &self.workspace, &scratch);
        self.sandbox
            .spawn(&shell_argv(command), policy, Stdio::Captured)
    }

    pub async fn run(&self, access: Access, command: &str) -> Output {
        self.spawn(access, command).unwrap().output().await.unwrap()
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub async fn ok(&self, access: Access, command: &str) -> String {
        let Output { exit_code, text } = self.run(access, command).await;
        assert_eq!(exit_code, 0, "{:?} {command}: {text}", self.sandbox.kind());
        text.trim().to_owned()
    }

    /// Runs a command that must fail.
    pub async fn fails(&self, access: Access, command: &str) {
        let Output { exit_code, text } = self.run(access, command).await;
        assert_ne!(exit_code, 0, "{:?} {command}: {text}", self.sandbox.kind());
    }

    pub fn snapshot(&self) -> String {
        let output = Command::new("python3")
            .args(["-c", SNAPSHOT])
            .current_dir(&self.workspace)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn file(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.workspace.join(path)).ok()
    }
}
