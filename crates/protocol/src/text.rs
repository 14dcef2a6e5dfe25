//! Shortens, measures and cleans the text that messages carry.

/// Returns at most `limit` characters of `text`, followed by an ellipsis if any were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

/// Estimates the tokens in `text`: four characters to a token, and 0.7 tokens to a CJK character.
pub fn estimate_tokens(text: &str) -> usize {
    let hundredths = if text.is_ascii() {
        text.len() * 25
    } else {
        text.chars().map(|c| if is_cjk(c) { 70 } else { 25 }).sum()
    };
    hundredths.div_ceil(100)
}

/// Says whether `c` is Chinese, Japanese or Korean. Searches and estimates cannot rely on spaces
/// to set the words of those scripts apart.
pub fn is_cjk(c: char) -> bool {
    matches!(
        c,
        '\u{3040}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{323af}'
    )
}

/// Makes `text` safe to print. Line ends become LF, and U+FFFD replaces each character that could
/// control a terminal or reverse the text around it.
pub fn sanitize(text: &str) -> String {
    text.replace("\r\n", "\n")
        .chars()
        .map(|c| if is_unsafe_to_print(c) { '\u{fffd}' } else { c })
        .collect()
}

fn is_unsafe_to_print(c: char) -> bool {
    let controls_terminal = c.is_control() && c != '\n' && c != '\t';
    let changes_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    controls_terminal || changes_direction
}
