//! A plan's access beyond its workspace, as the cards of plans, amendments and reports list it.

mod entries;
mod may_use;
mod record;

pub use self::entries::{Entry, EntryRow};
pub use self::may_use::{MayUse, Ticks};
pub use self::record::{AccessUsed, GrantedAccess};
