//! Which addresses the host may be made to contact. Pure.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

/// IANA's special-purpose ranges that are not globally reachable, and multicast.
static PRIVATE: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
        192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
        ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1";
    ranges
        .split_whitespace()
        .map(|range| range.parse().expect("a range"))
        .collect()
});

/// Public addresses, and the private ones that config allows.
#[derive(Clone, Debug, Default)]
pub struct NetworkPolicy {
    names: Vec<String>,
    ranges: Vec<IpNet>,
}

impl NetworkPolicy {
    /// Takes a host name, an address or a range. The error says what is wrong with it.
    pub fn allow(&mut self, entry: &str) -> Result<(), String> {
        let entry = entry.trim().to_ascii_lowercase();
        let is_name = !entry.is_empty()
            && entry
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
        match entry
            .parse()
            .or_else(|_| entry.parse::<IpAddr>().map(IpNet::from))
        {
            Ok(range) => self.ranges.push(range),
            Err(_) if is_name => self.names.push(entry),
            Err(_) => {
                return Err(format!(
                    "\"{entry}\" is not a host name, an address, or a range like 10.0.0.0/8"
                ));
            }
        }
        Ok(())
    }

    /// `address` is one that the host `name` resolved to.
    pub fn includes(&self, name: &str, address: IpAddr) -> bool {
        let within = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&real(address)));
        !within(&PRIVATE)
            || within(&self.ranges)
            || self.names.iter().any(|allowed| allowed == name)
    }
}

/// An IPv6 address may stand for an IPv4 one: mapped, or through NAT64.
fn real(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        address => address.to_canonical(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reachable<'a>(rule: &NetworkPolicy, name: &str, addresses: &'a str) -> Vec<&'a str> {
        addresses
            .split_whitespace()
            .filter(|address| rule.includes(name, address.parse().unwrap()))
            .collect()
    }

    #[test]
    fn only_public_addresses_are_reachable() {
        let private = "0.0.0.0 127.0.0.1 127.255.255.254 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 \
            100.64.0.1 100.127.255.255 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fd12::1 ff02::1 \
            ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1";
        assert_eq!(
            reachable(&NetworkPolicy::default(), "a.test", private),
            [""; 0]
        );
        let public = "9.255.255.255 11.0.0.0 100.63.255.255 172.32.0.0 223.0.0.1 2a00::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1";
        assert_eq!(
            reachable(&NetworkPolicy::default(), "a.test", public).len(),
            8
        );
    }

    #[test]
    fn config_allows_a_name_an_address_or_a_range() {
        let mut rule = NetworkPolicy::default();
        for entry in ["Wiki.Internal ", "127.0.0.1", "192.168.0.0/16"] {
            rule.allow(entry).unwrap();
        }
        let addresses = "10.0.0.1 127.0.0.1 127.0.0.2 ::ffff:192.168.3.4";
        assert_eq!(
            reachable(&rule, "a.test", addresses),
            ["127.0.0.1", "::ffff:192.168.3.4"]
        );
        assert_eq!(reachable(&rule, "wiki.internal", addresses).len(), 4);
        assert!(
            rule.allow("http://localhost:3000")
                .unwrap_err()
                .contains("not a host name")
        );
    }
}
