//! Small HTTP requests. They go straight to an allowed address, and follow no redirect.

use std::fmt;

use base64::{Engine, prelude::BASE64_STANDARD};
use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Body, Error};

use super::{ClientOptions, is_unknown_ca};
use crate::limits;
use crate::net::egress::Egress;

struct Guarded(Egress);

impl ClientOptions {
    pub fn agent(&self) -> Agent {
        let roots =
            RootCerts::from(self.roots().iter().map(|root| Certificate::from_der(root).to_owned()));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .max_redirects(0)
            .timeout_global(Some(limits::CONNECT_TIME))
            .tls_config(TlsConfig::builder().root_certs(roots).build());
        Agent::with_parts(config.build(), DefaultConnector::new(), Guarded(self.egress.clone()))
    }
}

/// For the header `Authorization`.
pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// `client_options` is the one whose agent has sent the request.
pub fn read(
    client_options: &ClientOptions,
    response: Result<Response<Body>, Error>,
) -> Result<(StatusCode, Vec<u8>), String> {
    let read = |mut response: Response<Body>| {
        Ok((
            response.status(),
            response.body_mut().with_config().limit(limits::SCHEMA_BYTES).read_to_vec()?,
        ))
    };
    response.and_then(read).map_err(|error| match error {
        Error::Io(error) if is_unknown_ca(&error) => client_options.unknown_ca().into(),
        Error::Io(error) => error.to_string(),
        other => other.to_string(),
    })
}

impl Resolver for Guarded {
    fn resolve(
        &self,
        uri: &Uri,
        config: &ureq::config::Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        let all = DefaultResolver::default().resolve(uri, config, timeout)?;
        let mut allowed = self.empty();
        let chosen =
            self.0.select(uri.host(), all.iter().copied()).map_err(std::io::Error::other)?;
        chosen.into_iter().for_each(|address| allowed.push(address));
        Ok(allowed)
    }
}

impl fmt::Debug for Guarded {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Guarded")
    }
}
