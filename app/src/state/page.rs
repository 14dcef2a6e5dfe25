//! What the features on screen tell each other, so that they need not import one another.

use client::agent::{Supervision, agent_of};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{AgentInfo, Attachment, LandingKind, Permissions, Place, Rewind, SetPlanMode, Span};

use super::App;

/// The state of the page for the host that is on screen. It starts afresh with each host.
#[derive(Clone, Copy)]
pub struct Page {
    app: App,
    pub dialogs: Dialogs,
    pub out_of_sight: OutOfSight,
    /// Whether the session list is open on a phone.
    pub is_drawer_open: RwSignal<bool>,
    /// Whether the transcript keeps its newest row in sight.
    pub is_following: RwSignal<bool>,
    /// The open session's branch, and whether its folder still exists.
    pub place: RwSignal<Place>,
    /// What the Changes panel shows, while it is open.
    pub changes: RwSignal<Option<ChangesScope>>,
    /// The attachment that is being looked at.
    pub attachment: RwSignal<Option<Attachment>>,
    /// The rewind that is being previewed.
    pub rewind: RwSignal<Option<RewindRequest>>,
    /// What the landing dialog is set to do.
    pub landing_kind: RwSignal<LandingKind>,
    /// The file that is being looked at.
    pub file: RwSignal<Option<FileLocation>>,
    /// This fires when the selection or the caret moves.
    pub selection_changed: Trigger,
    /// Whether any text was selected then. Asking the browser makes it lay the page out first.
    pub has_selection: StoredValue<bool>,
    /// This fires when the message box should take the focus.
    pub focus_composer: Trigger,
}

/// Whether each dialog is open. Any feature opens one by setting its signal.
#[derive(Clone, Copy, Default)]
pub struct Dialogs {
    pub settings: RwSignal<bool>,
    pub devices: RwSignal<bool>,
    pub mcp_servers: RwSignal<bool>,
    pub connect_model: RwSignal<bool>,
    pub tasks: RwSignal<bool>,
    pub palette: RwSignal<bool>,
    pub index: RwSignal<bool>,
    pub shortcuts: RwSignal<bool>,
    pub rename: RwSignal<bool>,
    pub delete: RwSignal<bool>,
    pub export: RwSignal<bool>,
    pub worktree: RwSignal<bool>,
    pub landing: RwSignal<bool>,
}

/// What has scrolled out of sight, so that a bar above the message box stands in for it.
#[derive(Clone, Copy, Default)]
pub struct OutOfSight {
    pub plan_actions: RwSignal<bool>,
    pub ask_actions: RwSignal<bool>,
    pub tasks: RwSignal<bool>,
}

/// Which changes the Changes panel shows.
#[derive(Clone, PartialEq)]
pub enum ChangesScope {
    Session,
    /// A turn or a step, by its sequence number.
    Point(u64),
    /// The changes between two checkpoints, and the file that starts open.
    Span {
        span: Span,
        path: Option<String>,
    },
}

/// A rewind that the user has asked to preview.
#[derive(Clone, Default)]
pub struct RewindRequest {
    pub rewind: Rewind,
    /// The name of the turn or step that it goes back to.
    pub target_name: String,
}

/// A file of the workspace, and a line of it that counts from 1.
#[derive(Clone, Default)]
pub struct FileLocation {
    pub path: String,
    pub line: u32,
}

pub fn use_page() -> Page {
    expect_context()
}

/// Returns [`Page::agent`] as a memo.
pub fn use_agent() -> Memo<Option<AgentInfo>> {
    let page = use_page();
    Memo::new(move |_| page.agent())
}

/// Says what holds the outside agent of the open or new session, if it has one.
pub fn use_supervision() -> Memo<Option<Supervision>> {
    let page = use_page();
    let agent = use_agent();
    Memo::new(move |_| {
        let agent = agent.get()?;
        let permissions = page.permissions();
        let host = page.app.host.read();
        Some(Supervision::of(&agent, host.as_ref()?, permissions))
    })
}

/// Says whether nothing of Countersign's confines the agent, so that no text may promise that.
pub fn use_is_unconfined() -> Memo<bool> {
    let supervision = use_supervision();
    Memo::new(move |_| supervision.get().is_some_and(Supervision::is_only_watched))
}

impl Page {
    pub fn new(app: App) -> Self {
        Self {
            app,
            dialogs: Dialogs::default(),
            out_of_sight: OutOfSight::default(),
            is_drawer_open: RwSignal::default(),
            is_following: RwSignal::default(),
            place: RwSignal::default(),
            changes: RwSignal::default(),
            attachment: RwSignal::default(),
            rewind: RwSignal::default(),
            landing_kind: RwSignal::new(LandingKind::Commit),
            file: RwSignal::default(),
            selection_changed: Trigger::new(),
            has_selection: StoredValue::new(false),
            focus_composer: Trigger::new(),
        }
    }

    /// Returns the outside agent of the open or new session, or `None` for the host's own.
    pub fn agent(self) -> Option<AgentInfo> {
        let chosen = if self.app.is_new_session() {
            Some(self.app.new_session.read().agent.clone())
        } else {
            None
        };
        let screen = self.app.screen.read();
        let host = self.app.host.read();
        agent_of(&screen, chosen.as_deref(), host.as_ref()?)
    }

    /// Returns the level of the open session, or the one that a new session would get.
    pub fn permissions(self) -> Permissions {
        let level = if self.app.is_new_session() {
            match self.app.new_session.read().permissions() {
                Permissions::Unspecified => self.app.host_info(|host| host.permissions()),
                chosen => chosen,
            }
        } else {
            self.app.screen.read().permissions
        };
        level.or_workspace()
    }

    /// Says whether the open or new session is in plan mode.
    pub fn in_plan_mode(self) -> bool {
        if self.app.is_new_session() {
            self.app.new_session.read().plan_mode
        } else {
            self.app.screen.read().plan_mode
        }
    }

    pub fn set_plan_mode(self, enabled: bool) {
        if self.app.is_new_session() {
            self.app
                .update_new_session(|choices| choices.plan_mode = enabled);
        } else {
            self.app
                .submit(Action::SetPlanMode(SetPlanMode { enabled }));
        }
    }

    /// Opens the Changes panel on the whole session, or closes it.
    pub fn toggle_changes(self) {
        if self.changes.read_untracked().is_some() {
            self.changes.set(None);
        } else {
            self.changes.set(Some(ChangesScope::Session));
        }
    }

    /// Shows a file of the workspace in a dialog, scrolled to a line.
    pub fn open_file(self, path: &str, line: u32) {
        let path = path.to_owned();
        self.file.set(Some(FileLocation { path, line }));
    }

    pub fn open_landing(self, kind: LandingKind) {
        self.landing_kind.set(kind);
        self.dialogs.landing.set(true);
    }

    /// Closes every panel and dialog that is about one session.
    pub fn close_session_views(self) {
        self.changes.set(None);
        self.rewind.set(None);
        self.file.set(None);
        self.attachment.set(None);
        self.dialogs.rename.set(false);
        self.dialogs.delete.set(false);
        self.dialogs.export.set(false);
        self.dialogs.worktree.set(false);
        self.dialogs.landing.set(false);
    }
}
