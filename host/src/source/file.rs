//! A file with one message a line. Its position is a line number and a hash of all before it,
//! so a file that grew carries on, and another file under the same name is noticed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Error, Event, Reader, Result, Source, Start, Target, lines::Lines};
use crate::message::{Identity, Message, Partition, Position, Positions, SourceKind};

const TAIL_BYTES: usize = 4096;
const TRUNCATED: &str = "the file was truncated or overwritten while it was read. Put its lines back, or seek to the beginning to read it from its start";

pub struct FileSource {
    path: PathBuf,
    partition: Arc<Partition>,
    until_end: bool,
}

pub struct FileReader {
    path: PathBuf,
    partition: Arc<Partition>,
    lines: Lines<BufReader<AppendOnly>>,
    /// The length at which to stop. Without one, the reader waits for more lines.
    end: Option<u64>,
    announced_end: bool,
    /// Another file has taken the name. This one is read to its end, as a rotated log's last
    /// lines may have come after the latest read.
    is_replaced: bool,
}

/// A file that fails once what was read from it has been cut off or overwritten.
struct AppendOnly {
    file: File,
    /// A pipe cannot be read twice, and cannot be overwritten either.
    is_pipe: bool,
    /// How much has been read.
    length: u64,
    /// The last bytes of that.
    tail: Vec<u8>,
}

impl Read for AppendOnly {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let mut tail = vec![0; self.tail.len()];
        let reread = self.file.read_exact_at(&mut tail, self.length - self.tail.len() as u64);
        if !self.is_pipe && (reread.is_err() || tail != self.tail) {
            return Err(io::Error::other(TRUNCATED));
        }
        self.length += count as u64;
        self.tail.extend(&buffer[count.saturating_sub(TAIL_BYTES)..count]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        Ok(count)
    }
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
        let mut reader = FileReader::open(&self.path)?;
        let mut position = Position::new(1, Identity::NONE);
        while position.next < line
            && let Some(message) = reader.message(true)?.filter(|message| message.offset < line)
        {
            position = message.position_after();
        }
        Ok([(self.partition.clone(), position)].into())
    }

    fn contains(&self, positions: &[Position]) -> Result<Option<Vec<bool>>> {
        let mut found: BTreeMap<_, _> = positions.iter().map(|at| (*at, false)).collect();
        let last = found.last_key_value().map_or(0, |(position, _)| position.next);
        let mut reader = FileReader::open(&self.path)?;
        while reader.lines.number + 1 < last
            && let Some(message) = reader.message(true)?
        {
            found.entry(message.position_after()).and_modify(|found| *found = true);
        }
        Ok(Some(positions.iter().map(|position| found[position]).collect()))
    }

    fn assignment(&self, _: Duration) -> Result<Option<Vec<Arc<Partition>>>> {
        self.partitions().map(Some)
    }

    fn read(self: Arc<Self>, from: &Positions) -> Result<Box<dyn Reader>> {
        let mut reader = FileReader::open(&self.path)?;
        let position = from[&self.partition];
        let length = reader.length();
        while reader.lines.number + 1 < position.next && reader.message(true)?.is_some() {}
        if (reader.lines.number + 1, Identity(reader.lines.fingerprint))
            != (position.next, position.identity)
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
        let is_pipe = !file.metadata().is_ok_and(|metadata| metadata.is_file());
        let file = AppendOnly { file, is_pipe, length: 0, tail: Vec::new() };
        let lines = Lines::new(BufReader::with_capacity(1 << 16, file));
        Ok(Self {
            path: path.into(),
            partition: partition(path),
            lines,
            end: Some(u64::MAX),
            announced_end: false,
            is_replaced: false,
        })
    }

    fn message(&mut self, finished: bool) -> Result<Option<Message>> {
        let line = self.lines.next(finished).map_err(|error| self.failure(error))?;
        Ok(line.map(|payload| Message {
            payload: Some(payload),
            ..Message::at(
                self.partition.clone(),
                self.lines.number,
                Identity(self.lines.fingerprint),
            )
        }))
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::Fatal(format!("{}, line {}: {cause}", self.partition, self.lines.number + 1))
    }

    fn metadata(&self) -> io::Result<fs::Metadata> {
        self.lines.input.get_ref().file.metadata()
    }

    fn length(&self) -> u64 {
        self.metadata().map_or(0, |metadata| metadata.len())
    }

    fn wait_for_lines(&mut self, wait: Duration) {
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
        // A log's writer goes on with the renamed file until it has written to the new one.
        let named = fs::metadata(&self.path).ok().filter(|named| named.len() > 0);
        let opened = self.metadata().ok();
        self.is_replaced = named.zip(opened).is_some_and(|(a, b)| a.ino() != b.ino());
        std::thread::sleep(wait);
    }
}

impl Reader for FileReader {
    fn next(&mut self, wait: Duration) -> Result<Event> {
        if self.end.is_some_and(|end| self.lines.consumed >= end) {
            return Ok(Event::End);
        }
        if let Some(message) = self.message(false)? {
            return Ok(Event::Message(message));
        }
        let length = self.lines.consumed + self.lines.partial.len() as u64;
        let last = match self.end {
            Some(end) if length < end && end != u64::MAX => return Err(self.failure(TRUNCATED)),
            Some(_) => Event::End,
            None if self.is_replaced => Event::Changed,
            None => {
                self.wait_for_lines(wait);
                return Ok(Event::Idle);
            }
        };
        Ok(self.message(true)?.map_or(last, Event::Message))
    }

    /// Supposes that the lines to come are as long as those so far.
    fn ends(&mut self) -> BTreeMap<Arc<Partition>, i64> {
        let line_bytes = self.lines.consumed as f64 / self.lines.number.max(1) as f64;
        let unread = self.length().saturating_sub(self.lines.consumed) as f64 / line_bytes.max(1.0);
        [(self.partition.clone(), self.lines.number + 1 + unread as i64)].into()
    }
}
