//! Serves the app's files from memory, under a strict Content-Security-Policy.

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
/// An authorization server sends the browser back to this path. The app reads the query.
const SIGNED_IN: &str = "signed-in";
const SERVICE_WORKER: &str = "sw.js";
/// The names of the QR reader's files start with this. Few devices ever use it, and pairing needs
/// the network anyway, so the service worker does not keep them.
const QR_READER: &str = "countersign-scanner";

/// One of the app's files.
pub struct Asset {
    /// The file's path, without a leading slash.
    pub name: String,
    pub plain: Bytes,
    /// The same file under each content encoding, best first.
    pub encoded: Vec<(&'static str, Bytes)>,
}

/// All of the app's files, ready to serve.
pub struct Assets {
    files: HashMap<String, Asset>,
    security_policy: String,
}

impl Assets {
    /// Prepares the files. Returns `None` if there is no `index.html` among them.
    pub fn new(assets: impl IntoIterator<Item = Asset>) -> Option<Self> {
        let mut files: HashMap<String, Asset> = assets
            .into_iter()
            .map(|asset| (asset.name.clone(), asset))
            .collect();

        let index = String::from_utf8_lossy(&files.get(INDEX)?.plain);
        let security_policy = security_policy(&index);
        fill_in_service_worker(&mut files);
        Some(Self {
            files,
            security_policy,
        })
    }
}

/// Writes the list of files and their version into the service worker.
/// A browser updates the app when that file's bytes change.
fn fill_in_service_worker(files: &mut HashMap<String, Asset>) {
    let version = version(files);
    let mut paths: Vec<String> = files
        .keys()
        .filter(|name| *name != SERVICE_WORKER && !name.starts_with(QR_READER))
        .map(|name| format!("/{name}"))
        .collect();
    paths.sort();

    if let Some(worker) = files.get_mut(SERVICE_WORKER) {
        let script = String::from_utf8_lossy(&worker.plain)
            .replace("$FILES", &paths.join(" "))
            .replace("$VERSION", &version);
        worker.plain = script.into();
        worker.encoded.clear();
    }
}

/// Returns a hash that changes with any file. Files that have a hash in their name need not be
/// read, since the index names them.
fn version(files: &HashMap<String, Asset>) -> String {
    let mut unhashed: Vec<&Asset> = files
        .values()
        .filter(|asset| !has_hash(&asset.name))
        .collect();
    unhashed.sort_by_key(|asset| &asset.name);

    let mut hash = Sha256::new();
    for asset in unhashed {
        hash.update(&asset.plain);
    }
    BASE64_STANDARD.encode(hash.finalize())
}

/// Says whether Trunk has put a hash of the file's contents in this name.
fn has_hash(name: &str) -> bool {
    let is_hash = |part: &str| part.len() >= 12 && part.chars().all(|c| c.is_ascii_hexdigit());
    name.split(['-', '_', '.']).any(is_hash)
}

/// Returns the policy that lets the page use its own files, its inline loader and its inline
/// styles, and reach nothing but this origin.
fn security_policy(index: &str) -> String {
    let scripts = inline_hashes(index, "script");
    let styles = inline_hashes(index, "style");
    format!(
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'{scripts}; \
         style-src 'self'{styles}; img-src 'self' data:; manifest-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
}

/// Returns a policy source for the text of each such element. Each starts with a space.
fn inline_hashes(html: &str, element: &str) -> String {
    let opening = format!("<{element}");
    let closing = format!("</{element}>");

    let mut sources = String::new();
    for after_name in html.split(&opening).skip(1) {
        if let Some((_attributes, after_tag)) = after_name.split_once('>')
            && let Some((text, _)) = after_tag.split_once(&closing)
        {
            let hash = BASE64_STANDARD.encode(Sha256::digest(text));
            sources.push_str(&format!(" 'sha256-{hash}'"));
        }
    }
    sources
}

pub(crate) async fn serve(
    State(assets): State<Arc<Assets>>,
    uri: Uri,
    request_headers: HeaderMap,
) -> Response {
    let name = match uri.path().trim_start_matches('/') {
        "" | SIGNED_IN => INDEX,
        name => name,
    };
    let Some(asset) = assets.files.get(name) else {
        return (StatusCode::NOT_FOUND, "Not found").into_response();
    };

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
        (header::CONTENT_SECURITY_POLICY, &assets.security_policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];

    for (encoding, bytes) in &asset.encoded {
        if accepts_encoding(&request_headers, encoding) {
            let content_encoding = [(header::CONTENT_ENCODING, HeaderValue::from_static(encoding))];
            return (headers, content_encoding, bytes.clone()).into_response();
        }
    }
    (headers, asset.plain.clone()).into_response()
}

fn accepts_encoding(request_headers: &HeaderMap, encoding: &str) -> bool {
    let Some(accepted) = request_headers.get(header::ACCEPT_ENCODING) else {
        return false;
    };
    let accepted = accepted.to_str().unwrap_or_default();
    accepted.split(',').any(|offer| offer.trim() == encoding)
}
