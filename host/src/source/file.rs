//! A file with one message a line. Its position is a line number and a hash of all before it,
//! so a file that grew carries on, and another file under the same name is noticed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Error, Event, Reader, Result, Source, Start, Target, lines::Lines};
use crate::message::{Message, Partition, Position, Positions, SourceKind};

pub struct FileSource {
    path: PathBuf,
    partition: Arc<Partition>,
    until_end: bool,
}

pub struct FileReader {
    path: PathBuf,
    partition: Arc<Partition>,
    lines: Lines<BufReader<File>>,
    /// The length at which to stop. Without one, the reader waits for more lines.
    end: Option<u64>,
    announced_end: bool,
}

pub(super) fn name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

fn partition(path: &Path) -> Arc<Partition> {
    Arc::new(Partition { kind: SourceKind::File, topic: name(path).into(), number: 0 })
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::Fatal(format!(
        "cannot read {}: {error}. Give a file with one message a line, or an address that starts with kafka:// or pulsar://",
        path.display()
    ))
}

impl FileSource {
    pub fn open(path: &Path, until_end: bool) -> Result<Self> {
        if !fs::metadata(path).map_err(|error| unreadable(path, error))?.is_file() {
            return Err(unreadable(
                path,
                "it is a folder or a pipe, which has no position to carry on from",
            ));
        }
        Ok(Self { path: path.into(), partition: partition(path), until_end })
    }
}

impl Source for FileSource {
    fn partitions(&self) -> Result<Vec<Arc<Partition>>> {
        Ok(vec![self.partition.clone()])
    }

    fn first_positions(&self, stored: &Positions, start: Option<Start>) -> Result<Positions> {
        if stored.is_empty() {
            self.locate(&Target::Edge(start.unwrap_or(Start::Beginning)))
        } else {
            Ok(Positions::new())
        }
    }

    fn locate(&self, target: &Target) -> Result<Positions> {
        let line = match target {
            Target::Edge(Start::Beginning) => 1,
            Target::Edge(Start::End) => i64::MAX,
            Target::Offsets(offsets)
                if let [only] = &offsets[..]
                    && only.fits(&self.partition) =>
            {
                only.number()?
            }
            _ => {
                return Err(Error::Fatal(
                    "a file has no times or partitions; give the beginning, the end or a line"
                        .into(),
                ));
            }
        };
        let (mut reader, mut position) =
            (FileReader::open(&self.path)?, Position { next: 1, identity: 0 });
        while position.next < line
            && let Some(message) = reader.message(true)?.filter(|message| message.offset < line)
        {
            position = Position { next: message.offset + 1, identity: message.identity };
        }
        Ok([(self.partition.clone(), position)].into())
    }

    fn assignment(&self, _: Duration) -> Result<Option<Vec<Arc<Partition>>>> {
        self.partitions().map(Some)
    }

    fn read(self: Arc<Self>, from: &Positions) -> Result<Box<dyn Reader>> {
        let (mut reader, position) = (FileReader::open(&self.path)?, from[&self.partition]);
        let length = reader.length();
        while reader.lines.number + 1 < position.next && reader.message(true)?.is_some() {}
        if (reader.lines.number + 1, reader.lines.fingerprint) != (position.next, position.identity)
        {
            return Err(Error::Fatal(format!(
                "{}: its first {} lines are not the ones that this stream has written to the graph. \
                 Put those back, or seek to the beginning to read this file from its start",
                self.partition,
                position.next - 1
            )));
        }
        reader.end = self.until_end.then_some(length);
        Ok(Box::new(reader))
    }
}

impl FileReader {
    /// Reads from the first line to the last. The file may be a pipe.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| unreadable(path, error))?;
        let lines = Lines::new(BufReader::with_capacity(1 << 16, file));
        Ok(Self {
            path: path.into(),
            partition: partition(path),
            lines,
            end: Some(u64::MAX),
            announced_end: false,
        })
    }

    fn message(&mut self, finished: bool) -> Result<Option<Message>> {
        let line = self.lines.next(finished).map_err(|error| {
            Error::Fatal(format!("{}, line {}: {error}", self.partition, self.lines.number + 1))
        })?;
        Ok(line.map(|payload| Message {
            partition: self.partition.clone(),
            offset: self.lines.number,
            identity: self.lines.fingerprint,
            timestamp: None,
            key: None,
            payload: Some(payload),
            headers: Vec::new(),
        }))
    }

    fn length(&self) -> u64 {
        self.lines.input.get_ref().metadata().map_or(0, |metadata| metadata.len())
    }

    /// Which file has the name now, and its last bytes before the reader's place.
    fn landmark(&self) -> io::Result<(u64, Vec<u8>)> {
        let place = self.lines.consumed + self.lines.partial.len() as u64;
        let mut bytes = vec![0; place.min(4096) as usize];
        let start = place - bytes.len() as u64;
        self.lines.input.get_ref().read_exact_at(&mut bytes, start)?;
        Ok((fs::metadata(&self.path)?.ino(), bytes))
    }

    fn wait_for_lines(&mut self, wait: Duration) -> Event {
        if !std::mem::replace(&mut self.announced_end, true) {
            let held = if self.lines.partial.is_empty() {
                ""
            } else {
                " The last line waits for its line break."
            };
            tracing::info!(
                "Read all of {}; waiting for more lines.{held} Ctrl-C stops; --until-end stops here by itself.",
                self.partition
            );
        }
        let before = self.landmark();
        std::thread::sleep(wait);
        let opened = self.lines.input.get_ref().metadata().map(|metadata| metadata.ino());
        match (before, self.landmark(), opened) {
            (Ok(before), Ok(after), Ok(opened)) if before == after && after.0 == opened => {
                Event::Idle
            }
            _ => Event::Changed,
        }
    }
}

impl Reader for FileReader {
    fn next(&mut self, wait: Duration) -> Result<Event> {
        if self.end.is_some_and(|end| self.lines.consumed >= end) {
            return Ok(Event::End);
        }
        Ok(match self.message(self.end.is_some())? {
            Some(message) => Event::Message(message),
            None if self.end.is_some() => Event::End,
            None => self.wait_for_lines(wait),
        })
    }

    /// Supposes that the lines to come are as long as those so far.
    fn ends(&mut self) -> BTreeMap<Arc<Partition>, i64> {
        let line_bytes = self.lines.consumed as f64 / self.lines.number.max(1) as f64;
        let unread = self.length().saturating_sub(self.lines.consumed) as f64 / line_bytes.max(1.0);
        [(self.partition.clone(), self.lines.number + 1 + unread as i64)].into()
    }
}
