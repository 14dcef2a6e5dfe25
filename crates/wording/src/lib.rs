//! The host speaks English, to scripts, to its log and to apps of any age. `zh.json` has each of its messages in Chinese,
//! keyed by the English format string, with `{0}`, `{1}`… for the values. [`say!`] and [`phrase!`] fail the build
//! for a message that is not there.
//!
//! This crate is internal, and its interface may change in any release.

const CHINESE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/zh.rs"));
/// A value may be a message too, as a cause is.
const DEPTH: usize = 3;

/// A fixed message for the user.
#[macro_export]
macro_rules! phrase {
    ($text:literal) => {{
        const {
            assert!(
                $crate::is_known($text),
                "crates/wording/zh.json lacks this message"
            )
        };
        $text
    }};
}

/// `format!`, for a message to the user.
#[macro_export]
macro_rules! say {
    ($text:literal $(, $value:expr)* $(,)?) => {{
        $crate::phrase!($text);
        format!($text $(, $value)*)
    }};
}

pub const fn is_known(text: &str) -> bool {
    let mut index = 0;
    while index < CHINESE.len() && !CHINESE[index].0.eq_ignore_ascii_case(text) {
        index += 1;
    }
    index < CHINESE.len()
}

/// What is not the host's own, such as a provider's or the system's words, stays as it is.
pub fn in_chinese(message: &str) -> String {
    translate(message, DEPTH)
}

fn translate(message: &str, depth: usize) -> String {
    let fitting = CHINESE
        .iter()
        .filter(|_| depth > 0)
        .filter_map(|(english, chinese)| Some((values(english, message)?, chinese)));
    // The format that leaves the least to its values is the one that was used.
    let Some((values, chinese)) =
        fitting.min_by_key(|(values, _)| values.iter().map(|value| value.len()).sum::<usize>())
    else {
        return message.to_owned();
    };
    let piece = |piece: &str| match piece.split_once('}') {
        Some((index, text)) => {
            translate(
                index
                    .parse()
                    .ok()
                    .and_then(|index: usize| values.get(index))
                    .unwrap_or(&""),
                depth - 1,
            ) + text
        }
        None => piece.to_owned(),
    };
    chinese.split('{').map(piece).collect()
}

/// What took the place of each `{…}`, if `message` came from `format`.
fn values<'a>(format: &str, message: &'a str) -> Option<Vec<&'a str>> {
    let mut texts = format
        .split('{')
        .map(|piece| piece.split_once('}').map_or(piece, |(_, text)| text))
        .peekable();
    let (mut rest, mut values) = (message.strip_prefix(texts.next()?)?, Vec::new());
    while let Some(text) = texts.next() {
        let (value, after) = match texts.peek() {
            None => (rest.strip_suffix(text)?, ""),
            // An empty last value may have taken the space before it along.
            Some(_) => rest
                .split_once(text)
                .or_else(|| Some((rest.strip_suffix(text.trim_end())?, "")))?,
        };
        values.push(value);
        rest = after;
    }
    rest.is_empty().then_some(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_message_is_found_again_from_its_english() {
        for (english, chinese) in CHINESE {
            let pieces = english.split('{').enumerate();
            let filled = pieces.map(|(index, piece)| {
                piece
                    .split_once('}')
                    .map_or(piece.to_owned(), |(_, text)| format!("<{index}>{text}"))
            });
            let expected = (0..5).fold(chinese.to_string(), |text, index| {
                text.replace(&format!("{{{index}}}"), &format!("<{}>", index + 1))
            });
            assert_eq!(in_chinese(&filled.collect::<String>()), expected);
        }
    }

    #[test]
    fn a_cause_is_translated_and_other_words_are_kept() {
        assert_eq!(
            in_chinese("/a{0} cannot be a workspace: it is not a folder."),
            "/a{0} 不能用作工作区：它不是文件夹。"
        );
        assert_eq!(in_chinese("Overloaded"), "Overloaded");
    }
}
