//! Sorting, by a 128-bit prefix of the keys and then, only if that ties and is not all of them, by the keys.

use std::cmp::Ordering;
use std::ops::ControlFlow;

use rayon::prelude::*;
use skep_codegen::{Format, Kind, Layout, Purpose, Sink, Slot};
use skep_plan::{Expr, Plan, SortKey};
use skep_types::{Datum, Result};

use crate::drive::{Collector, PARALLEL_ROWS};
use crate::engine::Run;
use crate::memory::{Block, Budget, prefetch};
use crate::rows::{Relation, RowWriter, Rows, copy_row};
use crate::store::place;
use crate::stream::Ready;

/// A limit above this is no better than sorting everything.
const LARGEST_TOP: u64 = 1 << 18;
/// Rows are gathered this far behind their prefetch.
const LOOK_AHEAD: usize = 16;
const GATHERED_PER_TASK: usize = 1 << 14;

pub struct Key {
    pub slot: Slot,
    pub descending: bool,
    pub nulls_first: bool,
}

pub struct Order {
    pub keys: Vec<Key>,
    /// The bits that each of the first keys has in a prefix.
    widths: Vec<u32>,
    /// The keys before this one are wholly in the prefix.
    decided: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    prefix: [u64; 2],
    address: usize,
}

impl Key {
    /// The bits that order the key's values, and whether they tell all of them apart.
    fn width(&self) -> (u32, bool) {
        match (self.slot.format, &self.slot.shape.kind) {
            (Format::Bits { scale, .. }, _) => (scale.bits(), true),
            (_, Kind::Float) => (u64::BITS, true),
            _ => (u128::BITS, false),
        }
    }

    /// The key's bits, at the top of the result.
    #[inline]
    fn bits(&self, row: &[u64]) -> u128 {
        if let Format::Bits { scale, shift } = self.slot.format {
            let code = self.slot.code(row, scale, shift);
            let rank = match (code > scale.max_code, self.descending) {
                (true, _) => return if self.nulls_first { 0 } else { u128::from(code) << (u128::BITS - scale.bits()) },
                (false, true) => scale.max_code - code,
                (false, false) => code,
            };
            return u128::from(rank + u64::from(scale.nullable && self.nulls_first))
                .unbounded_shl(u128::BITS - scale.bits());
        }
        let datum = self.read(row);
        let ascending = if datum.is_null() {
            return if self.nulls_first { 0 } else { u128::MAX };
        } else if datum.is_float() {
            u128::from(Datum::float_key(datum.as_float()).cast_unsigned() ^ 1 << 63) << 64
        } else if datum.is_bytes() || datum.is_list() {
            let (mut start, bytes) = ([0; 16], datum.as_bytes());
            start[..bytes.len().min(16)].copy_from_slice(&bytes[..bytes.len().min(16)]);
            u128::from_be_bytes(start)
        } else {
            datum.as_wide().cast_unsigned() ^ 1 << 127
        };
        if self.descending { !ascending } else { ascending }
    }

    #[inline]
    pub fn read<'a>(&'a self, row: &[u64]) -> Datum<'a> {
        // SAFETY: keys are only used on the rows that their slots describe, while the run keeps what those refer to.
        unsafe { self.slot.read(row) }
    }

    #[inline]
    pub fn compare(&self, one: &[u64], other: &[u64]) -> Ordering {
        if let Format::Bits { .. } = self.slot.format {
            return self.bits(one).cmp(&self.bits(other));
        }
        let (one, other) = (self.read(one), self.read(other));
        let is_reversed = if one.is_null() || other.is_null() { !self.nulls_first } else { self.descending };
        if is_reversed { other.cmp(&one) } else { one.cmp(&other) }
    }
}

