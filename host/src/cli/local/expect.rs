//! The file after `test --expect`: statements as `test --json` prints them.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;

use crate::source::file::FileReader;
use crate::source::{Event, Reader};
use crate::value::{Map, Value};

const FORM: &str = r#"Each line must be {"query": "...", "parameters": {...}}, as `sluicebox test --json` prints it"#;

#[derive(Serialize)]
pub struct Shown {
    pub query: String,
    pub parameters: Map,
}

pub fn read(path: &Path) -> Result<Vec<Shown>> {
    let mut reader = FileReader::open(path)?;
    let mut statements = Vec::new();
    while let Event::Message(line) = reader.next(Default::default())? {
        let statement = parse(line.payload.as_deref().unwrap_or_default());
        statements.push(statement.map_err(|cause| anyhow!("{}: {cause}. {FORM}", line.place()))?);
    }
    Ok(statements)
}

fn parse(line: &[u8]) -> Result<Shown> {
    let Value::Map(fields) = Value::from_json(line, None).map_err(anyhow::Error::msg)? else {
        bail!("it is not an object")
    };
    let query = fields.field("query").as_text().context("it has no text named query")?.into();
    match fields.field("parameters") {
        Value::Map(parameters) => Ok(Shown { query, parameters: parameters.clone() }),
        Value::Null => Ok(Shown { query, parameters: Map::default() }),
        _ => bail!("its parameters are not an object"),
    }
}

/// Compares as JSON, so the order of keys and the spacing in the file do not matter.
pub fn compare(expected: &[Shown], made: &[Shown]) -> Result<()> {
    let lines = |statements: &[Shown]| -> Result<String> {
        statements.iter().map(|statement| Ok(serde_json::to_string(statement)? + "\n")).collect()
    };
    let expected_lines = lines(expected)?;
    let made_lines = lines(made)?;
    if expected_lines == made_lines {
        return Ok(());
    }
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(&expected_lines, &made_lines);
    bail!(
        "the statements are not the expected ones ({} expected, {} made). If the new ones are right, save them with --json\n{}",
        expected.len(),
        made.len(),
        diff.unified_diff().context_radius(0).header("expected", "made")
    )
}
