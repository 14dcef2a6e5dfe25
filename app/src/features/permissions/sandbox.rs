//! The host's sandbox: what enforces it, what it lacks, and how to get a stronger one.

use leptos::prelude::*;
use leptos::task::spawn_local;
use protocol::{SandboxInfo, SandboxKind};

use crate::browser;
use crate::state::{App, use_app};
use crate::text::{from_host, t};
use crate::ui::Button;

/// Says why the host has no stronger sandbox. The text is empty if it has the strongest.
pub fn sandbox_weakness(app: App) -> String {
    app.host_info(|host| match &host.sandbox {
        Some(sandbox) => from_host(&sandbox.reason, &sandbox.reason_translation),
        None => String::new(),
    })
}

#[component]
pub fn SandboxNote() -> impl IntoView {
    let app = use_app();
    let sandbox = Memo::new(move |_| app.host_info(|host| host.sandbox.clone()));

    move || {
        let sandbox = sandbox.get()?;
        let weakness = sandbox_weakness(app);
        let is_weak = !weakness.is_empty();
        let mut notes = describe_limits(&sandbox);
        if is_weak && sandbox.remedy.is_empty() {
            notes.push(format!("{weakness} {}", t!("run-doctor")));
        } else if is_weak {
            notes.push(weakness);
        }
        let notes = notes
            .into_iter()
            .map(|note| view! { <small>{note}</small> });
        let commands = sandbox.remedy.join("\n");

        Some(view! {
            <p class="sandbox">
                <small class:wait=is_weak>{describe_engine(sandbox.kind())}</small>
                {notes.collect_view()}
            </p>
            {(!commands.is_empty()).then(|| view! { <Remedy commands /> })}
        })
    }
}

fn describe_engine(kind: SandboxKind) -> String {
    match kind {
        SandboxKind::Bubblewrap => t!("confinement-bubblewrap"),
        SandboxKind::Landlock => t!("confinement-landlock"),
        SandboxKind::Seatbelt => t!("confinement-seatbelt"),
        SandboxKind::None => t!("confinement-none"),
    }
}

/// Says what planning can do here, and what else this sandbox lacks.
fn describe_limits(sandbox: &SandboxInfo) -> Vec<String> {
    let planning = if sandbox.has_overlays {
        t!("planning-in-copy")
    } else {
        t!("planning-read-only")
    };
    match sandbox.kind() {
        SandboxKind::Bubblewrap => vec![planning],
        SandboxKind::Landlock => vec![planning, t!("landlock-lacks")],
        SandboxKind::Seatbelt => vec![planning, t!("seatbelt-lacks")],
        SandboxKind::None => Vec::new(),
    }
}

/// The commands that would give the host a stronger sandbox.
#[component]
fn Remedy(commands: String) -> impl IntoView {
    let commands = StoredValue::new(commands);
    let is_copied = RwSignal::new(false);
    let copy = move || {
        let copying = browser::try_copy(&commands.read_value());
        spawn_local(async move { is_copied.set(copying.await) });
    };

    view! {
        <div class="sandbox">
            <div class="row">
                <small class="wrap">{move || t!("remedy")}</small>
                <Show when=browser::can_copy>
                    <Button
                        class="plain"
                        label=move || if is_copied.get() { t!("copied") } else { t!("copy") }
                        on_click=copy
                    />
                </Show>
            </div>
            <pre class="output" tabindex="0">{commands.get_value()}</pre>
        </div>
    }
}
