//! Two sessions and a user work on one workspace at random. `COUNTERSIGN_SEEDS` asks for more seeds
//! than the usual few.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use super::test_bed::{TWO_STEPS, TestBed, WAIT, edit, orders, read, run, tick_both, write};

const MOVES: usize = 25;
const FILES: [&str; 8] = [
    "a", "b", ".env", "api/c", "api/.env", "local/d", "local/e", "server/c",
];
const FOLDERS: [&str; 3] = ["api", "local", "server"];
/// A `.gitignore` is given one of these texts.
const RULES: [&str; 6] = [
    "",
    ".env",
    "/api/.env",
    "local/",
    "b\nserver",
    ".env\nlocal/\napi/",
];
/// Every text that the user writes starts with this.
const USERS: &str = "# by the user";

/// Each file's text by its path, as read without the product.
type Tree = BTreeMap<String, String>;

struct Game {
    bed: TestBed,
    random: Rng,
    sessions: [String; 2],
    /// Each session's newest rewind, while it can be undone.
    rewinds: [Option<Value>; 2],
    tree: Tree,
    /// How each session left each path that it has changed.
    left_by: [BTreeMap<String, Option<String>>; 2],
    /// What the user wrote, and has not written over.
    users_texts: BTreeSet<String>,
    /// The texts that were on disk when the current move began, or that the user wrote since.
    at_stake: Tree,
    history: Vec<String>,
}

fn tree(root: &Path) -> Tree {
    let entries = walkdir::WalkDir::new(root)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");

    let mut tree = Tree::new();
    for entry in entries {
        let entry = entry.unwrap();
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(root).unwrap();
            let text = std::fs::read_to_string(entry.path()).unwrap();
            tree.insert(path.display().to_string(), text);
        }
    }
    tree
}

fn differing(before: &Tree, after: &Tree) -> BTreeSet<String> {
    before
        .keys()
        .chain(after.keys())
        .filter(|path| before.get(*path) != after.get(*path))
        .cloned()
        .collect()
}

impl Drop for Game {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\n{:#?}", self.history.join("\n"), self.tree);
        }
    }
}

impl Game {
    async fn start(seed: u64) -> Self {
        let bed = TestBed::with("mkdir api; echo tracked | tee a > api/c").await;
        let sessions = [bed.open().await, bed.open().await];
        let tree = tree(&bed.workspace);
        Self {
            bed,
            random: Rng::with_seed(seed),
            sessions,
            rewinds: Default::default(),
            tree,
            left_by: Default::default(),
            users_texts: BTreeSet::new(),
            at_stake: Tree::new(),
            history: vec![format!("seed {seed}")],
        }
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    /// Reads the disk, and returns the paths that have changed. They count as this session's
    /// changes, or else as the user's.
    fn read_changes(&mut self, session: Option<usize>) -> BTreeSet<String> {
        let before = std::mem::replace(&mut self.tree, tree(&self.bed.workspace));
        let changed = differing(&before, &self.tree);
        if let Some(session) = session {
            for path in &changed {
                let text = self.tree.get(path).cloned();
                self.left_by[session].insert(path.clone(), text);
            }
        }
        changed
    }

    fn user_writes(&mut self) {
        let (path, rest) = if self.random.u8(..4) == 0 {
            (".gitignore", self.pick(&RULES))
        } else {
            (self.pick(&FILES), "")
        };
        let text = format!("{USERS} {}\n{rest}\n", self.history.len());
        let file = self.bed.workspace.join(path);
        self.history
            .push(format!("the user writes {path}: {text:?}"));
        if let Some(replaced) = self.tree.get(path) {
            self.users_texts.remove(replaced);
        }
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, &text).unwrap();
        self.users_texts.insert(text.clone());
        self.at_stake.insert(path.to_owned(), text);
        self.read_changes(None);
    }

