//! Sorts the lines of a repository's config into those that can be believed and those that could
//! make git run a program.

/// Nothing in these sections runs a program. `git remote add`, `git push -u` and editors write
/// them.
const HARMLESS_SECTIONS: [&str; 2] = ["branch", "user"];
const HARMLESS_OF_A_REMOTE: [&str; 5] = ["url", "pushurl", "fetch", "push", "gh-resolved"];

/// A line of a config, with the header of the section that it is in.
#[derive(PartialEq)]
struct Line<'a> {
    header: &'a str,
    text: &'a str,
}

/// Returns `now` without the lines that are new since `trusted`, except for the harmless ones.
pub(crate) fn without_doubtful_lines(now: &str, trusted: &str) -> String {
    let known = lines(trusted);
    lines(now)
        .iter()
        .filter(|line| known.contains(line) || line.is_harmless())
        .map(|line| line.text)
        .collect()
}

fn lines(config: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut header = "";
    for text in config.split_inclusive('\n') {
        if text.trim_start().starts_with('[') {
            header = text.trim();
        }
        lines.push(Line { header, text });
    }
    lines
}

impl Line<'_> {
    fn is_harmless(&self) -> bool {
        let Some(section) = self.section() else {
            return false;
        };
        let is_header = self.text.trim() == self.header;
        let (name, value) = self.text.split_once('=').unwrap_or((self.text, ""));

        if section == "remote" {
            // A URL with "::" names a helper program.
            return is_header
                || (HARMLESS_OF_A_REMOTE.contains(&name.trim()) && !value.contains("::"));
        }
        HARMLESS_SECTIONS.contains(&section) && (is_header || !value.is_empty())
    }

    /// Returns the section's name, if its header stands alone. A setting may follow a header on
    /// its line, and a second header may too.
    fn section(&self) -> Option<&str> {
        let inside = self.header.strip_prefix('[')?.strip_suffix(']')?;
        if inside.contains([']', '[']) {
            return None;
        }
        inside.split(' ').next()
    }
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
