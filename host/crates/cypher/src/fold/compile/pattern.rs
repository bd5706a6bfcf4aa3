//! The patterns of MATCH, MERGE and CREATE, as steps.

use super::program::{Change, Register, Search, Step, Subject, Term};
use super::scope::{Compiled, Scope};
use crate::ast::{Direction, Element, Expr, Link, Operator, Pattern};
use crate::shape::{Shape, sorted};
use crate::value::Text;

impl Scope<'_> {
    pub fn search(&mut self, patterns: &[Pattern], filter: &Option<Expr>) -> Compiled<Vec<Step>> {
        let mut conditions: Vec<Expr> = filter.iter().flat_map(Expr::conjuncts).cloned().collect();
        let mut steps = Vec::new();
        let mut rel_types: Vec<Vec<Text>> = Vec::new();
        for pattern in patterns {
            no_path(pattern)?;
            for link in &pattern.links {
                // Two that have different types cannot be the same one.
                let is_open = |names: &[Text]| names.is_empty() || link.element.names.is_empty();
                if rel_types.iter().any(|names| is_open(names) || link.element.names == *names) {
                    return Err(
                        "one MATCH may have two relationships of a type; give each its own MATCH"
                            .into(),
                    );
                }
                rel_types.push(link.element.names.clone());
            }
            let ends = self.nodes_by_key(pattern, &mut conditions, &mut steps)?;
            self.links(pattern, ends, &mut steps)?;
        }
        for condition in &conditions {
            steps.push(Step::Filter(self.term(condition)?));
        }
        Ok(steps)
    }

    /// Gives a register for each node that is known or has a key, and there is at least one.
    fn nodes_by_key(
        &mut self,
        pattern: &Pattern,
        conditions: &mut Vec<Expr>,
        steps: &mut Vec<Step>,
    ) -> Compiled<Vec<Option<Register>>> {
        let mut ends = Vec::new();
        for node in &pattern.nodes {
            let known = self.known(node)?;
            // A search for a relationship stops a null by itself.
            let is_bare = *node == Element { variable: node.variable, ..Element::default() };
            if known.is_some() && (!is_bare || pattern.links.is_empty()) {
                conditions.extend(demands(node)?);
            }
            ends.push(known);
        }
        // No index finds a node without a label, so a hop to it is the better way.
        for needs_label in [true, false] {
            for (place, node) in pattern.nodes.iter().enumerate() {
                let has_label = !node.names.is_empty() || !node.dynamic.is_empty();
                let has_start = ends.iter().any(Option::is_some);
                if ends[place].is_none() && if needs_label { has_label } else { !has_start } {
                    ends[place] = self.node_by_key(node, conditions, steps)?;
                }
            }
        }
        if ends.iter().all(Option::is_none) {
            return Err(format!(
                "it searches for {} without a key. If the message has that key, give it, as in (n:Label {{id: $id}})",
                self.describe(&pattern.nodes[0])
            ));
        }
        Ok(ends)
    }

    /// Takes the `conditions` that serve as the key. `None` if the node has no key.
    fn node_by_key(
        &mut self,
        node: &Element,
        conditions: &mut Vec<Expr>,
        steps: &mut Vec<Step>,
    ) -> Compiled<Option<Register>> {
        self.require_unbound(node)?;
        let mut node = node.clone();
        let mut usable = |value: &Expr| self.term(value).ok().filter(|term| term.is_deterministic);
        conditions.retain(|condition| {
            let key = node.variable.and_then(|variable| condition.as_key(variable));
            let key = key.filter(|(key, value)| {
                node.properties.iter().all(|(known, _)| known != *key) && usable(value).is_some()
            });
            node.properties.extend(key.map(|(key, value)| (key.clone(), value.clone())));
            key.is_none()
        });
        let mut among = None;
        if node.properties.is_empty() {
            let listed = conditions.iter().enumerate().find_map(|(place, condition)| {
                let (key, list) = condition.as_listed_key(node.variable?)?;
                Some((place, key.clone(), usable(list)?))
            });
            let Some((place, key, list)) = listed else { return Ok(None) };
            conditions.remove(place);
            let item = self.register();
            steps.push(Step::Among(item, list));
            among = Some((key, Term::of_register(item)));
        }
        let mut subject = self.subject(&node, None)?;
        subject.properties.extend(among);
        let register = subject.register;
        steps.push(Step::Match(Search::ByKey(self.looked_up(subject)?)));
        Ok(Some(register))
    }

    /// Goes along the pattern from the nodes that have a register in `ends`.
    fn links(
        &mut self,
        pattern: &Pattern,
        mut ends: Vec<Option<Register>>,
        steps: &mut Vec<Step>,
    ) -> Compiled<()> {
        let first = ends.iter().position(Option::is_some).unwrap_or_default();
        for place in (first..pattern.links.len()).chain((0..first).rev()) {
            let search = self.link(pattern, place, &mut ends[place..place + 2])?;
            steps.push(Step::Match(search));
        }
        Ok(())
    }

    /// One of the two `ends` has a register, and the other gets one.
    fn link(
        &mut self,
        pattern: &Pattern,
        place: usize,
        ends: &mut [Option<Register>],
    ) -> Compiled<Search> {
        let mut far = None;
        if let Some(side) = ends.iter().position(Option::is_none) {
            let subject = far.insert(self.subject(&pattern.nodes[place + side], None)?);
            ends[side] = Some(subject.register);
            self.has_hops = true;
        }
        let link = &pattern.links[place];
        let ends = Vec::from_iter(ends.iter().flatten().copied());
        let link = self.subject(&link.element, Some((link, &ends)))?;
        let link = self.looked_up(link)?;
        Ok(match far {
            Some(far) if link.terms().any(|term| term.registers.contains(&far.register)) => {
                return Err("a relationship's property reads the node that it leads to; compare them in a WHERE".into());
            }
            Some(far) => Search::Hop { link: link.into(), far },
            None => Search::ByKey(link),
        })
    }

    pub fn merged(&mut self, pattern: &Pattern) -> Compiled<Search> {
        no_path(pattern)?;
        let ends = pattern.nodes.iter().map(|node| self.known(node));
        match &mut ends.collect::<Compiled<Vec<_>>>()?[..] {
            [None] => {
                let subject = self.subject(&pattern.nodes[0], None)?;
                Ok(Search::ByKey(self.looked_up(subject)?))
            }
            ends @ ([Some(_), _] | [_, Some(_)]) => self.link(pattern, 0, ends),
            _ => Err("it merges a whole path, which makes new nodes unless all of the path exists; \
                      if each node is to exist once, MERGE each by itself and then each relationship"
                .into()),
        }
    }

    pub fn creation(&mut self, patterns: &[Pattern]) -> Compiled<Vec<Step>> {
        // Neo4j does not say what one part of a CREATE sees of another.
        for element in patterns.iter().flat_map(Pattern::elements) {
            self.terms(&element.properties)?;
            self.dynamic_names(&element.dynamic)?;
        }
        let mut steps = Vec::new();
        for pattern in patterns {
            no_path(pattern)?;
            let mut create =
                |scope: &mut Self, element: &Element, link: Option<(&Link, &[Register])>| {
                    let subject = scope.subject(element, link)?;
                    let target = subject.register;
                    steps.push(Step::Create(subject));
                    if let Some(name) = &element.parameter {
                        let map = scope.term(&Expr::Parameter(name.clone()))?;
                        steps.push(Step::Set(Change::Map { target, map, replace: false }));
                    }
                    Ok::<_, String>(target)
                };
            let mut ends = Vec::new();
            for node in &pattern.nodes {
                ends.push(self.known(node)?.map_or_else(|| create(self, node, None), Ok)?);
            }
            for (link, ends) in pattern.links.iter().zip(ends.windows(2)) {
                create(self, &link.element, Some((link, ends)))?;
            }
        }
        Ok(steps)
    }

    fn looked_up(&mut self, mut subject: Subject) -> Compiled<Subject> {
        fn place<T: PartialEq>(all: &mut Vec<T>, item: T) -> usize {
            all.iter().position(|known| *known == item).unwrap_or_else(|| {
                all.push(item);
                all.len() - 1
            })
        }
        let keys = subject.properties.iter().map(|(key, _)| key.clone());
        subject.lookup = match (subject.ends, &subject.names[..]) {
            _ if !subject.dynamic.is_empty() => 0,
            (Some(_), names) => place(&mut self.rel_types, names[0].clone()),
            (None, []) if subject.properties.is_empty() => {
                return Err("it merges a node with no label and no key; give it both".into());
            }
            (None, labels) => place(&mut self.shapes, Shape::new(labels.to_vec(), keys)),
        };
        Ok(subject)
    }

    fn subject(
        &mut self,
        element: &Element,
        link: Option<(&Link, &[Register])>,
    ) -> Compiled<Subject> {
        let types = element.names.len() + element.dynamic.len();
        if link.is_some_and(|(link, _)| link.steps.is_some() || types != 1) {
            return Err("a relationship has `*`, or not exactly one type; name its type".into());
        }
        self.require_unbound(element)?;
        let dynamic = self.dynamic_names(&element.dynamic)?;
        let mut properties = self.terms(&element.properties)?;
        properties.sort_by(|(a, _), (b, _)| a.cmp(b));
        if properties.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err("a pattern gives a property twice; give it once".into());
        }
        Ok(Subject {
            register: self.bind_entity(element.variable),
            names: sorted(element.names.clone()).into(),
            dynamic,
            properties,
            ends: link.map(|(link, ends)| match link.direction {
                Direction::Left => [ends[1], ends[0]],
                _ => [ends[0], ends[1]],
            }),
            either_way: link.is_some_and(|(link, _)| link.direction == Direction::Either),
            lookup: 0,
        })
    }

    fn require_unbound(&self, element: &Element) -> Compiled<()> {
        let repeated = "a pattern has a known relationship, or names a new node twice; compare them in a WHERE";
        self.known(element)?.map_or(Ok(()), |_| Err(repeated.into()))
    }
}

fn no_path(pattern: &Pattern) -> Compiled<()> {
    pattern.path.map_or(Ok(()), |_| Err("it names a path; leave the name out".into()))
}

/// What a MATCH requires of a node that is already known.
fn demands(node: &Element) -> Compiled<Vec<Expr>> {
    if !node.dynamic.is_empty() {
        return Err("it tests a known node for a dynamic label; write that into the text".into());
    }
    let subject = || Box::new(Expr::Variable(node.variable.unwrap_or_default()));
    let equal = |(key, value): &(Text, Expr)| {
        Expr::Operation(
            Operator::Equal,
            vec![Expr::Property(subject(), key.clone()), value.clone()],
        )
    };
    // With no label, this still stops a null.
    let labelled = Expr::HasLabels(subject(), node.names.clone());
    Ok(node.properties.iter().map(equal).chain([labelled]).collect())
}