    fn command(&mut self) -> String {
        let file = self.pick(&FILES);
        let other = self.pick(&FILES);
        let folder = self.pick(&FOLDERS);
        let other_folder = self.pick(&FOLDERS);

        match self.random.u8(..11) {
            0 | 1 => format!("mkdir -p $(dirname {other}); mv {file} {other}"),
            2 => format!("mv -T {folder} {other_folder}"),
            3 => format!("rm {file}"),
            4 => format!("rm -r {folder}"),
            5 => "git clean -fdx".to_owned(),
            6 => "git clean -fd".to_owned(),
            7 => "git checkout .".to_owned(),
            8 => "git add --all".to_owned(),
            9 => format!("printf '{}\\n' > .gitignore", self.pick(&RULES)),
            _ => format!("echo by command {} >> {file}", self.history.len()),
        }
    }

    fn calls(&mut self) -> Vec<Value> {
        let mut calls = Vec::new();
        for _ in 0..self.random.usize(1..4) {
            let file = self.pick(&FILES);
            let text = format!("by tool {}\n", self.random.u32(..));
            match self.random.u8(..5) {
                0 => calls.extend([read(file), write(file, &text)]),
                1 => calls.push(edit(file, "by ", &text)),
                _ => calls.push(run(&self.command())),
            }
        }
        calls
    }

    fn begin_move(&mut self) {
        self.at_stake = self.tree.clone();
    }

    /// Keeps or reverts whatever is asked about, until the run has ended. The user writes while
    /// some cards wait.
    async fn see_through(&mut self, session: usize) -> Value {
        let id = self.sessions[session].clone();
        loop {
            let state = self.bed.settle(&id).await;
            self.read_changes(Some(session));
            if state["status"] == "idle" {
                return state;
            }
            if self.random.u8(..3) == 0 {
                self.user_writes();
            }
            let allow = self.random.bool();
            self.history.push(format!(
                "{session} allows {}: {allow}",
                state["approvals"][0]["amendment"]
            ));
            self.bed
                .call("approval.decide", json!({"sessionId": id, "allow": allow}))
                .await;
        }
    }

    async fn turn(&mut self, session: usize) {
        let text = orders(&self.calls());
        self.history.push(format!("{session} {text}"));
        self.begin_move();
        self.bed.prompt(&self.sessions[session], &text).await;
        self.see_through(session).await;
        self.check_turn_can_be_taken_back(session).await;
    }

    /// Gives the other session a whole turn while this one's command waits.
    async fn overlapping_turns(&mut self, session: usize) {
        let text = orders(&[run(&format!("{WAIT}; {}", self.command()))]);
        self.history.push(format!("{session} begins {text}"));
        self.bed.prompt(&self.sessions[session], &text).await;
        self.bed.until_started().await;

        let other = orders(&self.calls());
        self.history
            .push(format!("{} meanwhile {other}", 1 - session));
        self.bed.prompt(&self.sessions[1 - session], &other).await;
        while self.bed.settle(&self.sessions[1 - session]).await["status"] != "idle" {
            self.bed.decide(&self.sessions[1 - session], true).await;
        }
        self.read_changes(Some(1 - session));
        self.bed.release();
        while self.bed.settle(&self.sessions[session]).await["status"] != "idle" {
            self.bed.decide(&self.sessions[session], true).await;
        }
        self.read_changes(Some(session));
    }

    async fn plan(&mut self, session: usize) {
        let planned = BTreeSet::from([self.pick(&FILES), self.pick(&FILES), self.pick(&FILES)]);
        let work = [self.calls(), vec![tick_both()]].concat();
        let approved = self.tree.clone();
        self.history
            .push(format!("{session} plans {planned:?} {}", orders(&work)));
        self.begin_move();
        self.bed
            .approve(
                &self.sessions[session],
                json!({"plan": TWO_STEPS, "files": planned}),
                &work,
            )
            .await;
        let report = self.see_through(session).await["report"].take();

        let mut reported = BTreeSet::new();
        let changed = differing(&approved, &self.tree);
        for file in report["files"].as_array().unwrap() {
            let path = file["path"].as_str().unwrap();
            let change = match (approved.contains_key(path), self.tree.contains_key(path)) {
                (false, _) if file["from"].is_string() => "renamed",
                (false, _) => "added",
                (true, false) => "deleted",
                (true, true) => "modified",
            };
            assert_eq!(file["change"], change, "{report:#}");

            reported.insert(path.to_owned());
            if let Some(from) = file["from"].as_str() {
                reported.insert(from.to_owned());
            }
        }

        let untouched: Vec<&str> = planned
            .into_iter()
            .filter(|path| !changed.contains(*path))
            .collect();
        assert_eq!(reported, changed);
        assert_eq!(report["untouched"], json!(untouched));
        self.check_turn_can_be_taken_back(session).await;
    }

