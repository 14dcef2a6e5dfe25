//! The inbox: where a message goes when it arrives, and when the model gets it.

use protocol::event::Kind;
use protocol::limits::{QUEUE_ROWS, check_attachments, check_message, check_size};
use protocol::{
    EditItem, InboxItem, InjectContext, MoveItem, Organize, Placement, Reason, Refusal,
    SendMessage, SteerItems, WithdrawItem,
};
use wording::phrase;

use crate::change::Change;

/// All the text in one inbox. It travels whole in every snapshot.
const INBOX_BYTES: usize = 16 << 20;
const SOURCE_CHARS: usize = 100;

impl Change {
    pub(crate) fn receive(&mut self, id: String, mut message: SendMessage) -> Result<(), Refusal> {
        check_attachments(&message.attachments)?;
        if message.attachments.is_empty() {
            check_message(&message.text)
        } else {
            check_size(&message.text)
        }?;
        // The merge only tightens: a sender's `false` never lifts the session's `true`.
        if message.plan_mode {
            self.set_plan_mode(true);
        }
        self.organize(Organize {
            archived: Some(false),
            ..Organize::default()
        })?;
        if message.attachments.is_empty()
            && let Some(outcome) = self.ask_for_compaction(&message.text)
        {
            return outcome;
        }
        let (attachments, expansion) = (
            std::mem::take(&mut message.attachments),
            std::mem::take(&mut self.facts.expansion),
        );
        let mut item = InboxItem {
            id: id.clone(),
            text: message.text.clone(),
            attachments,
            expansion,
            ..InboxItem::default()
        };
        message.text = gist(&item).to_owned();
        if let Some(answer) = self.as_answer(&message) {
            self.add_enclosures(item)?;
            return self.decide_ask(id, answer);
        }
        if let Some(decision) = self.as_decision(&message)? {
            self.add_enclosures(item)?;
            return self.decide_plan(id, decision);
        }
        if message.steer {
            self.check_run(message.run)?;
            if self.can_steer() {
                item.set_placement(Placement::Steering);
            }
        }
        // This holds in a pause too: the new message goes now, and older rows stay held.
        if self.is_free() {
            self.start_run(Some(item));
            return Ok(());
        }
        self.add(item)
    }

    pub(crate) fn inject(&mut self, id: String, context: InjectContext) -> Result<(), Refusal> {
        check_message(&context.text)?;
        let source = context.source.trim();
        if !(1..=SOURCE_CHARS).contains(&source.chars().count()) {
            let message =
                format!("A context item needs a source of 1 to {SOURCE_CHARS} characters.");
            return Err(Refusal::new(Reason::Invalid, message));
        }
        self.add(context_item(id, source, context.text))
    }

    pub(crate) fn edit_item(&mut self, edit: EditItem) -> Result<(), Refusal> {
        check_message(&edit.text)?;
        let edit = EditItem {
            expansion: std::mem::take(&mut self.facts.expansion),
            ..edit
        };
        let growth = (edit.text.len() + edit.expansion.len())
            .saturating_sub(size(self.user_item(&edit.item_id)?));
        self.check_room(growth)?;
        self.emit(Kind::ItemEdited(edit));
        Ok(())
    }

    pub(crate) fn move_item(&mut self, moved: MoveItem) -> Result<(), Refusal> {
        self.queued_row(&moved.item_id)?;
        if moved.before_id == moved.item_id {
            return Ok(());
        }
        if !moved.before_id.is_empty() {
            self.queued_row(&moved.before_id)?;
        }
        self.emit(Kind::ItemMoved(moved));
        Ok(())
    }

    pub(crate) fn withdraw_item(&mut self, withdrawn: WithdrawItem) -> Result<(), Refusal> {
        self.user_item(&withdrawn.item_id)?;
        self.emit(Kind::ItemWithdrawn(withdrawn));
        Ok(())
    }

    /// Rows that have gone in the meantime are passed over, unless all have.
    pub(crate) fn steer_items(&mut self, mut steered: SteerItems) -> Result<(), Refusal> {
        self.check_run(steered.run)?;
        if !self.can_steer() {
            let message = phrase!(
                "This agent cannot be steered. The message stays queued for a turn of its own."
            );
            return Err(Refusal::new(Reason::Busy, message));
        }
        steered.item_ids.truncate(QUEUE_ROWS);
        steered.item_ids.retain(|id| self.queued_row(id).is_ok());
        if steered.item_ids.is_empty() {
            return Err(gone());
        }
        self.emit(Kind::ItemsSteered(steered));
        Ok(())
    }

