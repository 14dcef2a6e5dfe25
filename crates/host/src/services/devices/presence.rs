//! Which devices are connected, and what each has on screen.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use channel::PublicKey;
use session::attention::Watcher;
use store::DeviceChange;

use super::Devices;
use crate::util::{lock, now};

/// Every browser tab that is connected. One device may have several.
#[derive(Default)]
pub(crate) struct Presence {
    tabs: Mutex<Vec<Tab>>,
    next_tab_id: AtomicU64,
}

struct Tab {
    id: u64,
    device: PublicKey,
    /// The session on screen, or empty.
    session_id: String,
    /// When the tab was last heard from and touched, or `None` while it is hidden.
    watcher: Option<Watcher>,
    previous: Option<LeftSession>,
}

/// The session that a tab showed before, and until when.
struct LeftSession {
    session_id: String,
    left_at: i64,
}

/// One connection's entry in [`Presence`]. Dropping it removes the entry.
pub(crate) struct OpenTab {
    devices: Arc<Devices>,
    id: u64,
    device: PublicKey,
}

impl Presence {
    pub fn is_connected(&self, device: PublicKey) -> bool {
        lock(&self.tabs).iter().any(|tab| tab.device == device)
    }

    /// Returns the tabs that show a session, or that showed it just before their present one.
    pub fn watchers(&self, session_id: &str) -> Vec<Watcher> {
        let tabs = lock(&self.tabs);
        tabs.iter()
            .filter_map(|tab| tab.watcher_of(session_id))
            .collect()
    }
}

impl Tab {
    fn watcher_of(&self, session_id: &str) -> Option<Watcher> {
        if self.session_id == session_id {
            return self.watcher;
        }
        match &self.previous {
            Some(previous) if previous.session_id == session_id => Some(Watcher {
                heard_at: 0,
                touched_at: previous.left_at,
            }),
            _ => None,
        }
    }
}

impl OpenTab {
    pub fn new(devices: Arc<Devices>, device: PublicKey) -> Self {
        let id = devices.presence.next_tab_id.fetch_add(1, Ordering::Relaxed);
        lock(&devices.presence.tabs).push(Tab {
            id,
            device,
            session_id: String::new(),
            watcher: None,
            previous: None,
        });
        Self {
            devices,
            id,
            device,
        }
    }

    /// Notes which session is on screen. Whoever leaves one for another has seen what it showed.
    pub fn show(&self, session_id: &str) {
        self.update(|tab| {
            let left = std::mem::replace(&mut tab.session_id, session_id.to_owned());
            let was_watching = tab.watcher.is_some() && !left.is_empty();
            tab.previous = if was_watching && left != session_id {
                Some(LeftSession {
                    session_id: left,
                    left_at: now(),
                })
            } else {
                None
            };
        });
    }

    /// Notes a ping, which says how long ago the tab was touched, or with `None` that it is hidden.
    pub fn note_ping(&self, idle_ms: Option<u32>) {
        self.update(|tab| {
            tab.watcher = idle_ms.map(|idle_ms| Watcher {
                heard_at: now(),
                touched_at: now() - i64::from(idle_ms),
            });
        });
    }

    /// Stores the time of the device's last use in the background, and so tells the other devices.
    pub fn note_use(&self) {
        let devices = self.devices.clone();
        let device = self.device;
        tokio::spawn(async move { devices.save(device, DeviceChange::UsedAt(now())).await });
    }

    fn update(&self, change: impl FnOnce(&mut Tab)) {
        let mut tabs = lock(&self.devices.presence.tabs);
        if let Some(tab) = tabs.iter_mut().find(|tab| tab.id == self.id) {
            change(tab);
        }
    }
}

impl Drop for OpenTab {
    fn drop(&mut self) {
        lock(&self.devices.presence.tabs).retain(|tab| tab.id != self.id);
        self.note_use();
    }
}