    /// Rewinds or undoes, and checks that nobody else's file was touched.
    async fn go_back(&mut self, session: usize, mut request: Value) {
        self.history.push(format!("{session} goes back: {request}"));
        request["conversation"] = false.into();
        let left = self.left_by[session].clone();
        let found = self.tree.clone();
        self.rewinds[session] =
            Some(self.bed.go_back(&self.sessions[session], request).await["id"].take());

        for path in self.read_changes(Some(session)) {
            assert_eq!(
                left.get(&path),
                Some(&found.get(&path).cloned()),
                "{path} was somebody else's"
            );
        }
    }

    async fn rewind_or_undo(&mut self, session: usize) {
        let turns = self.bed.turns(&self.sessions[session]).await;
        let request = if let Some(rewind) = &self.rewinds[session]
            && self.random.bool()
        {
            json!({"undo": rewind})
        } else if turns.is_empty() {
            return;
        } else {
            json!({"turn": turns[self.random.usize(..turns.len())]})
        };
        self.begin_move();
        self.go_back(session, request).await;
        self.check_way_back(session, json!({"undo": self.rewinds[session]}))
            .await;
    }

    async fn check_turn_can_be_taken_back(&mut self, session: usize) {
        let turn = self.bed.turns(&self.sessions[session]).await.pop().unwrap();
        self.check_way_back(session, json!({"turn": turn})).await;
    }

    /// If the move took any of the user's texts off the disk, checks that this request brings them
    /// back, and that it can itself be undone.
    async fn check_way_back(&mut self, session: usize, request: Value) {
        let mut gone = Vec::new();
        for text in self.at_stake.values() {
            if self.users_texts.contains(text) && !self.is_on_disk(text) {
                gone.push(text.clone());
            }
        }
        if gone.is_empty() {
            return;
        }

        let after_the_move = self.tree.clone();
        self.go_back(session, request).await;
        for text in gone {
            assert!(self.is_on_disk(&text), "{text:?} did not come back");
        }
        self.go_back(session, json!({"undo": self.rewinds[session]}))
            .await;
        assert_eq!(self.tree, after_the_move);
    }

    fn is_on_disk(&self, text: &str) -> bool {
        self.tree.values().any(|other| other.contains(text))
    }

    fn check_all_is_still_stored(&self) {
        let stored = self
            .bed
            .shell("git --git-dir ~/data/checkpoints/* cat-file --batch-all-objects --batch");
        for text in &self.users_texts {
            assert!(
                stored.contains(text) || self.tree.values().any(|other| other == text),
                "{text:?} is nowhere"
            );
        }
    }
}

#[tokio::test]
async fn nothing_that_the_user_wrote_becomes_unreachable_and_every_report_agrees_with_the_trees() {
    let seeds = std::env::var("COUNTERSIGN_SEEDS").unwrap_or("0..3".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range, such as 0..100");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut game = Game::start(seed).await;
        for _ in 0..MOVES {
            let session = game.random.usize(..2);
            match game.random.u8(..12) {
                0..4 => game.user_writes(),
                4 | 5 => game.turn(session).await,
                6 => game.overlapping_turns(session).await,
                7 | 8 => game.plan(session).await,
                _ => game.rewind_or_undo(session).await,
            }
        }
        game.check_all_is_still_stored();
    }
}