    /// Starts the next turn, if anything may start one.
    pub(crate) fn start_from_inbox(&mut self) -> bool {
        if !self.is_free() {
            return false;
        }
        if self.has_steer() {
            self.start_run(None);
            return true;
        }
        let next = self
            .shared()
            .inbox
            .iter()
            .find(|item| item.placement() == Placement::Queued);
        let Some(next) = next.filter(|_| self.shared().pause.is_none()).cloned() else {
            return false;
        };
        self.start_run(Some(next));
        true
    }

    pub(crate) fn has_steer(&self) -> bool {
        self.shared()
            .inbox
            .iter()
            .any(|item| item.placement() == Placement::Steering && !item.held)
    }

    /// Gives the model the steers and context items, in their order of arrival.
    pub(crate) fn claim_waiting(&mut self) {
        let inbox = self.shared().inbox.iter();
        let waiting: Vec<InboxItem> = inbox
            .filter(|item| item.placement() != Placement::Queued && !item.held)
            .cloned()
            .collect();
        waiting.into_iter().for_each(|item| self.claim(item));
    }

    pub(crate) fn claim(&mut self, item: InboxItem) {
        if self.shared().title.is_empty() && item.is_from_user() {
            self.title_after(gist(&item));
        }
        self.emit(Kind::ItemClaimed(item));
    }

    /// The queue holds while a plan is pending.
    pub(crate) fn is_free(&self) -> bool {
        self.shared().run == 0 && self.shared().pending_plan().is_none()
    }

    fn can_steer(&self) -> bool {
        self.shared().abilities().steers_during(self.shared().run)
    }

    /// A steer must not land in a run that it was not written for. If a plan ended its run, it waits beside the card.
    fn check_run(&self, run: u64) -> Result<(), Refusal> {
        let ended_in_plan = run == self.state().last_run && self.shared().pending_plan().is_some();
        if run == 0 || run == self.shared().run || ended_in_plan {
            return Ok(());
        }
        Err(Refusal::new(
            Reason::RunEnded,
            "That run had already ended, so nothing was steered. Send it again.",
        ))
    }

    /// A decision holds only words. What came with them reaches the model in the same request, as a steer.
    fn add_enclosures(&mut self, item: InboxItem) -> Result<(), Refusal> {
        if item.attachments.is_empty() && item.expansion.is_empty() {
            return Ok(());
        }
        let text = if item.expansion.is_empty() {
            String::new()
        } else {
            item.text
        };
        self.add(InboxItem {
            id: format!("{}+", item.id),
            text,
            placement: Placement::Steering.into(),
            ..item
        })
    }

    fn add(&mut self, item: InboxItem) -> Result<(), Refusal> {
        let alike = self
            .shared()
            .inbox
            .iter()
            .filter(|other| other.is_from_user() == item.is_from_user());
        if alike.count() >= QUEUE_ROWS {
            let what = if item.is_from_user() {
                "messages"
            } else {
                "context items"
            };
            let message =
                format!("{QUEUE_ROWS} {what} are already waiting. Remove some, or let them run.");
            return Err(Refusal::new(Reason::QueueFull, message));
        }
        self.check_room(size(&item))?;
        self.emit(Kind::ItemAdded(item));
        Ok(())
    }

    fn check_room(&self, growth: usize) -> Result<(), Refusal> {
        let used: usize = self.shared().inbox.iter().map(size).sum();
        if used + growth > INBOX_BYTES {
            return Err(Refusal::new(
                Reason::QueueFull,
                "16 MB of messages are already waiting. Remove some.",
            ));
        }
        Ok(())
    }

    fn user_item(&self, id: &str) -> Result<&InboxItem, Refusal> {
        self.shared()
            .item(id)
            .filter(|item| item.is_from_user())
            .ok_or_else(gone)
    }

    fn queued_row(&self, id: &str) -> Result<&InboxItem, Refusal> {
        self.shared()
            .item(id)
            .filter(|item| item.placement() == Placement::Queued)
            .ok_or_else(gone)
    }
}

pub(crate) fn context_item(id: String, source: &str, text: String) -> InboxItem {
    InboxItem {
        id,
        text,
        placement: Placement::Context.into(),
        source: source.to_owned(),
        ..InboxItem::default()
    }
}

fn gone() -> Refusal {
    Refusal::new(
        Reason::ItemGone,
        "That message is no longer waiting: it was sent or removed.",
    )
}

/// Its text, or with none the name of what it holds.
fn gist(item: &InboxItem) -> &str {
    item.attachments
        .first()
        .filter(|_| item.text.trim().is_empty())
        .map_or(&item.text, |attachment| &attachment.name)
}

fn size(item: &InboxItem) -> usize {
    item.text.len() + item.expansion.len()
}
