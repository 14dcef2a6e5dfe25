//! What the host should be doing for a session right now.

use protocol::Call;

use crate::state::State;

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    CallModel { run: u64, step: u64, planning: bool },
    RunTool { key: String, call: Call },
}

/// Work in flight that is no longer this must be cancelled.
pub fn next_effect(state: &State) -> Option<Effect> {
    let (run, step) = (state.shared.run, state.shared.step);
    if step != 0 {
        return Some(Effect::CallModel { run, step, planning: state.planning });
    }
    let open = state.calls.iter().find(|open| open.started)?;
    Some(Effect::RunTool { key: open.call.key.clone(), call: open.request.clone() })
}
