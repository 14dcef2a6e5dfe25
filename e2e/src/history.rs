//! Long histories, written straight into the log, because having the model say them would take
//! minutes.

use std::fmt::Display;

use prost::Message;
use protocol::block::Content;
use protocol::event::Kind;
use protocol::{
    Block, Compacted, Detail, Event, InboxItem, Replied, Reply, RunEnded, RunStarted, StepStarted,
};
use rusqlite::{Connection, Transaction};
use serde_json::json;

use crate::host::Host;

/// A model's window would fill about this often.
const TURNS_PER_COMPACTION: usize = 100;

const SECTION: &str = include_str!("../fixtures/section.md");

/// Returns the word that ends the [`long_reply`] with this name, and that is nowhere else.
pub fn last_word(name: impl Display) -> String {
    format!("End{name}end")
}

/// Returns Markdown in sections of 640 bytes, each with a heading, a list, code and a table.
pub fn long_reply(name: impl Display, sections: usize) -> String {
    let mut reply = String::new();
    for number in 0..sections {
        reply += &SECTION.replace("NUMBER", &format!("{name}_{number}"));
    }
    reply + &last_word(name)
}

impl Host {
    /// Makes a session with this many messages, half of them replies, and returns its id. The last
    /// reply ends with `last_word(messages)`. This restarts the host.
    pub async fn long_session(&mut self, messages: usize) -> String {
        let id = self.create_session(json!({})).await;
        let session = self.call("session.get", json!({"sessionId": id})).await;
        self.kill().await;

        let mut database = Connection::open(self.data_dir().join("countersign.db")).unwrap();
        let mut log = LogWriter {
            transaction: database.transaction().unwrap(),
            session_id: &id,
            sequence: session["sequence"].as_i64().unwrap(),
        };
        for turn in 1..=messages / 2 {
            log.append_turn(turn);
        }
        log.commit();
        drop(database);

        self.restart().await;
        id
    }
}

/// Appends events to one session's log, while no host has the database open.
struct LogWriter<'a> {
    transaction: Transaction<'a>,
    session_id: &'a str,
    /// The sequence number of the last event.
    sequence: i64,
}

impl LogWriter<'_> {
    fn commit(self) {
        self.transaction.commit().unwrap();
    }

    /// Appends a whole run: the user's message, and the model's reply.
    fn append_turn(&mut self, turn: usize) {
        let item = InboxItem {
            id: format!("{}-{turn}", self.session_id),
            text: format!("Do step {turn}"),
            ..InboxItem::default()
        };
        self.append(Kind::ItemAdded(item.clone()));
        self.append(Kind::RunStarted(RunStarted::default()));
        let claimed_at = self.append(Kind::ItemClaimed(item));

        if turn % TURNS_PER_COMPACTION == TURNS_PER_COMPACTION / 2 {
            self.append_compaction(claimed_at);
        }
        self.append_reply(long_reply(turn * 2, 1));
        self.append(Kind::RunEnded(RunEnded::default()));
    }

    fn append_compaction(&mut self, kept_from: u64) {
        self.append(Kind::StepStarted(StepStarted::default()));
        self.append(Kind::Compacted(Compacted {
            kept_from,
            ..Compacted::default()
        }));
        self.attach_detail(Detail {
            output: "A summary.".to_owned(),
            ..Detail::default()
        });
    }

    fn append_reply(&mut self, text: String) {
        let reply = Reply {
            blocks: vec![Block::from(Content::Text(text.clone()))],
            ..Reply::default()
        };

        let step = self.append(Kind::StepStarted(StepStarted::default()));
        self.append(Kind::Replied(Replied {
            step,
            text,
            ..Replied::default()
        }));
        self.attach_detail(Detail {
            reply: Some(reply),
            ..Detail::default()
        });
    }

    /// Appends an event, and returns its sequence number.
    fn append(&mut self, kind: Kind) -> u64 {
        self.sequence += 1;
        let event = Event {
            sequence: self.sequence as u64,
            at: 1,
            kind: Some(kind),
            detail: None,
        };
        self.insert("events", event.encode_to_vec());
        event.sequence
    }

    /// Stores the detail of the last event.
    fn attach_detail(&self, detail: Detail) {
        self.insert("details", detail.encode_to_vec());
    }

    fn insert(&self, table: &str, body: Vec<u8>) {
        let sql = format!("INSERT INTO {table} VALUES (?, ?, ?)");
        let mut statement = self.transaction.prepare_cached(&sql).unwrap();
        statement
            .execute((self.session_id, self.sequence, body))
            .unwrap();
    }
}
