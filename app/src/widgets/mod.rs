//! Small pieces that several features are built from.

mod controls;
mod field;
mod flow;
mod icon;
mod layers;
mod observe;
mod picker;

pub use controls::{Pick, Select, button, confirmed, icon_button, line_input, option, switch};
pub use field::{Field, is_composing};
pub use flow::{Each, live, when};
pub use icon::{icon, mark, named_icon, spinner};
pub use layers::{Dialog, Fold, Menu, close_dialog};
pub use observe::{on_resize, track_visibility};
pub use picker::{Choice, Picker};
