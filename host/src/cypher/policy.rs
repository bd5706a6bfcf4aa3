//! What a transform's statement may not do: reach past the graph, administer, or commit.
//!
//! It judges tokens, so it also covers Cypher that our parser does not understand.

use super::{Token, bookkeeping};

const FIRST_WORDS: [&str; 9] =
    ["MATCH", "OPTIONAL", "MERGE", "CREATE", "UNWIND", "WITH", "FOREACH", "CALL", "RETURN"];

/// Cypher's own functions with a dot in their name. Any other comes from a plug-in.
const FUNCTION_NAMESPACES: [&str; 8] = [
    "date",
    "time",
    "localtime",
    "datetime",
    "localdatetime",
    "duration",
    "point",
    "vector.similarity",
];

/// If the statement `parsed`, it holds only clauses that we know, and `call` or `use` in it is
/// a variable.
pub fn check(tokens: &[Token], parsed: bool) -> Result<(), String> {
    let is = |index: usize, text: &str| tokens.get(index).is_some_and(|token| token.is(text));
    let is_name = |index: usize| tokens.get(index).is_some_and(Token::is_name);

    let first = tokens.first().ok_or("it is empty")?;
    if !FIRST_WORDS.iter().any(|word| first.is(word)) {
        return Err(format!(
            "it starts with `{:.40}`, and only queries that read and write data are allowed",
            first.text
        ));
    }
    if first.is("CREATE") && !is(1, "(") && !is(2, "=") {
        return Err(
            "it is a schema or administration command; run it once with `sluicebox query` instead"
                .into(),
        );
    }
    for (index, token) in tokens.iter().enumerate() {
        let is_key = index >= 2 && is(index - 1, ".") && !tokens[index - 2].is_number();
        let unknown_clause = |word| !parsed && !is_key && token.is(word) && is_name(index + 1);
        let cause = if token.is(";") {
            "it holds several statements; return each on its own"
        } else if token.is("LOAD")
            && ["CSV", "PARQUET", "JSONL"].iter().any(|format| is(index + 1, format))
        {
            "LOAD reads files and URLs"
        } else if unknown_clause("CALL") {
            "it calls a procedure, which could reach beyond the graph"
        } else if unknown_clause("USE") {
            "USE switches to another database"
        } else if unknown_clause("SHOW") || unknown_clause("TERMINATE") {
            "it is an administration command"
        } else if !parsed
            && (token.is("}") && is(index + 1, "IN")
                || token.is("PERIODIC") && is(index + 1, "COMMIT"))
        {
            "it commits by itself, apart from the stream's position"
        } else if token.is_name() && bookkeeping::is_reserved(&token.name()) {
            "names that start with _Sluicebox are reserved for checkpoints"
        } else if let Some(name) = foreign_function(tokens, index) {
            return Err(format!(
                "it calls {name}, which is not part of Cypher and could reach beyond the graph"
            ));
        } else {
            continue;
        };
        return Err(cause.into());
    }
    Ok(())
}

/// The dotted name that the token at `open` calls, unless it is one of Cypher's own.
fn foreign_function(tokens: &[Token], open: usize) -> Option<String> {
    if !tokens[open].is("(") {
        return None;
    }
    let (last, mut before) = tokens[..open].split_last().filter(|(last, _)| last.is_name())?;
    let mut parts = vec![last.name()];
    while let [rest @ .., part, dot] = before
        && dot.is(".")
        && part.is_name()
    {
        parts.push(part.name());
        before = rest;
    }
    parts.reverse();
    let name = parts.join(".");
    let (namespace, _) = name.rsplit_once('.')?;
    (!FUNCTION_NAMESPACES.iter().any(|known| known.eq_ignore_ascii_case(namespace))).then_some(name)
}
