//! The app's addresses: `#/session/ID`, and with several hosts `#/host/HOST/session/ID`.

/// An empty host means the one in use, and an empty session a new one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    pub host_id: String,
    pub session_id: String,
}

impl Route {
    pub fn parse(fragment: &str) -> Self {
        let path = fragment.trim_start_matches(['#', '/']);
        let (host_id, rest) = path.strip_prefix("host/").map_or(("", path), |rest| {
            rest.split_once('/').unwrap_or((rest, ""))
        });
        Self {
            host_id: host_id.to_owned(),
            session_id: rest.strip_prefix("session/").unwrap_or_default().to_owned(),
        }
    }

    pub fn fragment(&self) -> String {
        let part = |name: &str, id: &str| {
            if id.is_empty() {
                String::new()
            } else {
                format!("/{name}/{id}")
            }
        };
        let path = part("host", &self.host_id) + &part("session", &self.session_id);
        format!("#/{}", path.trim_start_matches('/'))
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
