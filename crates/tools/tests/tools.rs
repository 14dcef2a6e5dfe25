#![allow(clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use countersign_tools::{Jobs, Outcome, Toolbox, Workspace};
use protocol::{Call, ToolOutcome};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A workspace, with a secret beside it.
struct Bench {
    outside: TempDir,
    toolbox: Toolbox,
}

impl Bench {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let outside = TempDir::new().unwrap();
        let root = outside.path().join("work");
        fs::create_dir(&root).unwrap();
        fs::write(outside.path().join("secret"), "hunter2").unwrap();
        for (path, bytes) in files {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), bytes).unwrap();
        }
        Self { outside, toolbox: Toolbox { root, jobs: Jobs::default(), secret_variables: vec!["CARGO_PKG_NAME"] } }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.toolbox.root.join(path)
    }

    async fn run(&self, name: &str, arguments: Value) -> Outcome {
        self.toolbox
            .run("1.0", &Call { name: name.into(), arguments: arguments.to_string(), ..Default::default() })
            .await
    }

    async fn ok(&self, name: &str, arguments: Value) -> String {
        let outcome = self.run(name, arguments).await;
        assert_ne!(outcome.summary.outcome(), ToolOutcome::Failed, "{}", outcome.detail.output);
        outcome.detail.output
    }

    async fn error(&self, name: &str, arguments: Value) -> String {
        let outcome = self.run(name, arguments).await;
        assert_eq!(outcome.summary.outcome(), ToolOutcome::Failed, "{}", outcome.detail.output);
        outcome.detail.output
    }

    /// Returns once every process that holds the pipe `alive` open for writing has gone.
    async fn writers_are_gone(&self) -> tokio::task::JoinHandle<()> {
        self.ok("Bash", json!({"command": "mkfifo alive"})).await;
        let pipe = self.path("alive");
        tokio::task::spawn_blocking(move || drop(fs::read(pipe).unwrap()))
    }
}

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "a", "old_string": old, "new_string": new})
}

#[tokio::test]
async fn g3_no_file_tool_leaves_the_workspace() {
    let bench = Bench::new(&[]);
    symlink("../secret", bench.path("link")).unwrap();
    symlink(bench.outside.path(), bench.path("door")).unwrap();
    symlink("../made", bench.path("dangling")).unwrap();
    let absolute = bench.outside.path().join("secret").display().to_string();

    for path in ["../secret", &absolute, "link", "door/secret", "door/new", "../new", "dangling"] {
        let arguments = json!({"path": path, "pattern": "h", "content": "x", "old_string": "h", "new_string": "x"});
        for tool in ["Read", "Write", "Edit", "Grep", "Glob"] {
            assert!(bench.error(tool, arguments.clone()).await.contains("outside the workspace"), "{tool} {path}");
        }
    }
    bench.error("Write", json!({"path": "new/../../new", "content": "x"})).await;
    assert!(bench.error("Glob", json!({"pattern": "../*"})).await.contains("outside the workspace"));
    assert_eq!(bench.ok("Grep", json!({"pattern": "hunter"})).await, "No matches.");
    assert_eq!(fs::read_to_string(absolute).unwrap(), "hunter2");
    assert_eq!(fs::read_dir(bench.outside.path()).unwrap().count(), 2);
    assert!(!bench.path("new").exists());
}

#[tokio::test]
async fn paths_that_stay_inside_work_however_they_are_written() {
    let bench = Bench::new(&[("dir/a", b"one\n")]);
    symlink("dir/a", bench.path("a")).unwrap();
    assert_eq!(bench.ok("Read", json!({"path": bench.path("dir/a")})).await, "1\tone\n");

    bench.ok("Edit", edit("one", "two")).await;
    bench.ok("Write", json!({"path": "新 的/b", "content": "b"})).await;
    assert!(bench.path("a").is_symlink());
    assert_eq!(fs::read_to_string(bench.path("dir/a")).unwrap(), "two\n");
    assert_eq!(fs::read_to_string(bench.path("新 的/b")).unwrap(), "b");
}

