//! Lets a host prove to a gateway that it holds the key that is its id.
//!
//! The gateway makes a [`Challenge`], and the host answers it with [`prove`]. Both mix in the
//! gateway's join token, so a proof is of no use at another gateway. `proto/tunnel.proto` has the
//! format.

use i18n::message;
use protocol::{Reason, Refusal};
use snow::{Builder, HandshakeState};

use crate::keys::{PrivateKey, PublicKey};

const PATTERN: &str = "Noise_NK_25519_ChaChaPoly_BLAKE2s";
const PROLOGUE: &str = "countersign/join/1";
/// Each message is an ephemeral key and a tag.
const MESSAGE_BYTES: usize = 48;

/// A gateway that has challenged a host, and waits for its proof.
pub struct Challenge(HandshakeState);

impl Challenge {
    /// Challenges whoever claims to be `host`. Also returns the message to send them.
    pub fn new(host: PublicKey, token: &str) -> Result<(Self, Vec<u8>), Refusal> {
        let prologue = format!("{PROLOGUE}{token}");
        let mut noise = builder(&prologue)
            .and_then(|builder| builder.remote_public_key(&host.0))
            .and_then(Builder::build_initiator)
            .map_err(not_proved)?;

        let message = write_message(&mut noise)?;
        Ok((Self(noise), message))
    }

    /// Refuses a proof that was not made with the host's key, for this very challenge.
    pub fn check(mut self, proof: &[u8]) -> Result<(), Refusal> {
        self.0.read_message(proof, &mut []).map_err(not_proved)?;
        Ok(())
    }
}

/// Answers a gateway's challenge, as the host with this key.
pub fn prove(key: &PrivateKey, token: &str, challenge: &[u8]) -> Result<Vec<u8>, Refusal> {
    let prologue = format!("{PROLOGUE}{token}");
    let mut noise = builder(&prologue)
        .and_then(|builder| builder.local_private_key(&key.0))
        .and_then(Builder::build_responder)
        .map_err(not_proved)?;

    noise.read_message(challenge, &mut []).map_err(not_proved)?;
    write_message(&mut noise)
}

fn builder(prologue: &str) -> Result<Builder<'_>, snow::Error> {
    Builder::new(PATTERN.parse()?).prologue(prologue.as_bytes())
}

fn write_message(noise: &mut HandshakeState) -> Result<Vec<u8>, Refusal> {
    // snow wants room for one more tag than it writes.
    let mut message = vec![0; 2 * MESSAGE_BYTES];
    let length = noise.write_message(&[], &mut message).map_err(not_proved)?;
    message.truncate(length);
    Ok(message)
}

fn not_proved(_: snow::Error) -> Refusal {
    Refusal::new(Reason::Unauthorized, message!("connection-host-not-proved"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_holder_can_answer_and_only_for_this_gateway_and_this_challenge() {
        let key = PrivateKey::generate();
        let (challenge, message) = Challenge::new(key.public(), "token").unwrap();
        let (other_challenge, _) = Challenge::new(key.public(), "token").unwrap();

        assert!(prove(&PrivateKey::generate(), "token", &message).is_err());
        assert!(prove(&key, "another gateway's token", &message).is_err());

        let proof = prove(&key, "token", &message).unwrap();
        assert!(challenge.check(&proof).is_ok());
        assert!(other_challenge.check(&proof).is_err());
    }
}
