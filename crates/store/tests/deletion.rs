//! Deleting sessions whose rows are mixed with those of others, while the others go on.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use countersign_store::{CommandRecords, Commit, Details, Store, StoredReceipt, StoredSummary};
use fastrand::Rng;
use protocol::event::Kind;
use protocol::{Event, Receipt, Replied, SessionSummary};
use tempfile::TempDir;

/// The log of a session whose text is one word that no other session has.
struct Log {
    id: String,
    word: String,
    length: u64,
}

impl Log {
    fn new(number: u8) -> Self {
        let letter = char::from(b'a' + number);
        Self {
            id: format!("session-{number}"),
            word: format!("zq{letter}xj{letter}vk{letter}"),
            length: 0,
        }
    }

    async fn add_replies(&mut self, store: &Store, count: usize, random: &mut Rng) {
        let mut events = Vec::new();
        for _ in 0..count {
            self.length += 1;
            let words = random.choice([3, 10, 30, 150, 1000]).unwrap();
            let replied = Replied {
                text: format!("{} ", self.word).repeat(words),
                ..Replied::default()
            };
            events.push(Event {
                sequence: self.length,
                kind: Some(Kind::Replied(replied)),
                ..Event::default()
            });
        }
        let summary = SessionSummary {
            session_id: self.id.clone(),
            title: self.word.clone(),
            ..SessionSummary::default()
        };
        let commit = Commit {
            session_id: self.id.parse().unwrap(),
            workspace: "/w".to_owned(),
            events,
            summary: Some(StoredSummary {
                summary,
                is_active: false,
            }),
            saved_state: Some(self.word.repeat(random.usize(1..900)).into()),
            records: CommandRecords::default(),
        };
        store.commit(commit, |_| {}).await.unwrap();
    }

    async fn delete(&self, store: &Store) {
        let receipt = StoredReceipt {
            digest: Vec::new(),
            receipt: Receipt {
                command_id: format!("delete-{}", self.id),
                ..Receipt::default()
            },
        };
        let id = self.id.parse().unwrap();
        store.delete_session(id, receipt).await.unwrap();
    }

    async fn stored_length(&self, store: &Store) -> u64 {
        let id = self.id.parse().unwrap();
        let events = store.events(&id, 0..u64::MAX, Details::With).await;
        events.unwrap().len() as u64
    }

    fn is_anywhere_in(&self, folder: &Path) -> bool {
        fs::read_dir(folder).unwrap().any(|file| {
            let bytes = fs::read(file.unwrap().path()).unwrap();
            String::from_utf8_lossy(&bytes).contains(&self.word)
        })
    }
}

#[tokio::test]
async fn no_byte_of_a_deleted_session_is_left_and_no_commit_made_meanwhile_is_lost() {
    let folder = TempDir::new().unwrap();
    let store = Store::open(&folder.path().join("test.db")).unwrap();
    let mut random = Rng::with_seed(1);
    let mut logs: Vec<Log> = (0..12).map(Log::new).collect();
    for _ in 0..600 {
        let log = &mut logs[random.usize(..12)];
        log.add_replies(&store, 2, &mut random).await;
    }

    let mut busy = Log::new(12);
    while let Some(log) = logs.pop() {
        assert!(log.is_anywhere_in(folder.path()));
        log.delete(&store).await;
        let scrub = tokio::spawn({
            let store = store.clone();
            async move { store.scrub().await }
        });
        while !scrub.is_finished() {
            busy.add_replies(&store, 1, &mut random).await;
        }
        scrub.await.unwrap().unwrap();
        busy.add_replies(&store, 1, &mut random).await;

        assert!(!log.is_anywhere_in(folder.path()), "{}", log.id);
        store.verify().await.unwrap();
        for kept in logs.iter().chain([&busy]) {
            assert_eq!(kept.stored_length(&store).await, kept.length);
        }
    }
}

#[tokio::test]
async fn a_long_session_that_a_crash_left_half_deleted_is_unseen_and_goes_at_the_next_start() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("test.db");
    let store = Store::open(&path).unwrap();
    let mut log = Log::new(0);
    log.add_replies(&store, 600, &mut Rng::with_seed(2)).await;
    assert!(!store.search(log.word.clone()).await.unwrap().is_empty());

    log.delete(&store).await;
    assert_eq!(store.summaries().await.unwrap(), []);
    assert_eq!(store.search(log.word.clone()).await.unwrap(), []);
    drop(store);
    assert!(log.is_anywhere_in(folder.path()));

    let store = Store::open(&path).unwrap();
    store.scrub().await.unwrap();
    assert_eq!(log.stored_length(&store).await, 0);
    assert!(!log.is_anywhere_in(folder.path()));
}

#[tokio::test]
async fn a_backup_that_is_reading_delays_the_scrub_but_no_commit() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("test.db");
    let store = Store::open(&path).unwrap();
    let mut random = Rng::with_seed(3);
    let mut log = Log::new(0);
    log.add_replies(&store, 5, &mut random).await;

    let backup = rusqlite::Connection::open(&path).unwrap();
    backup.execute_batch("BEGIN").unwrap();
    let count = || backup.query_row("SELECT count(*) FROM events", [], |row| row.get(0));
    assert_eq!(count(), Ok(5));

    log.delete(&store).await;
    let scrub = tokio::spawn({
        let store = store.clone();
        async move { store.scrub().await }
    });
    Log::new(1).add_replies(&store, 1, &mut random).await;
    assert_eq!(count(), Ok(5));
    assert!(!scrub.is_finished());

    drop(backup);
    scrub.await.unwrap().unwrap();
    assert!(!log.is_anywhere_in(folder.path()));
}
