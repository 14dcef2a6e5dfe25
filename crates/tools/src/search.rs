//! `Glob`, `Grep` and the list of files. None follows symbolic links or enters `.git`.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use globset::{GlobBuilder, GlobMatcher};
use grep_regex::RegexMatcher;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use ignore::WalkBuilder;
use protocol::shorten;
use serde::Deserialize;

use crate::Outcome;
use crate::workspace::{Workspace, explain};

const FILES: usize = 500;
const MATCHES: usize = 200;
const MATCH_CHARS: usize = 300;
const LINE_BYTES: usize = 16 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
pub(crate) struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
}

impl Workspace {
    /// The files that `Glob` would find, in no order.
    pub fn files(&self, most: usize) -> Vec<String> {
        let deadline = Instant::now() + PATIENCE;
        let entries = walker(self.root())
            .build()
            .flatten()
            .take_while(|_| Instant::now() < deadline);
        let paths = entries
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            .filter_map(|entry| {
                entry
                    .path()
                    .strip_prefix(self.root())
                    .ok()
                    .filter(|path| !self.is_hidden(path))?
                    .to_str()
                    .map(str::to_owned)
            });
        paths.take(most).collect()
    }
}

fn walker(start: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(start);
    walker
        .hidden(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git");
    walker
}

pub(crate) fn glob(workspace: &Workspace, arguments: Arguments) -> Result<Outcome, String> {
    let matcher = matcher(workspace, &arguments.pattern)?;
    walk(
        workspace,
        &arguments,
        Some(matcher),
        FILES,
        |path, found| found.push(path.display().to_string()),
    )
}

pub(crate) fn grep(workspace: &Workspace, arguments: Arguments) -> Result<Outcome, String> {
    let regex = RegexMatcher::new_line_matcher(&arguments.pattern)
        .map_err(|error| format!("The pattern is not a valid regular expression: {error}"))?;
    let matcher = arguments
        .glob
        .as_deref()
        .map(|pattern| matcher(workspace, pattern))
        .transpose()?;
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(LINE_BYTES))
        .build();
    walk(workspace, &arguments, matcher, MATCHES, |path, found| {
        let sink = Lossy(|number, line| {
            found.push(format!(
                "{}:{number}:{}",
                path.display(),
                shorten(&workspace.masks.apply(line.trim_end()), MATCH_CHARS)
            ));
            Ok(found.len() <= MATCHES)
        });
        // A file that cannot be read has no matches to show.
        let _ = workspace
            .open_resolved(path)
            .and_then(|file| searcher.search_reader(&regex, file, sink));
    })
}

fn matcher(workspace: &Workspace, pattern: &str) -> Result<GlobMatcher, String> {
    let relative = workspace.relative(pattern).to_string_lossy();
    if relative.starts_with('/') || relative.split('/').any(|part| part == "..") {
        return Err(format!(
            "Refused: {pattern} leads outside the workspace. File tools work only inside it."
        ));
    }
    let pattern = if pattern.contains('/') {
        relative.trim_start_matches("./").to_owned()
    } else {
        format!("**/{pattern}")
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    Ok(glob
        .map_err(|error| format!("The glob is not valid: {error}"))?
        .compile_matcher())
}

/// Visits the matching files in order, until `visit` has found more than `limit` lines.
fn walk(
    workspace: &Workspace,
    arguments: &Arguments,
    matcher: Option<GlobMatcher>,
    limit: usize,
    mut visit: impl FnMut(&Path, &mut Vec<String>),
) -> Result<Outcome, String> {
    let folder = arguments.path.as_deref().unwrap_or(".");
    let start = workspace
        .resolve(workspace.relative(folder))
        .map(|start| workspace.root().join(start));
    let start = start
        .and_then(|start| start.metadata().map(|_| start))
        .map_err(|error| explain(folder, &error))?;
    let (mut found, deadline) = (Vec::new(), Instant::now() + PATIENCE);
    let ending = walker(&start)
        .sort_by_file_name(Ord::cmp)
        .build()
        .flatten()
        .try_for_each(|entry| {
            let [path, within] = [workspace.root(), &start]
                .map(|base| entry.path().strip_prefix(base).unwrap_or(entry.path()));
            let is_file =
                entry.file_type().is_some_and(|kind| kind.is_file()) && !workspace.is_hidden(path);
            if is_file
                && matcher
                    .as_ref()
                    .is_none_or(|matcher| matcher.is_match(path) || matcher.is_match(within))
            {
                visit(path, &mut found);
            }
            match (found.len() > limit, Instant::now() > deadline) {
                (true, _) => ControlFlow::Break("[There are more. Narrow the search.]"),
                (_, true) => ControlFlow::Break("[Stopped after 30 seconds. Narrow the search.]"),
                _ => ControlFlow::Continue(()),
            }
        });
    found.truncate(limit);
    found.extend(ending.break_value().map(str::to_owned));
    Ok(Outcome::success(if found.is_empty() {
        "No matches.".to_owned()
    } else {
        found.join("\n")
    }))
}
