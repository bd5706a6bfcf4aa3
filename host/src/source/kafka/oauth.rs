//! Tokens for OAUTHBEARER, by OAuth's grant for client credentials.

use std::collections::BTreeMap;

use rdkafka::client::OAuthToken;
use serde::Deserialize;

use crate::net::{ClientOptions, http};

pub const PREFIX: &str = "sasl.oauthbearer.";
pub const NEEDED: [&str; 3] = [
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.token.endpoint.url",
];

/// The Kafka settings that start with [`PREFIX`]. The client would need libcurl for them.
#[derive(Clone, Default)]
pub struct Issuer(pub BTreeMap<String, String>);

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    /// In seconds.
    expires_in: Option<u32>,
}

impl Issuer {
    /// Blocks.
    pub fn token(&self, client_options: &ClientOptions) -> Result<OAuthToken, String> {
        let [id, secret, url] = NEEDED.map(|key| self.0.get(key).map_or("", String::as_str));
        let scope = self.0.get("sasl.oauthbearer.scope").map(|scope| ("scope", scope.as_str()));
        let request =
            client_options.agent().post(url).header("Authorization", http::basic(id, secret));
        let issued = match http::read(
            client_options,
            request.send_form([("grant_type", "client_credentials")].into_iter().chain(scope)),
        ) {
            Ok((status, body)) if status.is_success() => {
                serde_json::from_slice(&body).map_err(|_| "its answer has no access_token".into())
            }
            Ok((status, _)) => {
                Err(format!("it answered {status}. Check the client's id and secret"))
            }
            Err(cause) => Err(cause),
        };
        let Issued { access_token, expires_in } =
            issued.map_err(|cause| format!("cannot get an OAuth token from {url}: {cause}"))?;
        let lifetime_ms =
            jiff::Timestamp::now().as_millisecond() + 1000 * i64::from(expires_in.unwrap_or(300));
        Ok(OAuthToken { token: access_token, principal_name: id.into(), lifetime_ms })
    }
}
