//! The domains that this machine has allowed, and what an upgrade makes of stored grants.

#![allow(clippy::unwrap_used)]

use std::fs;

use countersign_store::{CommandRecords, Commit, LogCopy, Store, StoredReceipt};
use prost::Message;
use protocol::ask::About;
use protocol::event::Kind;
use protocol::{
    AccessRecord, AmendmentRequest, Approval, Ask, AskSettled, Contract, Event, GatewayMarker,
    Grant, GrantKind, HeldConnection, PlanMarked, PlanStatus, Receipt, Uses, Verdict,
};
use rusqlite::Connection;
use tempfile::TempDir;

const FORMAT_6: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../e2e/fixtures/stored-6/countersign.db"
);

/// The log of one session.
struct Log {
    store: Store,
    id: &'static str,
    sequence: u64,
}

impl Log {
    fn new(store: &Store, id: &'static str) -> Self {
        Self {
            store: store.clone(),
            id,
            sequence: 0,
        }
    }

    async fn commit(&mut self, kinds: Vec<Kind>) {
        self.commit_with(kinds, CommandRecords::default()).await;
    }

    async fn commit_with(&mut self, kinds: Vec<Kind>, records: CommandRecords) {
        let mut events = Vec::new();
        for kind in kinds {
            self.sequence += 1;
            events.push(Event {
                sequence: self.sequence,
                kind: Some(kind),
                ..Event::default()
            });
        }
        let commit = Commit {
            session_id: self.id.parse().unwrap(),
            workspace: "/w".to_owned(),
            events,
            summary: None,
            saved_state: None,
            records,
        };
        self.store.commit(commit, |_| {}).await.unwrap();
    }

    async fn approve_plan(&mut self, domains: &[&str]) {
        let marked = PlanMarked {
            marker: Some(GatewayMarker::new("plan", PlanStatus::Approved)),
            ..PlanMarked::default()
        };
        self.commit(vec![Kind::PlanMarked(marked), contract(domains)])
            .await;
    }

    /// Opens a card, and returns the event that settles it.
    async fn ask(&mut self, approval: Approval, verdict: Verdict) -> Kind {
        let id = format!("{}-{}", self.id, self.sequence + 1);
        let marker = Some(GatewayMarker::new(id, PlanStatus::Pending));
        let mut settled = AskSettled {
            marker: marker.clone(),
            verdict: verdict.into(),
            ..AskSettled::default()
        };
        if verdict == Verdict::AllowAlways {
            settled.granted.clone_from(&approval.grants);
        }

        let ask = Ask {
            marker,
            about: Some(About::Approval(approval)),
            ..Ask::default()
        };
        self.commit(vec![Kind::Asked(ask)]).await;
        Kind::AskSettled(settled)
    }

    async fn decide_connection(&mut self, domain: &str, verdict: Verdict) {
        let approval = Approval {
            grants: vec![Grant::new(GrantKind::CommandDomain, domain)],
            connection: Some(HeldConnection {
                domain: domain.to_owned(),
                ..HeldConnection::default()
            }),
            ..Approval::default()
        };
        let settled = self.ask(approval, verdict).await;
        self.commit(vec![settled]).await;
    }
}

fn uses(domains: &[&str]) -> Option<Uses> {
    Some(Uses {
        domains: domains.iter().map(|domain| domain.to_string()).collect(),
        ..Uses::default()
    })
}

fn contract(granted: &[&str]) -> Kind {
    Kind::ContractSet(Contract {
        access: Some(AccessRecord {
            granted: uses(granted),
            ..AccessRecord::default()
        }),
        ..Contract::default()
    })
}

fn open(folder: &TempDir) -> Store {
    Store::open(&folder.path().join("test.db")).unwrap()
}

async fn known(store: &Store) -> Vec<String> {
    store.known_domains().await.unwrap()
}

