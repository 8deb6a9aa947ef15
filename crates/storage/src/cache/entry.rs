//! One cached column. On disk it is the encoded bytes, a byte that says whether it is unique, and a checksum.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::SystemTime;

use arrow_buffer::Buffer;
use memmap2::{Mmap, MmapOptions};
use skep_column::{Column, Encoded, Encoding};
use skep_types::{DataType, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Key, stable_hash};

/// Changes whenever the bytes of an entry come to mean something else.
const VERSION: u32 = 1;

pub(crate) struct Entry {
    pub encoded: Arc<Encoded>,
    pub distinct: f64,
    /// No value repeats and none is NULL. Known only of integers.
    pub unique: bool,
}

impl Entry {
    pub fn encode(pieces: &[(Column, usize)], data_type: &DataType) -> Result<Self> {
        let encoded = Encoded::encode(pieces, data_type)?;
        let unique = is_unique(&encoded);
        Ok(Self::new(encoded, unique))
    }

    fn new(encoded: Encoded, unique: bool) -> Self {
        let facts = encoded.facts();
        let distinct = if unique { facts.rows as f64 } else { facts.distinct.estimate() };
        Self { encoded: Arc::new(encoded), distinct, unique }
    }

    /// None if the entry is empty, torn or damaged.
    pub fn map(file: &File, key: Key) -> Option<Self> {
        // SAFETY: an entry is complete before it gets its name, and is only ever replaced by a rename.
        let mapping = Arc::new(unsafe { MmapOptions::new().populate().map(file) }.ok()?);
        let (body, stored_checksum) = mapping.split_last_chunk()?;
        let (&unique, bytes) = body.split_last()?;
        if checksum(bytes, unique, key) != *stored_checksum {
            return None;
        }
        // The least recently opened entries are the first to go.
        let _ = file.set_modified(SystemTime::now());
        let owner: Arc<Mmap> = mapping.clone();
        // SAFETY: the bytes lie in the mapping, which the buffer keeps alive.
        let buffer = unsafe { Buffer::from_custom_allocation(NonNull::from(bytes).cast(), bytes.len(), owner) };
        Some(Self::new(Encoded::from_buffer(buffer).ok()?, unique != 0))
    }

    /// Writes the entry and maps it. A crash can tear it, which the checksum shows, so it is not flushed.
    pub fn store(&self, path: &Path, key: Key, limit: u64) -> Option<Self> {
        let bytes = self.encoded.to_bytes().ok().filter(|bytes| bytes.len() as u64 <= limit)?;
        let unique = u8::from(self.unique);
        let unfinished = path.with_extension(uuid::Uuid::new_v4().simple().to_string());
        let write = || {
            let mut file = File::create_new(&unfinished)?;
            file.write_all(&bytes)?;
            file.write_all(&[&[unique][..], &checksum(&bytes, unique, key)].concat())?;
            fs::rename(&unfinished, path).map(|()| file)
        };
        Self::map(&write().inspect_err(|_| drop(fs::remove_file(&unfinished))).ok()?, key)
    }
}

fn checksum(bytes: &[u8], unique: u8, key: Key) -> [u8; 8] {
    xxh3_64_with_seed(bytes, stable_hash(&(VERSION, env!("CARGO_PKG_VERSION"), key, unique)) as u64).to_le_bytes()
}

fn is_unique(encoded: &Encoded) -> bool {
    let facts = encoded.facts();
    let Encoding::Integers(packed) = encoded.encoding() else { return false };
    if facts.nulls > 0 || facts.distinct.estimate() < 0.85 * facts.rows as f64 {
        return false;
    }
    let values = (0..facts.rows).map(|row| packed.value(row));
    if facts.sorted {
        return values.is_sorted_by(|a, b| a < b);
    }
    let mut values: Vec<_> = values.flatten().collect();
    values.sort_unstable();
    values.is_sorted_by(|a, b| a < b)
}
