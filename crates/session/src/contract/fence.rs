//! Which files a list of paths and globs means.

use std::collections::HashSet;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use protocol::Fence;

const GLOB_SIGNS: [char; 4] = ['*', '?', '{', '['];

pub struct FileSet {
    paths: HashSet<String>,
    patterns: Vec<String>,
    /// Compiled on first need: every tool call is given a fence, and most never look at it or find their path as it is.
    globs: OnceLock<GlobSet>,
}

impl FileSet {
    /// A pattern also names the file that is spelled just like it, such as `app/[id].tsx`.
    pub fn new(Fence { patterns, paths }: &Fence) -> Self {
        let paths = patterns
            .iter()
            .chain(paths)
            .map(|path| path.trim_end_matches('/').to_owned())
            .collect();
        Self {
            paths,
            patterns: patterns.clone(),
            globs: OnceLock::new(),
        }
    }

    pub(crate) fn of_patterns(patterns: &[String]) -> Self {
        Self::new(&Fence {
            patterns: patterns.to_vec(),
            paths: Vec::new(),
        })
    }

    /// The files that a pattern such as `*.log` names by their own names, and not merely by their folders.
    pub fn named_by(fence: &Fence) -> Self {
        let is_of_names =
            |pattern: &&String| pattern.contains(GLOB_SIGNS) && !pattern.ends_with(['*', '/']);
        Self::of_patterns(
            &fence
                .patterns
                .iter()
                .filter(is_of_names)
                .cloned()
                .collect::<Vec<String>>(),
        )
    }

    /// The files and folders in which all of a fence's files are. A glob that starts at the top of the workspace has none.
    pub fn roots(Fence { patterns, paths }: &Fence) -> Vec<String> {
        let before_glob = |pattern: &String| {
            pattern
                .split('/')
                .take_while(|part| !part.contains(['*', '?', '{']))
                .collect::<Vec<&str>>()
                .join("/")
        };
        let roots = patterns
            .iter()
            .map(before_glob)
            .chain(paths.iter().cloned());
        roots
            .map(|root| root.trim_end_matches('/').to_owned())
            .filter(|root| !root.is_empty())
            .collect()
    }

    /// `path` is relative to the workspace.
    pub fn contains(&self, path: &str) -> bool {
        let with_folders = || {
            path.match_indices('/')
                .map(|(end, _)| &path[..end])
                .chain([path])
        };
        with_folders().any(|path| self.paths.contains(path))
            || with_folders().any(|path| {
                self.globs
                    .get_or_init(|| compile(&self.patterns))
                    .is_match(path)
            })
    }
}

fn compile(patterns: &[String]) -> GlobSet {
    let mut globs = GlobSetBuilder::new();
    for pattern in patterns
        .iter()
        .filter(|pattern| pattern.contains(GLOB_SIGNS))
    {
        let depth = if pattern.contains('/') { "" } else { "**/" };
        let anchored = format!("{depth}{}", pattern.trim_end_matches('/'));
        if let Ok(glob) = GlobBuilder::new(&anchored).literal_separator(true).build() {
            globs.add(glob);
        }
    }
    globs.build().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_folders_and_globs_mean_what_they_look_like() {
        let patterns = [
            "a.rs",
            "docs/",
            "src/*.rs",
            "*.md",
            "app/[id].tsx",
            "t/**/x.{js,ts}",
            "bad{",
        ]
        .map(String::from);
        let set = FileSet::new(&Fence {
            patterns: patterns.into(),
            paths: vec!["*".into()],
        });
        for path in [
            "a.rs",
            "docs/x/y",
            "src/b.rs",
            "x/说 明.md",
            "app/[id].tsx",
            "t/x.ts",
            "t/u/x.js",
            "bad{",
            "*",
        ] {
            assert!(set.contains(path), "{path}");
        }
        for path in [
            "x/a.rs",
            "a.rs.bak",
            "docs2/x",
            "src/x/b.rs",
            "A.rs",
            "other",
        ] {
            assert!(!set.contains(path), "{path}");
        }
    }
}