#[inline]
pub fn compare(keys: &[Key], one: &[u64], other: &[u64]) -> Ordering {
    keys.iter().map(|key| key.compare(one, other)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

impl Order {
    pub fn new(keys: Vec<Key>) -> Self {
        let (mut widths, mut decided, mut room) = (Vec::new(), 0, u128::BITS);
        for key in &keys {
            let (width, is_exact) = key.width();
            widths.push(width.min(room));
            if !is_exact || width > room {
                break;
            }
            (decided, room) = (decided + 1, room - width);
        }
        Self { keys, widths, decided }
    }

    #[inline]
    fn entry(&self, row: &[u64]) -> Entry {
        let (mut prefix, mut used) = (0, 0);
        for (key, &width) in self.keys.iter().zip(&self.widths) {
            prefix |= (key.bits(row) & !u128::MAX.unbounded_shr(width)).unbounded_shr(used);
            used += width;
        }
        Entry { prefix: [(prefix >> 64) as u64, prefix as u64], address: row.as_ptr() as usize }
    }

    /// The first `limit` rows in order, and their count. Rows that tie keep their order.
    pub fn sort(&self, rows: &Rows, limit: usize, budget: Budget) -> Result<(Block, usize)> {
        let (count, words) = (rows.len(), rows.words);
        budget.check(count * (2 * size_of::<Entry>() + words * size_of::<u64>()))?;
        // SAFETY: entries hold the addresses of rows in `rows`.
        let row = |entry: &Entry| unsafe { std::slice::from_raw_parts(entry.address as *const u64, words) };
        let undecided = &self.keys[self.decided..];
        let by_keys = |one: &Entry, other: &Entry| {
            let number = |entry: &Entry| u128::from(entry.prefix[0]) << 64 | u128::from(entry.prefix[1]);
            number(one).cmp(&number(other)).then_with(|| compare(undecided, row(one), row(other)))
        };
        let mut entries = rows.map_pieces(|rows| rows.map(|row| self.entry(row)).collect::<Vec<_>>()).concat();
        let is_large = count as u64 >= PARALLEL_ROWS;
        if is_large {
            entries.par_sort_by(by_keys)
        } else {
            entries.sort_by(by_keys)
        }
        entries.truncate(limit);

        let mut block = Block::zeroed(entries.len() * words);
        let gather = |(sorted, entries): (&mut [u64], &[Entry])| {
            for (at, (place, entry)) in sorted.chunks_exact_mut(words).zip(entries).enumerate() {
                entries.get(at + LOOK_AHEAD).inspect(|ahead| prefetch(ahead.address as *const u8));
                // SAFETY: the place is one row long.
                unsafe { copy_row(row(entry), place.as_mut_ptr()) };
            }
        };
        if is_large {
            block.par_chunks_mut(GATHERED_PER_TASK * words).zip(entries.par_chunks(GATHERED_PER_TASK)).for_each(gather);
        } else {
            gather((&mut block, &entries));
        }
        Ok((block, entries.len()))
    }
}

/// One worker's candidates for the first rows of a sort.
struct Top<'a> {
    order: &'a Order,
    limit: usize,
    budget: Budget,
    batch: RowWriter,
    kept: RowWriter,
    /// A row that `limit` kept rows precede or tie with.
    cutoff: Option<Vec<u64>>,
}

impl Collector for Top<'_> {
    fn state(&mut self) -> *mut () {
        self.batch.state()
    }

    fn after_batch(&mut self, _: usize) -> Result<ControlFlow<()>> {
        for row in self.batch.written().iter() {
            if self.cutoff.as_ref().is_none_or(|cutoff| compare(&self.order.keys, row, cutoff).is_lt()) {
                self.kept.push(row);
            }
        }
        self.batch.clear();
        if self.kept.len() >= 2 * self.limit {
            let words = self.kept.written().words;
            let (best, _) = self.order.sort(self.kept.written(), self.limit, self.budget)?;
            self.kept.clear();
            best.chunks_exact(words).for_each(|row| _ = self.kept.push(row));
            self.tighten(best[best.len() - words..].to_vec());
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl Top<'_> {
    /// Has the kernel itself drop rows whose first key is past the cutoff's.
    fn tighten(&mut self, cutoff: Vec<u64>) {
        let key = &self.order.keys[0];
        let bound = match (key.slot.format, key.read(&cutoff).non_null()) {
            (Format::Bits { scale, shift }, _) => scale.decode(key.slot.code(&cutoff, scale, shift)),
            (_, Some(datum)) if datum.is_float() => Some(Datum::float_key(datum.as_float())),
            (_, datum) => datum.filter(|_| key.slot.shape.kind.is_word()).map(Datum::as_int),
        };
        if let Some(bound) = bound {
            *if key.descending { &mut self.batch.appender.low } else { &mut self.batch.appender.high } = bound;
        }
        self.cutoff = Some(cutoff);
    }
}

impl Run<'_> {
    /// Adds the keys to a row's values, and gives the row's layout and its order.
    pub fn sortable(&mut self, streams: &[Ready], values: &mut Vec<Expr>, keys: &[SortKey]) -> Result<(Layout, Order)> {
        let places: Vec<_> = keys.iter().map(|key| place(values, &key.expr)).collect();
        let layout = self.layout(streams, 0, values)?;
        let key = |(key, at): (&SortKey, usize)| Key {
            slot: layout.slots[at].clone(),
            descending: key.descending,
            nulls_first: key.nulls_first,
        };
        let order = Order::new(keys.iter().zip(places).map(key).collect());
        Ok((layout, order))
    }

    pub fn sort(&mut self, input: &Plan, keys: &[SortKey], limit: Option<u64>) -> Result<Relation> {
        if keys.is_empty() || limit == Some(0) {
            return self.limit(input, 0, limit);
        }
        let streams = self.streams(input, &[])?;
        let streams = self.ready(streams)?;
        let columns = self.needed(input, &keys.iter().map(|key| &key.expr).collect::<Vec<_>>());
        let mut values = self.references(&columns);
        let (layout, order) = &self.sortable(&streams, &mut values, keys)?;
        let (first, words, budget) = (place(&mut values, &keys[0].expr), layout.words, self.budget);
        let sink = |purpose| Sink::Append { layout, values: &values, purpose };
        let rows = match limit.filter(|&limit| limit <= LARGEST_TOP).map(|limit| limit as usize) {
            None => self.store(&streams, &sink(Purpose::Store), words, "Sort", usize::MAX)?,
            Some(limit) => {
                let top = || Top {
                    order,
                    limit,
                    budget,
                    batch: RowWriter::new(words),
                    kept: RowWriter::new(words),
                    cutoff: None,
                };
                let tops = self.drive(&streams, &sink(Purpose::Top(first)), "Keep the first rows of a sort", top)?;
                Rows::concat(words, tops.into_iter().map(|top| top.kept.finish()))
            }
        };
        drop(streams);
        let (block, count) = order.sort(&rows, limit.map_or(usize::MAX, |limit| limit as usize), budget)?;
        Ok(Relation::new(Rows::of_block(block, words, count), columns, &layout.slots))
    }
}
