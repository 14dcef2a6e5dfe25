//! Who answers a session's model requests. Each kind of agent is a [`Driver`]: our own, which asks
//! a model or the demo's script, or an outside agent that speaks ACP.

pub(crate) mod builtin;
mod demo;
pub(crate) mod driver;
pub(crate) mod external;
mod history;

pub(crate) use self::demo::create_sample_project;
