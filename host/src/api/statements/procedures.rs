//! The `mg.*` procedures.

use std::time::Duration;

use super::{parse::Call, table};
use crate::bolt::Rows;
use crate::cypher::tokenize;
use crate::service::{
    Broker, Caller, CypherSession, Error, IfRunning, Result, Seek, StreamSpec, Strings,
};
use crate::value::Value::{Int, Text};
use crate::value::{Map, Value};

/// Each name, and its signature.
const PROCEDURES: [(&str, &str); 7] = [
    ("kafka_set_stream_offset", "(stream_name :: STRING, offset :: INTEGER) :: ()"),
    (
        "kafka_stream_info",
        "(stream_name :: STRING) :: (bootstrap_servers :: STRING, configs :: MAP, consumer_group :: STRING, credentials :: MAP, topics :: LIST OF STRING)",
    ),
    ("load", "(module_name :: STRING) :: ()"),
    ("load_all", "() :: ()"),
    (
        "procedures",
        "() :: (is_editable :: BOOLEAN, is_write :: BOOLEAN, name :: STRING, path :: STRING, signature :: STRING)",
    ),
    (
        "pulsar_stream_info",
        "(stream_name :: STRING) :: (service_url :: STRING, topics :: LIST OF STRING)",
    ),
    ("transformations", "() :: (is_editable :: BOOLEAN, name :: STRING, path :: STRING)"),
];

pub async fn call(
    session: &mut CypherSession,
    Call { name, arguments, yields, rest }: Call,
    parameters: Map,
    limit: Duration,
) -> Result<Rows> {
    let Some((_, signature)) = PROCEDURES.iter().find(|(known, _)| *known == name) else {
        return Err(Error::invalid(format_args!(
            "There is no procedure named 'mg.{name}'. `CALL mg.procedures() YIELD *` lists them"
        )));
    };
    match (signature.ends_with(":: ()"), &yields) {
        (true, Some(_)) => {
            return Err(Error::invalid(format_args!("mg.{name} has no columns to YIELD")));
        }
        (false, None) => {
            return Err(Error::invalid(format_args!("mg.{name} needs a YIELD, such as `YIELD *`")));
        }
        _ => {}
    }
    let all = run(&session.caller, &name, &arguments).await?;
    let all = all.ok_or_else(|| {
        Error::invalid(format_args!("the arguments do not fit mg.{name}{signature}"))
    })?;
    let rows = match yields.filter(|yields| !yields.is_empty()) {
        None => all,
        Some(yields) => {
            let position = |(column, _): &(_, _)| {
                all.columns
                    .iter()
                    .position(|known| known == column)
                    .ok_or_else(|| Error::invalid(format_args!("mg.{name} has no column {column}")))
            };
            let chosen = yields.iter().map(position).collect::<Result<Vec<_>>>()?;
            let records = all
                .records
                .iter()
                .map(|record| chosen.iter().map(|index| record[*index].clone()).collect())
                .collect();
            Rows {
                columns: yields.into_iter().map(|(_, alias)| alias).collect(),
                records,
                ..Rows::default()
            }
        }
    };
    let Some(rest) = rest else { return Ok(rows) };

    // The graph works out what follows, over the rows as a parameter.
    let item = |(index, column): (usize, &crate::value::Text)| {
        format!("_mg_row[{index}] AS {}", crate::cypher::quote(column))
    };
    let items: Vec<_> = rows.columns.iter().enumerate().map(item).collect();
    let head = if items.is_empty() {
        String::new()
    } else {
        format!("UNWIND $_mg_rows AS _mg_row WITH {} ", items.join(", "))
    };
    let tokens = session.caller.work(|| tokenize(&rest)).map_err(Error::invalid)?;
    let only_filters = tokens[0].is("WHERE") && !tokens.iter().any(|token| token.is("RETURN"));
    let given = ("_mg_rows".into(), rows.records.into_iter().map(Value::List).collect());
    let text = format!("{head}{rest}{}", if only_filters { " RETURN *" } else { "" });
    session.query(&text, parameters.iter().cloned().chain([given]).collect(), limit).await
}

/// Columns are in alphabetical order. Nothing if the arguments do not fit.
async fn run(caller: &Caller, name: &str, arguments: &[Value]) -> Result<Option<Rows>> {
    let definition = async |stream: &str, broker| -> Result<StreamSpec> {
        let definition = caller.stream(stream).await?.definition;
        if definition.broker == Some(broker) {
            Ok(definition)
        } else {
            Err(Error::invalid(format_args!("'{stream}' is not a {broker:?} stream")))
        }
    };
    let map = |strings: Option<Strings>| {
        Value::Map(strings.into_iter().flatten().map(|(key, value)| (key, value.into())).collect())
    };
    let list = |topics: Option<Vec<String>>| topics.into_iter().flatten().collect();
    Ok(Some(match (name, arguments) {
        ("kafka_stream_info", [Text(stream)]) => {
            let StreamSpec { servers, configs, group, credentials, topics, .. } =
                definition(stream, Broker::Kafka).await?;
            let columns =
                ["bootstrap_servers", "configs", "consumer_group", "credentials", "topics"];
            table(
                columns,
                [[servers.into(), map(configs), group.into(), map(credentials), list(topics)]],
            )
        }
        ("pulsar_stream_info", [Text(stream)]) => {
            let StreamSpec { servers, topics, .. } = definition(stream, Broker::Pulsar).await?;
            table(["service_url", "topics"], [[servers.into(), list(topics)]])
        }
        ("kafka_set_stream_offset", [Text(stream), Int(offset)]) => {
            definition(stream, Broker::Kafka).await?;
            let seek = match offset {
                -1 => Seek::Beginning,
                -2 => Seek::End,
                _ => Seek::Offsets(vec![offset.to_string()]),
            };
            caller.seek_stream(stream, &seek, IfRunning::Refuse).await.map(|_| Rows::default())?
        }
        ("transformations", []) => {
            let mut all = Vec::from(
                crate::builtin::NAMES.map(|name| (format!("builtin.{name}"), "builtin".to_owned())),
            );
            for module in caller.modules().await? {
                all.extend(module.functions.iter().map(|function| {
                    (format!("{}.{function}", module.name), format!("{}.wasm", module.name))
                }));
            }
            table(
                ["is_editable", "name", "path"],
                all.into_iter().map(|(name, path)| [false.into(), name.into(), path.into()]),
            )
        }
        ("procedures", []) => {
            let row = |(name, signature)| {
                [
                    false.into(),
                    false.into(),
                    format!("mg.{name}").into(),
                    "builtin".into(),
                    format!("mg.{name}{signature}").into(),
                ]
            };
            table(["is_editable", "is_write", "name", "path", "signature"], PROCEDURES.map(row))
        }
        // An upload takes effect at once, so there is never anything to load.
        ("load", [Text(module)]) => {
            caller.module_versions(module).await.map(|_| Rows::default())?
        }
        ("load_all", []) => Rows::default(),
        _ => return Ok(None),
    }))
}
