//! Random statements, and values for their parameters.
//!
//! Where a key finds several nodes, Cypher leaves their order open. So only a `U` node, of which
//! there is one for each key, gives values to others or is the end of an undirected MERGE.

mod hops;

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

use crate::support::{Json, json};

pub struct Writer<'a> {
    random: &'a mut StdRng,
    text: String,
    /// The variables in scope. Those of `U` nodes start with `u`, and those that may hold any node
    /// with `f`.
    nodes: Vec<String>,
    links: Vec<String>,
    keys: Vec<String>,
    variables: usize,
    after_write: bool,
    /// Whether there may be several rows for variables that are no longer in scope.
    has_lost_rows: bool,
    style: Style,
}

#[derive(Clone, Copy)]
pub struct Style {
    /// Whether the statement reads no property, so that a fold mostly needs one pass.
    pub is_write_only: bool,
    /// Whether it follows relationships, aggregates or has subqueries.
    pub has_hops: bool,
    /// Whether the graph has dynamic labels and `CALL (a) { }`.
    pub is_recent: bool,
}

/// All keys are from `base` to `base + 3`. Something `is_bad` fails most statements that use it.
pub fn parameters(random: &mut StdRng, base: i64, is_bad: bool) -> Json {
    let key = |random: &mut StdRng| base + random.random_range(0..4);
    let small = |random: &mut StdRng| random.random_range(-1..3);
    let list: Vec<_> = (0..random.random_range(0..4)).map(|_| key(random)).collect();
    let mut map = json!({"x": small(random), "y": random.random_bool(0.5).then(|| small(random))});
    if random.random_ratio(1, 3) {
        map["odd `name"] = json!("it's");
    }
    let mut parameters = json!({
        "a": key(random), "b": key(random), "f": key(random) as f64, "v": small(random),
        "maybe": random.random_bool(0.6).then(|| key(random)), "text": format!("t'{}", small(random)),
        "kind": (["A", "B"].choose(random)), "rel": (["R", "S"].choose(random)),
        "zero": ([0.0, 0.0, -0.0, 0.5].choose(random)),
        "list": list, "map": map, "deep": {"in": {"key": key(random)}, "id": key(random)},
    });
    if is_bad {
        let (name, value) = [("a", json!(null)), ("v", json!({"a": 1})), ("text", json!([1, "b"]))]
            .choose(random)
            .unwrap()
            .clone();
        parameters[name] = value;
    }
    parameters
}

/// With the values written into the text.
pub fn format(text: &str, parameters: &Json) -> String {
    fn literal(value: &Json) -> String {
        let entry = |(key, value): (&String, _)| {
            format!("`{}`: {}", key.replace('`', "``"), literal(value))
        };
        value.as_object().map_or(value.to_string(), |map| {
            format!("{{{}}}", map.iter().map(entry).collect::<Vec<_>>().join(", "))
        })
    }
    let all = parameters.as_object().unwrap().iter();
    all.fold(text.into(), |text, (name, value)| text.replace(&format!("${name}"), &literal(value)))
}

impl<'a> Writer<'a> {
    /// A `barrier` has something that level 2 does not take.
    pub fn statement(random: &'a mut StdRng, barrier: bool, style: Style) -> String {
        let nodes = Vec::new();
        let links = Vec::new();
        let keys = Vec::new();
        let mut writer = Self {
            random,
            text: String::new(),
            nodes,
            links,
            keys,
            variables: 0,
            after_write: false,
            has_lost_rows: false,
            style,
        };
        if writer.chance(8) {
            writer.text += "WITH $deep AS event ";
            writer.keys.push("event.in.key".into());
        }
        writer.node();
        (0..writer.random.random_range(0..if style.is_write_only { 3 } else { 5 }))
            .for_each(|_| writer.clause());
        if barrier {
            writer.barrier();
        } else if writer.chance(8) {
            writer.delete();
        } else if !writer.after_write || writer.chance(2) {
            writer.set();
        }
        writer.text
    }

    fn chance(&mut self, one_in: u32) -> bool {
        self.random.random_ratio(1, one_in)
    }

    fn pick<T: ToString>(&mut self, options: &[T]) -> String {
        options.choose(self.random).unwrap().to_string()
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.variables += 1;
        format!("{prefix}{}", self.variables)
    }

    fn in_scope(&self) -> String {
        let all = self.nodes.iter().chain(&self.links).chain(&self.keys);
        Vec::from_iter(all.map(|name| name.split('.').next().unwrap())).join(", ")
    }

    fn read(&mut self, clause: String) {
        if std::mem::take(&mut self.after_write) {
            let kept = self.pick(&["*", &self.in_scope()]);
            self.text += &format!("WITH {kept} ");
        }
        self.text += &(clause + " ");
    }

    fn write(&mut self, clause: String) {
        self.text += &(clause + " ");
        self.after_write = true;
    }

