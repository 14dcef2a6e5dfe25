//! The app's files, served from memory under a strict Content-Security-Policy.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use sha2::{Digest, Sha256};

const INDEX: &str = "index.html";
/// Where an authorization server sends a browser back to. The app reads the query.
const SIGNED_IN: &str = "signed-in";
const WORKER: &str = "sw.js";

pub struct Asset {
    pub name: String,
    pub plain: Bytes,
    /// The same file under each content encoding, best first.
    pub encoded: Vec<(&'static str, Bytes)>,
}

pub struct Assets {
    files: HashMap<String, Asset>,
    policy: String,
}

impl Assets {
    /// `None` if there is no `index.html` among them.
    pub fn new(assets: impl IntoIterator<Item = Asset>) -> Option<Self> {
        let mut files: HashMap<String, Asset> = assets
            .into_iter()
            .map(|asset| (asset.name.clone(), asset))
            .collect();
        let policy = policy(&String::from_utf8_lossy(&files.get(INDEX)?.plain));
        let (version, paths) = (
            version(&files),
            files
                .keys()
                .filter(|name| *name != WORKER)
                .map(|name| format!("/{name}")),
        );
        let mut paths: Vec<String> = paths.collect();
        paths.sort();
        if let Some(worker) = files.get_mut(WORKER) {
            // A browser updates the app when this file's bytes change.
            let script = String::from_utf8_lossy(&worker.plain)
                .replace("$FILES", &paths.join(" "))
                .replace("$VERSION", &version);
            (worker.plain, worker.encoded) = (script.into(), Vec::new());
        }
        Some(Self { files, policy })
    }
}

fn version(files: &HashMap<String, Asset>) -> String {
    let mut unhashed: Vec<&Asset> = files
        .values()
        .filter(|asset| !has_hash(&asset.name))
        .collect();
    unhashed.sort_by_key(|asset| &asset.name);
    BASE64_STANDARD.encode(
        unhashed
            .iter()
            .fold(Sha256::new(), |hash, asset| hash.chain_update(&asset.plain))
            .finalize(),
    )
}

/// Trunk puts a hash of a file's contents in its name, and the index names those files.
fn has_hash(name: &str) -> bool {
    name.split(['-', '_', '.'])
        .any(|part| part.len() >= 12 && part.chars().all(|c| c.is_ascii_hexdigit()))
}

/// The page may use its own files, inline loader and inline styles, and reach nothing but this origin.
fn policy(index: &str) -> String {
    let [scripts, styles] = ["script", "style"].map(|tag| {
        let (opening, closing) = (format!("<{tag}"), format!("</{tag}>"));
        let inline = index
            .split(&opening)
            .skip(1)
            .filter_map(|rest| rest.split_once('>')?.1.split_once(&closing));
        inline
            .map(|(text, _)| format!(" 'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text))))
            .collect::<String>()
    });
    format!(
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'{scripts}; style-src 'self'{styles}; img-src 'self' data:; \
         manifest-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
}

pub(crate) async fn serve(
    State(assets): State<Arc<Assets>>,
    uri: Uri,
    request: HeaderMap,
) -> Response {
    let name = Some(uri.path().trim_start_matches('/'))
        .filter(|name| !["", SIGNED_IN].contains(name))
        .unwrap_or(INDEX);
    let Some(asset) = assets.files.get(name) else {
        return (StatusCode::NOT_FOUND, "Not found").into_response();
    };
    let accepted = request
        .get(header::ACCEPT_ENCODING)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let encoded = asset
        .encoded
        .iter()
        .find(|(name, _)| accepted.split(',').any(|offer| offer.trim() == *name));
    let media_type = mime_guess::from_path(name).first_or_octet_stream();
    let caching = if has_hash(name) {
        "max-age=31536000, immutable"
    } else {
        "no-cache"
    };
    let headers = [
        (header::CONTENT_TYPE, media_type.as_ref()),
        (header::CACHE_CONTROL, caching),
        (header::VARY, "accept-encoding"),
        (header::CONTENT_SECURITY_POLICY, &assets.policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    let mut response = (
        headers,
        encoded.map_or(&asset.plain, |(_, bytes)| bytes).clone(),
    )
        .into_response();
    if let Some((encoding, _)) = encoded {
        response
            .headers_mut()
            .insert(header::CONTENT_ENCODING, HeaderValue::from_static(encoding));
    }
    response
}
