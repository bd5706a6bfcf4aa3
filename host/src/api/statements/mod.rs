//! Memgraph's stream statements and `mg.*` procedures. Anything else goes to the graph.

pub mod parse;
mod procedures;

use std::time::Duration;

use self::parse::Statement;
use crate::bolt::Rows;
use crate::cypher::{parser::Parser, tokenize};
use crate::service::{CypherSession, Error, Result, StreamStatus};
use crate::value::{Map, Value};

/// Whether the service itself must answer it. Judged by its first words alone, so that a broken
/// statement, which may hold a password, never goes to a graph.
pub fn is_for_service(text: &str) -> bool {
    let tokens = crate::cypher::first_tokens(text, 3);
    parse::is_ours(&Parser::new(text, &tokens))
}

pub async fn execute(
    session: &mut CypherSession,
    text: &str,
    parameters: Map,
    limit: Duration,
) -> Result<Rows> {
    if !is_for_service(text) {
        return session.query(text, parameters, limit).await;
    }
    let caller = session.caller.clone();
    let read = || tokenize(text).and_then(|tokens| parse::statement(text, &tokens, &parameters));
    let statement = caller.work(read).map_err(Error::invalid)?;
    match statement {
        Statement::Call(call) => return procedures::call(session, call, parameters, limit).await,
        _ if session.is_in_transaction() => {
            return Err(Error::invalid(
                "Stream queries are not allowed in multicommand transactions. Turn on autocommit, or use `session.run`",
            ));
        }
        Statement::Save(name, spec, saving) => caller.save_stream(&name, *spec, saving).await?,
        Statement::Drop { name, if_present } => match caller.drop_stream(&name).await {
            Err(error) if if_present && matches!(error.kind(), Error::NotFound(_)) => {}
            other => other?,
        },
        Statement::Start(name, limit) => caller.start_stream(&name, limit).await?,
        Statement::Stop(name) => caller.stop_stream(&name).await?,
        Statement::All(desired) => caller.set_all_streams(desired).await?,
        Statement::Show => {
            let columns = [
                "name",
                "type",
                "batch_interval",
                "batch_size",
                "transformation_name",
                "owner",
                "is running",
            ];
            return Ok(table(columns, caller.streams().await?.into_iter().map(shown)));
        }
        Statement::Check(name, check) => {
            let batches = caller.check_stream(&name, check).await?.batches;
            if let Some(rejection) = batches.iter().find_map(|batch| batch.rejected.first()) {
                return Err(Error::invalid(rejection));
            }
            let rows = batches.into_iter().map(|batch| {
                [batch.queries.into_iter().collect(), batch.messages.into_iter().collect()]
            });
            return Ok(table(["queries", "raw messages"], rows));
        }
    }
    Ok(Rows::default())
}

fn shown(StreamStatus { name, definition, running, owner, .. }: StreamStatus) -> [Value; 7] {
    let [interval, size] = [definition.writing.batch_interval, definition.limits.batch_size]
        .map(|number| number.map(|number| i64::from(number.get())).into());
    let kind = format!("{:?}", definition.broker.unwrap_or_default()).to_lowercase();
    [
        name.into(),
        kind.into(),
        interval,
        size,
        definition.transform.into(),
        owner.into(),
        running.into(),
    ]
}

fn table<const N: usize>(columns: [&str; N], rows: impl IntoIterator<Item = [Value; N]>) -> Rows {
    Rows {
        columns: columns.map(Into::into).into(),
        records: rows.into_iter().map(Into::into).collect(),
        ..Rows::default()
    }
}
