//! What the tokens of a statement that we cannot parse say of its patterns. In doubt, it says yes.

use super::{Kind, Token};

/// After any other word, the patterns of a MATCH or a MERGE may go on.
const CLAUSES: [&str; 13] = [
    "CALL", "CREATE", "DELETE", "DETACH", "FOREACH", "ON", "REMOVE", "RETURN", "SET", "UNION",
    "UNWIND", "WHERE", "WITH",
];

/// Whether a pattern may fit a node that has no relationship, and no label or key that it names.
pub fn may_find_any_node(tokens: &[Token]) -> bool {
    let is = |index: usize, texts: &[&str]| {
        tokens.get(index).is_some_and(|token| texts.iter().any(|text| token.is(text)))
    };
    let may_be_empty = has_path_of_no_steps(tokens);
    // For each open bracket: whether patterns were being read, and whether it is an open node's.
    let (mut brackets, mut in_patterns) = (Vec::new(), false);
    for (index, token) in tokens.iter().enumerate() {
        let before = index.wrapping_sub(1);
        if is(index, &["(", "[", "{"]) {
            let holds_path = token.is("(") && (is(index + 1, &["("]) || is(index + 2, &["="]));
            let is_node = token.is("(") && !holds_path;
            let is_open = is_node && !is(before, &["-", ">"]) && !is_narrow(&tokens[index + 1..]);
            brackets.push((in_patterns, is_open));
            in_patterns &= holds_path;
        } else if is(index, &[")", "]", "}"]) {
            let is_open;
            (in_patterns, is_open) = brackets.pop().unwrap_or_default();
            let is_linked = is(index + 1, &["-", "<"]) && is(index + 2, &["-", "["]);
            if is_open && if is_linked { may_be_empty } else { in_patterns } {
                return true;
            }
        } else if is(index, &["MATCH", "MERGE"]) {
            in_patterns |= !is(before, &["."]) || tokens[index.saturating_sub(2)].is_number();
        } else if is(index, &CLAUSES) && !is(index + 1, &["="]) {
            in_patterns = false;
        }
    }
    false
}

/// Whether the inside of a node pattern requires a key, or only labels that it spells out.
fn is_narrow(inside: &[Token]) -> bool {
    let ends_labels = |token: &Token| [")", "{", "WHERE"].iter().any(|end| token.is(end));
    let mut rest = &inside[usize::from(inside.first().is_some_and(Token::is_name))..];
    let mut labels = 0;
    while let [joiner, label, after @ ..] = rest
        && label.is_name()
        && [":", "&", "|"].contains(&joiner.text)
    {
        (labels, rest) = (labels + 1, after);
    }
    match rest {
        [open, key, ..] if open.is("{") && key.is_name() => true,
        [end, ..] => labels > 0 && ends_labels(end),
        [] => false,
    }
}

/// As in `-[*0..]-`, `-->*` or `(...){0,3}`.
fn has_path_of_no_steps(tokens: &[Token]) -> bool {
    let may_be_zero = |token: &Token| token.text.starts_with('0') || token.kind == Kind::Parameter;
    let quantifies = |three: &[Token]| {
        let repeats = three[1].is("*") && !three[2].is_number() && three[2].kind != Kind::Parameter
            || three[1].is("{") && (three[2].is(",") || may_be_zero(&three[2]));
        repeats && [")", "-", ">"].contains(&three[0].text)
    };
    let (mut in_link, mut in_bounds) = (false, false);
    let bounds = |pair: &[Token]| {
        in_link = in_link && !pair[1].is("]") || pair[0].is("-") && pair[1].is("[");
        in_bounds = in_link && (in_bounds || pair[1].is("*"));
        in_bounds && may_be_zero(&pair[1])
    };
    tokens.windows(3).any(quantifies) || tokens.windows(2).any(bounds)
}
