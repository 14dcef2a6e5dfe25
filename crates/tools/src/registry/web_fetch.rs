//! `WebFetch`: a web page as Markdown.
//!
//! Redirects are followed here, one at a time, so that each gets the checks of a first request.

use policy::{Need, ToolSpec};
use protocol::{Contact, Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes, shorten};
use proxy::NetworkError;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{Response, StatusCode, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::page::{self, PageError};
use crate::tool::text_argument;
use crate::{Outcome, Tool, ToolContext, ToolError};

const URL_BYTES: usize = 8000;
const REDIRECTS: usize = 10;
const BODY_BYTES: usize = 5 << 20;
const PART_CHARS: usize = 40_000;
const ERROR_PAGE_CHARS: usize = 1000;

pub(super) struct WebFetch;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Starts with https:// or http://.
    url: String,
    /// The first character, from 0.
    offset: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
enum FetchError {
    #[error(
        "The URL, or one that it redirects to, is not an http:// or https:// address of up to 8 KB."
    )]
    BadUrl,
    #[error("Refused: the URL has a user name or a password in it. Leave those out.")]
    Credentials,
    #[error("The page redirects more than {REDIRECTS} times.")]
    TooManyRedirects,
    #[error("{0} is over 5 MB. Download it with Bash, once you may.")]
    TooLarge(Url),
    #[error("{url} ({status}) {cause}.")]
    Unreadable {
        url: Url,
        status: StatusCode,
        cause: PageError,
    },
    #[error("{url} answered {status}.\n{text}")]
    Status {
        url: Url,
        status: StatusCode,
        text: String,
    },
}

impl Tool for WebFetch {
    const SPEC: ToolSpec = ToolSpec {
        name: "WebFetch",
        description: "Read a web page as Markdown. The user is asked about each new domain. Long \
            pages come in parts.",
        kind: ToolKind::Fetch,
        effect: ToolEffect::ContactsWeb,
        modes: ToolModes::Both,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = Arguments;

    fn subject(arguments: &Value) -> Option<String> {
        text_argument(arguments, "url")
    }

    async fn run(context: ToolContext, arguments: Arguments) -> Result<Outcome, ToolError> {
        // A call that stopped to ask about a redirect goes on from there.
        let start = match &context.policy.grants.for_call {
            Some(card) => &card.subject,
            None => arguments.url.trim(),
        };
        let mut url = Url::parse(start).map_err(|_| FetchError::BadUrl)?;

        for _ in 0..=REDIRECTS {
            let response = get(&context, &url).await?;
            match header(&response, LOCATION) {
                Some(location) if response.status().is_redirection() => {
                    url = url.join(&location).map_err(|_| FetchError::BadUrl)?;
                }
                _ => return read_page(response, arguments.offset.unwrap_or(0)).await,
            }
        }
        Err(FetchError::TooManyRedirects.into())
    }
}

/// Makes one request, and follows no redirect.
async fn get(context: &ToolContext, url: &Url) -> Result<Response, ToolError> {
    if !matches!(url.scheme(), "http" | "https") || url.as_str().len() > URL_BYTES {
        return Err(FetchError::BadUrl.into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(FetchError::Credentials.into());
    }

    // Looking a name up already tells its owner something, so that waits for the user. A number
    // needs no looking up, so a private one is refused before the user is asked.
    if url.domain().is_none() {
        context.network.resolve(url).await?;
    }
    let domain = url.host_str().unwrap_or_default();
    context.require(Need::Contact {
        url: url.as_str(),
        domain,
    })?;

    let client = context.network.client(url).await?;
    let request = client
        .get(url.clone())
        .header(ACCEPT, "text/markdown, text/html, */*;q=0.5");
    // The contact is stored first, since Stop may come while the request is out.
    let port = url.port_or_known_default().unwrap_or_default();
    let contact = Contact::with_domain(domain.trim_end_matches('.'), port);
    context.host.record_contact(contact).await;
    Ok(request
        .send()
        .await
        .map_err(|error| NetworkError::request(url, &error))?)
}

async fn read_page(response: Response, offset: usize) -> Result<Outcome, ToolError> {
    let url = response.url().clone();
    let status = response.status();
    let content_type = header(&response, CONTENT_TYPE).unwrap_or_default();
    let body = read_body(response, &url).await?;

    let converting = tokio::task::spawn_blocking(move || page::text(&content_type, &body));
    let text = match converting.await? {
        Ok(text) => text,
        Err(cause) => return Err(FetchError::Unreadable { url, status, cause }.into()),
    };
    if !status.is_success() {
        let text = shorten(&text, ERROR_PAGE_CHARS);
        return Err(FetchError::Status { url, status, text }.into());
    }

    let mut characters = text.chars().skip(offset);
    let part: String = characters.by_ref().take(PART_CHARS).collect();
    let mut output = format!("[From {url}]\n{part}");
    if characters.next().is_some() {
        output += &format!(
            "\n[The page goes on. Fetch it with offset {}.]",
            offset + PART_CHARS
        );
    }
    Ok(Outcome::success(output))
}

async fn read_body(mut response: Response, url: &Url) -> Result<Vec<u8>, ToolError> {
    let mut body = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|error| NetworkError::request(url, &error))?
    {
        body.extend_from_slice(&chunk);
        if body.len() > BODY_BYTES {
            return Err(FetchError::TooLarge(url.clone()).into());
        }
    }
    Ok(body)
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    let value = response.headers().get(name)?;
    Some(String::from_utf8_lossy(value.as_bytes()).into_owned())
}
