//! Answers queries, which change no session: searches, exports, what a workspace holds, and what
//! has changed in it.

mod changes;
mod code;
mod figures;
mod folders;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use i18n::message;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{
    Attachment, Export, Hits, Inspect, Reason, Refusal, Rights, Screenshot, SessionId, shorten,
};
use store::Details;

pub(super) use self::changes::answer_about_checkpoints;
pub use self::figures::TYPESET_FLAG;
use super::Server;
use crate::agents::builtin::built_in_tools;
use crate::sessions::no_such_attachment;
use crate::util::blocking;

const MAX_EXPORT_BYTES: usize = 48 << 20;
const PREVIEW_CHARS: usize = 20_000;

/// What a query is about: a session, or if that is empty, the workspace chosen for a new one.
struct Subject {
    session_id: String,
    workspace: String,
}

impl Subject {
    fn session_id(&self) -> Result<SessionId, Refusal> {
        self.session_id.parse()
    }

    /// Returns the folder that the session works in, or would.
    async fn folder(&self, server: &Server) -> Result<String, Refusal> {
        if self.session_id.is_empty() {
            return server.services.workspaces.resolve(&self.workspace);
        }
        let state = server.sessions.state(&self.session_id()?).await?;
        Ok(state.into_shared().workspace)
    }
}

/// Answers a query of a device that has these rights.
pub(super) async fn answer(
    server: &Server,
    inspect: Inspect,
    rights: Rights,
) -> Result<Answer, Refusal> {
    let store = &server.services.store;
    let subject = Subject {
        session_id: inspect.session_id,
        workspace: inspect.workspace,
    };

    let answer = match inspect.query.ok_or_else(unknown_query)? {
        Query::Search(words) => Answer::Hits(Hits {
            hits: store.search(words).await?,
        }),
        Query::Export(options) => {
            Answer::Text(export_session(server, &subject.session_id()?, options).await?)
        }
        Query::Attachment(attachment_id) => {
            let stored = store
                .attachment(&subject.session_id()?, &attachment_id)
                .await?;
            Answer::Attachment(stored.ok_or_else(no_such_attachment)?)
        }
        Query::Screenshot(screenshot) => {
            Answer::Attachment(load_screenshot(server, &subject.session_id()?, screenshot).await?)
        }
        Query::Place(with_changes) => {
            let id = subject.session_id()?;
            Answer::Place(folders::describe(server, &id, with_changes).await?)
        }
        Query::WorktreeChoices(with_offer) => {
            rights.require(Rights::Full)?;
            Answer::WorktreeChoices(folders::worktree_choices(server, &subject, with_offer).await?)
        }
        Query::Landing(_) => Answer::Landing(
            server
                .sessions
                .preview_landing(&subject.session_id()?)
                .await?,
        ),
        Query::Folders(typed) => {
            rights.require(Rights::Full)?;
            Answer::Paths(folders::find_folders(server, typed).await?)
        }
        Query::Models(settings) => {
            rights.require(Rights::Full)?;
            Answer::Models(server.services.models.list_at(settings).await?)
        }
        Query::Files(typed) => Answer::Paths(folders::find_files(server, &subject, typed).await?),
        Query::Commands(_) => Answer::Commands(folders::slash_commands(server, &subject).await?),
        Query::Decorate(request) => {
            Answer::Decorated(folders::decorate(server, &subject, request).await?)
        }
        Query::Draw(request) => Answer::Drawings(figures::draw(request.figures).await),
        Query::Index(_) => Answer::Index(code::status(server, &subject).await?),
        Query::Code(typed) => Answer::Code(code::search(server, &subject, typed).await?),
        Query::Diff(query) if subject.session_id.is_empty() && query.span.is_none() => {
            Answer::Diff(code::show_file(server, &subject, query).await?)
        }
        query => answer_about_checkpoints(server, &subject.session_id()?, query).await?,
    };
    Ok(answer)
}

/// Renders a session as Markdown, JSON or HTML, with the host's secrets masked.
pub(super) async fn export_session(
    server: &Server,
    id: &SessionId,
    options: Export,
) -> Result<String, Refusal> {
    let services = &server.services;
    let session = server.sessions.state(id).await?.into_shared();
    let secrets = services.secrets.keys().await?;
    let whole_log = 0..session.sequence + 1;
    let events = services.store.events(id, whole_log, Details::With).await?;

    let text = blocking(move || {
        let source = export::Source {
            title: &session.title,
            events: &events,
            tools: built_in_tools(),
            secrets: &secrets,
        };
        export::render(&source, options)
    })
    .await?;

    if options.is_preview {
        return Ok(shorten(&text, PREVIEW_CHARS));
    }
    if text.len() > MAX_EXPORT_BYTES {
        let message = message!("host-export-too-large");
        return Err(Refusal::new(Reason::Invalid, message));
    }
    Ok(text)
}

/// Returns an image from a tool's result, in the form of an attachment.
async fn load_screenshot(
    server: &Server,
    id: &SessionId,
    screenshot: Screenshot,
) -> Result<Attachment, Refusal> {
    let event = server.services.store.event(id, screenshot.sequence).await?;
    let detail = event.and_then(|event| event.detail).unwrap_or_default();
    let image = detail.images.into_iter().nth(screenshot.index as usize);
    let image = image.ok_or_else(no_such_attachment)?;
    let data = BASE64_STANDARD
        .decode(image.base64)
        .map_err(|_| no_such_attachment())?;

    Ok(Attachment {
        name: screenshot.name,
        media_type: image.media_type,
        size: data.len() as u32,
        data: data.into(),
        ..Attachment::default()
    })
}

fn unknown_query() -> Refusal {
    Refusal::new(Reason::Invalid, message!("host-unknown-query"))
}
