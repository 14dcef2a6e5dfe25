//! Finds the files that a plan lists only for the sake of steps that have been struck out.
//!
//! The list of files is the plan's *fence*: the agent must ask before it changes any other file.

use protocol::ReviewDraft;

use super::shown;

/// Returns the listed files that a struck step names, and no other step does.
///
/// These are never all of the files, because a plan that lists none may change any file.
pub fn unneeded_files(draft: &ReviewDraft) -> Vec<String> {
    let terms = shown(draft);

    let mut struck_text = String::new();
    let mut kept_text = String::new();
    for (index, step) in (0..).zip(outline::steps(&terms.markdown)) {
        let text = if draft.struck.contains(&index) {
            &mut struck_text
        } else {
            &mut kept_text
        };
        text.push_str(&terms.markdown[step.range]);
        text.push('\n');
    }

    let listed = terms.files.len();
    let mut unneeded = terms.files;
    unneeded.retain(|file| names_file(&struck_text, file) && !names_file(&kept_text, file));
    if unneeded.len() == listed {
        return Vec::new();
    }
    unneeded
}

/// Edits the plan so that it no longer lists those files. The strikes stay as they are.
pub fn drop_unneeded_files(draft: &mut ReviewDraft) {
    let unneeded = unneeded_files(draft);
    let mut terms = shown(draft);
    terms.files.retain(|file| !unneeded.contains(file));
    draft.edited = Some(terms);
}

/// Says whether `text` names a file, by its whole path or by any number of its last parts.
fn names_file(text: &str, path: &str) -> bool {
    let mut ending = path.trim_end_matches('/');
    loop {
        if has_whole_name(text, ending) {
            return true;
        }
        match ending.split_once('/') {
            Some((_folder, rest)) => ending = rest,
            None => return false,
        }
    }
}

/// Says whether `name` stands in `text` other than as a part of a longer name.
fn has_whole_name(text: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);

    text.match_indices(name).any(|(start, _)| {
        let before = text[..start].trim_end_matches("./");
        let after = text[start + name.len()..].trim_start_matches(['.', '/']);
        !before.ends_with(is_in_name) && !after.starts_with(is_in_name)
    })
}

#[cfg(test)]
mod tests {
    use protocol::Terms;

    use super::*;
    use crate::review::agreed;

    fn draft(markdown: &str, files: &[&str], struck: &[u32]) -> ReviewDraft {
        let terms = Terms {
            markdown: markdown.into(),
            files: files.iter().map(|file| file.to_string()).collect(),
            ..Terms::default()
        };
        ReviewDraft {
            read: Some(terms),
            struck: struck.to_vec(),
            ..ReviewDraft::default()
        }
    }

    #[test]
    fn a_file_that_only_a_struck_step_names_can_be_taken_out() {
        let plan = "1. Edit `src/a.py` and data.py\n2. Update README.md.\n   - 修改a.py和b.py\n3. Test lib/b.py";
        let files = ["src/a.py", "README.md", "src/b.py", "lib/b.py", "other"];
        let mut draft = draft(plan, &files, &[1]);
        assert_eq!(unneeded_files(&draft), ["README.md", "src/b.py"]);

        drop_unneeded_files(&mut draft);

        let terms = agreed(&draft);
        assert_eq!(terms.files, ["src/a.py", "lib/b.py", "other"]);
        assert_eq!(outline::steps(&terms.markdown).len(), 2);
        assert!(unneeded_files(&draft).is_empty());
    }

    #[test]
    fn the_last_file_stays_because_an_empty_list_would_allow_every_file() {
        let draft = draft("1. Edit a.py\n2. Think", &["a.py"], &[0]);
        assert!(unneeded_files(&draft).is_empty());
    }
}
