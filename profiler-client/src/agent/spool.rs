//! Samples that wait on disk for the server: files of JSON lines, each small enough for one report.

use std::collections::VecDeque;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use profiler_core::load::{MAX_BATCH, Sample};

use crate::state;

/// With the smallest samples this is still fewer than [`MAX_BATCH`].
const FILE_BYTES: u64 = 64 << 10;

pub(super) struct Spool {
    folder: PathBuf,
    most_bytes: u64,
    /// The files' numbers and sizes, oldest first.
    files: VecDeque<(u64, u64)>,
    /// The newest file, unless it may end in a torn line.
    open: Option<File>,
    /// What could not be written, as on a full disk.
    in_memory: VecDeque<Sample>,
}

impl Spool {
    pub(super) fn open(folder: PathBuf, most_bytes: u64) -> Self {
        let describe = |path: PathBuf| {
            Some((path.file_stem()?.to_str()?.parse().ok()?, path.metadata().ok()?.len()))
        };
        let files = state::files(&folder, "jsonl").into_iter().filter_map(describe).collect();
        Self { folder, most_bytes, files, open: None, in_memory: VecDeque::new() }
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:012}.jsonl"))
    }

    pub(super) fn push(&mut self, sample: Sample) {
        if let Err(error) = self.append(&sample) {
            if self.in_memory.is_empty() {
                log!(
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
            log!("the spool is full, so its oldest samples are dropped");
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
                let number =
                    if size == 0 && self.files.pop_back().is_some() { number } else { number + 1 };
                let file = File::create(self.path(number))?;
                self.files.push_back((number, 0));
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

    /// One report's worth. A line that a crash tore is passed over.
    pub(super) fn oldest(&self) -> Option<Vec<Sample>> {
        let Some(&(number, _)) = self.files.front() else {
            return (!self.in_memory.is_empty())
                .then(|| self.in_memory.iter().take(MAX_BATCH / 10).cloned().collect());
        };
        let content = fs::read(self.path(number)).unwrap_or_default();
        Some(
            content
                .split(|&byte| byte == b'\n')
                .filter_map(|line| serde_json::from_slice(line).ok())
                .collect(),
        )
    }

    pub(super) fn remove_oldest(&mut self) {
        if self.files.is_empty() {
            self.in_memory.drain(..self.in_memory.len().min(MAX_BATCH / 10));
        }
        self.remove_oldest_file();
    }

    /// Keeps the last file that the server refused, for a person to look at.
    pub(super) fn set_oldest_aside(&mut self, reason: &dyn Display) {
        let aside = self.folder.join("samples.refused");
        log!("the server refuses spooled samples, which go to {}: {reason}", aside.display());
        if let Some(&(number, _)) = self.files.front() {
            fs::rename(self.path(number), aside).ok();
        }
        self.remove_oldest();
    }

    fn remove_oldest_file(&mut self) {
        if let Some((number, _)) = self.files.pop_front() {
            // If it stays, it is sent again after a restart, and stored once.
            fs::remove_file(self.path(number)).ok();
        }
        self.open.take_if(|_| self.files.is_empty());
    }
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
