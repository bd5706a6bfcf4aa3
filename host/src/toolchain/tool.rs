//! Running another program, and saying what to install when it is not there.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, bail};

pub struct Tool {
    pub command: Command,
    /// What to install.
    needs: &'static str,
    /// What it says when a part of it is not installed.
    signs_of_a_lack: &'static [&'static str],
}

pub struct Said {
    pub output: String,
    pub remarks: String,
}

impl Tool {
    pub fn new(program: impl AsRef<OsStr>, folder: &Path, needs: &'static str) -> Self {
        let mut command = Command::new(program);
        command.current_dir(folder).stdin(Stdio::null());
        Self { command, needs, signs_of_a_lack: &[] }
    }

    pub fn lacking_if(self, signs_of_a_lack: &'static [&'static str]) -> Self {
        Self { signs_of_a_lack, ..self }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn run(mut self) -> Result<Said> {
        let program = Path::new(self.command.get_program());
        let needs = self.needs;
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let ended = match self.command.output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("{name} is not installed, or is not on the PATH. Install {needs}")
            }
            ended => ended?,
        };
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        let output = text(&ended.stdout);
        let remarks = text(&ended.stderr);
        if ended.status.success() {
            Ok(Said { output, remarks })
        } else if self.signs_of_a_lack.iter().any(|sign| remarks.contains(sign)) {
            bail!("{name} lacks a part. Install {needs}\n{remarks}")
        } else {
            bail!("{name} failed:\n{}", if remarks.is_empty() { output } else { remarks })
        }
    }

    /// For a compiler, whose warnings are about the user's code.
    pub fn compile(self) -> Result<String> {
        let Said { output, remarks } = self.run()?;
        if !remarks.is_empty() {
            tracing::info!("{remarks}");
        }
        Ok(output)
    }
}
