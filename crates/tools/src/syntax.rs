//! Syntax highlighting. Grammars are too big for the browser, so the host sends runs of a few classes.

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use protocol::{DiffLine, LineChange, Syntax};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

const LINE_BYTES: usize = 500;
/// For one page or block. The lines that are left stay plain. A grammar's first line takes seconds on a busy machine.
const PATIENCE: Duration = Duration::from_secs(20);

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The first that fits wins.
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

/// Each hunk is read as if the file began with it.
pub(crate) fn highlight(path: &str, lines: &mut [DiffLine]) {
    let name = Path::new(path)
        .extension()
        .or(Path::new(path).file_name())
        .unwrap_or_default()
        .to_string_lossy();
    let (Some(grammar), start) = (grammar(&name), Instant::now()) else {
        return;
    };
    for hunk in lines.split_mut(|line| line.change() == LineChange::Gap) {
        let mut new = (ParseState::new(grammar), ScopeStack::new());
        let mut old = None;
        for line in hunk.iter_mut().take_while(|_| start.elapsed() < PATIENCE) {
            let side = if line.change() == LineChange::Removed {
                old.get_or_insert_with(|| new.clone())
            } else {
                &mut new
            };
            line.syntax = runs(&line.pieces.concat(), side).unwrap_or_default();
            old.take_if(|_| line.change() != LineChange::Removed);
        }
    }
}

/// Runs that span a code block from its start, line ends included. They stop at a line that is too long.
pub fn highlight_code(language: &str, code: &str) -> Vec<u32> {
    let (Some(grammar), start) = (grammar(language), Instant::now()) else {
        return Vec::new();
    };
    let mut state = (ParseState::new(grammar), ScopeStack::new());
    let lines = code
        .split_terminator('\n')
        .take_while(|_| start.elapsed() < PATIENCE)
        .map_while(|line| runs(line, &mut state));
    lines.flat_map(|runs| runs.into_iter().chain([8])).collect()
}

/// By a file's extension or a language's name.
fn grammar(name: &str) -> Option<&'static SyntaxReference> {
    GRAMMARS.find_syntax_by_token(match &*name.to_ascii_lowercase() {
        "ts" | "typescript" | "tsx" | "jsx" | "mjs" | "cjs" => "js",
        "shell" | "console" => "sh",
        _ => name,
    })
}

fn runs(text: &str, (state, stack): &mut (ParseState, ScopeStack)) -> Option<Vec<u32>> {
    let (line, mut runs) = (
        (text.len() <= LINE_BYTES).then(|| format!("{text}\n"))?,
        Vec::<u32>::new(),
    );
    let operations = state.parse_line(&line, &GRAMMARS).ok()?;
    for (region, operation) in ScopeRegionIterator::new(&operations, &line) {
        stack.apply(operation).ok()?;
        let known = CLASSES.iter().find(|(class, _)| {
            stack
                .as_slice()
                .iter()
                .any(|scope| class.is_prefix_of(*scope))
        });
        let (class, length) = (
            known.map_or(0, |(_, class)| *class as u32),
            region.trim_end_matches('\n').len() as u32 * 8,
        );
        match runs.last_mut() {
            _ if length == 0 => {}
            Some(last) if *last % 8 == class => *last += length,
            _ => runs.push(length + class),
        }
    }
    Some(runs)
}

#[cfg(test)]
mod tests {
    use crate::Comparison;

    #[test]
    fn a_page_is_highlighted_and_the_pages_add_up_to_the_whole_diff() {
        let new: String = (1..=700)
            .map(|number| format!("let a = {number}; // 好\n"))
            .collect();
        let comparison = Comparison::new("gone\n".to_owned(), new);
        let pages: Vec<_> = (0..4)
            .map(|number| {
                comparison
                    .page(number, if number == 0 { "a.rs" } else { "a" })
                    .lines
            })
            .collect();

        assert_eq!((comparison.pages(), comparison.counts()), (3, (700, 1)));
        assert!(
            pages
                .concat()
                .iter()
                .skip(1)
                .map(|line| line.number)
                .eq(1..=700)
        );
        assert_eq!(
            pages[0][1]
                .syntax
                .iter()
                .map(|run| (run / 8, run % 8))
                .collect::<Vec<_>>(),
            [(3, 4), (5, 0), (1, 3), (2, 0), (6, 1)]
        );
    }
}
