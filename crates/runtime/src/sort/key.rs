//! Sort keys, and the 128-bit prefix that orders most rows without looking at them again.

use std::cmp::Ordering;

use skep_codegen::{Format, Kind, Slot};
use skep_types::Datum;

pub struct Key {
    pub slot: Slot,
    pub descending: bool,
    nulls_first: bool,
    ranking: Option<Ranking>,
}

/// Turns a code in a row into a number that rises with the wanted order.
#[derive(Clone, Copy)]
struct Ranking {
    word: usize,
    shift: u32,
    mask: u64,
    max_code: u64,
    /// A value's rank is its code, with these bits flipped and this added.
    flip: u64,
    add: u64,
    null_rank: u64,
}

impl Ranking {
    #[inline(always)]
    fn rank(self, row: &[u64]) -> u64 {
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

    /// The bits that order the key's values, and whether they tell all of them apart.
    fn width(&self) -> (u32, bool) {
        match (self.ranking, &self.slot.shape.kind) {
            (Some(ranking), _) => (ranking.mask.count_ones(), true),
            (_, Kind::Float) => (u64::BITS, true),
            _ => (u128::BITS, false),
        }
    }

    /// The key's `width` bits.
    #[inline(always)]
    fn bits(&self, row: &[u64]) -> u128 {
        self.ranking.map_or_else(|| self.datum_bits(row), |ranking| ranking.rank(row).into())
    }

    fn datum_bits(&self, row: &[u64]) -> u128 {
        let datum = self.read(row);
        let (bits, flips) = if datum.is_null() {
            (0, !self.nulls_first)
        } else if datum.is_float() {
            (u128::from(Datum::float_key(datum.as_float()).cast_unsigned() ^ 1 << 63), self.descending)
        } else if datum.is_bytes() || datum.is_list() {
            let bytes = datum.as_bytes();
            let start = bytes
                .first_chunk()
                .copied()
                .unwrap_or_else(|| std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
            (u128::from_be_bytes(start), self.descending)
        } else {
            (datum.as_wide().cast_unsigned() ^ 1 << 127, self.descending)
        };
        if flips { bits ^ u128::MAX >> (u128::BITS - self.width().0) } else { bits }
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

pub struct Order {
    pub keys: Vec<Key>,
    /// For each of the first keys, its bits that are in a prefix and the low ones that did not fit.
    widths: Vec<(u32, u32)>,
    /// The keys before this one are wholly in the prefix.
    decided: usize,
}

impl Order {
    pub fn new(keys: Vec<Key>) -> Self {
        let (mut widths, mut decided, mut room) = (Vec::new(), 0, u128::BITS);
        for key in &keys {
            let (width, is_exact) = key.width();
            widths.push((width.min(room), width.saturating_sub(room)));
            if !is_exact || width > room {
                break;
            }
            (decided, room) = (decided + 1, room - width);
        }
        Self { keys, widths, decided }
    }

    #[inline]
    pub fn prefix(&self, row: &[u64]) -> u128 {
        let mut prefix = 0u128;
        for (key, &(kept, dropped)) in self.keys.iter().zip(&self.widths) {
            prefix = prefix.unbounded_shl(kept) | key.bits(row).unbounded_shr(dropped);
        }
        prefix
    }

    /// The keys that may still order rows with equal prefixes.
    pub fn undecided(&self) -> &[Key] {
        &self.keys[self.decided..]
    }
}