    fn key(&mut self) -> String {
        if !self.keys.is_empty() && !self.chance(3) {
            return self.pick(&self.keys.clone());
        }
        self.pick(&[
            "$a",
            "$a",
            "$b",
            "$b",
            "$f",
            "$deep.in.key",
            "toInteger(toString($b))",
            "coalesce($maybe, $a)",
        ])
    }

    /// A CREATE for each node that is found would double them again and again.
    fn has_one_row(&self) -> bool {
        self.has_no_links() && self.nodes.iter().all(|node| node.starts_with('u'))
    }

    fn has_no_links(&self) -> bool {
        self.links.is_empty() && !self.has_lost_rows
    }

    fn some_node(&mut self) -> String {
        self.pick(&self.nodes.clone())
    }

    fn clause(&mut self) {
        if self.style.has_hops && self.chance(2) {
            return self.clause_with_hops();
        }
        match self.random.random_range(0..if self.style.is_write_only { 12 } else { 14 }) {
            0..4 => self.node(),
            4..7 => self.link(),
            7..10 => self.set(),
            10 => {
                let item = self.fresh("item");
                self.read(format!("UNWIND $list AS {item}"));
                self.keys.push(item);
                self.node();
            }
            11 => self.foreach(),
            12 => {
                let node = self.some_node();
                let condition = self.pick(&[
                    "$v > 0",
                    "N.x IS NULL OR N.x < $v",
                    "N:B",
                    "NOT N:Extra",
                    "$text ENDS WITH '1'",
                ]);
                self.after_write = false;
                self.read(format!(
                    "WITH * WHERE {}",
                    condition.replace("N.", &format!("{node}.")).replace("N:", &format!("{node}:"))
                ));
            }
            _ => {
                let node = self.some_node();
                let was = self.fresh("was");
                self.after_write = false;
                self.read(format!("WITH *, coalesce({node}.c, 0) AS {was}"));
                self.write(format!("SET {node}.c = {was} + 1"));
            }
        }
    }

    /// A new variable, and its pattern.
    fn pattern(&mut self) -> (String, String) {
        let key = self.key();
        let other = self.key();
        let many = self.nodes.iter().filter(|node| node.starts_with('n')).count() >= 2;
        let inside = match self.random.random_range(0..if many { 4 } else { 12 }) {
            0..4 => format!(":U {{id: {key}}}"),
            4..7 => format!(":A {{id: {key}}}"),
            7 if self.style.is_recent && self.chance(2) => format!(":$($kind) {{id: {key}}}"),
            7 | 8 => format!(":B {{id: {key}}}"),
            9 => format!(":A {{code: {key}}}"),
            10 => format!(":B:A {{id: {key}}}"),
            _ => format!(":A {{id: {key}, code: {other}}}"),
        };
        let name = self.fresh(if inside.starts_with(":U") { "u" } else { "n" });
        (name.clone(), format!("({name}{inside})"))
    }

    fn node(&mut self) {
        let (name, pattern) = self.pattern();
        match self.random.random_range(0..12) {
            0 | 1 => self.read(format!("MATCH {pattern}")),
            2 => {
                let label = if name.starts_with('u') { "U" } else { "B" };
                let key = self.pick(&["$maybe", "$a"]);
                self.read(format!(
                    "MATCH ({name}:{label}) WHERE {name}.id = {key} AND coalesce({name}.x, 0) < 2"
                ));
            }
            3 => {
                // Only SET takes a null.
                self.read(format!("OPTIONAL MATCH {pattern}"));
                let assignment = self.assignment(&name, true);
                self.write(format!("SET {assignment}"));
                if !self.nodes.is_empty() {
                    return;
                }
                self.keys.push(format!("{name}.id"));
                self.read(format!("WITH * WHERE {name}.id IS NOT NULL"));
                self.keys.pop();
            }
            4 if name.starts_with('n') && self.has_one_row() => {
                self.write(format!("CREATE {}", pattern.replace("})", ", y: $maybe})")))
            }
            _ => self.merge(&name, pattern, true),
        }
        self.nodes.push(name);
    }

    fn merge(&mut self, name: &str, pattern: String, is_node: bool) {
        let mut clause = format!("MERGE {pattern}");
        for event in ["CREATE", "MATCH"] {
            if !self.style.is_write_only && self.chance(3) {
                clause += &format!(" ON {event} SET {}", self.assignment(name, is_node));
            }
        }
        self.write(clause);
    }

    fn link_kind(&mut self) -> String {
        if self.style.is_recent && self.chance(12) {
            return ":$($rel)".into();
        }
        self.pick(&[":R", ":R", ":S", ":R {w: $v}"])
    }

