//! Answers `Inspect`: searches, exports, and what a workspace holds. Questions about checkpoints go on to the archive.

use std::path::Path;
use std::sync::Arc;

use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::limits::FILES;
use protocol::{
    Decorate, Decorated, DiffLine, Export, Hits, Inspect, Paths, Place, Reason, Refusal, Rights,
    SessionId, SlashCommand, SlashCommands, sanitize, shorten,
};
use tools::{Commands, Jobs, Worktree};
use wording::phrase;

use crate::agent::built_in_tools;
use crate::host::Host;
use crate::store::Details;

/// In one block of a reply. The others stay plain.
const CODE_BLOCKS: usize = 50;
const EXPORT_BYTES: usize = 48 << 20;
const PREVIEW_CHARS: usize = 20_000;

impl Host {
    pub(crate) async fn answer(
        self: Arc<Self>,
        inspect: Inspect,
        rights: Rights,
    ) -> Result<Answer, Refusal> {
        let id = || inspect.session_id.parse::<SessionId>();
        let root = async || match &*inspect.session_id {
            "" => self.offered(&inspect.workspace),
            _ => Ok(self.state(&id()?).await?.shared.workspace),
        };
        Ok(match inspect.query.clone().ok_or_else(unknown)? {
            Query::Search(words) => Answer::Hits(Hits {
                hits: self.store.search(words).await?,
            }),
            Query::Export(export) => Answer::Text(self.export(&id()?, export).await?),
            Query::Place(with_changes) => {
                Answer::Place(self.describe_place(&id()?, with_changes).await?)
            }
            Query::Attachment(key) => Answer::Attachment(
                self.store
                    .attachment(&id()?, &key)
                    .await?
                    .ok_or_else(no_attachment)?,
            ),
            Query::Folders(typed) => {
                rights.require(Rights::Full)?;
                Answer::Paths(Paths {
                    paths: self.blocking(move |host| host.find_folders(&typed)).await?,
                })
            }
            Query::Files(typed) => {
                let root = root().await?;
                Answer::Paths(Paths {
                    paths: self
                        .blocking(move |host| host.find_files(&root, &typed))
                        .await??,
                })
            }
            Query::Commands(_) => {
                // A worktree lacks those that are not committed.
                let (root, offered) = match inspect.session_id.is_empty() {
                    true => (root().await?, Vec::new()),
                    false => self
                        .state(&id()?)
                        .await
                        .map(|state| (state.shared.home().to_owned(), state.commands))?,
                };
                let offered = offered.into_iter().map(|offer| SlashCommand {
                    name: offer.id,
                    description: offer.title,
                });
                let commands = self.blocking(move |host| {
                    Commands::find(Path::new(&root), &host.outfit.sandbox).list()
                });
                Answer::Commands(SlashCommands {
                    commands: offered.chain(commands.await?).collect(),
                })
            }
            Query::Decorate(wishes) => {
                let root = root().await?;
                Answer::Decorated(
                    self.blocking(move |host| host.decorate(&root, wishes))
                        .await?,
                )
            }
            query => self.inspect(&id()?, query).await?,
        })
    }

    pub(crate) async fn export(
        self: &Arc<Self>,
        id: &SessionId,
        export: Export,
    ) -> Result<String, Refusal> {
        let (session, secrets) = (self.state(id).await?.shared, self.secrets().await?);
        let events = self
            .store
            .events(id, 0..session.sequence + 1, Details::With)
            .await?;
        let render = move |_: &Self| {
            export::render(
                &export::Source {
                    title: &session.title,
                    events: &events,
                    tools: &built_in_tools(),
                    secrets: &secrets,
                },
                export,
            )
        };
        match self.blocking(render).await? {
            text if export.is_preview => Ok(shorten(&text, PREVIEW_CHARS)),
            text if text.len() <= EXPORT_BYTES => Ok(text),
            _ => Err(Refusal::new(
                Reason::Invalid,
                phrase!(
                    "The export is over 48 MB. Leave the tools out, or fork the session earlier."
                ),
            )),
        }
    }

    pub(crate) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let host = self.clone();
        tokio::task::spawn_blocking(move || work(&host))
            .await
            .map_err(|_| crate::sessions::crashed())
    }

    async fn describe_place(
        self: &Arc<Self>,
        id: &SessionId,
        with_changes: bool,
    ) -> Result<Place, Refusal> {
        let session = self.state(id).await?.shared;
        let root = session.workspace.clone();
        let Ok(branch) = self
            .blocking(move |host| host.workspace(&root).map(|workspace| workspace.branch()))
            .await?
        else {
            return Ok(Place {
                is_gone: true,
                ..Place::default()
            });
        };
        let mut place = Place {
            branch: sanitize(&branch.unwrap_or_default()),
            ..Place::default()
        };
        if let Some(worktree) = session.worktree {
            place.branch = worktree.branch;
            if with_changes {
                place.sharers = self.store.neighbours(id, &session.workspace).await?.len() as u32;
                let changes = Worktree::changes(&self.outfit.toolbox(
                    id,
                    &session.workspace,
                    Jobs::default(),
                ))
                .await;
                place.changes = changes.map_err(|cause| Refusal::new(Reason::Invalid, cause))?;
            }
        }
        Ok(place)
    }

    /// Code is highlighted even if the workspace has gone.
    fn decorate(
        &self,
        root: &str,
        Decorate {
            codes,
            languages,
            paths,
        }: Decorate,
    ) -> Decorated {
        let highlight = |(language, code): (&String, &String)| DiffLine {
            syntax: tools::highlight_code(language, code),
            ..DiffLine::default()
        };
        let workspace = self.workspace(root).ok();
        Decorated {
            codes: languages
                .iter()
                .zip(&codes)
                .take(CODE_BLOCKS)
                .map(highlight)
                .collect(),
            files: paths
                .into_iter()
                .take(FILES)
                .filter(|path| workspace.iter().any(|workspace| workspace.has_file(path)))
                .collect(),
        }
    }
}

pub(crate) fn unknown() -> Refusal {
    Refusal::new(
        Reason::Invalid,
        phrase!("This host does not know that question. Update the host."),
    )
}

pub(crate) fn no_attachment() -> Refusal {
    Refusal::new(
        Reason::NotFound,
        phrase!("This session has no such attachment."),
    )
}
