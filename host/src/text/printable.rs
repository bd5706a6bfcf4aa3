//! Untrusted text on its way to a terminal or a log.

/// One line of at most about `limit` bytes, with control characters escaped.
pub fn line(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    let mut line = String::with_capacity(kept.len());
    for character in kept.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    if kept.len() < text.len() {
        line.push('…');
    }
    line
}

/// The same, but line breaks stay. Show the result as a [`block`].
pub fn lines(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    let lines: Vec<_> = kept.lines().map(|text| line(text, usize::MAX)).collect();
    lines.join("\n") + if kept.len() < text.len() { "…" } else { "" }
}

/// Keeps line breaks, but indents what follows them, so that it cannot pass for our own lines.
pub fn block(text: &str) -> String {
    let lines: Vec<_> =
        text.lines().map(|text| line(&text.replace('\t', " "), usize::MAX)).collect();
    lines.join("\n  ")
}

/// A parser's message without the value that it quotes, which may be a secret.
pub fn unquoted(message: &str) -> String {
    match (message.find('"'), message.rfind('"')) {
        (Some(first), Some(last)) => [message[..first].trim_end(), &message[last + 1..]].concat(),
        _ => message.into(),
    }
}

/// A name, as it can stand in a command that we suggest.
pub fn argument(name: &str) -> std::borrow::Cow<'_, str> {
    shlex::try_quote(name).unwrap_or("NAME".into())
}
