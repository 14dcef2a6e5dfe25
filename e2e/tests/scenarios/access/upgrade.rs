//! What becomes of the whole network that an earlier release let a workspace's commands have.

use countersign_e2e::{Internet, in_repository};
use prost::Message;
use protocol::{Grant, GrantKind};

use super::{OTHER, PACKAGES, curl, curl_by_tunnel, web_fetch};
use crate::trust::test_bed::{TestBed, orders, run};

#[tokio::test]
async fn a_stored_grant_of_the_network_lets_commands_reach_every_public_domain() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let mut bed = TestBed::with("true").await;
    bed.host.kill().await;
    let stored = in_repository("e2e/fixtures/stored-6/countersign.db");
    bed.shell(&format!(
        "rm ~/data/countersign.db*; cp '{}' ~/data",
        stored.display()
    ));
    let grant = Grant {
        kind: GrantKind::Network.into(),
        ..Grant::default()
    };
    let row = (bed.workspace.to_str(), grant.encode_to_vec());
    rusqlite::Connection::open(bed.data_dir().join("countersign.db"))
        .unwrap()
        .execute("INSERT INTO grants VALUES (?, ?)", row)
        .unwrap();
    bed.host.restart().await;
    let work = [
        run(&curl(PACKAGES)),
        run(&curl_by_tunnel(OTHER)),
        run(&curl("intranet.example.org")),
        run(&curl("127.0.0.1")),
        web_fetch("packages.example.org/never"),
    ];

    let id = bed.start_session(&orders(&work)).await;

    bed.until_card(&id, "tool", "WebFetch").await;
    assert_eq!(
        internet.visits(),
        ["packages.example.org/", "other.example.org/"]
    );
}
