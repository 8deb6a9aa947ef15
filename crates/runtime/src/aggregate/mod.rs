//! Aggregation: each worker groups its own rows, and then the workers' groups are merged.
//!
//! - `table`: one worker's groups.
//! - `dealt`: the rows that have left its table.
//! - `repeats`: a short cut for DISTINCT strings.
//! - `merge`: the final step.
//! - `joined`, `totals`, `sorted`: group-joins, totals of whole columns, and accumulators that might not fit.

mod dealt;
mod joined;
mod merge;
mod repeats;
mod sorted;
mod table;
mod totals;

use skep_codegen::{Aggregate, Format, Grouping, Kind, Layout, Reference, Shape, Sink, State};
use skep_plan::{AggregateCall, ColumnId, Expr, signature};
use skep_types::{Error, Result};

use self::table::{GroupTable, Strategy, TABLES_IN_LIMIT};
use crate::engine::Run;
use crate::lookahead::CACHED_BYTES;
use crate::rows::Relation;
use crate::stream::{Origin, Ready, Stream};

/// An array of groups may always be this long, and longer if there is a row for every few of its places.
const SMALL_ARRAY: u64 = 1 << 10;
const ROWS_PER_PLACE: u64 = 2;
/// One that stays in the processor's cache is so quick to clear and merge that it may have more places than rows.
const CACHED_PLACES_PER_ROW: u64 = 2;
const LARGEST_ARRAYS_BYTES: u64 = 256 << 20;

/// The length of an array that the keys' one word can index.
fn array_length(keys: &Layout) -> Option<u64> {
    let greatest = keys.slots.iter().try_fold(0u64, |greatest, slot| match slot.format {
        Format::Bits { scale, shift } if slot.offset == 0 => Some(greatest | scale.top_code() << shift),
        _ => None,
    })?;
    greatest.checked_add(1)
}

/// Whether one of the keys is a column whose equal values the only stream keeps in one morsel.
fn cluster(streams: &mut [Ready], keys: &[Expr]) -> bool {
    let [Ready { origin: Origin::Scan(scanner), .. }] = streams else { return false };
    keys.iter().filter_map(Expr::as_column).any(|column| scanner.cluster_by(column))
}

impl Run<'_> {
    pub fn aggregate(
        &mut self,
        streams: Vec<Stream>,
        keys: &[(ColumnId, Expr)],
        calls: &[(ColumnId, AggregateCall)],
    ) -> Result<Relation> {
        if calls.iter().any(|(_, call)| call.distinct) {
            return Err(Error::internal("a DISTINCT aggregate was not split in two"));
        }
        let mut streams = self.ready(streams)?;
        let summary = |(id, call): &(ColumnId, AggregateCall)| match call.function.intrinsic() {
            None => call.function.summary(
                &signature(&call.arguments),
                &self.columns[*id].data_type,
                self.engine.environment,
            ),
            Some(_) => Ok(None),
        };
        let summaries = calls.iter().map(summary).collect::<Result<Vec<_>>>()?;
        let accumulators = calls.iter().filter(|(_, call)| call.function.intrinsic().is_none()).count()
            - summaries.iter().flatten().count();
        if !keys.is_empty() && self.might_outgrow(&streams, accumulators) {
            return self.aggregate_sorted(streams, keys, calls);
        }
        let (key_columns, keys): (Vec<_>, Vec<_>) = keys.iter().cloned().unzip();
        let arguments =
            calls.iter().map(|(_, call)| call.arguments.first().cloned().unwrap_or_else(|| Expr::boolean(true)));
        let mut key_shapes = self.shapes(&streams, &keys.iter().cloned().chain(arguments).collect::<Vec<_>>())?;
        let argument_shapes = key_shapes.split_off(keys.len());
        let key_shapes: Vec<_> = key_shapes.iter().map(Shape::retained).collect();

        let state_words = summaries.iter().map(|summary| summary.as_ref().map_or(2, |summary| summary.words())).sum();
        let strategy = choose(&mut streams, &keys, &key_shapes, state_words, self.budget.limit());
        let grouping = strategy.grouping();
        let mut layout =
            Layout::new(usize::from(matches!(grouping, Grouping::Hashed | Grouping::Joined(_))), &key_shapes);
        let key_words = layout.words;
        let most_rows = streams.iter().map(Ready::most_rows).fold(0, u64::saturating_add).min(i64::MAX as u64);
        let aggregates =
            itertools::izip!(calls, argument_shapes, summaries).map(|((id, call), mut argument, summary)| {
                argument.nullable |= keys.is_empty() || call.filter.is_some();
                let data_type = self.columns[*id].data_type.clone();
                let state = match summary {
                    Some(summary) => State::of_summary(&mut layout, summary, &data_type),
                    None => State::new(&mut layout, call.function.intrinsic(), &argument, &data_type, most_rows),
                };
                Aggregate { call: call.clone(), data_type, state }
            });
        let aggregates: Vec<_> = aggregates.collect();

        let totals = if keys.is_empty() { self.totals(&streams, &aggregates, layout.words)? } else { None };
        let rows = if let Some(row) = totals {
            row
        } else {
            let sink = Sink::Group { layout: &layout, keys: &keys, aggregates: &aggregates, grouping };
            let states: Vec<_> = aggregates.iter().map(|aggregate| aggregate.state.clone()).collect();
            let mut spiller = self.spiller(&layout.slots);
            spiller.references.extend(states.iter().filter_map(Reference::of_state));
            let distinct = repeats::only_input(&streams, &keys).filter(|_| calls.is_empty());
            let merger = merge::Merger {
                layout: &layout,
                key_words,
                states: &states,
                has_accumulators: accumulators > 0,
                spiller,
                latest_groups: 0.into(),
            };
            let table = || GroupTable::new(strategy, &merger, distinct);
            let tables = self.drive(&streams, &sink, strategy.purpose(), table)?;
            drop(streams);
            merger.merge(tables, strategy)?
        };
        let states = calls.iter().map(|(id, _)| *id).zip(aggregates).collect();
        Ok(Relation { states, ..Relation::new(rows, key_columns, &layout.slots) })
    }
}

fn choose(streams: &mut [Ready], keys: &[Expr], shapes: &[Shape], state_words: usize, limit: usize) -> Strategy {
    let rows: u64 = streams.iter().map(|stream| stream.rows_selected).sum();
    let layout = Layout::new(0, shapes);
    let length = array_length(&layout);
    if let Some(length) = length.filter(|&length| length <= SMALL_ARRAY) {
        return Strategy::Array(length as usize);
    }
    if cluster(streams, keys) {
        let is_one_word = matches!(shapes, [Shape { kind: Kind::Int { .. }, .. }]);
        return if is_one_word { Strategy::Runs } else { Strategy::HashEachMorsel };
    }
    let place_bytes = ((layout.words + state_words) * size_of::<u64>()) as u64;
    let room = LARGEST_ARRAYS_BYTES.min((limit / TABLES_IN_LIMIT) as u64) / rayon::current_num_threads() as u64;
    let cached = rows.saturating_mul(CACHED_PLACES_PER_ROW).min(CACHED_BYTES as u64 / place_bytes);
    let arrays = [length.map(|length| Strategy::Array(length as usize)), joined::group_join(streams, keys)];
    let within = |places: u64| {
        let fits = |length: usize| length as u64 <= places.min(room / place_bytes);
        arrays.into_iter().flatten().find(|array| array.array_length().is_some_and(fits))
    };
    within(rows / ROWS_PER_PLACE).or_else(|| within(cached)).unwrap_or(Strategy::Hash)
}