#[tokio::test]
async fn edit_and_write_keep_line_ends_mark_and_mode() {
    let bench = Bench::new(&[("a", "\u{feff}one\r\ntwo\r\nthree\nfour\r\n".as_bytes())]);
    fs::set_permissions(bench.path("a"), fs::Permissions::from_mode(0o750)).unwrap();

    bench.ok("Edit", edit("one\ntwo", "1\n2\n2½")).await;
    assert_eq!(fs::read_to_string(bench.path("a")).unwrap(), "\u{feff}1\r\n2\r\n2½\r\nthree\nfour\r\n");
    bench.ok("Edit", edit("\nthree\n", "\n")).await;
    assert_eq!(fs::read_to_string(bench.path("a")).unwrap(), "\u{feff}1\r\n2\r\n2½\r\nfour\r\n");
    bench.ok("Write", json!({"path": "a", "content": "x\ny\n"})).await;
    assert_eq!(fs::read_to_string(bench.path("a")).unwrap(), "\u{feff}x\r\ny\r\n");
    assert_eq!(fs::metadata(bench.path("a")).unwrap().permissions().mode() & 0o777, 0o750);

    for content in ["x\n", "y\r\n"] {
        bench.ok("Write", json!({"path": "b", "content": content})).await;
    }
    assert_eq!(fs::read_to_string(bench.path("b")).unwrap(), "y\n");
}

#[tokio::test]
async fn edit_refuses_a_missing_or_ambiguous_match() {
    let bench = Bench::new(&[("a", b"x = 1\nx = 1\naaa\n")]);
    assert!(bench.error("Edit", edit("y", "z")).await.contains("not in a"));
    assert!(bench.error("Edit", edit("x = 1", "z")).await.contains("more than once"));
    assert!(bench.error("Edit", edit("aa", "z")).await.contains("more than once"));
    assert!(bench.error("Edit", json!({"path": "a"})).await.contains("missing field `old_string`"));

    bench.ok("Edit", json!({"path": "a", "old_string": "1", "new_string": "2", "replace_all": true})).await;
    assert_eq!(fs::read_to_string(bench.path("a")).unwrap(), "x = 2\nx = 2\naaa\n");
}

#[tokio::test]
async fn a_diff_marks_the_changed_words_and_is_bounded() {
    let bench = Bench::new(&[("a", b"let limit = 10 * 2;\n")]);
    let diff = bench.run("Edit", edit("10", "100")).await.detail.diff.unwrap();
    assert_eq!(diff.lines[1].pieces, ["let limit = ", "100", " * 2;"]);

    let outcome = bench.run("Write", json!({"path": "b", "content": "line\n".repeat(100_000)})).await;
    let diff = outcome.detail.diff.unwrap();
    assert_eq!((outcome.summary.lines_added, diff.lines.len(), diff.omitted), (100_000, 1000, 99_000));
}

#[tokio::test]
async fn binary_huge_and_endless_files_are_bounded() {
    let long = "line\n".repeat(3000);
    let wide = "x".repeat(11 << 20);
    let bench = Bench::new(&[("a", b"\x00\x01"), ("long", long.as_bytes()), ("wide", wide.as_bytes())]);
    bench.ok("Bash", json!({"command": "mkfifo pipe"})).await;

    assert!(bench.error("Read", json!({"path": "a"})).await.contains("binary"));
    assert!(bench.error("Edit", edit("x", "y")).await.contains("binary"));
    assert!(bench.error("Read", json!({"path": "pipe"})).await.contains("not a regular file"));
    assert!(bench.error("Write", json!({"path": "wide", "content": ""})).await.contains("over 10 MB"));
    assert!(bench.ok("Read", json!({"path": "wide"})).await.len() < 2100);
    assert!(bench.ok("Read", json!({"path": "long"})).await.ends_with("Read it with offset 2001.]"));
    assert_eq!(bench.ok("Read", json!({"path": "long", "offset": 3000})).await, "3000\tline\n");
    assert_eq!(bench.ok("Grep", json!({"pattern": "line"})).await.lines().count(), 201);
}

