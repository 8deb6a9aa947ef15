//! One worker's walk through a scan's morsels.

use std::ops::{ControlFlow, Range};

use skep_codegen::abi::{Frame, Retained};
use skep_column::{Column, Encoding, Part, Segment};
use skep_functions::Scratch;
use skep_memory::prefetch;
use skep_types::{Result, Value};

use super::filter::{Choice, ColumnTest, Detail};
use super::load::{Batch, Loader};
use super::passed::{Passed, SPARSE};
use super::vector::CACHE_LINE;
use super::{Cutoff, Morsel, Scanner};
use crate::Control;
use crate::drive::{BATCH_ROWS, Consume};

/// A join's filter is dropped while it passes more than this share, and tried again now and then.
const USELESS_SHARE: f64 = 0.9;
const BATCHES_PER_TRIAL: usize = 32;
/// The start of a column's next batch is fetched ahead, and the processor follows on from there.
const LEADING_LINES: usize = 8;

/// A test, with how it has fared.
struct Trial<'a> {
    test: &'a ColumnTest,
    seen: f64,
    passed: f64,
}

impl Trial<'_> {
    fn share(&self) -> f64 {
        self.passed / (self.seen + 1.0)
    }
}

pub struct Cursor<'a> {
    scanner: &'a Scanner,
    wanted: &'a [usize],
    wants_mask: bool,
    /// For the next morsel.
    pub cutoff: Option<Cutoff>,
    trials: Vec<Trial<'a>>,
    batches: usize,
    loaders: Vec<Loader>,
    /// Each column's values and NULL flags. The values are null until they are loaded for the batch.
    /// Last come the start and end of the selected rows' mask, if that was wanted and stands in for their positions.
    inputs: Vec<[*const u8; 2]>,
    passed: Passed,
    /// The rows that pass one alternative of an OR, and a flag for each row that has passed none.
    passed_alternative: Passed,
    unmatched: Box<[u8; BATCH_ROWS]>,
    scratch: Scratch,
    /// The morsel's rows that were tested, and its zones that were not.
    rows_seen: usize,
    zones_skipped: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(scanner: &'a Scanner, wanted: &'a [usize]) -> Self {
        Self {
            scanner,
            wanted: wanted.strip_suffix(&[scanner.forms.len()]).unwrap_or(wanted),
            wants_mask: wanted.last() == Some(&scanner.forms.len()),
            cutoff: None,
            trials: scanner.tests.iter().map(|test| Trial { test, seen: 0.0, passed: 0.0 }).collect(),
            batches: 0,
            loaders: scanner.forms.iter().map(|_| Loader::default()).collect(),
            inputs: vec![[std::ptr::null(); 2]; scanner.forms.len() + 1],
            passed: Passed::new(),
            passed_alternative: Passed::new(),
            unmatched: Box::new([0; BATCH_ROWS]),
            scratch: Scratch::default(),
            rows_seen: 0,
            zones_skipped: 0,
        }
    }

    /// Hands over the morsel's batches, and gives its number of rows.
    pub fn read(&mut self, morsel: &Morsel, control: &Control, consume: &mut Consume<'_>) -> Result<u64> {
        morsel.0.iter().map(|(part, rows)| self.read_part(*part, rows.clone(), control, consume)).sum()
    }

    fn read_part(
        &mut self,
        part: usize,
        rows: Range<usize>,
        control: &Control,
        consume: &mut Consume<'_>,
    ) -> Result<u64> {
        (self.rows_seen, self.zones_skipped) = (0, 0);
        match &self.scanner.table.parts[part] {
            Part::Mapped(segment) => {
                _ = self.read_segment(part, segment, rows.clone(), consume)?;
                let zones = rows.end.div_ceil(BATCH_ROWS) - rows.start / BATCH_ROWS;
                self.scanner.seen.add(self.rows_seen, zones, self.zones_skipped);
                Ok(rows.len() as u64)
            }
            Part::Streamed(split) => {
                for segment in split.read(&self.scanner.bounds_within(self.cutoff.take()))? {
                    let segment = segment?;
                    control.check()?;
                    if self.read_segment(part, &segment, 0..segment.rows, consume)?.is_break() {
                        break;
                    }
                }
                self.scanner.seen.add(self.rows_seen, 1, usize::from(self.rows_seen == 0));
                Ok(split.estimated_rows())
            }
        }
    }

    fn read_segment(
        &mut self,
        part: usize,
        segment: &Segment,
        rows: Range<usize>,
        consume: &mut Consume<'_>,
    ) -> Result<ControlFlow<()>> {
        let mut start = rows.start;
        while start < rows.end {
            let batch = start..rows.end.min((start + 1).next_multiple_of(BATCH_ROWS));
            start = batch.end;
            if self.cutoff.as_ref().is_some_and(|cutoff| self.scanner.is_past(cutoff, segment, batch.start)) {
                self.zones_skipped += 1;
                continue;
            }
            if self.select(part, segment, batch.clone())? == 0 {
                continue;
            }
            self.load_selected(self.wanted, part, segment, &batch)?;
            if consume(self.inputs.as_flattened(), self.passed.positions())?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Selects the rows that pass every filter, among some that lie in one zone, and counts them.
    pub fn select(&mut self, part: usize, segment: &Segment, rows: Range<usize>) -> Result<usize> {
        let is_ruled_out = |tests: &[ColumnTest]| self.is_ruled_out(tests, segment, rows.start);
        if is_ruled_out(&self.scanner.tests)
            || self.scanner.choices.iter().any(|choice| choice.iter().all(|tests| is_ruled_out(tests)))
        {
            self.zones_skipped += 1;
            return Ok(0);
        }
        self.rows_seen += rows.len();
        self.scratch.arena.reset();
        self.inputs.fill([std::ptr::null(); 2]);
        self.passed.start(rows.len(), segment.live_words(&rows).as_ref().map(|words| &words[..]));

        let is_trial = self.batches.is_multiple_of(BATCHES_PER_TRIAL);
        if self.batches % BATCHES_PER_TRIAL == 1 {
            let rank = |trial: &Trial<'_>| trial.share() + f64::from(matches!(trial.test.detail, Detail::Set(_)));
            self.trials.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        }
        self.batches += 1;
        for at in 0..self.trials.len() {
            let test = self.trials[at].test;
            let is_useless = test.is_optional && !is_trial && self.trials[at].share() > USELESS_SHARE;
            if is_useless || self.zone(test, segment, rows.start) == Some(true) {
                continue;
            }
            let before = self.passed.count;
            self.passed.consult_sketch(test, self.scanner.stored(test.column, segment), &rows);
            self.load(test.column, part, segment, &rows)?;
            // SAFETY: the column was just loaded.
            unsafe { self.passed.apply(test, &self.scanner.forms[test.column], self.inputs[test.column]) };
            let (trial, after) = (&mut self.trials[at], self.passed.count);
            // Old batches fade, since a table's rows may change in kind along its length.
            (trial.seen, trial.passed) = (trial.seen * 0.9 + before as f64, trial.passed * 0.9 + after as f64);
            if after == 0 {
                return Ok(0);
            }
        }
        for choice in &self.scanner.choices {
            self.keep_any(choice, part, segment, &rows)?;
            if self.passed.count == 0 {
                return Ok(0);
            }
        }
        if let Some(mask) = self.passed.dense_mask().filter(|_| self.wants_mask && self.scanner.residual.is_none()) {
            let Range { start, end } = mask.as_ptr_range();
            self.inputs[self.scanner.forms.len()] = [start, end];
            return Ok(self.passed.count);
        }
        self.passed.list();

        if let Some(kernel) = &self.scanner.residual {
            self.load_selected(kernel.inputs(), part, segment, &rows)?;
            let (inputs, retained) = (self.inputs.as_ptr().cast(), &Retained::default());
            let frame = Frame { inputs, sink: std::ptr::null_mut(), scratch: &self.scratch, retained };
            // SAFETY: the kernel was compiled for these forms, and reads only the columns that were just loaded.
            self.passed.count = unsafe { kernel.run(&frame, self.passed.positions()) };
            self.scratch.check()?;
        }
        Ok(self.passed.count)
    }

    /// Keeps the rows that pass all the tests of any alternative.
    fn keep_any(&mut self, choice: &Choice, part: usize, segment: &Segment, rows: &Range<usize>) -> Result<()> {
        self.unmatched[..rows.len()].fill(1);
        for tests in choice {
            if self.is_ruled_out(tests, segment, rows.start) {
                continue;
            }
            self.passed_alternative.copy(&self.passed);
            for test in tests {
                if self.passed_alternative.count == 0 || self.zone(test, segment, rows.start) == Some(true) {
                    continue;
                }
                self.load(test.column, part, segment, rows)?;
                self.passed_alternative.consult_sketch(test, self.scanner.stored(test.column, segment), rows);
                let (form, input) = (&self.scanner.forms[test.column], self.inputs[test.column]);
                // SAFETY: the column was just loaded for the rows that have passed, of which the alternative has some.
                unsafe { self.passed_alternative.apply(test, form, input) };
            }
            self.passed_alternative.clear_flags(&mut self.unmatched[..rows.len()]);
        }
        self.passed.drop_flagged(&self.unmatched[..rows.len()]);
        Ok(())
    }

    fn is_ruled_out(&self, tests: &[ColumnTest], segment: &Segment, row: usize) -> bool {
        tests.iter().any(|test| test.simple.is_none() || self.zone(test, segment, row) == Some(false))
    }

    /// Whether all of a zone's rows pass a test, or none does, if its least and greatest value tell.
    fn zone(&self, test: &ColumnTest, segment: &Segment, row: usize) -> Option<bool> {
        let (range, has_nulls) = match self.scanner.stored(test.column, segment) {
            Column::Constant(Value::Int(value)) => (Some((*value as i64, *value as i64)), false),
            Column::Encoded(encoded) => match encoded.encoding() {
                Encoding::Strings(..) if !self.scanner.forms[test.column].recodings.is_empty() => return None,
                Encoding::Integers(packed) | Encoding::Strings(packed, _) => {
                    (packed.zone_around(row), packed.scale.nullable)
                }
                Encoding::Plain(_) => return None,
            },
            _ => return None,
        };
        let Some((min, max)) = range.filter(|&(min, max)| min <= test.max && test.min <= max) else {
            return Some(false);
        };
        match &test.detail {
            Detail::Range => (!has_nulls && test.min <= min && max <= test.max).then_some(true),
            Detail::Set(keys) => keys.has_none_between(min, max).then_some(false),
            Detail::Few { .. } => None,
        }
    }

    fn load(&mut self, column: usize, part: usize, segment: &Segment, rows: &Range<usize>) -> Result<()> {
        if self.inputs[column][0].is_null() {
            let batch = Batch { part, rows: rows.clone(), selection: self.passed.few(), arena: &self.scratch.arena };
            let stored = self.scanner.stored(column, segment);
            self.inputs[column] = self.loaders[column].load(&self.scanner.forms[column], stored, &batch)?;
        }
        Ok(())
    }

    /// Loads columns for a kernel. Scattered rows are fetched ahead, which the kernel cannot do itself.
    fn load_selected(&mut self, columns: &[usize], part: usize, segment: &Segment, rows: &Range<usize>) -> Result<()> {
        for &column in columns {
            let is_fresh = self.inputs[column][0].is_null();
            self.load(column, part, segment, rows)?;
            let (values, width) = (self.inputs[column][0], self.scanner.forms[column].slot.format.width());
            if is_fresh && self.passed.count * SPARSE < rows.len() {
                self.passed.positions().iter().for_each(|&at| prefetch(values.wrapping_add(usize::from(at) * width)));
            } else if is_fresh {
                let next = values.wrapping_add(rows.len() * width);
                (0..LEADING_LINES).for_each(|line| prefetch(next.wrapping_add(line * CACHE_LINE)));
            }
        }
        Ok(())
    }
}
