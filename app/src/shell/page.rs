//! What one part of the page needs to know about another.

use leptos::prelude::*;
use protocol::{Attachment, ModelChoice, Permissions, Place, Rewind};

use crate::changes::Scope;

#[derive(Clone, Copy, Default)]
pub struct Page {
    pub is_drawer_open: RwSignal<bool>,
    pub is_settings_open: RwSignal<bool>,
    pub is_devices_open: RwSignal<bool>,
    pub is_servers_open: RwSignal<bool>,
    pub is_connect_open: RwSignal<bool>,
    pub is_tasks_open: RwSignal<bool>,
    pub is_palette_open: RwSignal<bool>,
    pub is_shortcuts_open: RwSignal<bool>,
    pub is_rename_open: RwSignal<bool>,
    pub is_delete_open: RwSignal<bool>,
    pub is_export_open: RwSignal<bool>,
    pub is_worktree_open: RwSignal<bool>,
    pub place: RwSignal<Place>,
    /// The attachment that is being looked at.
    pub attachment: RwSignal<Option<Attachment>>,
    /// Fires when the selection or the caret moves.
    pub selection: Trigger,
    /// Fires when the message box should take the focus.
    pub writing: Trigger,
    /// What the Changes panel shows, while it is open.
    pub changes: RwSignal<Option<Scope>>,
    /// The rewind that is being previewed, and the name of where it goes.
    pub rewind: RwSignal<Option<(Rewind, String)>>,
    /// The file that is being looked at, and a line of it.
    pub file: RwSignal<Option<(String, u32)>>,
    /// The open plan's buttons have scrolled out of sight.
    pub are_actions_away: RwSignal<bool>,
    pub is_ask_away: RwSignal<bool>,
    pub are_tasks_away: RwSignal<bool>,
    /// The transcript keeps its newest row in sight.
    pub is_following: RwSignal<bool>,
    /// The choices for a session that does not exist yet.
    pub new_plan_mode: RwSignal<bool>,
    pub new_permissions: RwSignal<Permissions>,
    pub new_models: RwSignal<ModelChoice>,
    pub new_agent: RwSignal<String>,
    pub new_worktree: RwSignal<bool>,
}

pub fn use_page() -> Page {
    expect_context()
}
