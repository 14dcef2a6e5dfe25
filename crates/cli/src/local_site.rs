//! What the host serves on loopback. The app's files need no host, so a browser gets them while the
//! host is still testing its sandbox. Every other request waits until the host is open.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::serve::ListenerExt;
use gateway::Assets;
use tokio::net::TcpListener;
use tokio::sync::SetOnce;
use tower::ServiceExt;

use crate::address::is_loopback_name;

#[derive(Clone)]
pub struct LocalSite {
    files: Router,
    /// The routes of the open host, which has the files too.
    all_routes: Arc<SetOnce<Router>>,
}

impl LocalSite {
    pub fn new(assets: Arc<Assets>) -> Self {
        Self {
            files: gateway::only_from(is_loopback_name, gateway::file_router(assets)),
            all_routes: Arc::default(),
        }
    }

    /// Serves the site in the background, until the process ends.
    pub fn serve(&self, listener: TcpListener) {
        let listener = listener.tap_io(|socket| {
            let _ = socket.set_nodelay(true);
        });
        tokio::spawn(axum::serve(listener, self.router()).into_future());
    }

    /// Hands every request to the open host from now on, and those that have been waiting.
    pub fn open(&self, all_routes: Router) {
        let _ = self.all_routes.set(all_routes);
    }

    fn router(&self) -> Router {
        Router::new().fallback(answer).with_state(self.clone())
    }
}

async fn answer(State(site): State<LocalSite>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    if !site.all_routes.initialized() {
        let for_file = Request::from_parts(head.clone(), Body::empty());
        let Ok(response) = site.files.oneshot(for_file).await;
        if response.status().is_success() {
            return response;
        }
    }

    let all_routes = site.all_routes.wait().await.clone();
    let Ok(response) = all_routes.oneshot(Request::from_parts(head, body)).await;
    response
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use axum::http::StatusCode;
    use gateway::Asset;
    use tokio::task::JoinHandle;

    use super::*;

    fn get(site: &LocalSite, name: &str, path: &str) -> JoinHandle<StatusCode> {
        let request = Request::get(path).header("host", name);
        let response = site.router().oneshot(request.body(Body::empty()).unwrap());
        tokio::spawn(async { response.await.unwrap().status() })
    }

    #[tokio::test(start_paused = true)]
    async fn only_the_apps_files_are_served_before_the_host_is_open() {
        let index = Asset {
            name: "index.html".into(),
            plain: "<!doctype html>".into(),
            encoded: Vec::new(),
        };
        let site = LocalSite::new(Arc::new(Assets::new([index]).unwrap()));

        let page = get(&site, "localhost", "/");
        let waiting = [
            get(&site, "localhost", "/ws"),
            get(&site, "localhost", "/healthz"),
            get(&site, "localhost", "/api/session.list"),
            get(&site, "another.example", "/"),
        ];
        assert_eq!(page.await.unwrap(), StatusCode::OK);
        // The paused clock moves only once every task has done all that it can.
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert!(waiting.iter().all(|request| !request.is_finished()));

        site.open(Router::new().fallback(async || StatusCode::ACCEPTED));
        for request in waiting {
            assert_eq!(request.await.unwrap(), StatusCode::ACCEPTED);
        }
    }
}
