//! Samples that wait on disk for the server: files of JSON lines, each small enough for one report.

use std::collections::VecDeque;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use log::warn;
use profiler_core::load::{MAX_BATCH, Sample};

use super::SAMPLES_PER_REPORT;
use crate::state;

/// The size of a spool file. Even with the smallest samples, that is fewer samples than [`MAX_BATCH`].
const FILE_BYTES: u64 = 64 << 10;

pub(super) struct Spool {
    folder: PathBuf,
    most_bytes: u64,
    /// The files' numbers and sizes, oldest first.
    files: VecDeque<(u64, u64)>,
    /// The highest number in use, which may be that of a file that cannot be read.
    last_number: u64,
    /// The newest file, unless it may end in a torn line.
    open: Option<File>,
    /// The samples that could not be written, as on a full disk.
    in_memory: VecDeque<Sample>,
}

impl Spool {
    pub(super) fn open(folder: PathBuf, most_bytes: u64) -> Self {
        let describe = |path: PathBuf| {
            Some((path.file_stem()?.to_str()?.parse().ok()?, path.metadata().ok()?.len()))
        };
        let files: VecDeque<(u64, u64)> =
            state::files(&folder, "jsonl").into_iter().filter_map(describe).collect();
        let last_number = files.back().map_or(0, |(number, _)| *number);
        Self { folder, most_bytes, files, last_number, open: None, in_memory: VecDeque::new() }
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:012}.jsonl"))
    }

    pub(super) fn push(&mut self, sample: Sample) {
        if let Err(error) = self.append(&sample) {
            if self.in_memory.is_empty() {
                warn!(
                    "cannot write in {}: {error}; the last {MAX_BATCH} samples are kept in memory",
                    self.folder.display()
                );
            } else if self.in_memory.len() == MAX_BATCH {
                self.in_memory.pop_front();
            }
            self.in_memory.push_back(sample);
        }
        while self.files.len() > 1
            && self.files.iter().map(|(_, size)| size).sum::<u64>() > self.most_bytes
        {
            warn!("the spool is full, so its oldest samples are dropped");
            self.remove_oldest_file();
        }
    }

    fn append(&mut self, sample: &Sample) -> io::Result<()> {
        let line = serde_json::to_string(sample)? + "\n";
        let (number, size) = self.files.back().copied().unwrap_or_default();
        let mut file = match self.open.take().filter(|_| size < FILE_BYTES) {
            Some(file) => file,
            None => {
                // A file that a failed write left empty is used again.
                let number = if size == 0 && self.files.pop_back().is_some() {
                    number
                } else {
                    self.last_number + 1
                };
                let mut options = File::options();
                let file = options
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .mode(0o600)
                    .open(self.path(number))?;
                self.files.push_back((number, 0));
                self.last_number = self.last_number.max(number);
                file
            }
        };
        file.write_all(line.as_bytes())?;
        file.sync_data()?;
        if let Some((_, size)) = self.files.back_mut() {
            *size += line.len() as u64;
        }
        self.open = Some(file);
        Ok(())
    }

    /// The oldest samples, as many as fit in one report. A file that cannot be read is left where it is, for the next
    /// start.
    pub(super) fn oldest(&mut self) -> Option<Vec<Sample>> {
        while let Some(&(number, _)) = self.files.front() {
            let path = self.path(number);
            match read(&path) {
                Ok(samples) => return Some(samples),
                Err(error) => {
                    warn!("cannot read {}, which is kept but not sent: {error}", path.display())
                }
            }
            self.forget_oldest_file();
        }
        (!self.in_memory.is_empty())
            .then(|| self.in_memory.iter().take(SAMPLES_PER_REPORT).cloned().collect())
    }

    pub(super) fn remove_oldest(&mut self) {
        if self.files.is_empty() {
            self.in_memory.drain(..self.in_memory.len().min(SAMPLES_PER_REPORT));
        }
        self.remove_oldest_file();
    }

    /// Keeps the last file that the server refused, for a person to look at.
    pub(super) fn set_oldest_aside(&mut self, reason: &dyn Display) {
        let aside = self.folder.join("samples.refused");
        warn!("the server refuses spooled samples, which go to {}: {reason}", aside.display());
        if let Some(&(number, _)) = self.files.front() {
            fs::rename(self.path(number), aside).ok();
        }
        self.remove_oldest();
    }

    fn remove_oldest_file(&mut self) {
        if let Some(&(number, _)) = self.files.front() {
            // If the file cannot be removed, it is sent again after a restart, and the server stores it once.
            fs::remove_file(self.path(number)).ok();
        }
        self.forget_oldest_file();
    }

    fn forget_oldest_file(&mut self) {
        self.files.pop_front();
        self.open.take_if(|_| self.files.is_empty());
    }
}

