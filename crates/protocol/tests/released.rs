//! A new field can take a derived trait from a released type, and so break programs that use it. This then fails to compile.

use std::collections::HashSet;

use countersign_protocol::{
    ClientMessage, Command, InboxItem, OutboxEntry, Pause, Receipt, RunStarted, ToolFinished, ToolResult,
};

#[test]
fn released_types_can_still_be_keys_and_copies() {
    let keys = <(InboxItem, Command, ClientMessage, OutboxEntry, Receipt, ToolFinished, ToolResult)>::default();
    let copies = [<(Pause, RunStarted)>::default(); 2];
    assert_eq!((HashSet::from([keys.clone(), keys]).len(), HashSet::from(copies).len()), (1, 1));
}
