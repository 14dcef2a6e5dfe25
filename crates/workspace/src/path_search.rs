//! Fuzzy search of a workspace's paths. What the user types is only ever letters, and never query
//! syntax.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// The rest of a longer query is not looked at.
const MAX_QUERY_CHARS: usize = 200;
const MAX_RESULTS: usize = 8;
/// A path's exact score takes long to find, so it is found only for this many paths: those with the
/// best rough scores.
const SHORTLIST_LENGTH: usize = 2000;

/// Returns the few paths that match `query` best. Among equal matches, one in the file's own name
/// wins, and then the shorter path.
pub fn best_paths(paths: &[String], query: &str) -> Vec<String> {
    let mut scorer = Scorer::new(query);

    let mut shortlist = Vec::new();
    for path in paths {
        if let Some(path_score) = scorer.rough(path) {
            let name_score = scorer.rough(file_name(path)).unwrap_or(0);
            shortlist.push(Candidate {
                rough_score: Reverse(path_score.max(name_score)),
                length: path.len(),
                path,
            });
        }
    }
    if shortlist.len() > SHORTLIST_LENGTH {
        shortlist.select_nth_unstable(SHORTLIST_LENGTH);
        shortlist.truncate(SHORTLIST_LENGTH);
    }

    shortlist.sort_by_cached_key(|&Candidate { path, length, .. }| {
        let path_score = scorer.exact(path);
        let name_score = scorer.exact(file_name(path));
        (Reverse(path_score), Reverse(name_score), length, path)
    });
    shortlist
        .iter()
        .take(MAX_RESULTS)
        .map(|candidate| candidate.path.to_owned())
        .collect()
}

/// A path that matches. The order of the fields makes the better candidate the lesser.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate<'a> {
    rough_score: Reverse<u16>,
    length: usize,
    path: &'a str,
}

/// Scores texts against one query. A text that does not match has no score.
struct Scorer {
    query: Atom,
    matcher: Matcher,
    buffer: Vec<char>,
}

impl Scorer {
    fn new(query: &str) -> Self {
        let query: String = query.chars().take(MAX_QUERY_CHARS).collect();
        let unescape_spaces = false;
        Self {
            query: Atom::new(
                &query,
                CaseMatching::Ignore,
                Normalization::Smart,
                AtomKind::Fuzzy,
                unescape_spaces,
            ),
            matcher: Matcher::new(Config::DEFAULT.match_paths()),
            buffer: Vec::new(),
        }
    }

    /// Scores the first way in which the text matches.
    fn rough(&mut self, text: &str) -> Option<u16> {
        let text = Utf32Str::new(text, &mut self.buffer);
        self.matcher
            .fuzzy_match_greedy(text, self.query.needle_text())
    }

    /// Scores the best way in which the text matches.
    fn exact(&mut self, text: &str) -> Option<u16> {
        let text = Utf32Str::new(text, &mut self.buffer);
        self.query.score(text, &mut self.matcher)
    }
}

fn file_name(path: &str) -> &str {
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
            best_paths(&paths, "server"),
            ["src/Server.rs", "server/docs/index.md"]
        );
        assert_eq!(best_paths(&paths, "srvrs")[0], "src/Server.rs");
        assert_eq!(best_paths(&paths, "说明"), ["文档/说明.md"]);
        assert_eq!(best_paths(&paths, "!"), ["a$b!.txt"]);
        assert_eq!(best_paths(&paths, "").len(), 4);
    }
}
