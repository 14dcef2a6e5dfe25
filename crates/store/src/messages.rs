//! Full-text search of messages, in SQLite's FTS5. What the user types is never query syntax.
//!
//! Chinese has no spaces, so each character is indexed, and a word is searched as a phrase.

use protocol::event::Kind;
use protocol::{Event, Hit, is_cjk, sanitize, shorten};
use rusqlite::{Connection, Result};

/// The tables of the index. They are a migration of the database, so they never change.
pub const TABLES: &str = include_str!("../migrations/005_messages.sql");

/// A query is cut to this many characters and words.
const QUERY_CHARS: usize = 200;
const QUERY_WORDS: usize = 12;
const FORGOTTEN_AT_ONCE: usize = 1000;
const MAX_HITS: u32 = 50;
/// An excerpt has about this many characters on each side of what was found.
const CHARS_BEFORE: usize = 24;
const CHARS_AFTER: usize = 160;

/// Indexes an event, if it is a message, a reply, a plan or the user's words on a card.
pub fn add(connection: &Connection, session_id: &str, event: &Event) -> Result<()> {
    let text = searchable_text(event);
    if text.trim().is_empty() {
        return Ok(());
    }

    let id = connection
        .prepare_cached("INSERT INTO messages VALUES (NULL, ?, ?, ?)")?
        .insert((session_id, event.sequence as i64, text))?;
    connection
        .prepare_cached("INSERT INTO words (rowid, text) VALUES (?, ?)")?
        .execute((id, space_out_cjk(text)))?;
    Ok(())
}

/// Takes a session out of the index.
pub fn forget(connection: &Connection, session_id: &str) -> Result<()> {
    while forget_some(connection, session_id, FORGOTTEN_AT_ONCE)? == FORGOTTEN_AT_ONCE {}
    Ok(())
}

/// Takes up to `limit` of a session's messages out of the index. Returns how many there were.
pub fn forget_some(connection: &Connection, session_id: &str, limit: usize) -> Result<usize> {
    let messages: Vec<(i64, String)> = connection
        .prepare_cached("SELECT id, text FROM messages WHERE session_id = ? ORDER BY id LIMIT ?")?
        .query_map((session_id, limit as i64), |row| row.try_into())?
        .collect::<Result<_>>()?;

    // The index keeps no text, so it has to be told which words to take out.
    let mut unindex = connection
        .prepare_cached("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)")?;
    for (id, text) in &messages {
        unindex.execute((id, space_out_cjk(text)))?;
    }
    if let Some((last_id, _)) = messages.last() {
        connection
            .prepare_cached("DELETE FROM messages WHERE session_id = ? AND id <= ?")?
            .execute((session_id, last_id))?;
    }
    Ok(messages.len())
}

/// Finds the newest messages in which each word of `query` starts a word.
pub fn search(connection: &Connection, query: &str) -> Result<Vec<Hit>> {
    let query: String = query.chars().take(QUERY_CHARS).collect();
    let query = query.replace(char::is_control, " ");
    let words: Vec<&str> = query
        .split_whitespace()
        .map(|word| word.trim_matches(|character: char| !character.is_alphanumeric()))
        .filter(|word| !word.is_empty())
        .take(QUERY_WORDS)
        .collect();
    let Some(first_word) = words.first() else {
        return Ok(Vec::new());
    };

    let phrases: String = words.iter().copied().map(phrase).collect();
    let mut statement = connection.prepare_cached(
        "SELECT session_id, sequence, text FROM messages
         WHERE id IN (SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?)
         ORDER BY id DESC",
    )?;
    let hits = statement.query_map((phrases, MAX_HITS), |row| {
        let sequence: i64 = row.get(1)?;
        let text: String = row.get(2)?;
        Ok(Hit {
            session_id: row.get(0)?,
            sequence: sequence as u64,
            ..excerpt(&text, first_word)
        })
    })?;
    hits.collect()
}

fn searchable_text(event: &Event) -> &str {
    match &event.kind {
        Some(Kind::ItemClaimed(item)) if item.is_from_user() => &item.text,
        Some(Kind::Replied(replied)) => &replied.text,
        Some(Kind::PlanProposed(plan)) if plan.from_step == 0 => &plan.markdown,
        Some(Kind::PlanMarked(marked)) => &marked.input,
        Some(Kind::AskSettled(settled)) => &settled.input,
        _ => "",
    }
}

/// Quotes a word for FTS5. It matches as a prefix, unless it ends in a CJK character.
fn phrase(word: &str) -> String {
    let quoted = space_out_cjk(word).replace('"', " ");
    let wildcard = if word.ends_with(is_cjk) { "" } else { "*" };
    format!("\"{quoted}\"{wildcard} ")
}

/// Puts spaces around each CJK character, so that the index takes it for a word.
fn space_out_cjk(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        if is_cjk(character) {
            spaced.extend([' ', character, ' ']);
        } else {
            spaced.push(character);
        }
    }
    spaced
}

/// Cuts `text` down to the first occurrence of `word` and its surroundings, or else to its start.
fn excerpt(text: &str, word: &str) -> Hit {
    // Only ASCII keeps its length when its case changes.
    let found = match text.to_ascii_lowercase().find(&word.to_ascii_lowercase()) {
        Some(start) => start..start + word.len(),
        None => 0..0,
    };
    let excerpt_start = text[..found.start]
        .char_indices()
        .nth_back(CHARS_BEFORE)
        .map_or(0, |(index, _)| index);
    let ellipsis = if excerpt_start > 0 { "…" } else { "" };

    Hit {
        before: format!("{ellipsis}{}", one_line(&text[excerpt_start..found.start])),
        after: one_line(&shorten(&text[found.end..], CHARS_AFTER)),
        found: one_line(&text[found]),
        ..Hit::default()
    }
}

fn one_line(text: &str) -> String {
    sanitize(text).replace(['\n', '\t'], " ")
}

#[cfg(test)]
mod tests {
    use protocol::Replied;

    use super::*;

    /// Indexes each text as a reply in a session of its own. Its position is its sequence.
    fn index_of(texts: &[&str]) -> Connection {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(TABLES).unwrap();
        for (position, text) in texts.iter().enumerate() {
            let replied = Replied {
                text: text.to_string(),
                ..Replied::default()
            };
            let event = Event {
                sequence: position as u64,
                kind: Some(Kind::Replied(replied)),
                ..Event::default()
            };
            add(&connection, &format!("s{position}"), &event).unwrap();
        }
        connection
    }

    fn found(connection: &Connection, query: &str) -> Vec<u64> {
        let hits = search(connection, query).unwrap();
        hits.iter().map(|hit| hit.sequence).collect()
    }

    fn has_raw_bytes(connection: &Connection, text: &str) -> bool {
        connection
            .prepare("SELECT 1 FROM words_data WHERE instr(block, CAST(? AS BLOB))")
            .unwrap()
            .exists([text])
            .unwrap()
    }

    #[test]
    fn words_are_found_in_any_case_and_in_chinese() {
        let index = index_of(&[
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
        assert_eq!(hit.before, "The ");
        assert_eq!(hit.found, "Rate");
        assert_eq!(hit.after, " limiter, café");
    }

    #[test]
    fn what_is_typed_is_never_syntax() {
        let index = index_of(&["this OR that", "this alone", "text: NEAR(a b)"]);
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
        let index = index_of(&["secret one", "secret zeppelin"]);
        assert!(has_raw_bytes(&index, "eppelin"));

        forget(&index, "s1").unwrap();
        assert_eq!(found(&index, "secret"), [0]);
        assert!(!has_raw_bytes(&index, "eppelin"));
    }
}
