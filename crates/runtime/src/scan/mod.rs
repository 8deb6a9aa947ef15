//! Scans: vector filters over a table's columns, which choose the rows that a kernel sees.
//!
//! - `form`: the one form in which kernels see a column, whatever each file holds.
//! - `load`, `pack`, `keys`: a batch of a column in that form.
//! - `filter`: which predicates become vector tests. `cutoff`: the one that a top-N sets as it goes.
//! - `vector`, `bitmap`: the tests themselves. `passed`: the rows that they have left.
//! - `total`: the count, sum and extremes of a batch.
//! - `cursor`: one worker's walk through its morsels.

pub mod bitmap;
mod cursor;
mod cutoff;
mod filter;
mod form;
mod keys;
mod load;
mod pack;
mod passed;
pub mod total;
pub mod vector;

use std::any::Any;
use std::ops::Range;

use itertools::Itertools;
use skep_codegen::{Compiler, Input, Kernel, Pipeline, Source};
use skep_column::{Bounds, Column, Encoding, Part, Parts, Segment};
use skep_plan::{ColumnId, Expr, Printer, Scan};
use skep_types::{DataType, Result};

use self::cursor::Cursor;
pub use self::cutoff::Cutoff;
use self::filter::{Choice, ColumnTest};
use self::form::Form;
use crate::drive::PARALLEL_ROWS;
use crate::join::JoinFilter;
use crate::tally::Seen;

/// A sample is this many evenly spaced windows of rows.
const SAMPLE_WINDOWS: usize = 64;
const WINDOW_ROWS: usize = 64;

/// A scan that is still gathering its filters.
pub struct TableScan {
    name: String,
    parts: Parts,
    /// With each one's position in a segment.
    columns: Vec<(ColumnId, DataType, usize)>,
    conjuncts: Vec<Expr>,
    join_filters: Vec<JoinFilter>,
}

/// A scan that is ready to run.
pub struct Scanner {
    table: TableScan,
    forms: Vec<Form>,
    tests: Vec<ColumnTest>,
    choices: Vec<Choice>,
    /// What no vector test covers.
    residual: Option<Kernel>,
    bounds: Vec<Bounds>,
    /// A sorted column whose equal values stay in one morsel.
    clustered_by: Option<usize>,
    /// The column by which a sort wants only its first rows, and whether they are the greatest.
    led_by: Option<(usize, bool)>,
    expected_rows: u64,
    pub seen: Seen,
}

/// Parts, with the rows to read of those that are mapped. There are several where a clustered value spans files.
pub struct Morsel(Vec<(usize, Range<usize>)>);

impl TableScan {
    /// Columns that `type_of` does not know are left out.
    pub fn new(scan: &Scan, parts: Parts, type_of: impl Fn(ColumnId) -> Option<DataType>) -> Self {
        let columns =
            scan.columns.iter().enumerate().filter_map(|(at, (id, _))| Some((*id, type_of(*id)?, at))).collect();
        Self { name: scan.name.clone(), parts, columns, conjuncts: Vec::new(), join_filters: Vec::new() }
    }

    fn position(&self, column: ColumnId) -> Option<usize> {
        self.columns.iter().position(|(id, ..)| *id == column)
    }

    pub fn has(&self, column: ColumnId) -> bool {
        self.position(column).is_some()
    }

    pub fn filter(&mut self, conjunct: Expr) {
        self.conjuncts.push(conjunct);
    }

    pub fn join_filter(&mut self, filter: &JoinFilter) {
        self.join_filters.extend((filter.is_integer && self.has(filter.column)).then(|| filter.clone()));
    }

