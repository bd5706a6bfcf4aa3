//! Functions on text. Positions and lengths count code points.

use std::cell::RefCell;

use regex_lite::Regex;

use super::{Context, Signatures};
use crate::evaluate::error::{Result, bad_value, check_rows, check_text, unsupported};
use crate::value::Value::{self, Int, Null, Text};

pub const SIGNATURES: Signatures = &[
    ("randomuuid", 0..=0),
    ("tolower lower toupper upper trim btrim ltrim rtrim", 1..=1),
    ("left right split", 2..=2),
    ("substring", 2..=3),
    ("replace", 3..=3),
];

pub fn call(name: &str, arguments: &[Value], _: &dyn Context) -> Result<Option<Value>> {
    let part = |text: &str, skip, take| {
        Value::from(text.chars().skip(skip).take(take).collect::<String>())
    };
    Ok(Some(match (name, arguments) {
        ("randomuuid", []) => uuid::Uuid::new_v4().to_string().into(),
        ("tolower" | "lower", [Text(text)]) => text.to_lowercase().into(),
        ("toupper" | "upper", [Text(text)]) => text.to_uppercase().into(),
        ("trim" | "btrim", [Text(text)]) => text.trim_matches(is_space).into(),
        ("ltrim", [Text(text)]) => text.trim_start_matches(is_space).into(),
        ("rtrim", [Text(text)]) => text.trim_end_matches(is_space).into(),
        ("left", [Text(text), Int(length)]) => part(text, 0, size(*length)?),
        ("right", [Text(text), Int(length)]) => {
            part(text, text.chars().count().saturating_sub(size(*length)?), usize::MAX)
        }
        ("substring", [Text(text), Int(start)]) => part(text, size(*start)?, usize::MAX),
        ("substring", [Text(text), Int(start), Int(length)]) => {
            part(text, size(*start)?, size(*length)?)
        }
        ("split" | "replace", _) if arguments.contains(&Null) => Null,
        ("split" | "replace", [Text(text), Text(part), ..])
            if part.is_empty() && !text.is_ascii() =>
        {
            return unsupported(format_args!("{name}() of an empty text in one that is not ASCII"));
        }
        ("split", [Text(text), Text(separator)]) => {
            check_rows(text.matches(&**separator).count())?;
            let by_character = separator.is_empty() && !text.is_empty();
            if by_character {
                text.chars().map(String::from).collect()
            } else if text.is_empty() {
                Value::from_iter([""])
            } else {
                text.split(&**separator).collect()
            }
        }
        ("replace", [Text(text), Text(old), Text(new)]) => {
            check_text(
                text.matches(&**old).count().saturating_mul(new.len()).saturating_add(text.len()),
            )?;
            text.replace(&**old, new).into()
        }
        _ => return Ok(None),
    }))
}

fn size(size: i64) -> Result<usize> {
    if (0..=i32::MAX.into()).contains(&size) {
        Ok(size as usize)
    } else {
        bad_value(format_args!("{size} is not a position or a length in a text"))
    }
}

/// Java's `isWhitespace`, which leaves out the spaces that do not break.
fn is_space(character: char) -> bool {
    matches!(character, '\u{1c}'..='\u{1f}')
        || character.is_whitespace()
            && !matches!(character, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}

/// `=~`. Refuses where this crate and Java would read a pattern or a line break differently.
pub fn matches(subject: &str, pattern: &str) -> Result<bool> {
    thread_local! {
        static LATEST: RefCell<Option<(String, Regex)>> = const { RefCell::new(None) };
    }
    let breaks_differ = subject.contains(['\r', '\u{85}', '\u{2028}', '\u{2029}'])
        || subject.contains('\n') && pattern.contains('$');
    if breaks_differ && pattern.contains(['.', '$']) {
        return unsupported("`=~` with `.` or `$` on text with such line breaks");
    }
    LATEST.with_borrow_mut(|latest| {
        if let Some((_, regex)) = latest.as_ref().filter(|(known, _)| known == pattern) {
            return Ok(regex.is_match(subject));
        }
        let plain = ["(?:", "(?i)", "(?s)"]
            .iter()
            .fold(pattern.to_owned(), |pattern, known| pattern.replace(known, ""));
        let differs =
            ["(?", "++", "*+", "?+", "}+", "&&", "[[", "[:", "\\<", "\\>", "\\b", "\\B", "\\v"]
                .iter()
                .any(|syntax| plain.contains(syntax));
        match Regex::new(pattern).and_then(|_| Regex::new(&format!("\\A(?:{pattern})\\z"))) {
            Ok(regex) if !differs => Ok(latest.insert((pattern.into(), regex)).1.is_match(subject)),
            _ => unsupported(format_args!("the regular expression {pattern:?}")),
        }
    })
}
