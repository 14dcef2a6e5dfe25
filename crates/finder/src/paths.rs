//! Fuzzy search of a workspace's paths.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::QUERY_CHARS;

const SHOWN: usize = 8;
/// The best way to match a path takes long to find, so it is found only for this many that a first match ranks best.
const SHORTLIST: usize = 2000;

/// Among equals, a match in the file's own name wins, and then the shorter path.
pub fn best(paths: &[String], query: &str) -> Vec<String> {
    let query: String = query.chars().take(QUERY_CHARS).collect();
    let atom = Atom::new(
        &query,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
        false,
    );
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let mut rough = |text: &str| {
        matcher.fuzzy_match_greedy(Utf32Str::new(text, &mut buffer), atom.needle_text())
    };
    let mut found: Vec<(Reverse<u16>, usize, &String)> = paths
        .iter()
        .filter_map(|path| {
            Some((
                Reverse(rough(path)?.max(rough(name(path)).unwrap_or(0))),
                path.len(),
                path,
            ))
        })
        .collect();
    if found.len() > SHORTLIST {
        found.select_nth_unstable(SHORTLIST);
        found.truncate(SHORTLIST);
    }
    let mut score = |text: &str| atom.score(Utf32Str::new(text, &mut buffer), &mut matcher);
    found.sort_by_cached_key(|(_, length, path)| {
        (Reverse((score(path), score(name(path)))), *length, *path)
    });
    found
        .into_iter()
        .take(SHOWN)
        .map(|(_, _, path)| path.clone())
        .collect()
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scattered_letters_find_a_file_and_signs_are_only_letters() {
        let paths = [
            "server/docs/index.md",
            "src/Server.rs",
            "文档/说明.md",
            "a$b!.txt",
        ]
        .map(str::to_owned);
        assert_eq!(
            best(&paths, "server"),
            ["src/Server.rs", "server/docs/index.md"]
        );
        assert_eq!(best(&paths, "srvrs")[0], "src/Server.rs");
        assert_eq!(
            (best(&paths, "说明"), best(&paths, "!")),
            (vec!["文档/说明.md".to_owned()], vec!["a$b!.txt".to_owned()])
        );
        assert_eq!(best(&paths, "").len(), 4);
    }
}
