//! The machine that the tests run on: a home folder with secrets, a data directory and a
//! repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use countersign_sandbox::{
    Output, Places, Policy, Process, Sandbox, Space, SpawnError, Stdio, ThrowawayCopy,
    empty_folder, shell_argv,
};
use protocol::{Access, SandboxKind};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub const SANDBOXES: [SandboxKind; 2] = [SandboxKind::Bubblewrap, SandboxKind::Landlock];

/// This defines `py`, which runs Python with the usual modules and the C library `c` at hand.
pub const PY: &str = r#"py() { python3 -c "import ctypes, fcntl, mmap, os, socket, struct; c = ctypes.CDLL(None); $1"; }; "#;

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
    pub space: Space,
    _folder: TempDir,
}

/// A command that goes on while the test does other things. Dropping it ends the command.
pub struct Job {
    output: mpsc::UnboundedReceiver<String>,
    unread: String,
    task: JoinHandle<()>,
}

impl Machine {
    pub async fn new(kind: SandboxKind) -> Self {
        Self::with_places(kind, |_, _| {}).await
    }

    /// Makes a machine whose config is changed by `configure`, which also gets the home folder.
    pub async fn with_places(
        kind: SandboxKind,
        configure: impl FnOnce(&mut Places, &Path),
    ) -> Self {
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
        let mut places = Places {
            home: Some(home.clone()),
            hidden: vec![home.join("data")],
            ..Places::default()
        };
        configure(&mut places, &home);
        let fetched = std::env::var_os("COUNTERSIGN_BWRAP").map(Into::into);
        let sandbox = Sandbox::detect(places, Some(kind), fetched, &home.join("data/tmp")).await;
        assert_eq!(sandbox.info().kind(), kind, "{}", sandbox.info().reason);
        Self {
            workspace: home.join("shop"),
            space: sandbox.space(home.join("data/tmp/space")),
            home,
            sandbox,
            _folder: folder,
        }
    }

    pub fn policy(&self, access: Access) -> Policy<'_> {
        Policy::for_command(access, &self.workspace, &self.space)
    }

    pub fn spawn(&self, access: Access, command: &str) -> Result<Process, SpawnError> {
        self.spawn_with(self.policy(access), command)
    }

    pub fn spawn_with(&self, policy: Policy<'_>, command: &str) -> Result<Process, SpawnError> {
        self.sandbox
            .spawn(&shell_argv(command), policy, Stdio::Captured)
    }

    pub async fn run_with(&self, policy: Policy<'_>, command: &str) -> Output {
        self.spawn_with(policy, command)
            .unwrap()
            .output()
            .await
            .unwrap()
    }

    /// Starts a command as plan mode does.
    pub fn spawn_in(&self, copy: &ThrowawayCopy, command: &str) -> Process {
        let policy = Policy {
            copy: Some(copy),
            ..self.policy(Access::ReadOnly)
        };
        self.spawn_with(policy, command).unwrap()
    }

    /// Runs a command in a new copy of the workspace.
    pub async fn run_in_copy(&self, command: &str) -> Output {
        let copy = self.space.throwaway_copy().unwrap();
        self.spawn_in(&copy, command).output().await.unwrap()
    }

    /// Starts a job, and waits until it has printed "ready".
    pub async fn job(&self, command: &str) -> Job {
        let mut job = Job::new(self.spawn(Access::Workspace, command).unwrap());
        assert_eq!(job.line().await, "ready");
        job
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

impl Drop for Machine {
    fn drop(&mut self) {
        // An ordinary user cannot delete an overlay's work folder as it is.
        empty_folder(&self.home);
    }
}

impl Job {
    pub fn new(process: Process) -> Self {
        let (sender, output) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            let pass_on = |bytes: &[u8]| sender.send(String::from_utf8_lossy(bytes).into()).is_ok();
            process.finish(pass_on).await.unwrap();
        });
        Self {
            output,
            unread: String::new(),
            task,
        }
    }

    /// Waits for the next line that is not empty, or for what is left when the job ends.
    pub async fn line(&mut self) -> String {
        loop {
            if let Some((line, rest)) = self.unread.trim_start().split_once('\n') {
                let line = line.to_owned();
                self.unread = rest.to_owned();
                return line;
            }
            match self.output.recv().await {
                Some(text) => self.unread += &text,
                None => return std::mem::take(&mut self.unread).trim().to_owned(),
            }
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Waits until something holds that nothing reports.
pub async fn until(mut holds: impl FnMut() -> bool) {
    while !holds() {
        tokio::task::yield_now().await;
        std::thread::yield_now();
    }
}
