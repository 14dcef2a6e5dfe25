//! A network of two machines, made of Linux namespaces and with no privileges. One machine is the
//! test's. The other is a host's, and takes no inbound connection.

use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::process::Child;

use crate::environment::system_tool;

/// This variable is set in the copy of a test that runs in a network of its own.
const INSIDE_VARIABLE: &str = "COUNTERSIGN_IN_NAMESPACE";

/// An nftables rule that drops each attempt to connect to the host's machine.
const DROP_INBOUND: &str = "iifname inside tcp flags & (syn | ack) == syn drop;";

/// The host's machine.
pub struct Namespace {
    /// A process that does nothing, and keeps the namespace alive.
    holder: Child,
}

/// A share of the packets on the connections to one URL's port.
#[derive(Clone, Copy)]
pub struct PacketLoss<'a> {
    pub url: &'a str,
    pub percent: u8,
}

impl Namespace {
    /// The address of the test's machine, as the host sees it.
    pub const OUTSIDE: &str = "10.77.0.1";

    /// Runs the calling test again in a network of its own. That copy gets the host's machine. The
    /// original gets `None` once the copy has passed, and should return.
    pub async fn enter() -> Option<Self> {
        if !enter_offline_network().await {
            return None;
        }

        let mut holder = system_tool("unshare")
            .args(["--net", "sh", "-c", "echo; exec cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        // The holder prints its empty line once it is in the new namespace.
        holder.stdout.as_mut().unwrap().read_u8().await.unwrap();

        let namespace = Self { holder };
        namespace.connect_machines().await;
        namespace.drop_packets(None, None).await;
        Some(namespace)
    }

    async fn connect_machines(&self) {
        let pid = self.holder.id().unwrap();
        let address = Self::OUTSIDE;

        // Chromium fails its requests when the network changes. An IPv6 address and the carrier
        // would both come late, so the link gets no such address, and we wait for the carrier.
        run_outside(&format!(
            "ip link add outside type veth peer name inside netns {pid}; \
             ip address add {address}/24 dev outside; \
             ip link set outside addrgenmode none; ip link set outside up"
        ))
        .await;
        self.run_inside(
            "ip link set lo up; ip address add 10.77.0.2/24 dev inside; ip link set inside up",
        )
        .await;
        run_outside("until ip link show outside | grep -q 'state UP'; do sleep 0.02; done").await;
    }

    /// Returns the command that starts a program on the host's machine.
    pub fn launcher(&self) -> Vec<String> {
        let pid = self.holder.id().unwrap().to_string();
        ["nsenter", "--net", "--target", &pid]
            .map(str::to_owned)
            .to_vec()
    }

    /// From now on, silently drops these shares of the packets that the host's machine sends and
    /// of those that it is sent. `None` drops nothing in that direction.
    pub async fn drop_packets(
        &self,
        from_host: Option<PacketLoss<'_>>,
        to_host: Option<PacketLoss<'_>>,
    ) {
        // Each machine drops on the way in, which is silent. On the way out it would be an error
        // that the sender sees.
        run_outside(&replace_input_rules(&loss_rule("dport", from_host))).await;

        let rules = format!("{DROP_INBOUND} {}", loss_rule("sport", to_host));
        self.run_inside(&replace_input_rules(&rules)).await;
    }

    async fn run_inside(&self, script: &str) {
        run_script(&self.launcher(), script).await;
    }
}

/// Returns an nftables rule for a loss. `port_field` says at which end of a packet the URL is.
fn loss_rule(port_field: &str, loss: Option<PacketLoss>) -> String {
    let Some(PacketLoss { url, percent }) = loss else {
        return String::new();
    };
    let port = url.rsplit(':').next().unwrap();
    format!("tcp {port_field} {port} numgen random mod 101 <= {percent} drop;")
}

/// Returns a script that makes these rules a machine's only ones.
fn replace_input_rules(rules: &str) -> String {
    let chain = format!("chain in {{ type filter hook input priority 0; {rules} }};");
    format!("nft 'flush ruleset; table inet fault {{ {chain} }}'")
}

/// Runs the calling test again in a network that has only loopback. That copy gets `true`. The
/// original gets `false` once the copy has passed, and should return.
pub async fn enter_offline_network() -> bool {
    if std::env::var_os(INSIDE_VARIABLE).is_some() {
        run_outside("ip link set lo up").await;
        return true;
    }

    // A test's thread has the test's name.
    let output = system_tool("unshare")
        .args(["--user", "--map-root-user", "--net", "--mount"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .arg("--nocapture")
        .env(INSIDE_VARIABLE, "1")
        .output()
        .await
        .unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(report.contains("ok. 1 passed"), "{report}");
    print!("{report}");
    false
}

/// Runs a script on the test's machine.
pub(crate) async fn run_outside(script: &str) {
    run_script(&[], script).await;
}

async fn run_script(launcher: &[String], script: &str) {
    let output = system_tool("env")
        .args(launcher)
        .args(["sh", "-ec", script])
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}
