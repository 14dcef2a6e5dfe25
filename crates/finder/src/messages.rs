//! Full-text search, in SQLite's FTS5. Chinese has no spaces, so each character is indexed and a word is searched as a phrase.

use protocol::event::Kind;
use protocol::{Event, Hit, is_cjk, sanitize, shorten};
use rusqlite::{Connection, Result};

use crate::QUERY_CHARS;

const HITS: u32 = 50;
const WORDS: usize = 12;
const CHARS_BEFORE: usize = 24;
const CHARS_AFTER: usize = 160;

pub fn add(connection: &Connection, session_id: &str, event: &Event) -> Result<()> {
    let text = match &event.kind {
        Some(Kind::ItemClaimed(item)) if item.is_from_user() => &item.text,
        Some(Kind::Replied(replied)) => &replied.text,
        Some(Kind::PlanProposed(plan)) if plan.from_step == 0 => &plan.markdown,
        Some(Kind::PlanMarked(marked)) => &marked.input,
        Some(Kind::AskSettled(settled)) => &settled.input,
        _ => "",
    };
    if !text.trim().is_empty() {
        let id = connection
            .prepare_cached("INSERT INTO messages VALUES (NULL, ?, ?, ?)")?
            .insert((session_id, event.sequence as i64, text))?;
        connection
            .prepare_cached("INSERT INTO words (rowid, text) VALUES (?, ?)")?
            .execute((id, spaced(text)))?;
    }
    Ok(())
}

/// The index keeps no text, so it has to be told which words to take out.
pub fn forget(connection: &Connection, session_id: &str) -> Result<()> {
    let mut unindex =
        connection.prepare("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)")?;
    let mut own =
        connection.prepare("SELECT id, text FROM messages WHERE session_id = ? ORDER BY id")?;
    let mut rows = own.query([session_id])?;
    while let Some(row) = rows.next()? {
        unindex.execute((row.get::<_, i64>(0)?, spaced(&row.get::<_, String>(1)?)))?;
    }
    connection
        .execute("DELETE FROM messages WHERE session_id = ?", [session_id])
        .map(drop)
}

/// The newest messages in which each word of `query` starts a word.
pub fn search(connection: &Connection, query: &str) -> Result<Vec<Hit>> {
    let query: String = query
        .chars()
        .take(QUERY_CHARS)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    let words = query
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).take(WORDS).collect();
    let Some(first) = words.first() else {
        return Ok(Vec::new());
    };
    let phrase = |word: &&str| {
        format!(
            "\"{}\"{} ",
            spaced(word).replace('"', " "),
            if word.ends_with(is_cjk) { "" } else { "*" }
        )
    };
    let mut statement = connection.prepare_cached(
        "SELECT session_id, sequence, text FROM messages
         WHERE id IN (SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?) ORDER BY id DESC",
    )?;
    let hits = statement.query_map(
        (words.iter().map(phrase).collect::<String>(), HITS),
        |row| {
            Ok(Hit {
                session_id: row.get(0)?,
                sequence: row.get::<_, i64>(1)? as u64,
                ..excerpt(&row.get::<_, String>(2)?, first)
            })
        },
    )?;
    hits.collect()
}

fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    text.chars().for_each(|c| {
        if is_cjk(c) {
            spaced.extend([' ', c, ' '])
        } else {
            spaced.push(c)
        }
    });
    spaced
}

fn excerpt(text: &str, word: &str) -> Hit {
    // Only ASCII keeps its length when its case changes.
    let (start, length) = text
        .to_ascii_lowercase()
        .find(&word.to_ascii_lowercase())
        .map_or((0, 0), |start| (start, word.len()));
    let from = text[..start]
        .char_indices()
        .nth_back(CHARS_BEFORE)
        .map_or(0, |(index, _)| index);
    let line = |text: &str| sanitize(text).replace(['\n', '\t'], " ");
    Hit {
        before: format!(
            "{}{}",
            if from > 0 { "…" } else { "" },
            line(&text[from..start])
        ),
        found: line(&text[start..start + length]),
        after: line(&shorten(&text[start + length..], CHARS_AFTER)),
        ..Hit::default()
    }
}

#[cfg(test)]
mod tests {
    use protocol::Replied;

    use super::*;

    fn indexed(texts: &[&str]) -> Connection {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(crate::TABLES).unwrap();
        for (index, text) in texts.iter().enumerate() {
            let kind = Some(Kind::Replied(Replied {
                text: text.to_string(),
                ..Replied::default()
            }));
            add(
                &connection,
                &format!("s{index}"),
                &Event {
                    sequence: index as u64,
                    kind,
                    ..Event::default()
                },
            )
            .unwrap();
        }
        connection
    }

    fn found(connection: &Connection, query: &str) -> Vec<u64> {
        search(connection, query)
            .unwrap()
            .iter()
            .map(|hit| hit.sequence)
            .collect()
    }

    #[test]
    fn words_are_found_in_any_case_and_in_chinese() {
        let index = indexed(&[
            "给API加上限流器。",
            "The Rate limiter, café",
            "流量限制 and rate_limit.rs",
        ]);
        for (query, expected) in [
            ("限流", &[0][..]),
            ("流", &[2, 0]),
            ("api加上", &[0]),
            ("LIMIT rate", &[2, 1]),
            ("cafe", &[1]),
            ("limit.rs 流量", &[2]),
            ("imit", &[]),
        ] {
            assert_eq!(found(&index, query), expected, "{query}");
        }
        let hit = search(&index, "rate").unwrap().remove(1);
        assert_eq!(
            [hit.before, hit.found, hit.after],
            ["The ", "Rate", " limiter, café"]
        );
    }

    #[test]
    fn what_is_typed_is_never_syntax() {
        let index = indexed(&["this OR that", "this alone", "text: NEAR(a b)"]);
        for (query, expected) in [
            ("this OR that", &[0][..]),
            ("this NOT", &[]),
            ("\"this", &[1, 0]),
            ("text:NEAR(a", &[2]),
            ("* ^ \" \0 ' --", &[]),
            ("a\"b", &[2]),
            ("", &[]),
        ] {
            assert_eq!(found(&index, query), expected, "{query}");
        }
    }

    #[test]
    fn a_forgotten_session_leaves_no_word_in_the_index() {
        let index = indexed(&["secret one", "secret zeppelin"]);
        let has_word = || {
            index
                .prepare("SELECT 1 FROM words_data WHERE instr(block, CAST('eppelin' AS BLOB))")
                .unwrap()
                .exists([])
                .unwrap()
        };
        assert!(has_word());
        forget(&index, "s1").unwrap();
        assert_eq!((found(&index, "secret"), has_word()), (vec![0], false));
    }
}
