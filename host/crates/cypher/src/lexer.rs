//! Cypher text into tokens.

use std::borrow::Cow;

use logos::Logos;

use crate::value::Value;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Kind {
    /// A keyword or a name.
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Word,
    #[regex(r"(`[^`]*`)+")]
    QuotedName,
    #[regex(r"\$([\p{XID_Start}_]\p{XID_Continue}*|[0-9]+|(`[^`]*`)+)")]
    Parameter,
    #[regex(r"[0-9](_?[0-9])*|0x(_?[0-9a-fA-F])+|0o(_?[0-7])+")]
    Integer,
    #[regex(
        r"([0-9](_?[0-9])*)?\.[0-9](_?[0-9])*([eE][+-]?[0-9]+)?|[0-9](_?[0-9])*[eE][+-]?[0-9]+"
    )]
    Float,
    #[regex(r#"'([^'\\]|\\[\s\S])*'|"([^"\\]|\\[\s\S])*""#)]
    String,
    #[regex(r"<=|>=|<>|=~|\+=|\.\.|\|\||[-+*/%^=<>()\[\]{},.:;|&!$?]")]
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// In bytes.
    pub start: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{cause} (line {line}, column {column})")]
pub struct SyntaxError {
    /// In bytes.
    pub(super) offset: usize,
    /// Whether more text could close the quote or the comment that the text ends in.
    pub is_unclosed: bool,
    cause: String,
    line: usize,
    column: usize,
}

impl SyntaxError {
    pub(super) fn new(source: &str, at: usize, cause: impl Into<String>) -> Self {
        let lines = source[..at].split('\n');
        let column = lines.clone().next_back().unwrap_or_default().chars().count() + 1;
        Self { offset: at, is_unclosed: false, cause: cause.into(), line: lines.count(), column }
    }
}

impl<'a> Token<'a> {
    /// Whether this is that symbol, or that keyword in any letter case.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::QuotedName)
    }

    /// What a word, a quoted name or a parameter is called.
    pub fn name(&self) -> Cow<'a, str> {
        let text = self.text.strip_prefix('$').unwrap_or(self.text);
        match text.strip_prefix('`') {
            Some(quoted) => quoted[..quoted.len() - 1].replace("``", "`").into(),
            None => text.into(),
        }
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Integer | Kind::Float)
    }

    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// The tokens of one statement, without its final `;`.
pub fn tokenize(source: &str) -> Result<Vec<Token<'_>>, SyntaxError> {
    let mut tokens: Vec<Token> = Vec::with_capacity(source.len().min(1024) / 3);
    for (kind, span) in Kind::lexer(source).spanned() {
        let start = span.start;
        let text = &source[span];
        let fail = |cause: &str| Err(SyntaxError::new(source, start, cause));
        let unclosed = |cause: &str| {
            Err(SyntaxError { is_unclosed: true, ..SyntaxError::new(source, start, cause) })
        };
        let Ok(kind) = kind else {
            return match source[start..].chars().next().unwrap_or_default() {
                '\'' | '"' | '`' | '$' | '/' => unclosed("a quote or a comment is never closed"),
                character => fail(&format!("unexpected {character:?}")),
            };
        };
        let mut token = Token { kind, text, start };
        // These start a dynamic label, though they look like parameters.
        if (token.is("$any") || token.is("$all"))
            && source[token.end()..].trim_start().starts_with('(')
        {
            token.kind = Kind::Symbol;
        }
        if let Some(before) = tokens.last().filter(|before| before.end() == start) {
            let numeric = before.is_number() || before.kind == Kind::Parameter;
            if numeric && kind == Kind::Word {
                return fail("a number runs into a word");
            }
            if before.is("s") && kind == Kind::String {
                return fail("interpolated strings are not supported; join the parts with +");
            }
            if before.is("/") && text.starts_with('*') {
                return unclosed("a comment is never closed");
            }
        }
        if matches!(kind, Kind::String | Kind::QuotedName | Kind::Parameter) && hides_syntax(&token)
        {
            return fail(
                "a \\u escape is in a name, or stands for a quote or a backslash; write the character, or pass a parameter",
            );
        }
        tokens.push(token);
    }
    tokens.pop_if(|last| last.is(";"));
    Ok(tokens)
}