#[tokio::test]
async fn search_respects_gitignore_and_folders() {
    let files: [(&str, &[u8]); 5] = [
        (".gitignore", b"out\n"),
        ("out/a.rs", b"fn"),
        (".git/a.rs", b"fn"),
        ("src/a.rs", b"\nfn a"),
        ("src/b.md", b"fn"),
    ];
    let bench = Bench::new(&files);

    assert_eq!(bench.ok("Glob", json!({"pattern": "*.rs"})).await, "src/a.rs");
    assert_eq!(bench.ok("Glob", json!({"pattern": "./src/*"})).await, "src/a.rs\nsrc/b.md");
    assert_eq!(bench.ok("Grep", json!({"pattern": "^fn", "path": "src", "glob": "*.rs"})).await, "src/a.rs:2:fn a");
    assert_eq!(bench.ok("Grep", json!({"pattern": "fn", "path": "src/b.md"})).await, "src/b.md:1:fn");
    assert!(bench.error("Grep", json!({"pattern": "("})).await.contains("regular expression"));
}

#[test]
fn agents_md_is_found_as_people_save_it() {
    let bench = Bench::new(&[("Agents.MD", "\u{feff}Use tabs.\r\n".as_bytes())]);
    assert_eq!(Workspace::open(&bench.toolbox.root).unwrap().instructions().unwrap(), "Use tabs.\n");
}

#[tokio::test]
async fn a_command_reports_both_streams_and_its_exit_code_and_gets_no_secret() {
    let bench = Bench::new(&[]);
    let command = "echo out; echo err >&2; cat; echo \"[$CARGO_PKG_NAME]\"; wait; exit 3";
    assert_eq!(bench.error("Bash", json!({"command": command})).await, "out\nerr\n[]\n[Exit code 3.]");
}

#[tokio::test]
async fn endless_output_and_endless_commands_are_ended() {
    let bench = Bench::new(&[]);
    let output = bench.error("Bash", json!({"command": "yes"})).await;
    assert!(output.len() < 31_000 && output.contains("bytes omitted") && output.ends_with("Filter it.]"));

    let gone = bench.writers_are_gone().await;
    let output =
        bench.error("Bash", json!({"command": "exec 4>alive; sleep 999 & sleep 999", "timeout_seconds": 1})).await;
    assert!(output.contains("Ended after 1 seconds"));
    gone.await.unwrap();
}

#[tokio::test]
async fn what_a_command_leaves_running_ends_with_it() {
    let bench = Bench::new(&[]);
    let gone = bench.writers_are_gone().await;
    assert_eq!(bench.ok("Bash", json!({"command": "exec 4>alive; sleep 999 & echo done"})).await, "done");
    gone.await.unwrap();
}

#[tokio::test]
async fn a_job_can_be_read_awaited_and_ended() {
    let bench = Bench::new(&[]);
    bench.ok("Bash", json!({"command": "echo built; exit 2", "background": true})).await;
    assert_eq!(bench.toolbox.jobs.ending("1.0").await, "exited with code 2. Its last output:\nbuilt");
    assert_eq!(bench.ok("JobOutput", json!({"job_id": "1.0"})).await, "built\n[The job exited with code 2.]");
    assert!(bench.error("JobOutput", json!({"job_id": "7"})).await.contains("no job 7"));

    let bench = Bench::new(&[]);
    bench.ok("Bash", json!({"command": "sleep 999", "background": true})).await;
    assert_eq!(bench.ok("JobOutput", json!({"job_id": "1.0"})).await, "[The job is still running.]");
    assert_eq!(bench.ok("JobEnd", json!({"job_id": "1.0"})).await, "[The job was ended.]");
}
