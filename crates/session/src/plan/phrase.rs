//! Typed approval. Only a whole message that is one of these phrases approves a plan.

use unicode_normalization::UnicodeNormalization;

#[rustfmt::skip]
const PHRASES: [&str; 27] = [
    "同意", "批准", "可以", "好", "好的", "行", "开始", "开始吧", "开始执行", "执行", "执行吧", "开干",
    "干吧", "去吧", "没问题",
    "ok", "okay", "yes", "yep", "y", "go", "go ahead", "do it", "proceed", "approve", "approved",
    "lgtm",
];

/// These may follow a phrase. Normalisation has already turned `，！～…` into ASCII. A question mark
/// is not among them, so "ok?" does not approve.
const TRAILING: [char; 6] = ['。', '.', ',', '!', '~', ' '];

pub(super) fn is_approval(text: &str) -> bool {
    let folded: String = text.nfkc().flat_map(char::to_lowercase).collect();
    let words: Vec<&str> = folded.split_whitespace().collect();
    PHRASES.contains(&words.join(" ").trim_end_matches(TRAILING))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_approve_however_they_are_typed() {
        for text in [
            "ok",
            " OK. ",
            "ＯＫ！",
            "Go   ahead…",
            "do\nit",
            "同意。",
            "好的～～",
            "LGTM !",
            "开始执行，",
        ] {
            assert!(is_approval(text), "{text}");
        }
    }

    #[test]
    fn anything_more_than_a_phrase_does_not_approve() {
        for text in [
            "ok?",
            "好？",
            "ok but not the tests",
            "No, change step 2 first",
            "不同意",
            "not ok",
            "...",
            "!ok",
        ] {
            assert!(!is_approval(text), "{text}");
        }
    }
}