/// Neo4j replaces `\uXXXX` before it reads tokens, so there one would end a string or a name.
fn hides_syntax(token: &Token) -> bool {
    let mut after_escapes =
        token.text.split('\\').skip(1).filter_map(|rest| rest.strip_prefix('u'));
    after_escapes.any(|rest| {
        token.kind != Kind::String
            || rest.get(..4).is_some_and(|code| ["0022", "0027", "005c", "005C"].contains(&code))
    })
}

/// A name as it can stand in a statement. It must hold no backslash.
pub fn quote(name: &str) -> smol_str::SmolStr {
    let mut quoted = smol_str::SmolStrBuilder::new();
    for (index, part) in name.split('`').enumerate() {
        quoted.push_str(if index == 0 { "`" } else { "``" });
        quoted.push_str(part);
    }
    quoted.push('`');
    quoted.finish()
}

/// The value of a number token, with `sign` before it.
pub(super) fn number(token: &Token, sign: &str) -> Result<Value, &'static str> {
    let signed = |digits: &'_ str| format!("{sign}{}", digits.replace('_', ""));
    let integer = |digits, radix| i64::from_str_radix(&signed(digits), radix).ok().map(Value::Int);
    let value = match (token.kind, token.text.split_at_checked(2)) {
        (Kind::Float, _) => signed(token.text)
            .parse()
            .ok()
            .filter(|float: &f64| float.is_finite())
            .map(Value::Float),
        (_, Some(("0x", digits))) => integer(digits, 16),
        (_, Some(("0o", digits))) => integer(digits, 8),
        (_, Some(_)) if token.text.starts_with('0') => {
            return Err("an integer cannot start with 0");
        }
        _ => integer(token.text, 10),
    };
    value.ok_or("the number does not fit 64 bits")
}

/// The value of a string token, or nothing if an escape in it is broken.
pub(super) fn unescape(token: &Token) -> Option<Value> {
    let inside = &token.text[1..token.text.len() - 1];
    if !inside.contains('\\') {
        return Some(inside.into());
    }
    let mut units = Vec::with_capacity(inside.len());
    let mut rest = inside.chars();
    while let Some(mut character) = rest.next() {
        if character == '\\' {
            character = match rest.next()? {
                'u' => {
                    let code = rest.as_str().get(..4).filter(|code| !code.starts_with('+'))?;
                    units.push(u16::from_str_radix(code, 16).ok()?);
                    rest.nth(3);
                    continue;
                }
                't' => '\t',
                'b' => '\u{8}',
                'n' => '\n',
                'r' => '\r',
                'f' => '\u{c}',
                quoted @ ('\\' | '\'' | '"') => quoted,
                other => {
                    units.push(b'\\'.into());
                    other
                }
            };
        }
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok().map(Value::from)
}

/// The statements of a script. One that cannot be read stays whole, for the graph to judge.
pub fn split(script: &str) -> Vec<&str> {
    let Ok(tokens) = tokenize(script) else { return vec![script] };
    let statements = tokens.split(|token| token.is(";"));
    statements
        .filter_map(|tokens| Some(&script[tokens.first()?.start..tokens.last()?.end()]))
        .collect()
}

/// Up to `count` tokens, as far as they can be read.
pub fn first_tokens(source: &str, count: usize) -> Vec<Token<'_>> {
    let tokens = Kind::lexer(source).spanned().take(count);
    tokens
        .map_while(|(kind, span)| {
            Some(Token { kind: kind.ok()?, start: span.start, text: &source[span] })
        })
        .collect()
}
