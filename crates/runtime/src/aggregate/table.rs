//! One worker's groups.

use std::ops::ControlFlow;

use skep_codegen::Grouping;
use skep_codegen::abi::{ADDRESS_MASK, Groups};
use skep_types::Result;

use crate::drive::Collector;
use crate::lookahead::{CACHED_BYTES, HASH_ROW_WORDS};
use crate::memory::{Block, prefetch};
use crate::rows::RowWriter;

const FIRST_ENTRIES: usize = 1 << 9;
/// A hash table grows freely while it fits the second-level cache.
const CACHED_ENTRIES: usize = 1 << 15;
/// Past that it grows only while rows keep finding their groups, and only as far as this.
const MOST_ENTRIES: usize = 1 << 22;
/// The bits of a hash that choose its partition start here, clear of those that choose its entry.
const PARTITION_SHIFT: u32 = 40;

#[derive(Clone, Copy)]
pub enum Strategy {
    /// The keys index an array of this length.
    Array(usize),
    /// The one key arrives in order.
    Runs,
    /// No group spans two morsels, so nothing is merged.
    HashEachMorsel,
    /// A full table is emptied and its groups start again, so a partition may hold a key more than once.
    Hash { partitions: usize },
}

impl Strategy {
    pub fn grouping(self) -> Grouping {
        match self {
            Self::Array(_) => Grouping::Direct,
            Self::Runs => Grouping::Runs,
            Self::HashEachMorsel | Self::Hash { .. } => Grouping::Hashed,
        }
    }

    pub fn purpose(self) -> &'static str {
        match self {
            Self::Array(1) => "Aggregate",
            Self::Array(_) => "Aggregate in an array",
            Self::Runs => "Aggregate runs of a sorted key",
            Self::HashEachMorsel => "Aggregate each morsel in a hash table",
            Self::Hash { .. } => "Aggregate in a hash table",
        }
    }
}

#[repr(C)]
pub struct GroupTable {
    /// First, so that a pointer to it is a pointer to the table.
    groups: Groups,
    strategy: Strategy,
    /// The array of rows, or the hash table's entries.
    pub block: Block,
    filled: usize,
    /// The rows seen since the hash table was last emptied.
    seen: usize,
    pub was_emptied: bool,
    pub partitions: Vec<RowWriter>,
}

// SAFETY: the pointer leads into memory that the table owns.
unsafe impl Send for GroupTable {}

impl GroupTable {
    pub fn new(strategy: Strategy, words: usize) -> Self {
        let (block_words, partitions) = match strategy {
            Strategy::Array(length) => (length * words, 0),
            Strategy::Runs => (0, 1),
            Strategy::HashEachMorsel => (FIRST_ENTRIES, 1),
            Strategy::Hash { partitions } => (FIRST_ENTRIES, partitions),
        };
        let is_runs = matches!(strategy, Strategy::Runs);
        let mut block = Block::zeroed(block_words);
        let base = if is_runs { std::ptr::null_mut() } else { block.start().cast() };
        let groups = Groups { base, mask: FIRST_ENTRIES as u64 - 1, insert: if is_runs { start_run } else { insert } };
        let partitions = (0..partitions).map(|_| RowWriter::new(words)).collect();
        Self { groups, strategy, block, filled: 0, seen: 0, was_emptied: false, partitions }
    }

    #[cold]
    fn make_room(&mut self) {
        let entries = self.block.len();
        let finds_groups = self.seen > self.filled + self.filled / 8;
        if matches!(self.strategy, Strategy::Hash { .. })
            && entries >= CACHED_ENTRIES
            && !(finds_groups && entries < MOST_ENTRIES)
        {
            self.was_emptied = true;
            return self.empty();
        }
        let mut grown = Block::zeroed(entries * if entries < CACHED_ENTRIES / 2 { 4 } else { 2 });
        let mask = grown.len() - 1;
        for (at, &entry) in self.block.iter().enumerate() {
            let ahead = self.block.get(at + 64).map_or(0, |ahead| ahead & ADDRESS_MASK);
            prefetch(if ahead == 0 { self.groups.base } else { ahead as *mut u8 });
            if entry == 0 {
                continue;
            }
            // SAFETY: an entry holds the address of a row in a partition, which starts with its hash.
            let mut place = unsafe { *((entry & ADDRESS_MASK) as *const u64) } as usize;
            while grown[place & mask] != 0 {
                place = place.wrapping_add(1);
            }
            grown[place & mask] = entry;
        }
        (self.groups.base, self.groups.mask, self.block) = (grown.start().cast(), mask as u64, grown);
    }

    fn empty(&mut self) {
        self.block.fill(0);
        (self.filled, self.seen) = (0, 0);
    }
}

unsafe extern "C" fn insert(groups: *mut Groups, hash: u64, place: u64) -> *mut u8 {
    // SAFETY: kernels pass the pointer that `state` gave, which is to a whole table.
    let table = unsafe { &mut *groups.cast::<GroupTable>() };
    let partition = (hash >> PARTITION_SHIFT) as usize & (table.partitions.len() - 1);
    let row = table.partitions[partition].push_zeros();
    row[0] = hash;
    let address = row.as_mut_ptr();
    // There are too many partitions for the processor to follow by itself.
    prefetch(address.wrapping_add(16));
    table.block[place as usize] = hash & !ADDRESS_MASK | address as u64;
    table.filled += 1;
    if table.filled * 2 > table.block.len() {
        table.make_room();
    }
    address.cast()
}

unsafe extern "C" fn start_run(groups: *mut Groups, _: u64, _: u64) -> *mut u8 {
    // SAFETY: as in `insert`.
    let table = unsafe { &mut *groups.cast::<GroupTable>() };
    table.groups.base = table.partitions[0].push_zeros().as_mut_ptr().cast();
    table.groups.base
}

impl Collector for GroupTable {
    fn state(&mut self) -> *mut () {
        std::ptr::from_mut(self).cast()
    }

    fn outgrows_cache(&self) -> bool {
        self.block.len() * size_of::<u64>() >= CACHED_BYTES
    }

    fn prefetch(&self, hashes: &[[u64; HASH_ROW_WORDS]]) {
        let entry = |hash: u64| &self.block[(hash & self.groups.mask) as usize];
        hashes.iter().for_each(|&[hash, _]| prefetch(entry(hash)));
        let rows = hashes.iter().map(|&[hash, _]| *entry(hash) & ADDRESS_MASK);
        // An address that is not mapped would cost a walk of the page tables.
        rows.for_each(|row| prefetch(if row == 0 { self.groups.base } else { row as *mut u8 }));
    }

    fn start_morsel(&mut self, order: usize) {
        if matches!(self.strategy, Strategy::Runs | Strategy::HashEachMorsel) {
            self.partitions[0].start_morsel(order);
            if self.filled > 0 {
                self.empty();
            }
        }
    }

    fn after_batch(&mut self, selected: usize) -> Result<ControlFlow<()>> {
        self.seen += selected;
        Ok(ControlFlow::Continue(()))
    }
}
