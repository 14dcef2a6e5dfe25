//! Runs both ends of a channel against each other.
#![allow(clippy::unwrap_used)]

use countersign_channel::{
    Accepted, Channel, Connecting, Link, Opening, PrivateKey, Secret, accept,
};
use protocol::limits::CLIENT_MESSAGE_BYTES;
use protocol::{Reason, Refusal};

/// Pairs a device that holds `link` with a host that expects `secret`.
/// Returns the device's end and the host's.
fn pair(
    host: &PrivateKey,
    device: &PrivateKey,
    link: &Link,
    secret: &Secret,
) -> Result<(Channel, Accepted), Refusal> {
    let (connecting, first) = Connecting::pair(device, link)?;
    let Opening::Pair(accepting, second) = accept(host, &first)? else {
        panic!("not a pairing")
    };
    assert_eq!(accepting.link_id, link.id);

    let (channel, third) = connecting.finish(&second)?;
    let accepted = accepting.finish(secret, &third.unwrap())?;
    Ok((channel, accepted))
}

/// Returns the device's end and the host's of a new channel.
fn paired() -> (Channel, Channel) {
    let host = PrivateKey::generate();
    let link = Link::generate(host.public());
    let (device, accepted) = pair(&host, &PrivateKey::generate(), &link, &link.secret).unwrap();
    (device, accepted.channel)
}

/// Sends one message, and returns the messages that arrive.
fn deliver(from: &mut Channel, to: &mut Channel, message: &[u8]) -> Result<Vec<Vec<u8>>, Refusal> {
    let mut arrived = Vec::new();
    for frame in from.seal(message)? {
        arrived.extend(to.open(&frame)?);
    }
    Ok(arrived)
}

fn reason<T>(result: Result<T, Refusal>) -> Reason {
    result.err().unwrap().reason()
}

fn contains(frame: &[u8], bytes: &[u8]) -> bool {
    frame.windows(bytes.len()).any(|window| window == bytes)
}

#[test]
fn a_device_pairs_by_a_link_and_then_reconnects_by_its_key() {
    let host = PrivateKey::generate();
    let device = PrivateKey::generate();
    let fragment = Link::generate(host.public()).fragment();
    let link = Link::from_fragment(&fragment).unwrap().unwrap();

    let (_, accepted) = pair(&host, &device, &link, &link.secret).unwrap();
    assert_eq!(accepted.device, device.public());

    let (connecting, first) = Connecting::reconnect(&device, host.public(), &[7; 256]).unwrap();
    let Opening::Reconnect(mut accepted, answer) = accept(&host, &first).unwrap() else {
        panic!("a pairing")
    };
    assert_eq!(accepted.device, device.public());
    assert_eq!(accepted.initial_subscription, [7; 256]);
    assert!(!contains(&first, &[7; 8]));

    let (mut channel, last_frame) = connecting.finish(&answer).unwrap();
    assert_eq!(last_frame, None);

    let arrived = deliver(&mut accepted.channel, &mut channel, b"hello").unwrap();
    assert_eq!(arrived, [b"hello"]);
}

#[test]
fn a_wrong_secret_and_a_wrong_host_are_refused() {
    let host = PrivateKey::generate();
    let device = PrivateKey::generate();
    let link = Link::generate(host.public());

    let with_wrong_secret = pair(&host, &device, &link, &[0; 32]);
    assert_eq!(reason(with_wrong_secret), Reason::BadLink);

    let with_wrong_host = pair(&PrivateKey::generate(), &device, &link, &link.secret);
    assert_eq!(reason(with_wrong_host), Reason::Unauthorized);
}

#[test]
fn a_cut_off_link_says_so() {
    let fragment = Link::generate(PrivateKey::generate().public()).fragment();
    let cut_off = Link::from_fragment(&fragment[..fragment.len() - 5]).unwrap();

    assert_eq!(reason(cut_off), Reason::BadLink);
    assert!(Link::from_fragment("#/session/a").is_none());
}

#[test]
fn a_link_is_found_in_pasted_text() {
    let link = Link::generate(PrivateKey::generate().public());
    let text = format!("Open <https://a.test/{}>, please", link.fragment());

    assert_eq!(Link::from_text(&text).unwrap().secret, link.secret);
    assert_eq!(reason(Link::from_text("No link")), Reason::BadLink);
}

#[test]
fn messages_of_any_size_arrive_whole_and_unreadable_on_the_way() {
    let (mut device, mut host) = paired();
    for size in [0, 1, (16 << 10) - 1, 16 << 10, (16 << 10) + 1, 100_000] {
        let message: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
        let arrived = deliver(&mut device, &mut host, &message).unwrap();
        assert_eq!(arrived, [message]);
    }

    let frames = device.seal(b"a secret plan").unwrap();
    assert!(!contains(&frames[0], b"secret"));
}

#[test]
fn changed_repeated_and_reordered_frames_are_refused() {
    let (mut device, mut host) = paired();
    let first = device.seal(b"1").unwrap().remove(0);
    let second = device.seal(b"2").unwrap().remove(0);
    let mut changed = first.clone();
    *changed.last_mut().unwrap() ^= 1;

    assert!(host.open(&changed).is_err());
    assert!(host.open(&second).is_err());
    assert!(host.open(b"\xff\xff").is_err());

    assert!(host.open(&first).is_ok());
    assert!(host.open(&first).is_err());
}

#[test]
fn an_oversized_message_is_refused() {
    let (mut device, mut host) = paired();
    let message = vec![0; CLIENT_MESSAGE_BYTES + 1];

    let outcome = deliver(&mut device, &mut host, &message);
    assert_eq!(reason(outcome), Reason::TooLarge);
}