    /// The scanner, and a predicate that the pipeline must still apply.
    pub fn prepare(self, compiler: &mut Compiler) -> Result<(Scanner, Option<Expr>)> {
        let (mut scanner, residual) = Scanner::new(self);
        scanner.estimate();
        // A kernel of its own saves branches, which over few rows is not worth compiling it.
        if scanner.expected_rows < PARALLEL_ROWS || residual.as_ref().is_some_and(|expr| !expr.is_deterministic()) {
            let left = residual.as_ref().map_or(Vec::new(), Expr::conjuncts);
            scanner.table.conjuncts.retain(|conjunct| !left.contains(&conjunct));
            return Ok((scanner, residual));
        }
        if let Some(residual) = residual {
            scanner.compile_residual(compiler, &residual, scanner.expected_rows)?;
            scanner.estimate();
        }
        Ok((scanner, None))
    }

    /// The share of sampled rows that pass, if the table is mapped.
    pub fn sample(self, compiler: &mut Compiler) -> Result<Option<f64>> {
        if self.parts.iter().any(|part| matches!(part, Part::Streamed(_))) {
            return Ok(None);
        }
        let (mut scanner, residual) = Scanner::new(self);
        if let Some(residual) = residual {
            scanner.compile_residual(compiler, &residual, (SAMPLE_WINDOWS * WINDOW_ROWS) as u64)?;
        }
        Ok(scanner.sample())
    }
}

impl Scanner {
    fn new(table: TableScan) -> (Self, Option<Expr>) {
        let forms: Vec<_> =
            table.columns.iter().map(|(_, data_type, at)| Form::choose(&table.parts, *at, data_type)).collect();
        let mut scanner = Self {
            table,
            forms,
            tests: Vec::new(),
            choices: Vec::new(),
            residual: None,
            bounds: Vec::new(),
            clustered_by: None,
            led_by: None,
            expected_rows: 0,
            seen: Seen::default(),
        };
        let rest = scanner.plan_filters();
        (scanner, (!rest.is_empty()).then(|| Expr::and(rest)))
    }

    fn compile_residual(&mut self, compiler: &mut Compiler, predicate: &Expr, rows: u64) -> Result<()> {
        self.residual = Some(compiler.selection(&Pipeline { source: &self.source(), steps: &[], rows }, predicate)?);
        Ok(())
    }

    fn estimate(&mut self) {
        let is_filtered = !self.tests.is_empty() || !self.choices.is_empty() || self.residual.is_some();
        let share = if is_filtered && self.rows() >= PARALLEL_ROWS { self.sample() } else { None };
        self.expected_rows = (self.rows() as f64 * share.unwrap_or(1.0)).ceil() as u64;
    }

    /// The share of sampled rows that pass. Half a row stands for none, since the sample proves little then.
    fn sample(&self) -> Option<f64> {
        let stride = (self.rows() as usize / SAMPLE_WINDOWS).max(WINDOW_ROWS);
        let (mut cursor, mut start, mut seen, mut passed) = (self.cursor(&[]), 0, 0, 0);
        for (index, part) in self.table.parts.iter().enumerate() {
            let Part::Mapped(segment) = part else { return None };
            while start < segment.rows {
                let rows = start
                    ..segment.rows.min(start + WINDOW_ROWS).min((start + 1).next_multiple_of(skep_column::ZONE_ROWS));
                seen += rows.len();
                passed += cursor.select(index, segment, rows).ok()?;
                start += stride;
            }
            start -= segment.rows;
        }
        (seen > 0).then(|| (passed as f64).max(0.5) / seen as f64)
    }

