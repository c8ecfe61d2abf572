//! Files in the state folder: written whole or not at all, and held by one process at a time.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;

/// What is kept names users and their programs, so others may not read it. The group may, since `nice` and
/// the agent that reports its actions can be different users.
pub(crate) fn create_folder(folder: &Path) -> std::io::Result<()> {
    folder.parent().map(fs::create_dir_all).transpose()?;
    fs::DirBuilder::new().recursive(true).mode(0o750).create(folder)
}

pub(crate) fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        create_folder(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o640))
            .tempfile_in(folder)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Creates `folder`, and keeps any other `program` out of it until the file is dropped.
pub(crate) fn lock(folder: &Path, program: &str) -> Result<File> {
    let name = folder.display();
    let file = create_folder(folder).and_then(|()| File::open(folder));
    let file = file.with_context(|| {
        format!("cannot use the state folder {name} (choose another with --state-dir)")
    })?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another {program} is using {name}: stop it first"),
        // A network file system may have no locks.
        _ => Ok(file),
    }
}

/// The files in `folder` with this extension, by name.
pub(crate) fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<PathBuf> =
        paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    paths.sort();
    paths
}
