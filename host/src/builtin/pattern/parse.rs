//! The text of a pattern, such as `(:Bike{!serial})-[:PARKED_AT]->(:Dock{!no: dock})`.

use crate::cypher::parser::Parser;
use crate::cypher::{Kind, SyntaxError, tokenize};
use crate::value::Text;

type Result<T> = std::result::Result<T, SyntaxError>;

pub enum Pattern {
    Node(Element),
    /// The start, the relationship and the end.
    Link(Box<[Element; 3]>),
}

#[derive(Default)]
pub struct Element {
    /// Labels, or one type.
    pub names: Vec<Text>,
    pub keys: Vec<Field>,
    pub included: Vec<Field>,
    pub excluded: Vec<Text>,
    pub has_star: bool,
}

pub struct Field {
    /// Where it is given one.
    pub property: Option<Text>,
    pub path: Text,
}

/// Several have `;` between them. For the old connector, an arrow needs no head.
pub fn patterns(source: &str, is_old: bool) -> Result<Vec<Pattern>> {
    let tokens = tokenize(source)?;
    let mut parser = Parser::new(source, &tokens);
    let mut all = Vec::new();
    while all.is_empty() || parser.eat(";") {
        all.push(pattern(&mut parser, is_old)?);
    }
    if parser.peek(0).text.is_empty() { Ok(all) } else { parser.expected("the end of the pattern") }
}

fn pattern(parser: &mut Parser, is_old: bool) -> Result<Pattern> {
    let is_bare = !parser.sees("(");
    let first = node(parser)?;
    let (is_reversed, middle) = if is_bare && parser.peek(0).is_name() {
        (false, element(parser)?)
    } else if !is_bare && (parser.sees("-") || parser.sees("<")) {
        let points_left = parser.eat("<");
        let middle = parser.expect("- [").and_then(|()| element(parser))?;
        parser.expect("] -")?;
        if points_left == parser.eat(">") && (points_left || !is_old) {
            return parser.fail("the relationship needs one direction, as in -[:TYPE]->");
        }
        (points_left, middle)
    } else {
        return Ok(Pattern::Node(first));
    };
    let last = node(parser)?;
    if middle.names.len() != 1 {
        return parser.fail("the relationship needs one type");
    }
    if [&first, &last].iter().any(|end| end.has_star || !end.excluded.is_empty()) {
        return parser.fail("the ends of a relationship take only named fields, and no `*` or `-`");
    }
    Ok(Pattern::Link(
        if is_reversed { [last, middle, first] } else { [first, middle, last] }.into(),
    ))
}

fn node(parser: &mut Parser) -> Result<Element> {
    let is_enclosed = parser.eat("(");
    let node = element(parser)?;
    if node.keys.is_empty() {
        return parser.fail("a node needs a key, as in {!id}");
    }
    if is_enclosed {
        parser.expect(")")?;
    }
    Ok(node)
}

fn element(parser: &mut Parser) -> Result<Element> {
    let mut element = Element::default();
    while parser.eat(":") || element.names.is_empty() && parser.peek(0).is_name() {
        element.names.push(name(parser)?);
    }
    if parser.eat("{") {
        parser.list_until("}", |parser| item(parser, &mut element))?;
    }
    if !element.has_star && !element.included.is_empty() && !element.excluded.is_empty() {
        return parser
            .fail("fields are both included and excluded; add `*`, or leave one kind out");
    }
    Ok(element)
}

fn item(parser: &mut Parser, element: &mut Element) -> Result<()> {
    if parser.eat("*") {
        element.has_star = true;
    } else if parser.eat("-") {
        element.excluded.push(name(parser)?);
    } else {
        let fields = if parser.eat("!") { &mut element.keys } else { &mut element.included };
        parser.eat("+");
        let first = name(parser)?;
        fields.push(match parser.after(":", name)? {
            Some(path) => Field { property: Some(first), path },
            None => Field { property: None, path: first },
        });
    }
    Ok(())
}

/// It may have dots in it.
fn name(parser: &mut Parser) -> Result<Text> {
    let mut name = parser.name()?.to_string();
    while parser.sees(".")
        || parser.peek(0).kind == Kind::Float && parser.peek(0).text.starts_with('.')
    {
        name += parser.take().text;
        if name.ends_with('.') {
            name += &parser.name()?;
        }
    }
    Ok(name.into())
}
