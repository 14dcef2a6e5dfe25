//! Small pieces that several features are built from.

mod controls;
mod field;
mod icon;
mod layers;
mod observe;

pub use controls::{Select, button, confirmed, icon_button, live, option, when};
pub use field::{Field, is_composing};
pub use icon::{icon, mark, named_icon, spinner};
pub use layers::{Dialog, Fold, Menu};
pub use observe::{on_resize, track_visibility};
