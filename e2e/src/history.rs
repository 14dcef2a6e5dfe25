//! Long histories, written straight into the log: having them said would take minutes.

use prost::Message;
use protocol::block::Content;
use protocol::event::Kind;
use protocol::{
    Block, Compacted, Detail, Event, InboxItem, Replied, Reply, RunEnded, RunStarted, StepStarted,
};
use serde_json::json;

use crate::host::Host;

/// As often as a model's window would fill.
const TURNS_A_COMPACTION: usize = 100;

/// Of the reply with this name. It is nowhere else.
pub fn last_word(name: impl std::fmt::Display) -> String {
    format!("End{name}end")
}

/// Markdown of 640 bytes a section, each with a heading, a list, code and a table.
pub fn long_reply(name: impl std::fmt::Display, sections: usize) -> String {
    let section = |number: usize| {
        include_str!("../fixtures/section.md").replace("NUMBER", &format!("{name}_{number}"))
    };
    (0..sections).map(section).collect::<String>() + &last_word(&name)
}

impl Host {
    /// A new session with this many messages, half of them replies. The last ends with `last_word(messages)`.
    /// It restarts the host.
    pub async fn long_session(&mut self, messages: usize) -> String {
        let id = self.call("session.create", json!({})).await["sessionId"]
            .as_str()
            .unwrap()
            .to_owned();
        let mut sequence = self.call("session.get", json!({"sessionId": id})).await["sequence"]
            .as_i64()
            .unwrap();
        self.kill().await;
        let mut database =
            rusqlite::Connection::open(self.data_dir().join("countersign.db")).unwrap();
        let transaction = database.transaction().unwrap();
        let mut append = |kind: Kind, detail: Option<Detail>| {
            sequence += 1;
            let event = Event {
                sequence: sequence as u64,
                at: 1,
                kind: Some(kind),
                detail: None,
            };
            for (table, body) in [
                ("events", Some(event.encode_to_vec())),
                ("details", detail.map(|it| it.encode_to_vec())),
            ] {
                let mut insert = transaction
                    .prepare_cached(&format!("INSERT INTO {table} VALUES (?, ?, ?)"))
                    .unwrap();
                body.map(|body| insert.execute((&id, sequence, body)).unwrap());
            }
            event.sequence
        };
        for turn in 1..=messages / 2 {
            let item = InboxItem {
                id: format!("{id}-{turn}"),
                text: format!("Do step {turn}"),
                ..InboxItem::default()
            };
            append(Kind::ItemAdded(item.clone()), None);
            append(Kind::RunStarted(RunStarted::default()), None);
            let kept_from = append(Kind::ItemClaimed(item), None);
            if turn % TURNS_A_COMPACTION == TURNS_A_COMPACTION / 2 {
                append(Kind::StepStarted(StepStarted::default()), None);
                let summary = Detail {
                    output: "A summary.".to_owned(),
                    ..Detail::default()
                };
                append(
                    Kind::Compacted(Compacted {
                        kept_from,
                        ..Compacted::default()
                    }),
                    Some(summary),
                );
            }
            let (step, text) = (
                append(Kind::StepStarted(StepStarted::default()), None),
                long_reply(turn * 2, 1),
            );
            let reply = Reply {
                blocks: vec![Block::from(Content::Text(text.clone()))],
                ..Reply::default()
            };
            let detail = Detail {
                reply: Some(reply),
                ..Detail::default()
            };
            append(
                Kind::Replied(Replied {
                    step,
                    text,
                    ..Replied::default()
                }),
                Some(detail),
            );
            append(Kind::RunEnded(RunEnded::default()), None);
        }
        transaction.commit().unwrap();
        drop(database);
        self.restart().await;
        id
    }
}
