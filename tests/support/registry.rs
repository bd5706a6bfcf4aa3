//! tests/clients/registry.py: a stand-in for a schema registry, and for an OAuth token endpoint.

use super::*;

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
        command.args([credential("server.pem"), credential("server.key")]);
        let mut process = Running::start(command);
        process.wait_until("it listens", |process| process.output().ends_with('\n'));
        let [url, secure_url] = serde_json::from_str(&process.output()).unwrap();
        Self { process, url, secure_url }
    }

    pub fn post(&self, path: &str, body: Json) -> Json {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        agent
            .post(format!("{}/{path}", self.url))
            .send_json(body)
            .unwrap()
            .body_mut()
            .read_json()
            .unwrap()
    }

    /// Gives its id.
    pub fn register(&self, subject: &str, schema: Json) -> u32 {
        self.post(&format!("subjects/{subject}/versions"), schema)["id"].as_u64().unwrap() as u32
    }

    /// From now on it answers each GET with this status; 200 for as it should.
    pub fn answer_with(&self, status: u16) {
        self.post("status", status.into());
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
