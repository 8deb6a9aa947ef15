//! Every operation that changes a warehouse's files, so that tests can fail each one.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use skep_types::{Error, Result};

/// Flushes are mostly waiting, so past a few of them they go side by side.
const SERIAL_SYNCS: usize = 8;

#[derive(Default)]
pub(crate) struct Disk {
    /// Asked before each operation, which fails if this does.
    pub fault: Option<Box<dyn Fn() -> io::Result<()> + Send + Sync>>,
}

impl Disk {
    fn attempt<T>(&self, path: &Path, operation: impl FnOnce() -> io::Result<T>) -> Result<T> {
        let allowed = self.fault.as_ref().map_or(Ok(()), |fault| fault());
        allowed.and_then(|()| operation()).map_err(|cause| Error::file(path, cause))
    }

    pub fn create_folders(&self, path: &Path) -> Result<()> {
        self.attempt(path, || fs::create_dir_all(path))
    }

    pub fn create_file(&self, path: &Path) -> Result<File> {
        self.attempt(path, || File::create_new(path))
    }

    pub fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let mut source = File::open(from).map_err(|cause| Error::file(from, cause))?;
        self.attempt(to, || io::copy(&mut source, &mut File::create_new(to)?).map(drop))
    }

    pub fn link(&self, target: &Path, link: &Path) -> Result<()> {
        self.attempt(link, || std::os::unix::fs::symlink(target, link))
    }

    pub fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.attempt(to, || fs::rename(from, to))
    }

    /// Replaces the contents of an open file, and flushes them.
    pub fn rewrite(&self, file: &File, path: &Path, contents: &[u8]) -> Result<()> {
        self.attempt(path, || file.write_all_at(contents, 0))?;
        self.attempt(path, || file.set_len(contents.len() as u64))?;
        self.attempt(path, || file.sync_data())
    }

    /// Flushes files' contents, or folders' lists of names.
    pub fn sync(&self, paths: &[PathBuf]) -> Result<()> {
        let sync = |path: &PathBuf| self.attempt(path, || File::open(path)?.sync_all());
        if paths.len() <= SERIAL_SYNCS { paths.iter().try_for_each(sync) } else { paths.par_iter().try_for_each(sync) }
    }

    /// Leaves a folder that is missing or not empty as it is.
    pub fn remove_if_empty(&self, folder: &Path) -> Result<()> {
        self.attempt(folder, || {
            let _ = fs::remove_dir(folder);
            Ok(())
        })
    }

    pub fn remove_all(&self, folder: &Path) -> Result<()> {
        self.attempt(folder, || match fs::remove_dir_all(folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            other => other,
        })
    }
}