/// The samples in a file. Only its last line may be incomplete, as a crash or a full disk leaves it.
fn read(path: &Path) -> io::Result<Vec<Sample>> {
    let content = fs::read(path)?;
    let lines = || content.split_inclusive(|&byte| byte == b'\n');
    let samples: Vec<Sample> =
        lines().filter_map(|line| serde_json::from_slice(line).ok()).collect();
    if samples.len() < lines().filter(|line| line.ends_with(b"\n")).count() {
        let copy = path.with_extension("damaged");
        fs::copy(path, &copy)?;
        warn!(
            "some lines of {} are not samples, so a copy is kept in {}",
            path.display(),
            copy.display()
        );
    }
    Ok(samples)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(number: u32) -> Sample {
        Sample { seconds: number.into(), ..Sample::default() }
    }

    fn drain(spool: &mut Spool) -> Vec<u32> {
        let batch = || {
            spool
                .oldest()
                .inspect(|batch| assert!(batch.len() <= MAX_BATCH))
                .inspect(|_| spool.remove_oldest())
        };
        std::iter::from_fn(batch).flatten().map(|sample| sample.seconds as u32).collect()
    }

    #[test]
    fn a_restart_and_a_torn_line_lose_nothing_that_was_whole() {
        let folder = tempfile::tempdir().unwrap();
        let mut spool = Spool::open(folder.path().into(), 1 << 20);
        spool.push(sample(1));
        spool.open.as_ref().unwrap().write_all(b"{\"taken").unwrap();
        let mut spool = Spool::open(folder.path().into(), 1 << 20);
        spool.push(sample(2));
        assert_eq!(drain(&mut spool), [1, 2]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }

    #[test]
    fn what_cannot_be_read_is_neither_deleted_nor_overwritten_and_holds_up_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| folder.path().join(name);
        fs::write(file("000000000001.jsonl"), "not a sample\n").unwrap();
        // Root may read any file, but not a folder.
        fs::create_dir(file("000000000002.jsonl")).unwrap();
        let mut spool = Spool::open(folder.path().into(), 1 << 20);
        assert_eq!(drain(&mut spool), [0; 0]);
        spool.push(sample(7));
        assert!(spool.in_memory.is_empty());
        assert_eq!(drain(&mut spool), [7]);
        assert!(file("000000000001.damaged").exists() && file("000000000002.jsonl").exists());
    }

    #[test]
    fn beyond_its_bound_the_oldest_go() {
        let folder = tempfile::tempdir().unwrap();
        let mut spool = Spool::open(folder.path().into(), 2 * FILE_BYTES);
        (0..800).for_each(|number| spool.push(sample(number)));
        let kept = drain(&mut spool);
        assert!(kept[0] > 0 && kept.into_iter().rev().zip((0..800).rev()).all(|(a, b)| a == b));
    }

    #[test]
    fn what_cannot_be_written_waits_in_memory() {
        let mut spool = Spool::open("/proc/none".into(), 1 << 20);
        (0..70).for_each(|number| spool.push(sample(number)));
        assert_eq!(drain(&mut spool), Vec::from_iter(0..70));
    }
}
