//! Files that a plan lists only for the sake of steps that have been struck out.

use protocol::{ReviewDraft, Terms};

use super::shown;

/// The listed files that a struck step names, and no other step does. A plan with no files has no fence at all, so
/// these are never all of them.
pub fn unneeded_files(draft: &ReviewDraft) -> Vec<String> {
    let Terms {
        markdown, files, ..
    } = shown(draft);
    let (mut struck, mut standing) = (String::new(), String::new());
    for (index, step) in (0..).zip(outline::steps(&markdown)) {
        let text = if draft.struck.contains(&index) {
            &mut struck
        } else {
            &mut standing
        };
        text.push_str(&markdown[step.range]);
        text.push('\n');
    }
    let is_unneeded = |file: &&String| names(&struck, file) && !names(&standing, file);
    let unneeded: Vec<String> = files.iter().filter(is_unneeded).cloned().collect();
    if unneeded.len() < files.len() {
        unneeded
    } else {
        Vec::new()
    }
}

/// The strikes stay as they are.
pub fn drop_unneeded_files(draft: &mut ReviewDraft) {
    let (unneeded, mut terms) = (unneeded_files(draft), shown(draft));
    terms.files.retain(|file| !unneeded.contains(file));
    draft.edited = Some(terms);
}

/// A step names a file by its path, or by as much of the path's end as it likes.
fn names(text: &str, file: &str) -> bool {
    let file = file.trim_end_matches('/');
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    let is_whole_at = |start: usize, name: &str| {
        let rest = text[start + name.len()..].trim_start_matches(['.', '/']);
        !text[..start].trim_end_matches("./").ends_with(is_in_a_name)
            && !rest.starts_with(is_in_a_name)
    };
    let mut endings = file
        .match_indices('/')
        .map(|(slash, _)| &file[slash + 1..])
        .chain([file]);
    endings.any(|name| {
        text.match_indices(name)
            .any(|(start, _)| is_whole_at(start, name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::agreed;

    fn draft(markdown: &str, files: &[&str], struck: &[u32]) -> ReviewDraft {
        let files = files.iter().map(|file| file.to_string()).collect();
        let read = Some(Terms {
            markdown: markdown.into(),
            files,
            ..Terms::default()
        });
        ReviewDraft {
            read,
            struck: struck.to_vec(),
            ..ReviewDraft::default()
        }
    }

    #[test]
    fn a_file_that_only_a_struck_step_names_can_be_taken_out() {
        let plan = "1. Edit `src/a.py` and data.py\n2. Update README.md.\n   - 修改a.py和b.py\n3. Test lib/b.py";
        let mut draft = draft(
            plan,
            &["src/a.py", "README.md", "src/b.py", "lib/b.py", "other"],
            &[1],
        );
        assert_eq!(unneeded_files(&draft), ["README.md", "src/b.py"]);

        drop_unneeded_files(&mut draft);

        assert_eq!(agreed(&draft).files, ["src/a.py", "lib/b.py", "other"]);
        assert_eq!(
            (
                outline::steps(&agreed(&draft).markdown).len(),
                unneeded_files(&draft).len()
            ),
            (2, 0)
        );
    }

    #[test]
    fn the_last_file_stays_because_an_empty_list_would_allow_every_file() {
        assert!(unneeded_files(&draft("1. Edit a.py\n2. Think", &["a.py"], &[0])).is_empty());
    }
}
