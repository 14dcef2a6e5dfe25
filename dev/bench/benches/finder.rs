//! Searches 100,000 made-up messages in a database on disk, and 100,000 made-up paths. Words are as unevenly common as real
//! ones, and each query is tried after every keystroke.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use countersign_bench::Table;
use fastrand::Rng;
use finder::{TABLES, messages, paths};
use protocol::event::Kind;
use protocol::{Event, Replied};
use rusqlite::Connection;

const COUNT: usize = 100_000;
const QUERIES: usize = 60;
const BUDGET: Duration = Duration::from_millis(50);

struct Language {
    random: Rng,
    words: Vec<String>,
    separator: &'static str,
}

impl Language {
    fn new(separator: &'static str, word: impl Fn(&mut Rng) -> String) -> Self {
        let mut random = Rng::with_seed(1);
        Self {
            words: (0..20_000).map(|_| word(&mut random)).collect(),
            random,
            separator,
        }
    }

    fn text(&mut self, words: usize) -> String {
        let words = (0..words)
            .map(|_| self.words[20_000_f64.powf(self.random.f64()) as usize - 1].as_str());
        words.collect::<Vec<&str>>().join(self.separator)
    }
}

fn main() -> Result<ExitCode> {
    let mut table = Table::default();
    let mut english = Language::new(" ", |random| {
        (0..random.usize(2..10))
            .map(|_| random.lowercase())
            .collect()
    });
    let mut chinese = Language::new("", |random| {
        (0..2)
            .map(|_| random.char('\u{4e00}'..'\u{5a00}'))
            .collect()
    });
    let file = tempfile::NamedTempFile::new()?;
    let connection = Connection::open(file.path())?;
    connection.execute_batch(&format!("{TABLES} BEGIN"))?;
    for index in 0..COUNT {
        let text = if index % 4 == 0 {
            chinese.text(60)
        } else {
            english.text(60)
        };
        let event = Event {
            kind: Some(Kind::Replied(Replied {
                text,
                ..Replied::default()
            })),
            ..Event::default()
        };
        messages::add(&connection, &(index / 100).to_string(), &event)?;
    }
    connection.execute_batch("COMMIT")?;
    let queries = (0..QUERIES)
        .map(|index| {
            if index % 4 == 0 {
                chinese.text(2)
            } else {
                english.text(3)
            }
        })
        .collect();
    let mut times = measure(queries, |query| {
        Ok(messages::search(&connection, query)?.len())
    })?;
    table.check_p99("Searching 100,000 messages of 60 words", &mut times, BUDGET);
    let start = Instant::now();
    connection.execute_batch("BEGIN")?;
    messages::forget(&connection, "7")?;
    connection.execute_batch("COMMIT; VACUUM")?;
    let (time, megabytes) = (start.elapsed(), file.path().metadata()?.len() >> 20);
    table.note(
        "Deleting 100 of them",
        format!("{time:.1?}, to rewrite {megabytes} MB"),
    );

    let all: Vec<String> = (0..COUNT)
        .map(|_| english.text(6).replace(' ', "/") + ".rs")
        .collect();
    let queries = all
        .iter()
        .take(QUERIES)
        .map(|path| path.chars().step_by(3).take(10).collect())
        .collect();
    let mut times = measure(queries, |query| Ok(paths::best(&all, query).len()))?;
    table.check_p99("`@` over 100,000 listed paths", &mut times, BUDGET);
    Ok(table.verdict())
}

fn measure(queries: Vec<String>, search: impl Fn(&str) -> Result<usize>) -> Result<Vec<Duration>> {
    let (mut times, mut answered) = (Vec::new(), 0);
    for typed in queries.iter().flat_map(|query| {
        query
            .char_indices()
            .map(|(index, c)| &query[..index + c.len_utf8()])
    }) {
        let start = Instant::now();
        answered += usize::from(black_box(search(typed)?) > 0);
        times.push(start.elapsed());
    }
    anyhow::ensure!(
        answered > times.len() / 4,
        "Only {answered} of {} searches found something.",
        times.len()
    );
    Ok(times)
}
