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
        self.lock().iter().filter(|page| page.session_id == session_id).filter_map(|page| page.watcher).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Page>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Visit {
    pub fn new(host: &Arc<Host>, device: PublicKey) -> Self {
        let visit = Self { host: host.clone(), device: Arc::new(device) };
        host.presence.lock().push(Page { device: visit.device.clone(), session_id: String::new(), watcher: None });
        visit
    }

    pub fn open(&self, session_id: &str) {
        self.change(|page| session_id.clone_into(&mut page.session_id));
    }

    pub fn heard(&self, idle_ms: Option<u32>) {
        self.change(|page| {
            page.watcher = idle_ms.map(|idle| Watcher { heard_at: now(), touched_at: now() - i64::from(idle) })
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
        self.host.presence.lock().retain(|page| !Arc::ptr_eq(&page.device, &self.device));
        self.note_use();
    }
}
