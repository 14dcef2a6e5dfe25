//! Approvals and questions: the commands that settle them, and their text as a card must show it.

use protocol::command::Action;
use protocol::limits::{check_size, check_verdict_words};
use protocol::{Changes, DecideAsk, Question, Refusal, Verdict};

pub fn decide(ask_id: &str, verdict: Verdict, input: &str) -> Action {
    Action::DecideAsk(DecideAsk {
        ask_id: ask_id.to_owned(),
        verdict: verdict.into(),
        input: input.to_owned(),
        ..DecideAsk::default()
    })
}

/// With what the user wrote.
pub fn decide_in_words(ask_id: &str, verdict: Verdict, input: &str) -> Result<Action, Refusal> {
    check_verdict_words(verdict, input)?;
    Ok(decide(ask_id, verdict, input))
}

/// Refuses what a command has already changed. It names the preview, so that no more is reverted than the user saw.
pub fn revert(
    ask_id: &str,
    reason: String,
    preview: Option<Changes>,
    takes_foreign: bool,
) -> Result<Action, Refusal> {
    check_size(&reason)?;
    let take = preview
        .as_ref()
        .filter(|_| takes_foreign)
        .map(foreign_paths)
        .unwrap_or_default();
    let basis = preview
        .and_then(|changes| changes.span)
        .unwrap_or_default()
        .before;
    Ok(Action::DecideAsk(DecideAsk {
        ask_id: ask_id.to_owned(),
        verdict: Verdict::Deny.into(),
        input: reason,
        basis,
        take,
    }))
}

/// The files of a preview that go back only if the user says so, because somebody else has changed them.
pub fn foreign_paths(preview: &Changes) -> Vec<String> {
    let theirs = preview.files.iter().filter(|file| file.is_foreign);
    theirs
        .flat_map(|file| [&file.path, &file.renamed_from])
        .filter(|path| !path.is_empty())
        .cloned()
        .collect()
}

/// The picked choices in the question's order, and then the user's own words, each on a line.
pub fn answer(question: &Question, picked: &[usize], own_words: &str) -> String {
    let labels = question
        .choices
        .iter()
        .enumerate()
        .filter(|(index, _)| picked.contains(index));
    let lines = labels
        .map(|(_, choice)| choice.label.trim())
        .chain([own_words.trim()]);
    lines
        .filter(|line| !line.is_empty())
        .collect::<Vec<&str>>()
        .join("\n")
}

/// Whether an amendment's paths, some of which stand for folders, include this file.
pub fn is_amended(paths: &[String], file: &str) -> bool {
    paths
        .iter()
        .any(|path| path == file || (path.ends_with('/') && file.starts_with(path)))
}

/// Spells out the characters that could make a command or a diff read differently from how it runs.
pub fn reveal(text: &str) -> String {
    let shown = |c: char| match c {
        '\n' | '\t' => c.to_string(),
        '\0'..='\u{1f}'
        | '\u{7f}'..='\u{a0}'
        | '\u{ad}'
        | '\u{61c}'
        | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{feff}'
        | '\u{e0000}'..='\u{e007f}' => format!("‹U+{:04X}›", u32::from(c)),
        c => c.to_string(),
    };
    text.chars().map(shown).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_needs_no_words_but_an_answer_does() {
        assert_eq!(
            decide_in_words("a", Verdict::Deny, ""),
            Ok(decide("a", Verdict::Deny, ""))
        );
        assert!(decide_in_words("a", Verdict::Answer, "").is_err());
    }

    #[test]
    fn nothing_in_a_command_is_invisible_or_turns_it_round() {
        assert_eq!(
            reveal("ls\r\u{202e}x\u{200b}\n\t中"),
            "ls‹U+000D›‹U+202E›x‹U+200B›\n\t中"
        );
    }
}
