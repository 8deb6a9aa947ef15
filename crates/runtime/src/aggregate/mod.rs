//! Aggregation: each worker groups its own rows, and then the workers' groups are merged.
//!
//! - `table`: one worker's groups.
//! - `merge`: the final step.

mod merge;
mod table;

use skep_codegen::{Aggregate, Format, Grouping, Kind, Layout, Shape, Sink, State};
use skep_plan::{AggregateCall, ColumnId, Expr};
use skep_types::{Error, Result};

use self::table::{GroupTable, Strategy};
use crate::engine::Run;
use crate::rows::Relation;
use crate::stream::{Origin, Ready, Stream};

/// An array of groups may always be this long, and longer if there is a row for every few of its places.
const SMALL_ARRAY: u64 = 1 << 10;
const ROWS_PER_PLACE: u64 = 2;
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
        let (key_columns, keys): (Vec<_>, Vec<_>) = keys.iter().cloned().unzip();
        let arguments =
            calls.iter().map(|(_, call)| call.arguments.first().cloned().unwrap_or_else(|| Expr::boolean(true)));
        let mut key_shapes = self.shapes(&streams, &keys.iter().cloned().chain(arguments).collect::<Vec<_>>())?;
        let argument_shapes = key_shapes.split_off(keys.len());
        let key_shapes: Vec<_> = key_shapes.iter().map(Shape::retained).collect();

        let strategy = choose(&mut streams, &keys, &key_shapes, calls.len());
        let grouping = strategy.grouping();
        let mut layout = Layout::new(usize::from(grouping == Grouping::Hashed), &key_shapes);
        let key_words = layout.words;
        let most_rows = streams.iter().map(Ready::most_rows).fold(0, u64::saturating_add).min(i64::MAX as u64);
        let aggregates = calls.iter().zip(argument_shapes).map(|((id, call), mut argument)| {
            argument.nullable |= keys.is_empty() || call.filter.is_some();
            let data_type = self.columns[*id].data_type.clone();
            let state = State::new(&mut layout, call.function.intrinsic(), &argument, &data_type, most_rows);
            Aggregate { call: call.clone(), data_type, state }
        });
        let aggregates: Vec<_> = aggregates.collect();

        let sink = Sink::Group { layout: &layout, keys: &keys, aggregates: &aggregates, grouping };
        let tables = self.drive(&streams, &sink, strategy.purpose(), || GroupTable::new(strategy, layout.words))?;
        drop(streams);
        let states: Vec<_> = aggregates.iter().map(|aggregate| aggregate.state.clone()).collect();
        let rows = merge::Merger { layout: &layout, key_words, states: &states }.merge(tables, strategy)?;
        let states = calls.iter().map(|(id, _)| *id).zip(aggregates).collect();
        Ok(Relation { states, ..Relation::new(rows, key_columns, &layout.slots) })
    }
}

fn choose(streams: &mut [Ready], keys: &[Expr], shapes: &[Shape], aggregates: usize) -> Strategy {
    let rows: u64 = streams.iter().map(|stream| stream.rows_selected).sum();
    let length = array_length(&Layout::new(0, shapes));
    if let Some(length) = length.filter(|&length| length <= SMALL_ARRAY) {
        return Strategy::Array(length as usize);
    }
    if cluster(streams, keys) {
        let is_one_word = matches!(shapes, [Shape { kind: Kind::Int { .. }, .. }]);
        return if is_one_word { Strategy::Runs } else { Strategy::HashEachMorsel };
    }
    let place_bytes = ((1 + 2 * aggregates) * size_of::<u64>() * rayon::current_num_threads()) as u64;
    let longest = (rows / ROWS_PER_PLACE).min(LARGEST_ARRAYS_BYTES / place_bytes);
    length.filter(|&length| length <= longest).map_or(Strategy::Hash, |length| Strategy::Array(length as usize))
}
