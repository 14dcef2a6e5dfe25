//! Sorts the lines of a repository's config into those that can be believed and those that could make git run a program.

/// Nothing in these sections runs a program. `git remote add`, `git push -u` and editors write them.
const HARMLESS_SECTIONS: [&str; 2] = ["branch", "user"];
const HARMLESS_OF_A_REMOTE: [&str; 5] = ["url", "pushurl", "fetch", "push", "gh-resolved"];

/// `now` without the lines that are new since `trusted`, but for those that are known to be harmless.
pub(crate) fn without_doubtful_lines(now: &str, trusted: &str) -> String {
    let known: Vec<(&str, &str)> = with_sections(trusted).collect();
    let is_kept = |entry: &(&str, &str)| known.contains(entry) || is_harmless(entry.0, entry.1);
    with_sections(now)
        .filter(is_kept)
        .map(|(_, line)| line)
        .collect()
}

/// Each line, after the header of the section that it is in.
fn with_sections(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_inclusive('\n').scan("", |header, line| {
        if line.trim_start().starts_with('[') {
            *header = line.trim();
        }
        Some((*header, line))
    })
}

fn is_harmless(header: &str, line: &str) -> bool {
    // A setting may follow a header on its line, and a second header may too.
    let Some(inside) = header
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    else {
        return false;
    };
    if inside.contains([']', '[']) {
        return false;
    }
    let section = inside.split(' ').next().unwrap_or_default();
    let (name, value) = line.split_once('=').unwrap_or((line, ""));
    let is_header = line.trim() == header;
    // A URL with "::" names a helper program.
    let is_of_remote =
        is_header || (HARMLESS_OF_A_REMOTE.contains(&name.trim()) && !value.contains("::"));
    let is_setting = is_header || !value.is_empty();
    (HARMLESS_SECTIONS.contains(&section) && is_setting) || (section == "remote" && is_of_remote)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_remote_stays_and_whatever_could_run_a_program_goes() {
        let trusted = "[core]\n\teditor = vi\n";
        let remote = "[remote \"origin\"]\n\turl = https://example.test/a.git\n";
        for planted in [
            "[core]\n\tfsmonitor = x\n",
            "\tuploadpack = x\n",
            "\turl = ext::sh -c x\n",
            "[user][core] pager = x]\n",
            "[alias] a = !x\n",
        ] {
            let kept = without_doubtful_lines(&format!("{trusted}{remote}{planted}"), trusted);
            assert_eq!(
                kept.trim_end_matches("[core]\n"),
                format!("{trusted}{remote}"),
                "{planted}"
            );
        }
    }
}
