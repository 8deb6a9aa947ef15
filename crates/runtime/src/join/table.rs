//! A join's rows, put in the order of an index so that a key's candidates lie together.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use skep_codegen::Index;
use skep_codegen::abi::{RowMark, spread, tags};
use skep_types::{Error, Result};

use super::keys::{KeySet, Keys};
use crate::memory::{Block, Budget};
use crate::rows::{Relation, Rows, copy_row};

/// What a row's first word is.
#[derive(Clone, Copy, PartialEq)]
pub enum Keying {
    None,
    Integer,
    Hash,
}

pub struct JoinTable {
    pub relation: Relation,
    pub index: Index,
    /// Of the first row.
    pub address: usize,
    pub blank_row: Block,
    /// For any one key.
    pub most_candidates: u64,
    pub(super) keying: Keying,
    pub(super) has_marks: bool,
    /// The keys, where the index is their bitmap.
    pub(super) ranked: Option<Arc<KeySet>>,
    /// The starts of repeated keys, or the directory.
    _positions: Block,
}

/// Whether a row's key can match, so that it belongs in the index.
#[inline]
pub(super) fn is_indexed(row: &[u64], has_marks: bool) -> bool {
    !has_marks || row[1] != RowMark::Unmatchable as u64
}

impl JoinTable {
    /// If the join `only_tests_keys`, the rows need no order where a bitmap holds the keys.
    pub fn new(
        mut relation: Relation,
        keying: Keying,
        has_marks: bool,
        only_tests_keys: bool,
        budget: Budget,
    ) -> Result<Self> {
        let rows = &relation.rows;
        let count = rows.len();
        if u32::try_from(count).is_err() {
            return Err(Error::execution(format!(
                "one side of a join has {count} rows, and the limit is {}",
                u32::MAX
            )));
        }
        budget.check(count * (rows.words + 2) * size_of::<u64>())?;
        let keys = Keys::new(rows, |row: &[u64]| is_indexed(row, has_marks).then_some(row[0] as i64));
        let ranked = (keying == Keying::Integer).then(|| keys.bitmap()).flatten().map(Arc::new);
        let mut positions = Block::default();
        let indexed = if has_marks { keys.count() } else { count };

        let (index, most_candidates, arranged) = match &ranked {
            Some(set) if only_tests_keys => (set.index(None), 1, None),
            Some(set) if set.len() == indexed => {
                (set.index(None), 1, Some(arrange(rows, has_marks, indexed, |key| set.rank(key as i64))))
            }
            Some(set) => {
                positions = Block::zeroed(set.len() / 2 + 1);
                let index = set.index(Some(positions.address()));
                // SAFETY: each word is two atomics of half its size, and the borrow is exclusive.
                let starts: &[AtomicU32] =
                    unsafe { std::slice::from_raw_parts(positions.start().cast(), set.len() + 1) };
                keys.visit(|key| _ = starts[set.rank(key) + 1].fetch_add(1, Relaxed));
                let (mut total, mut most) = (0, 0);
                for start in starts {
                    let own = start.load(Relaxed);
                    start.store(total, Relaxed);
                    (total, most) = (total + own, most.max(own));
                }
                // Placing a key's rows moves its entry from their start to their end.
                let place = |key| starts[set.rank(key as i64) + 1].fetch_add(1, Relaxed) as usize;
                (index, most.into(), Some(arrange(rows, has_marks, indexed, place)))
            }
            None if keying == Keying::None => {
                let mut block = Block::unwritten(count * rows.words);
                // SAFETY: the block has room for every row.
                rows.iter()
                    .enumerate()
                    .for_each(|(at, row)| unsafe { copy_row(row, block.start().add(at * rows.words)) });
                (Index::All(count), count as u64, Some(block))
            }
            None => {
                let bits = (count + count / 8).next_power_of_two().ilog2().max(1);
                let shift = u64::BITS - bits;
                positions = Block::zeroed((1 << bits) + 1);
                let index = Index::Hashed { shift, directory: positions.address() };
                let directory = &positions.atomics()[1..];
                keys.visit(|key| {
                    let hash = spread(key as u64);
                    let add = |entry| Some((entry + (1 << 16)) | tags(hash));
                    _ = directory[(hash >> shift) as usize].fetch_update(Relaxed, Relaxed, add);
                });
                let (mut total, mut most) = (0, 0);
                for entry in directory {
                    let own = entry.load(Relaxed);
                    entry.store(total << 16 | own & 0xffff, Relaxed);
                    (total, most) = (total + (own >> 16), most.max(own >> 16));
                }
                let place =
                    |key| (directory[(spread(key) >> shift) as usize].fetch_add(1 << 16, Relaxed) >> 16) as usize;
                (index, most, Some(arrange(rows, has_marks, indexed, place)))
            }
        };
        let (words, address) = (rows.words, arranged.as_ref().map_or(0, Block::address));
        if let Some(block) = arranged {
            relation.rows = Rows::of_block(block, words, count);
        }
        let blank_row = Block::zeroed(words);
        Ok(Self {
            relation,
            index,
            address,
            blank_row,
            most_candidates,
            keying,
            has_marks,
            ranked,
            _positions: positions,
        })
    }
}

/// Copies each indexed row to the place for its first word, and the others after them. `place` gives each
/// number below `indexed` once.
fn arrange(rows: &Rows, has_marks: bool, indexed: usize, place: impl Fn(u64) -> usize + Sync) -> Block {
    let mut block = Block::unwritten(rows.len() * rows.words);
    let (start, tail) = (block.start() as usize, AtomicUsize::new(indexed));
    rows.visit(|row| {
        let at = if is_indexed(row, has_marks) { place(row[0]) } else { tail.fetch_add(1, Relaxed) };
        // SAFETY: each row gets its own place, within the block.
        unsafe { copy_row(row, (start as *mut u64).add(at * rows.words)) };
    });
    block
}