    fn stored<'a>(&self, column: usize, segment: &'a Segment) -> &'a Column {
        &segment.columns[self.table.columns[column].2]
    }

    pub fn source(&self) -> Source {
        let inputs = self.table.columns.iter().zip(&self.forms);
        Source::Columns(
            inputs
                .map(|((id, ..), form)| Input { column: *id, slot: form.slot.clone(), flagged: form.flagged })
                .collect(),
        )
    }

    /// What values read from this scan may point to.
    pub fn owner(&self) -> impl Any {
        (self.table.parts.clone(), self.forms.iter().map(|form| form.slot.clone()).collect::<Vec<_>>())
    }

    /// Whether any part comes from a file rather than from the cache.
    pub fn decodes(&self) -> bool {
        self.table.parts.iter().any(|part| matches!(part, Part::Streamed(_)))
    }

    pub fn is_empty(&self) -> bool {
        (!self.decodes() && self.rows() == 0) || self.tests.iter().any(ColumnTest::is_impossible)
    }

    pub fn rows(&self) -> u64 {
        let rows = |part: &Part| match part {
            Part::Mapped(segment) => segment.rows as u64,
            Part::Streamed(split) => split.estimated_rows(),
        };
        self.table.parts.iter().map(rows).sum()
    }

    pub fn expected_rows(&self) -> u64 {
        self.expected_rows
    }

    /// If a column's equal values lie together, keeps them in one morsel and says so.
    pub fn cluster_by(&mut self, column: ColumnId) -> bool {
        let Some(at) = self.table.position(column).map(|position| self.table.columns[position].2) else { return false };
        let range = |part: &Part| {
            let Part::Mapped(Segment { columns, rows, .. }) = part else { return None };
            let Column::Encoded(encoded) = &columns[at] else { return None };
            let Encoding::Integers(packed) = encoded.encoding() else { return None };
            // With few values, morsels would be too large to share out.
            let has_many = packed.scale.max_code >= (*rows / skep_column::ZONE_ROWS) as u64;
            (encoded.facts().sorted && has_many).then(|| (packed.scale.base, packed.scale.max()))
        };
        let ranges: Option<Vec<_>> = self.table.parts.iter().map(range).collect();
        let is_clustered = ranges.is_some_and(|ranges| ranges.is_sorted_by(|before, after| before.1 <= after.0));
        self.clustered_by = is_clustered.then_some(at);
        is_clustered
    }

    pub fn morsels(&self, rows: usize) -> Vec<Morsel> {
        let (mut morsels, mut latest): (Vec<Morsel>, _) = (Vec::new(), None);
        for (part, contents) in self.table.parts.iter().enumerate() {
            let Part::Mapped(segment) = contents else {
                morsels.push(Morsel(vec![(part, 0..0)]));
                continue;
            };
            let clustered = self.clustered_by.and_then(|at| match &segment.columns[at] {
                Column::Encoded(encoded) if let Encoding::Integers(packed) = encoded.encoding() => Some(packed),
                _ => None,
            });
            let mut start = 0;
            while start < segment.rows {
                let mut end = segment.rows.min((start + 1).next_multiple_of(rows));
                let mut continues = false;
                if let Some(packed) = clustered {
                    end = (end..segment.rows)
                        .find(|&row| packed.code(row) != packed.code(row - 1))
                        .unwrap_or(segment.rows);
                    continues = latest.replace(packed.value(end - 1)) == Some(packed.value(start));
                }
                match morsels.last_mut().filter(|_| continues) {
                    Some(morsel) => morsel.0.push((part, start..end)),
                    None => morsels.push(Morsel(vec![(part, start..end)])),
                }
                start = end;
            }
        }
        self.lead(&mut morsels);
        morsels
    }

    /// `wanted` are the columns that the pipeline's kernel reads. If they end with the number after the last column's,
    /// a batch may come with a mask there, and then its selection gives only a count.
    pub fn cursor<'a>(&'a self, wanted: &'a [usize]) -> Cursor<'a> {
        Cursor::new(self, wanted)
    }

    pub fn describe(&self, printer: &Printer<'_>) -> String {
        let TableScan { name, conjuncts, join_filters, .. } = &self.table;
        let mut text = format!("Scan {name} from {}", if self.decodes() { "its files" } else { "the cache" });
        if !conjuncts.is_empty() {
            text += &format!(" where {}", printer.expr(&Expr::and(conjuncts.clone())));
        }
        if !join_filters.is_empty() {
            text += &format!(
                ", with join filters on {}",
                join_filters.iter().map(|filter| printer.column(filter.column)).join(", ")
            );
        }
        text
    }
}
