//! Checks each part of a stream by itself, so that one failure does not hide the rest.

use serde::Serialize;
use utoipa::ToSchema;

use super::Previewer;
use crate::cypher::{Dialect, Statement};
use crate::graph::CheckpointStore;
use crate::message::Message;
use crate::service::auth::Grant;
use crate::service::connections::Broker;
use crate::service::error::Result;
use crate::service::precondition::Precondition;
use crate::service::streams::{Saving, StreamSpec};
use crate::source::{self, kafka};

#[derive(Serialize, ToSchema)]
pub struct Connected {
    /// No check failed, so it is no longer a draft.
    connected: bool,
    checks: Vec<Finding>,
    /// The commands that would make the indexes that the graph lacks.
    missing_indexes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Finding {
    check: CheckName,
    #[serde(flatten)]
    result: Found,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "result", content = "detail", rename_all = "lowercase")]
enum Found {
    Passed(String),
    /// It does not keep the stream from starting.
    Warning(String),
    Failed(String),
    Skipped(String),
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum CheckName {
    Broker,
    Login,
    Topics,
    Transform,
    Graph,
    Indexes,
}

impl Found {
    /// Where the check failed, the default stands for what it would have given.
    fn of<T: Default>(outcome: Result<(Self, T)>) -> (Self, T) {
        outcome.unwrap_or_else(|error| (Self::Failed(error.explanation().cause), T::default()))
    }

    fn without(what: &str) -> Self {
        Self::Skipped(format!("This needs {what} first."))
    }
}

impl Previewer {
    pub async fn connect_stream(&self, name: &str, by: &Grant) -> Result<Connected> {
        let spec = self.streams.get(name)?.spec();
        let (broker, login, offered) = self.check_broker(name, &spec).await;
        let (topics, messages) = match login {
            Found::Passed(_) | Found::Warning(_) => {
                Found::of(self.check_topics(name, &spec, offered).await)
            }
            _ => (Found::without("the broker and the login"), Vec::new()),
        };
        let (transform, statements) = Found::of(self.check_transform(&spec, messages).await);
        let (graph, store) = Found::of(self.check_graph(name, &spec).await);
        let (indexes, missing_indexes) = match store {
            Some(mut store) => Found::of(check_indexes(&mut store, &statements).await),
            None => (Found::without("the graph"), Vec::new()),
        };
        let checks = [
            (CheckName::Broker, broker),
            (CheckName::Login, login),
            (CheckName::Topics, topics),
            (CheckName::Transform, transform),
            (CheckName::Graph, graph),
            (CheckName::Indexes, indexes),
        ];
        let connected = !checks.iter().any(|(_, found)| matches!(found, Found::Failed(_)));
        if connected {
            let no_draft = StreamSpec { draft: Some(false), ..StreamSpec::default() };
            self.streams.save(name, no_draft, Saving::Alter, by, &Precondition::None).await?;
        }
        let checks = checks.map(|(check, result)| Finding { check, result }).into();
        Ok(Connected { connected, checks, missing_indexes })
    }

    /// Checks the broker and the login, and gives the broker's topics if it lists them.
    async fn check_broker(
        &self,
        name: &str,
        spec: &StreamSpec,
    ) -> (Found, Found, Option<Vec<String>>) {
        let broker = StreamSpec { topics: None, ..spec.clone() };
        let answers = || Found::Passed("It answers.".into());
        let cause = match self
            .streams
            .ask_broker(name, &broker, |source| Ok(source.offered_topics().ok()))
            .await
        {
            Ok(Ok(offered)) => {
                return (answers(), self.judge_login(name, spec), offered);
            }
            Ok(Err(source::Error::Login(cause))) => return (answers(), Found::Failed(cause), None),
            Ok(Err(error)) => error.to_string(),
            Err(error) => error.explanation().cause,
        };
        (Found::Failed(cause), Found::without("the broker"), None)
    }

    /// Looks for a weakness in a login that the broker has accepted.
    fn judge_login(&self, name: &str, spec: &StreamSpec) -> Found {
        let settings = self
            .streams
            .source(name, spec)
            .map(|source| kafka::Settings::new(&source.kafka_settings));
        match settings.map(|settings| settings.map(|settings| settings.check_login())) {
            Ok(Ok(Ok(Some(warning)))) => Found::Warning(warning),
            _ => Found::Passed("The broker lets us in.".into()),
        }
    }

    async fn check_topics(
        &self,
        name: &str,
        spec: &StreamSpec,
        offered: Option<Vec<String>>,
    ) -> Result<(Found, Vec<Message>)> {
        // Pulsar would create it on being asked for its messages.
        let is_unlisted = |topic: &&String| {
            !topic.contains('/') && offered.as_ref().is_some_and(|all| !all.contains(topic))
        };
        if spec.broker == Some(Broker::Pulsar)
            && let Some(topic) = spec.topics.iter().flatten().find(is_unlisted)
        {
            let warning =
                format!("Pulsar has no topic {topic} yet, and may create it. Check its name");
            return Ok((Found::Warning(warning), Vec::new()));
        }
        let messages = self.latest_messages(name, spec).await?;
        self.streams.check_group(name, &self.streams.source(name, spec)?)?;
        let detail = if messages.is_empty() { "no message yet" } else { "messages" };
        Ok((Found::Passed(format!("They can be read, and hold {detail}.")), messages))
    }

    async fn check_transform(
        &self,
        spec: &StreamSpec,
        messages: Vec<Message>,
    ) -> Result<(Found, Vec<Statement>)> {
        let count = messages.len();
        let tried = self.run_test(spec, self.streams.job(spec), messages).await?;
        let failures = tried.failures();
        let statements = tried.into_statements();
        let found = match failures.first() {
            Some(first) => Found::Warning(format!(
                "It fails on {} of the latest {count} messages. {first}",
                failures.len()
            )),
            None if count == 0 => Found::Passed("It loads. There is no message to try.".into()),
            None if statements.is_empty() => {
                Found::Warning("It gives no statement for the latest messages. Test it".into())
            }
            None => Found::Passed("It takes the latest messages.".into()),
        };
        Ok((found, statements))
    }

    async fn check_graph(
        &self,
        name: &str,
        spec: &StreamSpec,
    ) -> Result<(Found, Option<CheckpointStore>)> {
        let mut store = self.streams.open_store(name, spec).await?;
        store.identify().await?;
        Ok((Found::Passed("It answers, and can keep the stream's position.".into()), Some(store)))
    }
}

async fn check_indexes(
    store: &mut CheckpointStore,
    statements: &[Statement],
) -> Result<(Found, Vec<String>)> {
    let dialect = store.dialect();
    let mut commands = Vec::new();
    let found = match store.graph().missing_indexes(statements).await {
        _ if dialect == Dialect::Embedded => {
            Found::Passed("The embedded graph makes its own.".into())
        }
        _ if statements.is_empty() => Found::without("statements from the transform"),
        Err(error) => Found::Warning(format!(
            "The graph does not list them ({error}). Grant its user SHOW INDEX and SHOW CONSTRAINT"
        )),
        Ok(missing) if missing.is_empty() => Found::Passed("Every lookup has one.".into()),
        Ok(missing) => {
            commands.extend(missing.iter().map(|index| index.script(dialect)));
            Found::Warning(
                "Some are missing, so the stream will slow down as the graph grows.".into(),
            )
        }
    };
    Ok((found, commands))
}
