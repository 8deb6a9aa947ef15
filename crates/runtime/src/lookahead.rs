//! Fetches the parts of large hash tables that a batch is about to need.
//!
//! Kernels cannot prefetch. So a small kernel first gives the batch's hashes, and Rust asks for their
//! entries and then for their rows, with many cache misses in flight at once.

use skep_codegen::abi::Frame;
use skep_codegen::{Grouping, Index, Kernel, Layout, Pipeline, Purpose, Sink, Step, marks_rows};
use skep_plan::Expr;
use skep_types::Result;

use crate::drive::Collector;
use crate::engine::Run;
use crate::join::JoinTable;
use crate::rows::RowWriter;
use crate::stream::Ready;

/// Tables up to this size stay in the processor's own cache.
pub const CACHED_BYTES: usize = 1 << 20;
/// Fetching for more rows than this at once pushes the first out of the nearest caches.
pub const LOOKAHEAD_ROWS: usize = 512;
/// Fewer rows than this do not repay the extra kernel.
const LEAST_ROWS: u64 = 200_000;
/// A join row's header: its first word, and whether its key is NULL.
pub const HASH_ROW_WORDS: usize = 2;

pub struct Lookahead<'a> {
    pub kernel: Kernel,
    /// None for the sink's own table.
    table: Option<&'a JoinTable>,
}

impl Lookahead<'_> {
    /// # Safety
    /// The frame's inputs are the stream's, and hold the selected rows.
    pub unsafe fn run(
        &self,
        frame: &Frame<'_>,
        selection: &mut [u16],
        hashes: &mut RowWriter,
        collector: &dyn Collector,
    ) {
        if self.table.is_none() && !collector.outgrows_cache() {
            return;
        }
        // SAFETY: the kernel appends rows of the writer's size, and the caller vouches for the inputs.
        unsafe { self.kernel.run(&Frame { sink: hashes.state(), ..*frame }, selection) };
        for run in hashes.written().runs() {
            match self.table {
                Some(table) => table.prefetch(run.as_chunks().0),
                None => collector.prefetch(run.as_chunks().0),
            }
        }
        hashes.clear();
    }
}

impl Run<'_> {
    /// One for each large table whose keys are cheap to compute twice.
    pub fn lookaheads<'a>(&mut self, stream: &'a Ready, sink: &Sink<'_>) -> Result<Vec<Lookahead<'a>>> {
        if stream.rows_selected < LEAST_ROWS {
            return Ok(Vec::new());
        }
        let computes = stream.steps.iter().take_while(|step| matches!(step, Step::Compute(_))).count();
        let repeatable = repeatable_steps(stream);
        let first = |steps: usize| Pipeline { steps: &stream.steps[..steps.min(repeatable)], ..stream.pipeline() };
        let layout = &Layout::new(HASH_ROW_WORDS, &[]);
        let probes = stream.steps.iter().enumerate();
        let probes =
            probes.filter_map(|(at, step)| if let Step::Probe(probe) = step { Some((at, probe)) } else { None });
        let mut lookaheads = Vec::new();
        for ((at, probe), table) in probes.zip(&stream.tables) {
            let keys: Option<Vec<Expr>> = probe
                .key
                .expressions()
                .into_iter()
                .map(|key| crate::join::pass_through(key).map(|_| key.clone()))
                .collect();
            let is_large = matches!(probe.index, Index::Hashed { .. }) && table.bytes() > CACHED_BYTES;
            let Some(keys) = keys.filter(|_| is_large) else { continue };
            // Asking for shapes fails if a key comes from a later step.
            let has_keys = |pipeline: &Pipeline<'_>| self.compiler.shapes(pipeline, &keys).is_ok();
            if let Some(pipeline) = [first(computes), first(at)].into_iter().find(has_keys) {
                let sink = Sink::Append { layout, values: &[], purpose: Purpose::Join(&probe.key) };
                lookaheads.push(Lookahead { kernel: self.compiler.kernel(&pipeline, &sink)?, table: Some(table) });
            }
        }
        if let &Sink::Group { layout: groups, keys, grouping: Grouping::Hashed, .. } = sink
            && repeatable == stream.steps.len()
            && keys.iter().all(Expr::is_deterministic)
        {
            let sink = Sink::Append { layout, values: &[], purpose: Purpose::GroupHash(groups, keys) };
            lookaheads.push(Lookahead { kernel: self.compiler.kernel(&stream.pipeline(), &sink)?, table: None });
        }
        Ok(lookaheads)
    }
}

/// How many of the first steps change nothing by running twice, and make no more rows than they take.
/// The kernel runs them for the same rows, so they fail no query that would succeed.
fn repeatable_steps(stream: &Ready) -> usize {
    let mut tables = stream.tables.iter();
    let is_repeatable = |step: &&Step| match step {
        Step::Compute(columns) => columns.iter().all(|(_, expr)| expr.is_deterministic()),
        Step::Probe(probe) => {
            tables.next().is_some_and(|table| table.most_candidates <= 1)
                && !marks_rows(probe.kind)
                && probe.condition.is_none()
                && probe.key.expressions().into_iter().all(|key| crate::join::pass_through(key).is_some())
        }
        _ => false,
    };
    stream.steps.iter().take_while(is_repeatable).count()
}
