//! How a host proves to a gateway that it holds the key that is its id. `proto/tunnel.proto` has the format.

use protocol::{Reason, Refusal};
use snow::{Builder, HandshakeState};
use wording::phrase;

use crate::keys::{PrivateKey, PublicKey};

const PATTERN: &str = "Noise_NK_25519_ChaChaPoly_BLAKE2s";
const PROLOGUE: &str = "countersign/join/1";
/// An ephemeral key and a tag.
const MESSAGE_BYTES: usize = 48;

pub struct Challenge(HandshakeState);

impl Challenge {
    /// With the message to send.
    pub fn new(host: PublicKey, token: &str) -> Result<(Self, Vec<u8>), Refusal> {
        let prologue = format!("{PROLOGUE}{token}");
        let start = || {
            let mut noise = builder(&prologue)?
                .remote_public_key(&host.0)?
                .build_initiator()?;
            write(&mut noise).map(|message| (Self(noise), message))
        };
        start().map_err(refuse)
    }

    pub fn check(mut self, proof: &[u8]) -> Result<(), Refusal> {
        self.0
            .read_message(proof, &mut [])
            .map(drop)
            .map_err(refuse)
    }
}

pub fn prove(key: &PrivateKey, token: &str, challenge: &[u8]) -> Result<Vec<u8>, Refusal> {
    let prologue = format!("{PROLOGUE}{token}");
    let answer = || {
        let mut noise = builder(&prologue)?
            .local_private_key(&key.0)?
            .build_responder()?;
        noise.read_message(challenge, &mut [])?;
        write(&mut noise)
    };
    answer().map_err(refuse)
}

fn builder(prologue: &str) -> Result<Builder<'_>, snow::Error> {
    Builder::new(PATTERN.parse()?).prologue(prologue.as_bytes())
}

fn write(noise: &mut HandshakeState) -> Result<Vec<u8>, snow::Error> {
    // snow wants room for one more tag than it writes.
    let mut message = vec![0; 2 * MESSAGE_BYTES];
    let length = noise.write_message(&[], &mut message)?;
    message.truncate(length);
    Ok(message)
}

fn refuse(_: snow::Error) -> Refusal {
    Refusal::new(
        Reason::Unauthorized,
        phrase!("The host did not prove that the address is its own."),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_holder_can_answer_and_only_for_this_gateway_and_this_challenge() {
        let key = PrivateKey::generate();
        let [(first, message), (second, _)] =
            [(); 2].map(|()| Challenge::new(key.public(), "token").unwrap());
        assert!(prove(&PrivateKey::generate(), "token", &message).is_err());
        assert!(prove(&key, "another gateway's token", &message).is_err());

        let proof = prove(&key, "token", &message).unwrap();
        assert!(first.check(&proof).is_ok() && second.check(&proof).is_err());
    }
}
