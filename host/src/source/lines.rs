//! The lines of a file as people save it: any byte order mark, CR and blank line is dropped.

use std::io::{self, BufRead, Read};

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::limits;

pub struct Lines<R> {
    pub input: R,
    /// The number of the line that was read last.
    pub number: i64,
    /// The bytes of the lines so far.
    pub consumed: u64,
    /// A hash of the messages so far.
    pub fingerprint: u128,
    /// The start of a line whose end has not been written yet.
    pub partial: Vec<u8>,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input, number: 0, consumed: 0, fingerprint: 0, partial: Vec::new() }
    }

    /// The next message. A last line with no line break counts only if the file is `finished`.
    pub fn next(&mut self, finished: bool) -> io::Result<Option<Vec<u8>>> {
        loop {
            let room = (limits::LINE_BYTES + 1).saturating_sub(self.partial.len());
            self.input.by_ref().take(room as u64).read_until(b'\n', &mut self.partial)?;
            if let Some(cause) = self.flaw() {
                return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
            }
            if self.partial.is_empty() || !finished && !self.partial.ends_with(b"\n") {
                return Ok(None);
            }
            self.number += 1;
            self.consumed += self.partial.len() as u64;
            let line = trim(&self.partial).to_vec();
            self.partial.clear();
            if !line.trim_ascii().is_empty() {
                self.fingerprint = xxh3_128_with_seed(&line, self.fingerprint as u64);
                return Ok(Some(line));
            }
        }
    }

    fn flaw(&self) -> Option<String> {
        let cause = match (self.number, &self.partial[..]) {
            (0, [0x1F, 0x8B, ..]) => "the file is compressed with gzip; unpack it first",
            (0, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..]) => {
                "the file is in UTF-16; save it as UTF-8"
            }
            (0, line) if trim(line).contains(&b'\r') => {
                "its lines end in a bare CR; save the file with LF or CRLF"
            }
            (_, line) if line.len() > limits::LINE_BYTES => {
                return Some(format!(
                    "the line is longer than {} MiB; put one message on each line",
                    limits::LINE_BYTES / limits::MIB
                ));
            }
            _ => return None,
        };
        Some(cause.into())
    }
}

fn trim(line: &[u8]) -> &[u8] {
    let mut line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    while let [rest @ .., b'\r' | b'\n'] = line {
        line = rest;
    }
    line
}
