//! The tools, with no sandbox: that has its own tests.
#![allow(clippy::unwrap_used)]

mod fetch;
mod files;
mod shell;

use std::fs;
use std::path::PathBuf;

use countersign_tools::{Outcome, Permit, Toolbox};
use protocol::{Access, Call, ToolOutcome};
use sandbox::{Places, Sandbox};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A workspace, with a secret beside it.
struct Bench {
    outside: TempDir,
    toolbox: Toolbox,
    permit: Permit,
}

impl Bench {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let outside = TempDir::new().unwrap();
        let root = outside.path().canonicalize().unwrap().join("work");
        fs::create_dir(&root).unwrap();
        fs::write(outside.path().join("secret"), "hunter2").unwrap();
        for (path, bytes) in files {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), bytes).unwrap();
        }
        let places = Places {
            hidden: vec![root.join("data")],
            hidden_variables: vec!["CARGO_PKG_NAME".into()],
            ..Places::default()
        };
        let toolbox = Toolbox {
            scratch: root.clone(),
            root,
            sandbox: Sandbox::none(places).into(),
            ..Toolbox::default()
        };
        Self {
            outside,
            toolbox,
            permit: Permit {
                access: Access::Unconfined,
                ..Permit::default()
            },
        }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.toolbox.root.join(path)
    }

    async fn run(&self, name: &str, arguments: Value) -> Outcome {
        self.toolbox
            .run(
                "1.0",
                &Call {
                    name: name.into(),
                    arguments: arguments.to_string(),
                    ..Default::default()
                },
                self.permit.clone(),
            )
            .await
    }

    async fn ok(&self, name: &str, arguments: Value) -> String {
        let outcome = self.run(name, arguments).await;
        assert_ne!(
            outcome.summary.outcome(),
            ToolOutcome::Failed,
            "{}",
            outcome.detail.output
        );
        outcome.detail.output
    }

    /// Reads a file, as the model must before it writes over one.
    async fn see(&mut self, path: &str) {
        let sight = self
            .run("Read", json!({"path": path}))
            .await
            .summary
            .sight
            .unwrap();
        self.permit.seen.insert(sight.path, sight.version);
    }

    async fn error(&self, name: &str, arguments: Value) -> String {
        let outcome = self.run(name, arguments).await;
        assert_eq!(
            outcome.summary.outcome(),
            ToolOutcome::Failed,
            "{}",
            outcome.detail.output
        );
        outcome.detail.output
    }

    /// Returns once every process that holds the pipe `alive` open for writing has gone.
    async fn writers_are_gone(&self) -> tokio::task::JoinHandle<()> {
        self.ok("Bash", json!({"command": "mkfifo alive"})).await;
        let pipe = self.path("alive");
        tokio::task::spawn_blocking(move || drop(fs::read(pipe).unwrap()))
    }
}
