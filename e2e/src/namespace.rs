//! A network of two machines, which needs no privileges: the test's, and a host's that takes no inbound connection.

use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::process::Child;

use crate::tool;

const INSIDE: &str = "COUNTERSIGN_IN_NAMESPACE";

/// The host's machine.
pub struct Namespace(Child);

impl Namespace {
    /// The test's address, as the host sees it.
    pub const OUTSIDE: &str = "10.77.0.1";

    /// Runs the calling test again in a network of its own, and gives `None` once that has passed.
    pub async fn enter() -> Option<Self> {
        if !is_offline().await {
            return None;
        }
        let mut holder = tool("unshare");
        let mut holder = holder
            .args(["--net", "sh", "-c", "echo; exec cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        holder.stdout.as_mut().unwrap().read_u8().await.unwrap();
        let (pid, namespace) = (holder.id().unwrap(), Self(holder));
        let wire = format!(
            "ip link add outside type veth peer name inside netns {pid}; ip address add {}/24 dev outside",
            Self::OUTSIDE
        );
        // Chromium fails its requests when the network changes. An IPv6 address and the carrier would both come late.
        shell(
            &[],
            &format!("{wire}; ip link set outside addrgenmode none; ip link set outside up"),
        )
        .await;
        shell(
            &namespace.launcher(),
            "ip link set lo up; ip address add 10.77.0.2/24 dev inside; ip link set inside up",
        )
        .await;
        shell(
            &[],
            "until ip link show outside | grep -q 'state UP'; do sleep 0.02; done",
        )
        .await;
        namespace.filter(None, None).await;
        Some(namespace)
    }

    pub fn launcher(&self) -> Vec<String> {
        [
            "nsenter",
            "--net",
            "--target",
            &self.0.id().unwrap().to_string(),
        ]
        .map(str::to_owned)
        .to_vec()
    }

    /// Silently drops this percentage of the packets to a URL's port, and of those that come from one.
    pub async fn filter(&self, to: Option<(&str, u8)>, from: Option<(&str, u8)>) {
        let rule = |side: &str, loss: Option<(&str, u8)>| {
            loss.map(|(url, percent)| {
                format!(
                    "tcp {side} {} numgen random mod 101 <= {percent} drop;",
                    url.rsplit(':').next().unwrap()
                )
            })
        };
        // Dropping on the way in is silent. On the way out it would be an error that the sender sees.
        let table = |rules: String| {
            format!(
                "nft 'flush ruleset; table inet fault {{ chain in {{ type filter hook input priority 0; {rules} }}; }}'"
            )
        };
        shell(&[], &table(rule("dport", to).unwrap_or_default())).await;
        let closed = "iifname inside tcp flags & (syn | ack) == syn drop;";
        shell(
            &self.launcher(),
            &table(format!(
                "{closed} {}",
                rule("sport", from).unwrap_or_default()
            )),
        )
        .await;
    }
}

/// Runs the calling test again in a network that has only loopback. True there, and false once that has passed.
pub async fn is_offline() -> bool {
    if std::env::var_os(INSIDE).is_some() {
        shell(&[], "ip link set lo up").await;
        return true;
    }
    let mut again = tool("unshare");
    again
        .args(["--user", "--map-root-user", "--net"])
        .arg(std::env::current_exe().unwrap());
    let output = again
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(INSIDE, "1")
        .output()
        .await
        .unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}

async fn shell(launcher: &[String], script: &str) {
    let output = tool("env")
        .args(launcher)
        .args(["sh", "-ec", script])
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}
