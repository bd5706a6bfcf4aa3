//! The binary as a process.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use tempfile::NamedTempFile;

use super::{Json, wait_until};

/// Killed when dropped.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        command
            .stdin(Stdio::null())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap());
        Self { child: command.process_group(0).spawn().unwrap(), stdout, stderr }
    }

    /// To its whole process group, as a terminal does it.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} -{}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn children(&self) -> Vec<String> {
        let found =
            Command::new("pgrep").args(["-P", &self.child.id().to_string()]).output().unwrap();
        String::from_utf8(found.stdout).unwrap().lines().map(String::from).collect()
    }

    /// Kills the processes that it started. Whether there were any.
    pub fn kill_children(&self) -> bool {
        Command::new("pkill")
            .args(["-KILL", "-P", &self.child.id().to_string()])
            .status()
            .unwrap()
            .success()
    }

    /// In bytes, for the files that it and its new children write.
    pub fn limit_file_size(&self, limit: &str) {
        let process = format!("--pid={}", self.child.id());
        let limit = format!("--fsize={limit}:");
        assert!(Command::new("prlimit").args([process, limit]).status().unwrap().success());
    }

    /// Resident now.
    pub fn megabytes(&self) -> u64 {
        let pages = std::fs::read_to_string(format!("/proc/{}/statm", self.child.id())).unwrap();
        pages.split(' ').nth(1).unwrap().parse::<u64>().unwrap() * 4096 / 1_000_000
    }

    pub fn output(&self) -> String {
        std::fs::read_to_string(&self.stdout).unwrap()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.stderr).unwrap()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        wait_until(what, || {
            let ended = self.has_ended();
            holds(self) || ended && panic!("it ended before {what}: {}", self.log())
        });
    }

    #[track_caller]
    pub fn wait_for_log(&mut self, text: &str) {
        self.wait_until(text, |running| running.log().contains(text));
    }

    pub fn interrupt(self) -> Finished {
        self.signal("INT");
        self.finish()
    }

    pub fn finish(mut self) -> Finished {
        wait_until("the process ends", || self.has_ended());
        Finished {
            code: self.child.wait().unwrap().code(),
            stdout: self.output(),
            stderr: self.log(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("its log: {}", self.log());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Finished {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn fails(self, parts: &[&str]) -> Self {
        assert_eq!(self.code, Some(1), "{self:#?}");
        self.says(parts)
    }

    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in {self:#?}");
        }
        self
    }

    #[track_caller]
    pub fn rows(self) -> Vec<Json> {
        self.succeeds().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
