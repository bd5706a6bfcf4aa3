//! Topics on the real Pulsar broker, filled by its official client.

use super::{Json, python, wait_until};

pub const PULSAR: &str = "pulsar://127.0.0.1:16650";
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
