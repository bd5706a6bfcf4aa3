//! The prompt of `sluicebox query`.

use anyhow::Result;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::cypher::tokenize;
use crate::data::Folder;

const HELP: &str =
    "Type Cypher, or a stream statement such as SHOW STREAMS, and end it with `;`. Ctrl-D leaves.";

/// Reads scripts, each up to its `;`.
pub struct Shell {
    editor: DefaultEditor,
    history: std::path::PathBuf,
}

impl Shell {
    pub fn open(data: &Folder) -> Result<Self> {
        let mut shell = Self { editor: DefaultEditor::new()?, history: data.path.join("history") };
        // There is none the first time.
        let _ = shell.editor.load_history(&shell.history);
        tracing::info!("{HELP}");
        Ok(shell)
    }

    /// The next script, or `None` when the user leaves.
    pub fn script(&mut self) -> Result<Option<String>> {
        let mut script = String::new();
        while !is_complete(&script) {
            match self.editor.readline(if script.is_empty() {
                "sluicebox> "
            } else {
                "      ...> "
            }) {
                Ok(line)
                    if script.is_empty()
                        && [":quit", ":exit", "quit", "exit"].contains(&line.trim()) =>
                {
                    return Ok(None);
                }
                Ok(line) if script.is_empty() && [":help", "help"].contains(&line.trim()) => {
                    tracing::info!("{HELP}")
                }
                Ok(line) => script = (script + "\n" + &line).trim_start().into(),
                Err(ReadlineError::Interrupted) => script.clear(),
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(error.into()),
            }
        }
        if !["credentials", "configs", "password", "secret", "sbx_"]
            .iter()
            .any(|word| script.to_lowercase().contains(word))
        {
            self.editor.add_history_entry(&script)?;
            self.editor.append_history(&self.history)?;
        }
        Ok(Some(script))
    }
}

/// A `;` inside a string that is still open does not count.
fn is_complete(script: &str) -> bool {
    script.trim_end().ends_with(';') && !tokenize(script).is_err_and(|error| error.is_unclosed)
}
