//! Reads and writes the app's addresses: `#/session/ID`, and with several hosts
//! `#/host/HOST/session/ID`.

/// The host and the session that an address names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    /// An empty id means the host that is in use.
    pub host_id: String,
    /// An empty id means a new session.
    pub session_id: String,
}

impl Route {
    /// Reads a URL's fragment. Whatever it does not name is left empty.
    pub fn parse(fragment: &str) -> Self {
        let path = fragment.trim_start_matches(['#', '/']);
        let (host_id, rest) = match path.strip_prefix("host/") {
            Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
            None => ("", path),
        };
        let session_id = rest.strip_prefix("session/").unwrap_or_default();

        Self {
            host_id: host_id.to_owned(),
            session_id: session_id.to_owned(),
        }
    }

    /// Returns the address as a URL's fragment, including the `#`.
    pub fn fragment(&self) -> String {
        let mut segments = Vec::new();
        if !self.host_id.is_empty() {
            segments.extend(["host", &self.host_id]);
        }
        if !self.session_id.is_empty() {
            segments.extend(["session", &self.session_id]);
        }
        format!("#/{}", segments.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_reads_back_as_it_was_written() {
        for fragment in ["#/", "#/session/s", "#/host/h", "#/host/h/session/s"] {
            assert_eq!(Route::parse(fragment).fragment(), fragment);
        }
        assert_eq!(Route::parse("#/nonsense"), Route::default());
    }
}
