//! Models and MCP servers: a session's choice of model and how full its context is, and the host's lists of both.

mod choice;
mod connect;
mod list;
mod servers;

pub use self::choice::{ModelButton, model_options};
pub use self::connect::ConnectModel;
pub use self::list::ModelList;
pub use self::servers::Servers;
