//! Which devices are connected, and what each has on screen.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use channel::PublicKey;
use session::attention::Watcher;

use crate::host::Host;
use crate::now;
use crate::store::DeviceChange;

#[derive(Default)]
pub(crate) struct Presence(Mutex<Vec<Page>>);

struct Page {
    device: Arc<PublicKey>,
    session_id: String,
    /// `None` while it is hidden.
    watcher: Option<Watcher>,
    /// The session that it showed before, and until when.
    left: Option<(String, i64)>,
}

/// One connection's entry, for as long as it lasts.
pub(crate) struct Visit {
    host: Arc<Host>,
    /// This very allocation tells the entry from those of the device's other tabs.
    device: Arc<PublicKey>,
}

impl Presence {
    pub fn has(&self, device: PublicKey) -> bool {
        self.lock().iter().any(|page| *page.device == device)
    }

    pub fn watchers(&self, session_id: &str) -> Vec<Watcher> {
        let watcher = |page: &Page| match &page.left {
            _ if page.session_id == session_id => page.watcher,
            Some((left, at)) if left == session_id => Some(Watcher {
                heard_at: 0,
                touched_at: *at,
            }),
            _ => None,
        };
        self.lock().iter().filter_map(watcher).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Page>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Visit {
    pub fn new(host: &Arc<Host>, device: PublicKey) -> Self {
        let visit = Self {
            host: host.clone(),
            device: Arc::new(device),
        };
        host.presence.lock().push(Page {
            device: visit.device.clone(),
            session_id: String::new(),
            watcher: None,
            left: None,
        });
        visit
    }

    /// Whoever leaves a session for another has seen what it showed.
    pub fn open(&self, session_id: &str) {
        self.change(|page| {
            let left = std::mem::replace(&mut page.session_id, session_id.to_owned());
            page.left = (page.watcher.is_some() && !left.is_empty() && left != session_id)
                .then(|| (left, now()));
        });
    }

    pub fn heard(&self, idle_ms: Option<u32>) {
        self.change(|page| {
            page.watcher = idle_ms.map(|idle| Watcher {
                heard_at: now(),
                touched_at: now() - i64::from(idle),
            })
        });
    }

    /// Stores the time, and so tells the other devices.
    pub fn note_use(&self) {
        let (host, device) = (self.host.clone(), *self.device);
        tokio::spawn(async move { host.store_device(device, DeviceChange::Use).await });
    }

    fn change(&self, change: impl FnOnce(&mut Page)) {
        self.host
            .presence
            .lock()
            .iter_mut()
            .find(|page| Arc::ptr_eq(&page.device, &self.device))
            .map(change)
            .unwrap_or_default();
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.host
            .presence
            .lock()
            .retain(|page| !Arc::ptr_eq(&page.device, &self.device));
        self.note_use();
    }
}
