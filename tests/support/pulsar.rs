//! Topics on the real Pulsar broker, filled by its official client.

use super::{Json, in_project, python, wait_until};

pub const PULSAR: &str = "pulsar://127.0.0.1:16650";
pub const PULSAR_WITH_TLS: &str = "pulsar+ssl://127.0.0.1:16651";
const ADMIN: &str = "http://127.0.0.1:18080/admin/v2";

pub struct PulsarTopic {
    pub name: String,
    pub url: String,
}

fn admin() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).build().into()
}

impl PulsarTopic {
    /// With 0 partitions it is not partitioned.
    pub fn new(partitions: u32) -> Self {
        let name = format!("t{}", uuid::Uuid::new_v4().simple());
        wait_until("Pulsar is ready", || {
            admin().get(format!("{ADMIN}/namespaces/public/default")).call().is_ok()
        });
        if partitions > 0 {
            admin()
                .put(format!("{ADMIN}/persistent/public/default/{name}/partitions"))
                .send_json(partitions)
                .unwrap();
        }
        Self { url: format!("{PULSAR}/{name}"), name }
    }

    pub fn grow(&mut self, partitions: u32) {
        admin()
            .post(format!("{ADMIN}/persistent/public/default/{}/partitions", self.name))
            .send_json(partitions)
            .unwrap();
    }

    /// The broker closes the topic's consumers, as when it hands the topic to another.
    pub fn unload(&self) {
        admin()
            .put(format!("{ADMIN}/persistent/public/default/{}/unload", self.name))
            .send_empty()
            .unwrap();
    }

    /// Ends the current ledger, and deletes those that no subscription holds.
    pub fn trim(&self) {
        self.unload();
        self.post("trim");
    }

    /// As a time-to-live would, for all that the subscription has not acknowledged.
    pub fn expire(&self, subscription: &str) {
        self.post(&format!("subscription/{subscription}/skip_all"));
    }

    /// Then only the compacted view has its messages.
    pub fn compact(&self) {
        let url = format!("{ADMIN}/persistent/public/default/{}/compaction", self.name);
        admin().put(&url).send_empty().unwrap();
        wait_until("it is compacted", || {
            admin().get(&url).call().unwrap().into_body().read_json::<Json>().unwrap()["status"]
                == "SUCCESS"
        });
        self.trim();
    }

    fn post(&self, action: &str) {
        let url = format!("{ADMIN}/persistent/public/default/{}/{action}", self.name);
        admin().post(url).send_empty().unwrap();
    }

    /// In one batch of Pulsar's Java client. Each is `KEY=VALUE`, or `KEY` for a tombstone.
    pub fn send_keyed(&self, messages: &[&str]) {
        let mut java = std::process::Command::new("java");
        java.args(["-cp", &in_project("target/servers/pulsar/jars/*")]);
        let sent =
            java.args([&in_project("tests/clients/Keyed.java"), PULSAR, &self.name]).args(messages);
        let ended = sent.output().unwrap();
        assert!(ended.status.success(), "{ended:?}");
    }

    pub fn await_broker(&self) {
        let stats = format!("{ADMIN}/persistent/public/default/{}/partitioned-stats", self.name);
        wait_until("Pulsar serves the topic", || admin().get(&stats).call().is_ok());
    }

    /// `suffix` is empty, or such as `-partition-0`.
    pub fn send(
        &self,
        suffix: &str,
        codec: &str,
        batch: u32,
        messages: impl IntoIterator<Item = impl ToString>,
    ) {
        let lines: String =
            messages.into_iter().map(|message| message.to_string() + "\n").collect();
        python(
            "produce.py",
            &[&format!("{}{suffix}", self.name), codec, &batch.to_string()],
            &lines,
        );
    }

    /// The entries that a subscription has not acknowledged.
    pub fn backlog(&self, subscription: &str) -> Json {
        let stats = admin()
            .get(format!(
                "{ADMIN}/persistent/public/default/{}/stats?getPreciseBacklog=true",
                self.name
            ))
            .call();
        stats.unwrap().into_body().read_json::<Json>().unwrap()["subscriptions"][subscription]["msgBacklog"].clone()
    }
}
