//! Keeps Node.js 22 from warning, in every process, that its support for proxies is experimental.
//!
//! The warning would fail any test that expects a program to print no errors. Node.js has an option
//! that disables one warning, but versions before 20.11 refuse to start with it, so a script is
//! preloaded instead. A worker thread still warns, since it does so before any script is loaded.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use crate::layout::Layout;
use crate::places::Places;
use crate::space::name_for;

const OPTIONS_VARIABLE: &str = "NODE_OPTIONS";

const SCRIPT: &str = r#"// Countersign's sandbox preloads this, to hide the warning that its proxy would cause.
if (process.version.startsWith("v22.")) {
  const emit = process.emit;
  process.emit = function (name, detail) {
    const isHidden = name === "warning" && detail && detail.code === "UNDICI-EHPA";
    return isHidden ? false : emit.apply(this, arguments);
  };
}
"#;

/// Has Node.js preload the script, which is saved in `own_folder`. The user's own options stay,
/// or those that the policy's `variables` set.
pub(crate) fn hide_proxy_warning(
    layout: &mut Layout,
    places: &Places,
    variables: &[(String, OsString)],
    own_folder: &Path,
) -> io::Result<()> {
    let script = own_folder.join(format!("node-{}.cjs", name_for(SCRIPT.as_bytes())));
    if !script.exists() {
        let mut file = tempfile::NamedTempFile::new_in(own_folder)?;
        file.write_all(SCRIPT.as_bytes())?;
        file.persist(&script)?;
    }
    // Node.js could not find a path that is not Unicode, and would then not start.
    let Some(path) = script.to_str() else {
        return Ok(());
    };

    let escaped = path.replace('\\', r"\\").replace('"', r#"\""#);
    let options = format!(
        "--require \"{escaped}\" {}",
        users_options(places, variables)
    );
    layout.variables.insert(OPTIONS_VARIABLE, options.into());
    layout.files.insert(script.clone(), script);
    Ok(())
}

/// Returns the options that the process would have inherited.
fn users_options(places: &Places, variables: &[(String, OsString)]) -> String {
    if let Some((_, value)) = variables.iter().rfind(|(name, _)| name == OPTIONS_VARIABLE) {
        return value.to_string_lossy().into_owned();
    }
    let name = OPTIONS_VARIABLE.into();
    if places.hidden_variables.contains(&name) || places.withheld_variables().contains(&name) {
        return String::new();
    }
    env::var(OPTIONS_VARIABLE).unwrap_or_default()
}
