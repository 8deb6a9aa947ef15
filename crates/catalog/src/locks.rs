//! The lock files through which processes share one RocksDB. Each lock dies with its process.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// How long to wait for a process that does not answer, such as a stopped one.
const PATIENCE: Duration = Duration::from_secs(120);

fn open(folder: &Path, name: &str) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(folder.join(name))
}

fn wait_for(try_lock: impl Fn() -> Result<(), TryLockError>) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if started.elapsed() > PATIENCE => {
                return Err(io::Error::other("another process holds the metastore and does not answer"));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(500)),
        }
    }
}

/// Keeps read-only opens apart from changes to RocksDB's files, and counts commits.
pub struct Gate(File);

pub struct GateGuard<'a>(&'a File);

impl Gate {
    const NAME: &str = "gate.lock";

    pub fn create(folder: &Path) -> io::Result<Self> {
        open(folder, Self::NAME).map(Self)
    }

    /// Nothing, if no one has ever written the warehouse.
    pub fn for_reading(folder: &Path) -> io::Result<Option<Self>> {
        match File::open(folder.join(Self::NAME)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(|file| Some(Self(file))),
        }
    }

    pub fn shared(&self) -> io::Result<GateGuard<'_>> {
        wait_for(|| self.0.try_lock_shared()).map(|()| GateGuard(&self.0))
    }

    pub fn exclusive(&self) -> io::Result<GateGuard<'_>> {
        wait_for(|| self.0.try_lock()).map(|()| GateGuard(&self.0))
    }

    pub fn generation(&self) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.0.read_at(&mut bytes, 0)?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// Called before a commit, so that a crash in between costs readers no more than a needless reopening.
    pub fn advance(&self) -> io::Result<()> {
        self.0.write_all_at(&self.generation()?.wrapping_add(1).to_le_bytes(), 0)
    }
}

impl Drop for GateGuard<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// The right to have RocksDB open for writing.
///
/// A process asks for it by holding the queue lock. The owner, having given way, must pass through the same
/// queue, so it cannot take the right back before the asker has had it.
pub struct Ownership {
    _owner: File,
    queue: File,
}

impl Ownership {
    pub fn acquire(folder: &Path) -> io::Result<Self> {
        let (owner, queue) = (open(folder, "owner.lock")?, open(folder, "queue.lock")?);
        wait_for(|| queue.try_lock())?;
        wait_for(|| owner.try_lock())?;
        queue.unlock()?;
        Ok(Self { _owner: owner, queue })
    }

    pub fn is_wanted(&self) -> bool {
        self.queue.try_lock().is_err() || self.queue.unlock().is_err()
    }
}
