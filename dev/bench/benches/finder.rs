//! Times searches of 100,000 made-up messages in a database on disk, and of 100,000 made-up paths.
//! Words are as unevenly common as real ones, and each query is tried after every keystroke.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use countersign_bench::Table;
use fastrand::Rng;
use protocol::event::Kind;
use protocol::{Event, Replied};
use rusqlite::Connection;
use store::messages::{self, TABLES};
use workspace::best_paths;

/// There are this many messages, and this many paths.
const COUNT: usize = 100_000;
const MESSAGES_PER_SESSION: usize = 100;
const VOCABULARY: usize = 20_000;
const QUERIES: usize = 60;
/// This is in floors.
const BUDGET: f64 = 5.0;

/// A made-up language, which writes the same texts on every run.
struct Language {
    random: Rng,
    words: Vec<String>,
    separator: &'static str,
}

impl Language {
    fn english() -> Self {
        Self::new(" ", |random| {
            let letters = random.usize(2..10);
            (0..letters).map(|_| random.lowercase()).collect()
        })
    }

    fn chinese() -> Self {
        Self::new("", |random| {
            (0..2)
                .map(|_| random.char('\u{4e00}'..'\u{5a00}'))
                .collect()
        })
    }

    fn new(separator: &'static str, make_word: impl Fn(&mut Rng) -> String) -> Self {
        let mut random = Rng::with_seed(1);
        let words = (0..VOCABULARY).map(|_| make_word(&mut random)).collect();
        Self {
            random,
            words,
            separator,
        }
    }

    fn text(&mut self, length: usize) -> String {
        let mut chosen = Vec::new();
        for _ in 0..length {
            // A word is as common as the inverse of its rank, which is Zipf's law.
            let rank = (VOCABULARY as f64).powf(self.random.f64()) as usize;
            chosen.push(self.words[rank - 1].as_str());
        }
        chosen.join(self.separator)
    }
}

fn main() -> Result<ExitCode> {
    let mut table = Table::default();
    let mut english = Language::english();
    let mut chinese = Language::chinese();

    measure_messages(&mut table, &mut english, &mut chinese)?;
    measure_paths(&mut table, &mut english)?;
    Ok(table.exit_code())
}

/// Measures searching and deleting. A quarter of the messages and of the queries are Chinese.
fn measure_messages(
    table: &mut Table,
    english: &mut Language,
    chinese: &mut Language,
) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let connection = Connection::open(file.path())?;
    connection.execute_batch(&format!("{TABLES} BEGIN"))?;
    for index in 0..COUNT {
        let text = if index % 4 == 0 {
            chinese.text(60)
        } else {
            english.text(60)
        };
        let session_id = (index / MESSAGES_PER_SESSION).to_string();
        messages::add(&connection, &session_id, &reply_event(text))?;
    }
    connection.execute_batch("COMMIT")?;

    let mut queries = Vec::new();
    for index in 0..QUERIES {
        let query = if index % 4 == 0 {
            chinese.text(2)
        } else {
            english.text(3)
        };
        queries.push(query);
    }
    let mut times = time_each_keystroke(&queries, |query| {
        Ok(messages::search(&connection, query)?.len())
    })?;
    table.check_p99("Searching 100,000 messages of 60 words", &mut times, BUDGET);
    Ok(())
}

fn reply_event(text: String) -> Event {
    let replied = Replied {
        text,
        ..Replied::default()
    };
    Event {
        kind: Some(Kind::Replied(replied)),
        ..Event::default()
    }
}

fn measure_paths(table: &mut Table, english: &mut Language) -> Result<()> {
    let all_paths: Vec<String> = (0..COUNT)
        .map(|_| english.text(6).replace(' ', "/") + ".rs")
        .collect();

    // A query is every third letter of a path.
    let queries: Vec<String> = all_paths[..QUERIES]
        .iter()
        .map(|path| path.chars().step_by(3).take(10).collect())
        .collect();
    let mut times = time_each_keystroke(&queries, |query| Ok(best_paths(&all_paths, query).len()))?;
    table.check_p99("`@` over 100,000 listed paths", &mut times, BUDGET);
    Ok(())
}

/// Times a search for every prefix of every query. `search` returns its number of hits.
fn time_each_keystroke(
    queries: &[String],
    search: impl Fn(&str) -> Result<usize>,
) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    let mut answered = 0;
    for query in queries {
        let mut typed = String::new();
        for character in query.chars() {
            typed.push(character);

            let start = Instant::now();
            let hits = black_box(search(&typed)?);
            times.push(start.elapsed());

            if hits > 0 {
                answered += 1;
            }
        }
    }

    ensure!(
        answered > times.len() / 4,
        "Only {answered} of {} searches found something.",
        times.len()
    );
    Ok(times)
}