    fn link(&mut self) {
        let name = self.fresh("r");
        let from = self.some_node();
        let to = self.some_node();
        let kind = self.link_kind();
        let either_way = from.starts_with('u') && to.starts_with('u') && self.chance(2);
        let arrows = if either_way {
            ("-", "-")
        } else if self.chance(4) {
            ("<-", "-")
        } else {
            ("-", "->")
        };
        let link = format!("({from}){}[{name}{kind}]{}", arrows.0, arrows.1);
        match self.random.random_range(0..8) {
            0 => self.read(format!("MATCH {link}({to})")),
            1 => {
                let (end, pattern) = self.pattern();
                self.read(format!("MATCH {link}{pattern}"));
                self.nodes.push(end);
            }
            2 | 3 if !either_way && self.has_no_links() => {
                self.write(format!("CREATE {link}({to})"))
            }
            _ => self.merge(&name, format!("{link}({to})"), false),
        }
        self.links.push(name);
    }

    fn foreach(&mut self) {
        let item = self.fresh("item");
        let node = self.some_node();
        let inner = self.fresh("u");
        let (list, body) = if self.chance(2) {
            let body = format!(
                "MERGE ({inner}:U {{id: {item}}}) SET {} MERGE ({node})-[:S]->({inner})",
                self.assignment(&inner, true)
            );
            ("$list", body)
        } else {
            (
                "CASE WHEN $v > 0 THEN [1] ELSE [] END",
                format!("SET {}", self.assignment(&node, true)),
            )
        };
        self.write(format!("FOREACH ({item} IN {list} | {body})"));
    }

    fn set(&mut self) {
        let target = self.pick(&[&self.nodes[..], &self.links].concat());
        let is_node = !target.starts_with('r');
        let clause = match self.random.random_range(0..12) {
            0 => format!("REMOVE {target}.x"),
            1 if target.starts_with('n') => {
                format!("REMOVE {target}:{}", self.pick(&["B", "Extra", "A"]))
            }
            _ => format!("SET {}", self.assignment(&target, is_node)),
        };
        self.write(clause);
    }

    fn assignment(&mut self, target: &str, is_node: bool) -> String {
        let mut options = vec![
            "N.x = $v",
            "N.x = $v, N.y = $maybe",
            "N.t = $text",
            "N.z = $zero",
            "N.l = $list",
            "N += $map",
            "N.y = $map.y",
            "N.c = coalesce(N.c, 0) + 1",
            "N.c = N.c + 2",
            "N.x = CASE WHEN N.x IS NULL OR $v > N.x THEN $v ELSE N.x END",
            "N.l = coalesce(N.l, []) + $a",
            "N.f = toFloat($v) / 2, N.t = toUpper($text) + $b",
        ];
        if is_node {
            options.push("N:Extra");
        }
        if target.starts_with('n') {
            options.extend(self.style.is_recent.then_some("N:$($kind)"));
            options.extend([
                "N:B",
                "N:A",
                "N.code = $b",
                "N.code = $maybe",
                "N.id = $b",
                "N = {id: $a, x: $v}",
            ]);
        } else if !is_node {
            options.extend(["N.w = $v", "N = $map"]);
        }
        let giver = self
            .nodes
            .iter()
            .find(|node| node.starts_with('u'))
            .map(|node| format!("N.from = {node}.id"));
        options.extend(giver.as_deref());
        options.retain(|option| {
            !self.style.is_write_only
                || !option
                    .split_once('=')
                    .is_some_and(|(_, value)| value.contains("N.") || value.contains(".id"))
        });
        let chosen = self.pick(&options);
        ["N.", "N:", "N "].iter().fold(format!(" {chosen}"), |text, mark| {
            [" ", "("].iter().fold(text, |text, before| {
                text.replace(&format!("{before}{mark}"), &format!("{before}{target}{}", &mark[1..]))
            })
        })
    }

    fn delete(&mut self) {
        let clause = match self.links.last().cloned() {
            Some(link) if self.chance(2) => format!("DELETE {link}"),
            _ if self.chance(10) => format!("DELETE {}", self.some_node()),
            _ => format!("DETACH DELETE {}", self.some_node()),
        };
        self.write(clause);
    }

    fn barrier(&mut self) {
        let node = self.some_node();
        match self.random.random_range(0..4) {
            3 => {
                self.read(format!("WITH count({node}) + 0 AS found"));
                self.write("CREATE (:Tally {id: $a, found: found})".into());
            }
            0 => self.write(format!("MERGE ({node})-[:OF]->(:Part {{id: $a}})-[:OF]->(:Part)")),
            1 => {
                self.read(format!("MATCH ({node})-[old:R|S]->()"));
                self.write("DELETE old".into());
            }
            _ => {
                self.read(format!(
                    "OPTIONAL MATCH ({node})--(near) WITH {node}, count(near) AS degree"
                ));
                self.write(format!("SET {node}.degree = degree + $b"));
            }
        }
    }
}
