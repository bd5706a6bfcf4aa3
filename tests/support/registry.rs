//! Apicurio's schema registry, and tests/clients/registry.py in front of it.

use super::*;

/// Its API in Confluent's form.
pub const APICURIO: &str = "http://127.0.0.1:18081/apis/ccompat/v6";

/// Gives its id. Tests share the registry, so each schema gets a subject of its own.
pub fn register(schema: Json) -> u32 {
    register_as(&uuid::Uuid::new_v4().to_string(), schema)
}

pub fn register_as(subject: &str, schema: Json) -> u32 {
    post(&format!("{APICURIO}/subjects/{subject}/versions"), schema)["id"].as_u64().unwrap() as u32
}

fn post(url: &str, body: Json) -> Json {
    let mut last = (0, Json::Null);
    // Apicurio's database fails a write that has waited a moment for another.
    wait_until("the registry has no lock timeout", || {
        let mut response =
            http_client().post(url).send_json(&body).expect("is the registry running?");
        last = (response.status().as_u16(), response.body_mut().read_json().unwrap());
        !last.1.to_string().contains("Timeout trying to lock table")
    });
    let (status, answer) = last;
    assert_eq!(status, 200, "{answer}");
    answer
}

/// A relay to Apicurio that adds a login, TLS, outages, GUIDs and a context. Also an OAuth token endpoint.
pub struct Registry {
    process: Running,
    /// With no login and no TLS.
    pub url: String,
    /// With both. The user is `sluice`.
    pub secure_url: String,
}

impl Registry {
    pub fn start() -> Self {
        let mut command = client("registry.py");
        command.args([APICURIO.into(), credential("server.pem"), credential("server.key")]);
        let mut process = Running::start(command);
        process.wait_until("it listens", |process| process.output().ends_with('\n'));
        let [url, secure_url] = serde_json::from_str(&process.output()).unwrap();
        Self { process, url, secure_url }
    }

    /// From now on it answers each GET with this status; 200 for as it should.
    pub fn answer_with(&self, status: u16) {
        post(&format!("{}/status", self.url), status.into());
    }

    pub fn requests(&self) -> usize {
        self.process.log().matches("GET /schemas").count()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.process.signal("TERM");
    }
}
