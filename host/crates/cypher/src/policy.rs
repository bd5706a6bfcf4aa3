//! What a transform's statement may not do: reach past the graph, administer, or commit.
//!
//! The policy fails closed. It refuses a statement that the parser cannot read, and a function or
//! a procedure that it does not know. What it allows reaches a graph only through the printer.

use super::parser::{self, Parsed};
use super::{Rules, SyntaxError, Token, bookkeeping, built_in};
use crate::limits;

pub(super) const RESERVED: &str = "names that start with _Sluicebox are reserved for checkpoints";

pub(super) fn within_limit(source: &str) -> Result<(), String> {
    match source.len() {
        ..=limits::QUERY_BYTES => Ok(()),
        _ => Err(format!(
            "it is longer than {} bytes; pass the values as parameters",
            limits::QUERY_BYTES
        )),
    }
}

/// Parses a statement, or says why it is refused.
pub(super) fn check(source: &str, tokens: &[Token], rules: &Rules) -> Result<Parsed, String> {
    let parsed = parser::parse(source, tokens).map_err(|error| unreadable(tokens, &error))?;
    let notes = &parsed.notes;
    if bookkeeping::names_bookkeeping(tokens) {
        return Err(RESERVED.into());
    }
    if let Some(name) = notes.procedures.iter().find(|name| !rules.allows(name)) {
        return Err(format!(
            "it calls the procedure {name:.100}, which could reach beyond the graph. The operator can allow it with --allow-procedures"
        ));
    }
    let is_foreign = |name: &&String| !built_in::is_function(name) && !rules.allows(name);
    if let Some(name) = notes.functions.iter().find(is_foreign) {
        return Err(format!(
            "it calls {name:.100}, which is not a function of Cypher that Sluicebox knows. Check its spelling. If it comes from a plug-in or a later release, the operator can allow it with --allow-procedures"
        ));
    }
    if notes.open_pattern {
        return Err(
            "it has a pattern that any node fits, also a checkpoint. Give that node a label or a key"
                .into(),
        );
    }
    rules.check(&parsed).map(|()| parsed)
}

fn unreadable(tokens: &[Token], error: &SyntaxError) -> String {
    match tokens {
        [] => "it is empty".into(),
        _ if tokens.iter().any(|token| token.is(";")) => {
            "it holds several statements; return each on its own".into()
        }
        [first, ..] if error.offset == first.start => format!(
            "it starts with `{:.40}`, and only queries that read and write data are allowed",
            first.text
        ),
        [first, second, ..]
            if first.is("CREATE") && error.offset == second.start && second.is_name() =>
        {
            "it is a schema or administration command; run it once yourself, as a query".into()
        }
        _ => format!("{error}. Sluicebox sends only Cypher that it can read and check"),
    }
}

#[cfg(test)]
mod tests {
    use crate::{QueryCache, Rules};

    fn refusal(statement: &str) -> Option<String> {
        QueryCache::new(Rules::default()).exact(statement).err()
    }

    #[test]
    fn what_cannot_be_accounted_for_is_refused_with_its_cause() {
        for (statement, cause) in [
            (r#"CREATE (x:B {t: s"{'"'}"}) WITH x MATCH (p:P) DELETE p //'})"#, "interpolated"),
            (r#"RETURN S'Hello {$name}'"#, "interpolated"),
            ("MATCH (a:A) ERASE a", "found `ERASE`"),
            ("MATCH (a:A) SET a.x = tomorrow()", "it calls tomorrow"),
            ("RETURN coll.shuffle([1])", "it calls coll.shuffle"),
            ("RETURN date.parse('1')", "it calls date.parse"),
            ("RETURN graph.byName('x')", "it calls graph.byName"),
            ("RETURN 1 AS a NEXT LOAD CSV FROM 'file:///x' AS r RETURN r", "LOAD reads"),
            ("WHEN true THEN { USE other RETURN 1 AS a }", "another database"),
            ("RETURN 1 AS a NEXT SHOW SETTINGS", "administration"),
            ("OPTIONAL CALL db.labels()", "the procedure db.labels"),
            ("CYPHER 5 RETURN 1", "starts with `CYPHER`"),
            ("DEFINE FUNCTION f() = 1 RETURN f()", "starts with `DEFINE`"),
            ("CREATE (n:$label)", "$(...)"),
            ("MERGE (n:$($kind))", "any node fits"),
            ("MERGE (n:A|!B)", "any node fits"),
            ("UNWIND ()-[*0]-() AS p RETURN p", "any node fits"),
            ("MATCH ((a:A)-->(b))* RETURN a", "any node fits"),
            (&format!("RETURN {}1{}", "(".repeat(50_000), ")".repeat(50_000)), "nests more than"),
            (&format!("MATCH (n:{}A) RETURN n", "!".repeat(50_000)), "nests more than"),
        ] {
            let refusal = refusal(statement).unwrap_or_default();
            assert!(refusal.contains(cause), "{statement:.200}: {refusal}");
        }
    }

    #[test]
    fn cypher_that_only_memgraph_runs_is_allowed() {
        for statement in [
            "MATCH p = (:A)-[:R *BFS ..5 (r, n | n.open)]->(:B) RETURN p",
            "MATCH p = (:A)-[*WSHORTEST 10 (r, n | r.cost) total (r, n | n.open)]->(:B) RETURN total",
            "MATCH (a:A) WHERE a.state != Status::Open SET a.all = extract(x IN a.list | x + degree(a))",
        ] {
            assert_eq!(refusal(statement), None, "{statement}");
        }
    }

    #[test]
    fn a_long_chain_of_operators_is_allowed() {
        assert_eq!(refusal(&format!("RETURN 1{}", " + 1".repeat(50_000))), None);
    }
}
