//! The console's files, which build.rs bundles from host/console. They hold no data, so they need
//! no token.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// Only these files load, and no text can become markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! bundled {
    ($name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/console/dist/", $name))
    };
}

const FILES: [(&str, &str, &str); 5] = [
    ("/", "text/html; charset=utf-8", bundled!("index.html")),
    ("/main.js", "text/javascript; charset=utf-8", bundled!("main.js")),
    ("/main.css", "text/css; charset=utf-8", bundled!("main.css")),
    ("/icon.svg", "image/svg+xml", bundled!("icon.svg")),
    ("/licences.txt", "text/plain; charset=utf-8", bundled!("licences.txt")),
];

pub fn routes() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, content)| {
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (REFERRER_POLICY, "no-referrer"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get((headers, content)))
    })
}
