#![allow(clippy::unwrap_used)]

use countersign_channel::*;
use protocol::limits::CLIENT_MESSAGE_BYTES;
use protocol::{Reason, Refusal};

/// The device's end and the host's.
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
    Ok((channel, accepting.finish(secret, &third.unwrap())?))
}

fn paired() -> (Channel, Channel) {
    let host = PrivateKey::generate();
    let link = Link::generate(host.public());
    let (device, accepted) = pair(&host, &PrivateKey::generate(), &link, &link.secret).unwrap();
    (device, accepted.channel)
}

fn deliver(from: &mut Channel, to: &mut Channel, message: &[u8]) -> Result<Vec<Vec<u8>>, Refusal> {
    from.seal(message)?
        .iter()
        .filter_map(|frame| to.open(frame).transpose())
        .collect()
}

#[test]
fn a_device_pairs_by_a_link_and_then_reconnects_by_its_key() {
    let (host, device) = (PrivateKey::generate(), PrivateKey::generate());
    let link = Link::from_fragment(&Link::generate(host.public()).fragment())
        .unwrap()
        .unwrap();
    assert_eq!(
        pair(&host, &device, &link, &link.secret).unwrap().1.device,
        device.public()
    );

    let (connecting, first) = Connecting::reconnect(&device, host.public(), &[7; 256]).unwrap();
    let Opening::Reconnect(mut accepted, answer) = accept(&host, &first).unwrap() else {
        panic!("a pairing")
    };
    assert_eq!(accepted.greeting, [7; 256]);
    assert!(!first.windows(8).any(|bytes| bytes == [7; 8]));
    let (mut channel, last) = connecting.finish(&answer).unwrap();

    assert_eq!((accepted.device, last), (device.public(), None));
    assert_eq!(
        deliver(&mut accepted.channel, &mut channel, b"hello").unwrap(),
        [b"hello"]
    );
}

#[test]
fn a_wrong_secret_and_a_wrong_host_are_refused() {
    let (host, device) = (PrivateKey::generate(), PrivateKey::generate());
    let link = Link::generate(host.public());

    assert_eq!(
        pair(&host, &device, &link, &[0; 32])
            .err()
            .unwrap()
            .reason(),
        Reason::BadLink
    );
    assert_eq!(
        pair(&PrivateKey::generate(), &device, &link, &link.secret)
            .err()
            .unwrap()
            .reason(),
        Reason::Unauthorized
    );
}

#[test]
fn a_cut_off_link_says_so() {
    let fragment = Link::generate(PrivateKey::generate().public()).fragment();
    assert_eq!(
        Link::from_fragment(&fragment[..fragment.len() - 5])
            .unwrap()
            .err()
            .unwrap()
            .reason(),
        Reason::BadLink
    );
    assert!(Link::from_fragment("#/session/a").is_none());
}

#[test]
fn messages_of_any_size_arrive_whole_and_unreadable_on_the_way() {
    let (mut device, mut host) = paired();
    for size in [0, 1, (16 << 10) - 1, 16 << 10, (16 << 10) + 1, 100_000] {
        let message: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
        assert_eq!(
            deliver(&mut device, &mut host, &message).unwrap(),
            [message]
        );
    }
    assert!(
        !device.seal(b"a secret plan").unwrap()[0]
            .windows(6)
            .any(|bytes| bytes == b"secret")
    );
}

#[test]
fn changed_repeated_reordered_and_oversized_frames_are_refused() {
    let (mut device, mut host) = paired();
    let [first, second] = [b"1", b"2"].map(|message| device.seal(message).unwrap().remove(0));
    let mut changed = first.clone();
    *changed.last_mut().unwrap() ^= 1;

    assert!(
        host.open(&changed).is_err()
            && host.open(&second).is_err()
            && host.open(b"\xff\xff").is_err()
    );
    assert!(host.open(&first).is_ok() && host.open(&first).is_err());

    let (mut device, mut host) = paired();
    let refusal = deliver(&mut device, &mut host, &vec![0; CLIENT_MESSAGE_BYTES + 1]).err();
    assert_eq!(
        refusal.map(|refusal| refusal.reason()),
        Some(Reason::TooLarge)
    );
}
