//! What comes with a message: its attachments, and the text of a slash command.

use std::path::Path;

use models::Model;
use protocol::{Attachment, Reason, Refusal, SendMessage, limits};
use tools::Commands;
use wording::say;

use super::Actor;
use crate::inquiry::no_attachment;

impl Actor {
    /// Takes the bytes out of a message, and gives those that are new to the session. Nothing that the sender says of
    /// them is believed but their names.
    pub(super) async fn detach(
        &mut self,
        command_id: &str,
        message: &mut SendMessage,
    ) -> Result<Vec<Attachment>, Refusal> {
        let mut new = Vec::new();
        if message.attachments.len() > limits::ATTACHMENTS {
            return Err(Attachment::too_large());
        }
        for (index, attachment) in message.attachments.iter_mut().enumerate() {
            if attachment.id.is_empty() {
                let id = format!("{command_id}/{index}");
                *attachment = Attachment {
                    id,
                    ..Attachment::new(&attachment.name, attachment.data.clone())?
                };
                new.push(attachment.clone());
            } else {
                *attachment = self
                    .host
                    .store
                    .attachment(&self.id, &attachment.id)
                    .await?
                    .ok_or_else(no_attachment)?;
            }
            attachment.data.clear();
        }
        let (session, has_images) = (
            &self.state.shared,
            message.attachments.iter().any(Attachment::is_image),
        );
        let choice = session.models.clone().unwrap_or_default();
        let model = self
            .host
            .model(choice.in_use(session.plan_mode || message.plan_mode))
            .ok();
        let blind = match &session.agent {
            Some(agent) => (!session.abilities().reads_images).then_some(agent.title.as_str()),
            None => model
                .as_ref()
                .filter(|model| !model.reads_images())
                .map(Model::name),
        };
        match blind.filter(|_| has_images) {
            Some(name) => Err(Refusal::new(
                Reason::Model,
                say!(
                    "{} cannot read images. Remove them, or choose another model.",
                    name
                ),
            )),
            None => Ok(new),
        }
    }

    /// Empty for an ordinary message, and for a command of the agent's own.
    pub(super) async fn expand(&mut self, text: &str) -> Result<String, Refusal> {
        let name = text
            .split_whitespace()
            .next()
            .and_then(|word| word.strip_prefix('/'));
        if name.is_none_or(|name| self.state.commands.iter().any(|command| command.id == name)) {
            return Ok(String::new());
        }
        let (root, text) = (self.state.shared.home().to_owned(), text.to_owned());
        let expansion = self
            .host
            .blocking(move |host| {
                Commands::find(Path::new(&root), &host.outfit.sandbox).expand(&text)
            })
            .await?;
        expansion
            .unwrap_or(Ok(String::new()))
            .map_err(|cause| Refusal::new(Reason::Invalid, cause))
    }
}
