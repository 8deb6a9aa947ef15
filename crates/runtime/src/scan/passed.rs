//! The rows of a batch that have passed so far, as a mask while they are many and as a list once they are few.

use std::ops::Range;

use skep_codegen::Format;
use skep_column::{Column, Encoding, Packed};

use super::filter::{ColumnTest, Detail};
use super::form::Form;
use super::vector::{self, Simple, with_lane};
use crate::drive::BATCH_ROWS;

/// With fewer than one word in this many left, reading only those beats reading all.
pub const SPARSE: usize = 16;
const SPARSE_FOR_SETS: usize = 4;
const SPARSE_FOR_MASKS: usize = 8;
const IS_ZERO: Simple = Simple { first: 0, span: 0, few: None, negated: false };

pub struct Passed {
    mask: Box<[u8; BATCH_ROWS]>,
    positions: Box<[u16; BATCH_ROWS + 32]>,
    record: Record,
    /// The batch's length.
    rows: usize,
    pub count: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Record {
    All,
    Mask,
    Positions,
}

impl Passed {
    pub fn new() -> Self {
        let (mask, positions) = (Box::new([0; BATCH_ROWS]), Box::new([0; BATCH_ROWS + 32]));
        Self { mask, positions, record: Record::All, rows: 0, count: 0 }
    }

    /// Starts a batch. `live` has a bit for each row, if any may have been deleted.
    pub fn start(&mut self, rows: usize, live: Option<&[u64]>) {
        self.rows = rows;
        self.count = live.map_or(rows, |words| vector::spread_bits(words, &mut self.mask[..]));
        self.record = if self.count < rows { Record::Mask } else { Record::All };
    }

    pub fn copy(&mut self, other: &Self) {
        (self.record, self.rows, self.count) = (other.record, other.rows, other.count);
        match self.record {
            Record::All => {}
            Record::Mask => self.mask[..self.rows].copy_from_slice(&other.mask[..self.rows]),
            Record::Positions => self.positions[..self.count].copy_from_slice(&other.positions[..self.count]),
        }
    }

    /// The positions, if they have been listed and some row has failed.
    pub fn few(&self) -> Option<&[u16]> {
        (self.record == Record::Positions && self.count < self.rows).then(|| &self.positions[..self.count])
    }

    /// The mask, if enough rows are left for it to beat their positions.
    pub fn dense_mask(&self) -> Option<&[u8]> {
        (self.record != Record::Positions && self.count * SPARSE_FOR_MASKS > self.rows).then(|| &self.mask[..self.rows])
    }

    /// One for each row that has passed. Only their number means anything until they are listed.
    pub fn positions(&mut self) -> &mut [u16] {
        &mut self.positions[..self.count]
    }

    pub fn list(&mut self) {
        static EVERY_ROW: [u16; BATCH_ROWS] = {
            let (mut positions, mut at) = ([0; BATCH_ROWS], 0);
            while at < BATCH_ROWS {
                positions[at] = at as u16;
                at += 1;
            }
            positions
        };
        match std::mem::replace(&mut self.record, Record::Positions) {
            Record::All => self.positions[..self.rows].copy_from_slice(&EVERY_ROW[..self.rows]),
            Record::Mask => self.count = vector::positions(&self.mask[..self.rows], &mut self.positions[..]),
            Record::Positions => {}
        }
    }

    /// Clears the flag of each row that has passed.
    pub fn clear_flags(&self, flags: &mut [u8]) {
        match self.record {
            Record::All => flags.fill(0),
            Record::Mask => flags.iter_mut().zip(&*self.mask).for_each(|(flag, passed)| *flag &= !passed),
            Record::Positions => self.positions[..self.count].iter().for_each(|&at| flags[usize::from(at)] = 0),
        }
    }

    pub fn drop_flagged(&mut self, flags: &[u8]) {
        self.narrow(flags, IS_ZERO);
    }

    /// Narrows by a wide column's leading bytes, if the test passes few of them.
    pub fn consult_sketch(&mut self, test: &ColumnTest, column: &Column, rows: &Range<usize>) {
        if let Column::Encoded(encoded) = column
            && let Encoding::Integers(Packed { scale, sketch: Some(sketch), .. }) = encoded.encoding()
            && let Some((first, last)) = scale.codes_between(test.min.into(), test.max.into())
            && let (first, last) = (scale.leading_byte(first), scale.leading_byte(last))
            && usize::from(last - first) * SPARSE * 2 < usize::from(u8::MAX)
            && self.record != Record::Positions
        {
            let leading = Simple { first: first.into(), span: (last - first).into(), few: None, negated: false };
            self.narrow(&sketch[rows.clone()], leading);
        }
    }

    /// # Safety
    /// The values and NULL flags are what the column's loader gave for this batch, and hold every row that has passed.
    pub unsafe fn apply(&mut self, test: &ColumnTest, form: &Form, [values, flags]: [*const u8; 2]) {
        let Some(simple) = test.simple else { unreachable!("a test that nothing passes rules out every zone") };
        if form.flagged {
            // SAFETY: the loader gave a flag for each of the batch's rows.
            self.drop_flagged(unsafe { std::slice::from_raw_parts(flags, self.rows) });
        }
        with_lane!(form.slot.format.width(), L => {
            // SAFETY: the loader gave an aligned value of this width for each of the batch's rows.
            let values = unsafe { std::slice::from_raw_parts(values.cast::<L>(), self.rows) };
            let Detail::Set(keys) = &test.detail else { return self.narrow(values, simple) };
            let scale = if let Format::Packed(scale) = form.slot.format { Some(scale) } else { None };
            if let Some(lookup) = keys.lookup(simple, scale)
                && self.keep_mask(SPARSE_FOR_SETS)
                && let Some(count) = lookup.narrow_mask(values, &mut self.mask[..self.rows])
            {
                self.count = count;
                return;
            }
            self.list();
            self.count = keys.narrow(values, simple, scale, self.positions());
        });
    }

    fn narrow<L: vector::Lane>(&mut self, values: &[L], test: Simple) {
        self.count = match self.keep_mask(SPARSE * size_of::<u64>() / size_of::<L>()) {
            true => vector::narrow_mask(values, test, &mut self.mask[..values.len()]),
            false => vector::narrow_selection(values, test, self.positions()),
        };
    }

    /// Makes the mask ready and says so, unless fewer than one row in `sparse` is left.
    fn keep_mask(&mut self, sparse: usize) -> bool {
        if self.count * sparse < self.rows {
            self.list();
        } else if self.record == Record::All {
            self.mask.fill(1);
            self.record = Record::Mask;
        }
        self.record == Record::Mask
    }
}
