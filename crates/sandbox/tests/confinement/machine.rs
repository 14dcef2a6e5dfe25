//! A home folder with secrets, a data directory and a repository.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use countersign_sandbox::{Launch, Places, Sandbox};
use protocol::{Access, SandboxKind};
use tempfile::TempDir;

pub const SANDBOXES: [SandboxKind; 2] = [SandboxKind::Bubblewrap, SandboxKind::Landlock];

const SET_UP: &str = r#"set -e
mkdir -p .ssh .npm data/tmp shop/dir shop/empty && echo hunter2 | tee .ssh/id .netrc data/token >/dev/null
cd shop && printf 'one\ntwo\n' >file && echo x >dir/inner && ln -s file link && echo : >setuid && chmod 4755 setuid
python3 -c 'import os; os.setxattr("file", "user.old", b"1")'
git init -q -b main && git config user.name Test && git config user.email test@example.invalid
git add . && git commit -qm first && echo three >>file && echo new >untracked"#;

/// Every name, with its content and all that the file system knows about it, but for when it was last read.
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
        // Outside /tmp, which bubblewrap replaces, and on a file system that has attributes.
        let folder = TempDir::new_in("/var/tmp").unwrap();
        let home = folder.path().canonicalize().unwrap();
        assert!(
            Command::new("sh")
                .args(["-c", SET_UP])
                .current_dir(&home)
                .env("HOME", &home)
                .status()
                .unwrap()
                .success()
        );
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

    /// The exit code and the output.
    pub async fn run(&self, access: Access, command: &str) -> (i32, String) {
        let (scratch, mut output) = (self.home.join("data/tmp"), Vec::new());
        let launch = Launch::new(command, access, &self.workspace, &scratch);
        let running = self.sandbox.spawn(launch).unwrap().finish(|bytes| {
            output.extend_from_slice(bytes);
            true
        });
        (
            running.await.unwrap(),
            String::from_utf8_lossy(&output).trim().to_owned(),
        )
    }

    pub async fn ok(&self, access: Access, command: &str) -> String {
        let (code, output) = self.run(access, command).await;
        assert_eq!(
            code,
            0,
            "{:?} {command}: {output}",
            self.sandbox.info().kind()
        );
        output
    }

    pub async fn fails(&self, access: Access, command: &str) -> String {
        let (code, output) = self.run(access, command).await;
        assert_ne!(
            code,
            0,
            "{:?} {command}: {output}",
            self.sandbox.info().kind()
        );
        output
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
