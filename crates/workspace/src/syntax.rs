//! Syntax highlighting. Grammars are too big for the browser, so the host sends it runs of text in
//! a few classes. A run is one number: its length in bytes times 8, plus its [`Syntax`].

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use protocol::{DiffLine, LineChange, Syntax};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// A run's length is multiplied by this, to leave room for its class.
const LENGTH_FACTOR: u32 = 8;
/// The run of a line end, which is one plain byte.
const LINE_END_RUN: u32 = LENGTH_FACTOR;
/// A longer line is not highlighted.
const MAX_LINE_BYTES: usize = 500;
/// The time allowed for one page or code block, after which the remaining lines stay plain. It is
/// long because a grammar's first line takes seconds on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(20);

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The class of each of the grammars' scopes. The first scope that fits decides.
static CLASSES: LazyLock<Vec<(Scope, Syntax)>> = LazyLock::new(|| {
    let classes = [
        ("comment", Syntax::Comment),
        ("string", Syntax::String),
        ("constant", Syntax::Constant),
        ("keyword.operator", Syntax::Plain),
        ("keyword", Syntax::Keyword),
        ("storage", Syntax::Keyword),
        ("entity.name", Syntax::Name),
        ("support", Syntax::Name),
    ];
    classes
        .into_iter()
        .filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class)))
        .collect()
});

/// Fills in the runs of a diff's lines. Each hunk is read as if the file began with it.
pub(crate) fn highlight_diff(path: &str, lines: &mut [DiffLine]) {
    let path = Path::new(path);
    let name = path.extension().or(path.file_name()).unwrap_or_default();
    let Some(grammar) = find_grammar(&name.to_string_lossy()) else {
        return;
    };

    let deadline = Instant::now() + TIMEOUT;
    for hunk in lines.split_mut(|line| line.change() == LineChange::Gap) {
        let mut new_side = Highlighter::new(grammar);
        // Removed lines are read with a copy, so that they do not affect the lines that follow.
        let mut old_side = None;
        for line in hunk {
            if Instant::now() >= deadline {
                return;
            }
            let highlighter = if line.change() == LineChange::Removed {
                old_side.get_or_insert_with(|| new_side.clone())
            } else {
                old_side = None;
                &mut new_side
            };
            line.syntax = highlighter.line(&line.pieces.concat()).unwrap_or_default();
        }
    }
}

/// Returns runs that cover a code block from its start, line ends included. They stop at the first
/// line that is too long, and there are none if the language is unknown.
pub fn highlight_code(language: &str, code: &str) -> Vec<u32> {
    let Some(grammar) = find_grammar(language) else {
        return Vec::new();
    };

    let deadline = Instant::now() + TIMEOUT;
    let mut highlighter = Highlighter::new(grammar);
    let mut runs = Vec::new();
    for line in code.split_terminator('\n') {
        if Instant::now() >= deadline {
            break;
        }
        let Some(line_runs) = highlighter.line(line) else {
            break;
        };
        runs.extend(line_runs);
        runs.push(LINE_END_RUN);
    }
    runs
}

/// Finds a grammar by a file's extension or a language's name.
fn find_grammar(name: &str) -> Option<&'static SyntaxReference> {
    let token = match name.to_ascii_lowercase().as_str() {
        "ts" | "typescript" | "tsx" | "jsx" | "mjs" | "cjs" => "js",
        "shell" | "console" => "sh",
        _ => name,
    };
    GRAMMARS.find_syntax_by_token(token)
}

/// Reads lines one after another, and remembers what they leave open, such as a comment.
#[derive(Clone)]
struct Highlighter {
    parser: ParseState,
    scopes: ScopeStack,
}

impl Highlighter {
    fn new(grammar: &SyntaxReference) -> Self {
        Self {
            parser: ParseState::new(grammar),
            scopes: ScopeStack::new(),
        }
    }

    /// Returns the runs of the next line, or `None` if it is too long or cannot be parsed.
    fn line(&mut self, text: &str) -> Option<Vec<u32>> {
        if text.len() > MAX_LINE_BYTES {
            return None;
        }
        let line = format!("{text}\n");
        let operations = self.parser.parse_line(&line, &GRAMMARS).ok()?;

        let mut runs = Vec::<u32>::new();
        for (region, operation) in ScopeRegionIterator::new(&operations, &line) {
            self.scopes.apply(operation).ok()?;
            let length = region.trim_end_matches('\n').len() as u32;
            if length == 0 {
                continue;
            }
            let class = self.current_class() as u32;
            match runs.last_mut() {
                Some(last) if *last % LENGTH_FACTOR == class => *last += length * LENGTH_FACTOR,
                _ => runs.push(length * LENGTH_FACTOR + class),
            }
        }
        Some(runs)
    }

    fn current_class(&self) -> Syntax {
        let open_scopes = self.scopes.as_slice();
        for (scope, class) in CLASSES.iter() {
            if open_scopes.iter().any(|open| scope.is_prefix_of(*open)) {
                return *class;
            }
        }
        Syntax::Plain
    }
}