#[tokio::test]
async fn an_upgrade_turns_the_whole_network_into_any_domain_and_knows_the_stored_domains() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("test.db");
    fs::write(&path, fs::read(FORMAT_6).unwrap()).unwrap();
    let network = Grant::new(GrantKind::Network, "");
    let fetch = Grant::new(GrantKind::Domain, "example.org");
    let old = Connection::open(&path).unwrap();
    old.execute("DELETE FROM grants", []).unwrap();
    for (workspace, grant) in [
        ("/a", &network),
        ("/a", &Grant::new(GrantKind::Network, "again")),
        ("/a", &fetch),
        ("/b", &fetch),
        ("/c", &network),
    ] {
        let row = (workspace, grant.encode_to_vec());
        old.execute("INSERT INTO grants VALUES (?, ?)", row)
            .unwrap();
    }
    drop(old);

    let store = open(&folder);

    let any_domain = Grant::new(GrantKind::CommandDomain, "*");
    let workspaces = store.grants().await.unwrap().into_iter();
    assert_eq!(
        Vec::from_iter(workspaces.map(|workspace| workspace.grants)),
        [
            vec![any_domain.clone(), fetch.clone()],
            vec![fetch],
            vec![any_domain],
        ]
    );
    assert_eq!(known(&store).await, ["example.org"]);
}

#[tokio::test]
async fn the_fifty_domains_that_were_allowed_last_are_known_newest_first() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    let domains = Vec::from_iter((0..60).map(|number| format!("{number}.test")));
    let domains = Vec::from_iter(domains.iter().map(String::as_str));

    Log::new(&store, "one").approve_plan(&domains).await;
    let mut other = Log::new(&store, "two");
    other.approve_plan(&["58.test", "*"]).await;

    let known = known(&store).await;
    assert_eq!(known.len(), 50);
    assert_eq!(known[..3], ["58.test", "59.test", "57.test"]);
}

#[tokio::test]
async fn a_card_counts_only_if_it_was_allowed() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    let mut log = Log::new(&store, "one");

    for (domain, verdict) in [
        ("once.test", Verdict::AllowOnce),
        ("denied.test", Verdict::Deny),
        ("plan.test", Verdict::AllowForPlan),
        ("withdrawn.test", Verdict::Unspecified),
    ] {
        log.decide_connection(domain, verdict).await;
    }

    assert_eq!(known(&store).await, ["plan.test", "once.test"]);
}

#[tokio::test]
async fn an_amendment_counts_only_for_what_it_was_granted() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    let mut log = Log::new(&store, "one");
    let approval = Approval {
        request: Some(AmendmentRequest {
            uses: uses(&["granted.test", "listed.test"]),
            ..AmendmentRequest::default()
        }),
        ..Approval::default()
    };

    let settled = log.ask(approval, Verdict::AllowOnce).await;
    log.commit(vec![settled, contract(&["earlier.test", "granted.test"])])
        .await;

    assert_eq!(known(&store).await, ["granted.test"]);
}

#[tokio::test]
async fn a_revoked_domain_comes_back_neither_with_its_contract_nor_with_a_fork() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    let mut log = Log::new(&store, "one");
    log.commit(vec![contract(&[])]).await;
    log.approve_plan(&["example.org"]).await;
    let mut fork = Log::new(&store, "fork");
    fork.sequence = log.sequence;

    let grant = Grant::new(GrantKind::CommandDomain, "example.org");
    log.commit(vec![Kind::Revoked(grant)]).await;
    log.commit(vec![contract(&["example.org"])]).await;
    let records = CommandRecords {
        log_copy: Some(LogCopy {
            source_id: log.id.to_owned(),
            first_event: Event {
                sequence: 1,
                ..Event::default()
            },
            last_sequence: fork.sequence,
            attachment_ids: Vec::new(),
        }),
        ..CommandRecords::default()
    };
    fork.commit_with(vec![contract(&["example.org"])], records)
        .await;

    assert!(known(&store).await.is_empty());
}

#[tokio::test]
async fn deleting_a_session_leaves_no_trace_of_the_domains_that_only_it_allowed() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    let mut log = Log::new(&store, "one");
    Log::new(&store, "two").approve_plan(&["shared.test"]).await;
    log.approve_plan(&["secret.test", "shared.test"]).await;
    log.decide_connection("always.test", Verdict::AllowAlways)
        .await;

    let receipt = StoredReceipt {
        digest: Vec::new(),
        receipt: Receipt::default(),
    };
    let id = log.id.parse().unwrap();
    store.delete_session(id, receipt).await.unwrap();
    store.scrub().await.unwrap();

    assert_eq!(known(&store).await, ["always.test", "shared.test"]);
    for file in fs::read_dir(folder.path()).unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("secret.test"));
    }
}
