//! `WebFetch`. Redirects are followed here, one at a time, so that each gets the same checks as the first request.

mod address;
mod page;

use std::error::Error;
use std::net::SocketAddr;
use std::time::Duration;

use protocol::{Approval, Grant, GrantKind, shorten};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, Url};
use serde::Deserialize;

pub use self::address::NetworkPolicy;
use crate::Outcome;
use crate::toolbox::Permit;

const URL_BYTES: usize = 8000;
const REDIRECTS: usize = 10;
const BODY_BYTES: usize = 5 << 20;
const PART_CHARS: usize = 40_000;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
pub(crate) struct Arguments {
    url: String,
    offset: Option<usize>,
}

pub(crate) async fn fetch(
    reachable: &NetworkPolicy,
    arguments: Arguments,
    permit: &Permit,
) -> Result<Outcome, String> {
    // A call that stopped to ask about a redirect goes on from there.
    let start = permit
        .approved
        .as_ref()
        .map_or(arguments.url.trim(), |approved| &approved.subject);
    let mut next = Url::parse(start);
    for _ in 0..=REDIRECTS {
        let url = next.ok().filter(|url| {
            matches!(url.scheme(), "http" | "https") && url.as_str().len() <= URL_BYTES
        });
        let url =
            url.ok_or("The URL, or one that it redirects to, is not an http:// or https:// address of up to 8 KB.")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "Refused: the URL has a user name or a password in it. Leave those out.".to_owned(),
            );
        }
        // Looking a name up already tells its owner something, so that waits for the user. A number needs no looking up.
        if url.domain().is_none() {
            reachable.resolve(&url).await?;
        }
        let grant = Grant::new(GrantKind::Domain, url.host_str().unwrap_or_default());
        if !permit.covers(&grant) {
            return Ok(Outcome::needing(Approval {
                subject: url.into(),
                grants: vec![grant],
                ..Approval::default()
            }));
        }
        let request = reachable
            .client(&url)
            .await?
            .get(url.clone())
            .header(ACCEPT, "text/markdown, text/html, */*;q=0.5");
        let response = request
            .send()
            .await
            .map_err(|error| failure(&url, &error))?;
        match header(&response, LOCATION).filter(|_| response.status().is_redirection()) {
            Some(location) => next = url.join(&location),
            None => return read(response, arguments.offset.unwrap_or(0)).await,
        }
    }
    Err(format!("The page redirects more than {REDIRECTS} times."))
}

impl NetworkPolicy {
    /// A client that follows no redirect, and connects only to the addresses that were checked.
    pub async fn client(&self, url: &Url) -> Result<Client, String> {
        let builder = Client::builder()
            .redirect(Policy::none())
            .no_proxy()
            .timeout(PATIENCE)
            .user_agent("Countersign");
        let builder = builder.resolve_to_addrs(
            url.host_str().unwrap_or_default(),
            &self.resolve(url).await?,
        );
        let builder = if url.scheme() == "http" {
            builder.tls_certs_only([])
        } else {
            builder
        };
        builder.build().map_err(|error| failure(url, &error))
    }

    async fn resolve(&self, url: &Url) -> Result<Vec<SocketAddr>, String> {
        let (name, port) = (
            url.host_str().unwrap_or_default(),
            url.port_or_known_default().unwrap_or_default(),
        );
        let found = tokio::net::lookup_host(format!("{name}:{port}")).await;
        let found: Vec<SocketAddr> = found
            .map_err(|error| format!("{name} cannot be found: {error}."))?
            .collect();
        let allowed: Vec<SocketAddr> = found
            .into_iter()
            .filter(|address| self.includes(name, address.ip()))
            .collect();
        if allowed.is_empty() {
            return Err(format!(
                "Refused: {name} is a private address. Only the user can allow it, under `network.private` in \
                 Countersign's config file."
            ));
        }
        Ok(allowed)
    }
}

async fn read(mut response: Response, offset: usize) -> Result<Outcome, String> {
    let (url, status, mut body) = (response.url().clone(), response.status(), Vec::new());
    let content_type = header(&response, CONTENT_TYPE).unwrap_or_default();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|error| failure(&url, &error))?
    {
        body.extend_from_slice(&chunk);
        if body.len() > BODY_BYTES {
            return Err(format!(
                "{url} is over 5 MB. Download it with Bash, once you may."
            ));
        }
    }
    let text = tokio::task::spawn_blocking(move || page::text(&content_type, &body)).await;
    let text = text
        .map_err(|error| error.to_string())
        .flatten()
        .map_err(|cause| format!("{url} ({status}) {cause}."))?;
    if !status.is_success() {
        return Err(format!(
            "{url} answered {status}.\n{}",
            shorten(&text, 1000)
        ));
    }
    let mut characters = text.chars().skip(offset);
    let part: String = characters.by_ref().take(PART_CHARS).collect();
    let more = characters.next().map(|_| {
        format!(
            "\n[The page goes on. Fetch it with offset {}.]",
            offset + PART_CHARS
        )
    });
    Ok(Outcome::success(format!(
        "[From {url}]\n{part}{}",
        more.unwrap_or_default()
    )))
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into_owned())
}

fn failure(url: &Url, error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
    format!(
        "{url} cannot be fetched: {}.",
        causes.last().map(ToString::to_string).unwrap_or_default()
    )
}
