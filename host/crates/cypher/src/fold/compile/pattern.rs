//! The patterns of MATCH, MERGE and CREATE, as steps.

use super::program::{Change, Register, Step, Subject};
use super::scope::{Compiled, Scope};
use crate::ast::{Direction, Element, Expr, Link, Operator, Pattern};
use crate::shape::{Shape, sorted};
use crate::value::Text;

impl Scope<'_> {
    pub fn search(&mut self, patterns: &[Pattern], filter: &Option<Expr>) -> Compiled<Vec<Step>> {
        let mut conditions: Vec<Expr> = filter.iter().flat_map(Expr::conjuncts).cloned().collect();
        let mut steps = Vec::new();
        let mut rel_types = Vec::new();
        for pattern in patterns {
            let mut ends = Vec::new();
            for node in &pattern.nodes {
                if let Some(register) = self.known(node)? {
                    conditions.extend(demands(node));
                    ends.push(register);
                    continue;
                }
                let mut node = node.clone();
                conditions.retain(|condition| {
                    let key = node.variable.and_then(|variable| condition.as_key(variable));
                    let key = key.filter(|(key, value)| {
                        node.properties.iter().all(|(known, _)| known != *key)
                            && self.term(value).is_ok_and(|term| term.is_deterministic)
                    });
                    node.properties.extend(key.map(|(key, value)| (key.clone(), value.clone())));
                    key.is_none()
                });
                if node.properties.is_empty() {
                    return Err(format!(
                        "it searches for {} without a key. If the message has that key, give it, as in (n:Label {{id: $id}})",
                        self.describe(&node)
                    ));
                }
                let subject = self.looked_up(&node, None)?;
                ends.push(subject.register);
                steps.push(Step::Match(subject));
            }
            for (link, ends) in pattern.links.iter().zip(ends.windows(2)) {
                // Two that have different types cannot be the same one.
                if rel_types.contains(&&link.element.names) {
                    return Err(
                        "one MATCH has two relationships of a type; give each its own MATCH".into(),
                    );
                }
                rel_types.push(&link.element.names);
                steps.push(Step::Match(self.looked_up(&link.element, Some((link, ends)))?));
            }
            no_path(pattern)?;
        }
        for condition in &conditions {
            steps.push(Step::Filter(self.term(condition)?));
        }
        Ok(steps)
    }

    pub fn merged(&mut self, pattern: &Pattern) -> Compiled<Subject> {
        no_path(pattern)?;
        let ends = pattern.nodes.iter().map(|node| self.known(node));
        match (&ends.collect::<Compiled<Vec<_>>>()?[..], &pattern.links[..]) {
            ([None], []) => self.looked_up(&pattern.nodes[0], None),
            (&[Some(left), Some(right)], [link]) => {
                self.looked_up(&link.element, Some((link, &[left, right])))
            }
            _ => Err("it merges a whole path, which makes new nodes unless all of the path exists; \
                      if each node is to exist once, MERGE each by itself and then each relationship"
                .into()),
        }
    }

    pub fn creation(&mut self, patterns: &[Pattern]) -> Compiled<Vec<Step>> {
        // Neo4j does not say what one part of a CREATE sees of another.
        for (_, value) in
            patterns.iter().flat_map(Pattern::elements).flat_map(|element| &element.properties)
        {
            self.term(value)?;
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

    fn looked_up(
        &mut self,
        element: &Element,
        link: Option<(&Link, &[Register])>,
    ) -> Compiled<Subject> {
        fn place<T: PartialEq>(all: &mut Vec<T>, item: T) -> usize {
            all.iter().position(|known| *known == item).unwrap_or_else(|| {
                all.push(item);
                all.len() - 1
            })
        }
        let mut subject = self.subject(element, link)?;
        let keys = subject.properties.iter().map(|(key, _)| key.clone());
        subject.lookup = match (link, &subject.names[..]) {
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
        if link.is_some_and(|(link, _)| link.steps.is_some() || element.names.len() != 1)
            || self.known(element)?.is_some()
        {
            return Err("a relationship has `*`, a known variable, or not exactly one type; name its type and both its ends".into());
        }
        let mut properties = self.terms(&element.properties)?;
        properties.sort_by(|(a, _), (b, _)| a.cmp(b));
        if properties.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err("a pattern gives a property twice; give it once".into());
        }
        Ok(Subject {
            register: self.bind_entity(element.variable),
            names: sorted(element.names.clone()).into(),
            properties,
            ends: link.map(|(link, ends)| match link.direction {
                Direction::Left => [ends[1], ends[0]],
                _ => [ends[0], ends[1]],
            }),
            either_way: link.is_some_and(|(link, _)| link.direction == Direction::Either),
            lookup: 0,
        })
    }
}

fn no_path(pattern: &Pattern) -> Compiled<()> {
    pattern.path.map_or(Ok(()), |_| Err("it names a path; leave the name out".into()))
}

/// What a MATCH requires of a node that is already known.
fn demands(node: &Element) -> Vec<Expr> {
    let subject = || Box::new(Expr::Variable(node.variable.unwrap_or_default()));
    let equal = |(key, value): &(Text, Expr)| {
        Expr::Operation(
            Operator::Equal,
            vec![Expr::Property(subject(), key.clone()), value.clone()],
        )
    };
    // With no label, this still stops a null.
    let labelled = Expr::HasLabels(subject(), node.names.clone());
    node.properties.iter().map(equal).chain([labelled]).collect()
}
