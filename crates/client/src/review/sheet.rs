//! A plan as its card draws it: steps and the text between them, marked where it differs from an earlier version.

use std::ops::Range;

use crate::markdown::to_html;

/// Comparing takes time in the square of this. Longer text is shown as replaced.
const COMPARED: usize = 3000;

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// From 0. `None` for text, and for a step that is gone.
    pub step: Option<u32>,
    pub is_step: bool,
    pub html: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Same,
    Added,
    Removed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub text: String,
    pub mark: Mark,
}

/// What is new is in `<ins>`, and what is gone in `<del>`.
pub fn sheet(markdown: &str, earlier: Option<&str>) -> Vec<Part> {
    let new = parts(markdown);
    let Some(old) = earlier
        .map(parts)
        .filter(|old| old.len() + new.len() <= COMPARED)
    else {
        return new;
    };
    let [old_html, new_html] = [&old, &new].map(|parts| {
        parts
            .iter()
            .map(|part| part.html.as_str())
            .collect::<Vec<&str>>()
    });
    let mut sheet = Vec::new();
    for (_, before, after) in stretches(&old_html, &new_html) {
        let (mut gone, mut added) = (&old[before], Vec::new());
        for part in &new[after] {
            // A part has only been reworded if much of it is still there.
            let reworded = gone.iter().take(3).enumerate().find_map(|(index, old)| {
                let (html, is_alike) = marked(&old.html, &part.html);
                (old.is_step == part.is_step && is_alike).then_some((index, html))
            });
            let Some((index, html)) = reworded else {
                added.push(Part {
                    html: wrapped(&part.html, "ins"),
                    ..part.clone()
                });
                continue;
            };
            sheet.extend(
                gone[..index]
                    .iter()
                    .map(removed)
                    .chain(added.drain(..))
                    .chain([Part {
                        html,
                        ..part.clone()
                    }]),
            );
            gone = &gone[index + 1..];
        }
        sheet.extend(gone.iter().map(removed).chain(added));
    }
    sheet
}

pub fn list(entries: &[String], earlier: Option<&[String]>) -> Vec<Listed> {
    let is_new = |entry: &String| earlier.is_some_and(|earlier| !earlier.contains(entry));
    let kept = entries.iter().map(|entry| {
        (
            entry,
            if is_new(entry) {
                Mark::Added
            } else {
                Mark::Same
            },
        )
    });
    let gone = earlier
        .into_iter()
        .flatten()
        .filter(|entry| !entries.contains(entry))
        .map(|entry| (entry, Mark::Removed));
    kept.chain(gone)
        .map(|(text, mark)| Listed {
            text: text.clone(),
            mark,
        })
        .collect()
}

fn parts(markdown: &str) -> Vec<Part> {
    let text = |source: &str| Part {
        step: None,
        is_step: false,
        html: to_html(source),
    };
    let (mut parts, mut copied) = (Vec::new(), 0);
    for (index, step) in (0..).zip(outline::steps(markdown)) {
        parts.push(text(&markdown[copied..step.range.start]));
        parts.push(Part {
            step: Some(index),
            is_step: true,
            html: to_html(&step.body(markdown)),
        });
        copied = step.range.end;
    }
    parts.push(text(&markdown[copied..]));
    parts.retain(|part| part.is_step || !part.html.is_empty());
    parts
}

fn removed(part: &Part) -> Part {
    Part {
        step: None,
        is_step: part.is_step,
        html: wrapped(&part.html, "del"),
    }
}

/// It has the new HTML's tags and no others, so it is as well-formed and as safe. With whether the two are much alike.
fn marked(old: &str, new: &str) -> (String, bool) {
    let (old_tokens, new_tokens) = (tokens(old), tokens(new));
    if old == new || old_tokens.len() + new_tokens.len() > COMPARED {
        return (new.to_owned(), old == new);
    }
    let count = |tokens: &[&str]| {
        tokens
            .iter()
            .filter(|token| token.starts_with(char::is_alphanumeric))
            .count()
    };
    let (mut html, mut gone, mut come, mut same) = (String::new(), String::new(), String::new(), 0);
    let flush = |html: &mut String, gone: &mut String, come: &mut String| {
        *html += &(wrapped(&std::mem::take(gone), "del") + &wrapped(&std::mem::take(come), "ins"));
    };
    for (is_same, before, after) in stretches(&old_tokens, &new_tokens) {
        let (before, after) = (&old_tokens[before], &new_tokens[after]);
        // A space between two changed words is part of one change.
        if is_same && (after != [" "] || gone.is_empty() || come.is_empty()) {
            flush(&mut html, &mut gone, &mut come);
            (html, same) = (html + &after.concat(), same + count(after));
        } else {
            gone.extend(
                before
                    .iter()
                    .copied()
                    .filter(|token| !token.starts_with('<')),
            );
            come += &after.concat();
        }
    }
    flush(&mut html, &mut gone, &mut come);
    (html, same * 3 >= count(&old_tokens).min(count(&new_tokens)))
}

/// Both lists from start to end, in stretches that are the same and stretches that differ.
fn stretches(old: &[&str], new: &[&str]) -> Vec<(bool, Range<usize>, Range<usize>)> {
    let mut stretches: Vec<(bool, Range<usize>, Range<usize>)> = Vec::new();
    for step in diff::slice(old, new) {
        let is_same = matches!(step, diff::Result::Both(..));
        let (mut before, mut after) = match stretches.pop_if(|(was_same, ..)| *was_same == is_same)
        {
            Some((_, before, after)) => (before, after),
            None => stretches.last().map_or((0..0, 0..0), |(_, before, after)| {
                (before.end..before.end, after.end..after.end)
            }),
        };
        before.end += usize::from(!matches!(step, diff::Result::Right(_)));
        after.end += usize::from(!matches!(step, diff::Result::Left(_)));
        stretches.push((is_same, before, after));
    }
    stretches
}

/// Puts each run of text in a tag.
fn wrapped(html: &str, tag: &str) -> String {
    let tokens = tokens(html);
    let runs = tokens
        .chunk_by(|a, b| !a.starts_with('<') && !b.starts_with('<'))
        .map(<[&str]>::concat);
    runs.map(|run| {
        if run.starts_with('<') || run.trim().is_empty() {
            run
        } else {
            format!("<{tag}>{run}</{tag}>")
        }
    })
    .collect()
}

/// Tags, entities, words and single other characters. Rendered text never holds a bare `<` or `&`.
fn tokens(html: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), html);
    let is_in_word = |c: char| c.is_alphanumeric() && !protocol::is_cjk(c);
    while let Some(first) = rest.chars().next() {
        let end = match first {
            '<' => rest.find('>').map(|end| end + 1),
            '&' => rest.find(';').map(|end| end + 1),
            _ if is_in_word(first) => rest.find(|c| !is_in_word(c)),
            _ => Some(first.len_utf8()),
        };
        let (token, after) = rest.split_at(end.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after;
    }
    tokens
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
        let drawn: Vec<_> = sheet(new, Some(old))
            .into_iter()
            .map(|part| (part.step, part.html.trim().to_owned()))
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
        assert_eq!(drawn, expected.map(|(step, html)| (step, html.to_owned())));
    }
}
