//! Sort keys.

use std::cmp::Ordering;

use skep_codegen::{Format, Slot};
use skep_types::Datum;

pub struct Key {
    pub slot: Slot,
    pub descending: bool,
    pub(super) nulls_first: bool,
    pub(super) ranking: Option<Ranking>,
}

/// Turns a code in a row into a number that rises with the wanted order.
#[derive(Clone, Copy)]
pub(super) struct Ranking {
    word: usize,
    shift: u32,
    pub(super) mask: u64,
    max_code: u64,
    /// A value's rank is its code, with these bits flipped and this added.
    flip: u64,
    add: u64,
    null_rank: u64,
}

impl Ranking {
    #[inline(always)]
    pub(super) fn rank(self, row: &[u64]) -> u64 {
        let code = row[self.word] >> self.shift & self.mask;
        if code > self.max_code { self.null_rank } else { (code ^ self.flip).wrapping_add(self.add) }
    }
}

impl Key {
    pub fn new(slot: Slot, descending: bool, nulls_first: bool) -> Self {
        let ranking = match slot.format {
            Format::Bits { scale, shift } => Some(Ranking {
                word: slot.offset / size_of::<u64>(),
                shift,
                mask: !u64::MAX.unbounded_shl(scale.bits()),
                max_code: scale.max_code,
                flip: if descending { u64::MAX } else { 0 },
                add: u64::from(scale.nullable && nulls_first).wrapping_add(if descending {
                    scale.max_code.wrapping_add(1)
                } else {
                    0
                }),
                null_rank: if nulls_first { 0 } else { scale.top_code() },
            }),
            _ => None,
        };
        Self { slot, descending, nulls_first, ranking }
    }

    #[inline]
    pub fn read<'a>(&'a self, row: &[u64]) -> Datum<'a> {
        // SAFETY: keys are only used on the rows that their slots describe, while the run keeps what those refer to.
        unsafe { self.slot.read(row) }
    }

    #[inline(always)]
    fn compare(&self, one: &[u64], other: &[u64]) -> Ordering {
        self.ranking
            .map_or_else(|| self.compare_datums(one, other), |ranking| ranking.rank(one).cmp(&ranking.rank(other)))
    }

    fn compare_datums(&self, one: &[u64], other: &[u64]) -> Ordering {
        let (one, other) = (self.read(one), self.read(other));
        let is_reversed = if one.is_null() || other.is_null() { !self.nulls_first } else { self.descending };
        if is_reversed { other.cmp(&one) } else { one.cmp(&other) }
    }
}

#[inline]
pub fn compare(keys: &[Key], one: &[u64], other: &[u64]) -> Ordering {
    for key in keys {
        let order = key.compare(one, other);
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}
