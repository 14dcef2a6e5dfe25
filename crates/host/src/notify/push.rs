//! Web Push: a message encrypted for one browser (RFC 8291), and signed with that browser's own VAPID key (RFC 8292).

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use prost::Message;
use protocol::{PushSubscription, Reason, Refusal, shorten};
use reqwest::{RequestBuilder, StatusCode, Url, header};
use serde_json::json;
use tools::NetworkPolicy;
use wording::{phrase, say};

use super::{News, Notifier, in_english};
use crate::host::Host;
use crate::now;
use crate::store::{DeviceChange, Paired};

const SUBSCRIPTION_BYTES: usize = 8000;
/// Every payload is padded to a multiple of this, so that its size says little.
const PADDING: usize = 512;
/// How long the service keeps a message for a phone that is off.
const KEEP_SECONDS: u32 = 3 * 24 * 3600;
/// Services refuse a token that lives longer than a day.
const TOKEN_SECONDS: i64 = 12 * 3600;
/// Apple's service demands a contact, and refuses one on localhost. The host's own address is used if it has one.
const CONTACT: &str = "mailto:countersign@example.com";

struct Recipient {
    endpoint: Url,
    reachable: NetworkPolicy,
    key: p256::PublicKey,
    auth: [u8; 16],
    vapid: SigningKey,
}

impl Notifier {
    pub(crate) fn check(&self, subscription: &PushSubscription) -> Result<(), Refusal> {
        self.recipient(subscription)
            .map(drop)
            .map_err(|error| Refusal::new(Reason::Invalid, error))
    }

    fn recipient(&self, subscription: &PushSubscription) -> Result<Recipient, String> {
        let parse = || {
            Some(Recipient {
                endpoint: subscription
                    .endpoint
                    .parse()
                    .ok()
                    .filter(|_| subscription.encoded_len() <= SUBSCRIPTION_BYTES)?,
                reachable: NetworkPolicy::default(),
                key: p256::PublicKey::from_sec1_bytes(&subscription.p256dh).ok()?,
                auth: subscription.auth[..].try_into().ok()?,
                vapid: SigningKey::from_slice(&subscription.vapid_key).ok()?,
            })
        };
        let mut recipient =
            parse().ok_or(phrase!("The push subscription is malformed, or over 8 KB."))?;
        let (endpoint, name) = (
            &recipient.endpoint,
            recipient
                .endpoint
                .host_str()
                .unwrap_or_default()
                .trim_matches(['[', ']']),
        );
        if self
            .push_services
            .iter()
            .any(|allowed| allowed.origin() == endpoint.origin())
        {
            recipient.reachable.allow(name)?;
        } else if endpoint.scheme() != "https"
            || name
                .parse()
                .is_ok_and(|address| !recipient.reachable.includes(name, address))
        {
            let origin = endpoint.origin().ascii_serialization();
            return Err(say!(
                "{origin} is not a public HTTPS push service. `notify.push_services` in the host's config can allow it."
            ));
        }
        Ok(recipient)
    }
}

impl Host {
    pub(super) async fn push(&self, Paired { key, device, push }: &Paired, news: &News) {
        let Some(subscription) = push else { return };
        // The device may be revoked, or subscribe anew, between two tries.
        let is_current = || self.paired(*key).is_ok_and(|paired| paired.push == *push);
        let request = async || {
            if is_current() {
                self.push_request(subscription, news).await
            } else {
                Err(String::new())
            }
        };
        let error = match self.post_until_taken(news, request).await {
            _ if !is_current() => return,
            Ok(()) => String::new(),
            Err((Some(StatusCode::NOT_FOUND | StatusCode::GONE), _)) => {
                let _ = self.store_device(*key, DeviceChange::Push(None)).await;
                phrase!("Its subscription has expired. Open the app there to renew it.").to_owned()
            }
            Err((_, error)) => error,
        };
        if error != device.push_error {
            let _ = self
                .store_device(*key, DeviceChange::PushError(error))
                .await;
        }
    }

    async fn push_request(
        &self,
        subscription: &PushSubscription,
        News { notice, session }: &News,
    ) -> Result<RequestBuilder, String> {
        let Recipient {
            endpoint,
            reachable,
            key,
            auth,
            vapid,
        } = self.notifier.recipient(subscription)?;
        let words = subscription
            .wording
            .get(*notice as usize)
            .map_or(in_english(*notice), String::as_str);
        let payload = json!({
            "title": shorten(words, 100),
            "body": format!("{} · {}", shorten(&session.title, 200), shorten(&self.info.borrow().name, 64)),
            "path": format!("/#/host/{}/session/{}", self.id(), session.session_id),
        });
        let mut payload = payload.to_string().into_bytes();
        payload.resize(payload.len().next_multiple_of(PADDING), b' ');
        let body = web_push_native::encrypt(payload, &key, &auth.into())
            .map_err(|error| error.to_string())?;

        let contact = self
            .public_url
            .as_deref()
            .filter(|url| url.starts_with("https:"))
            .unwrap_or(CONTACT);
        let claims = json!({"aud": endpoint.origin().ascii_serialization(), "exp": now() / 1000 + TOKEN_SECONDS, "sub": contact});
        let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        let token = format!(
            "{}.{}",
            encode(br#"{"typ":"JWT","alg":"ES256"}"#),
            encode(claims.to_string().as_bytes())
        );
        let signature: Signature = vapid.sign(token.as_bytes());
        let public_key = encode(vapid.verifying_key().to_encoded_point(false).as_bytes());

        let request = reachable
            .client(&endpoint)
            .await?
            .post(endpoint)
            .header("ttl", KEEP_SECONDS)
            .header("urgency", "high");
        let request = request.header(
            header::AUTHORIZATION,
            format!(
                "vapid t={token}.{}, k={public_key}",
                encode(&signature.to_bytes())
            ),
        );
        Ok(request
            .header(header::CONTENT_ENCODING, "aes128gcm")
            .header(header::CONTENT_TYPE, "application/octet-stream")
            .body(body))
    }
}
