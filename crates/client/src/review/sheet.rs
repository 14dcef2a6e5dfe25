//! Lays a plan out as its card draws it: its steps and the text between them, marked where they
//! differ from an earlier version.

use super::compare::{MAX_COMPARED, hunks, mark_rewording, wrap_text};
use crate::markdown::to_html;

/// How many of the next old parts a new part is tried against, as their rewording.
const REWORDING_CANDIDATES: usize = 3;

/// A step of a plan, or the text between two steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The step's index, from 0. It is `None` for text, and for a step that is gone.
    pub step: Option<u32>,
    pub is_step: bool,
    pub html: String,
}

/// How an entry of a list differs from the earlier version.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Same,
    Added,
    Removed,
}

/// An entry in one of a plan's lists, such as that of its files.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub text: String,
    pub mark: Mark,
}

/// Returns the plan's parts. What is new since `earlier` is in `<ins>`, and what is gone is in
/// `<del>`. If there are too many parts to compare, nothing is marked.
pub fn sheet(markdown: &str, earlier: Option<&str>) -> Vec<Part> {
    let new = parts(markdown);
    let Some(earlier) = earlier else { return new };
    let old = parts(earlier);
    if old.len() + new.len() > MAX_COMPARED {
        return new;
    }

    let mut sheet = Vec::new();
    for hunk in hunks(&html_of(&old), &html_of(&new)) {
        mark_parts(&old[hunk.old], &new[hunk.new], &mut sheet);
    }
    sheet
}

/// Appends the parts of one hunk to `sheet`, each as reworded, removed or added.
/// Between two rewordings, the removed parts come before the added ones.
fn mark_parts(mut old: &[Part], new: &[Part], sheet: &mut Vec<Part>) {
    let mut added = Vec::new();
    for part in new {
        let Some(rewording) = find_rewording(old, part) else {
            added.push(part.with_html(wrap_text(&part.html, "ins")));
            continue;
        };

        sheet.extend(old[..rewording.old_index].iter().map(Part::as_removed));
        sheet.append(&mut added);
        sheet.push(part.with_html(rewording.html));
        old = &old[rewording.old_index + 1..];
    }

    sheet.extend(old.iter().map(Part::as_removed));
    sheet.append(&mut added);
}

struct Rewording {
    /// The index of the old part that was reworded.
    old_index: usize,
    /// The new part, with the changed words marked.
    html: String,
}

fn find_rewording(old: &[Part], new: &Part) -> Option<Rewording> {
    for (old_index, candidate) in old.iter().take(REWORDING_CANDIDATES).enumerate() {
        if candidate.is_step == new.is_step
            && let Some(html) = mark_rewording(&candidate.html, &new.html)
        {
            return Some(Rewording { old_index, html });
        }
    }
    None
}

/// Returns one of a plan's lists, marked against `earlier`. Those that are gone come last.
pub fn list(entries: &[String], earlier: Option<&[String]>) -> Vec<Listed> {
    let mut listed = Vec::new();
    for entry in entries {
        let is_new = earlier.is_some_and(|earlier| !earlier.contains(entry));
        listed.push(Listed {
            text: entry.clone(),
            mark: if is_new { Mark::Added } else { Mark::Same },
        });
    }

    for entry in earlier.unwrap_or_default() {
        if !entries.contains(entry) {
            listed.push(Listed {
                text: entry.clone(),
                mark: Mark::Removed,
            });
        }
    }
    listed
}

fn parts(markdown: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut copied_to = 0;
    for (index, step) in (0..).zip(outline::steps(markdown)) {
        parts.push(Part::text(&markdown[copied_to..step.range.start]));
        parts.push(Part {
            step: Some(index),
            is_step: true,
            html: to_html(&step.body(markdown)),
        });
        copied_to = step.range.end;
    }
    parts.push(Part::text(&markdown[copied_to..]));

    parts.retain(|part| part.is_step || !part.html.is_empty());
    parts
}

fn html_of(parts: &[Part]) -> Vec<&str> {
    parts.iter().map(|part| part.html.as_str()).collect()
}

impl Part {
    fn text(markdown: &str) -> Self {
        Self {
            step: None,
            is_step: false,
            html: to_html(markdown),
        }
    }

    fn with_html(&self, html: String) -> Self {
        Self { html, ..*self }
    }

    fn as_removed(&self) -> Self {
        Self {
            step: None,
            is_step: self.is_step,
            html: wrap_text(&self.html, "del"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reworded_new_and_dropped_steps_are_each_marked() {
        let old =
            "# T\n\n1. Key it by client address.\n2. Drop the cache\n3. Test `a<b`\n4. 按地址限流";
        let new =
            "# T\n\n1. Key it by API key.\n2. Test `a<b`\n3. 按密钥限流\n4. Write <b>docs</b>";

        let parts = sheet(new, Some(old));

        let drawn: Vec<_> = parts
            .iter()
            .map(|part| (part.step, part.html.trim()))
            .collect();
        let expected = [
            (None, "<h2>T</h2>"),
            (
                Some(0),
                "<p>Key it by <del>client address</del><ins>API key</ins>.</p>",
            ),
            (None, "<p><del>Drop the cache</del></p>"),
            (Some(1), "<p>Test <code>a&lt;b</code></p>"),
            (Some(2), "<p>按<del>地址</del><ins>密钥</ins>限流</p>"),
            (Some(3), "<p><ins>Write &lt;b&gt;docs&lt;/b&gt;</ins></p>"),
        ];
        assert_eq!(drawn, expected);
    }
}
