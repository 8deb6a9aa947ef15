//! Joining bucketed tables a bucket at a time, so that only one bucket's table is in memory.

use skep_functions::AggregateIntrinsic;
use skep_plan::{AggregateCall, ColumnId, Columns, Expr, Join, JoinKind, Plan, recurse};
use skep_types::Result;

use crate::aggregate_calls::{Aggregates, combiner, split_call};
use crate::estimate::{BUILT_ROW, Estimate};
use crate::properties::is_repeatable;
use crate::rewriter::State;

/// Each round compiles its own kernels, which takes about as long as building a table of this many rows.
const LEAST_ROWS_A_ROUND: f64 = 100_000.0;
/// The values that leave the rounds are copied. This many for each row of the tables cost less than is saved.
const MOST_VALUES_A_ROW: f64 = 2.0;
/// Tables of this many rows are split whatever the copying costs, for the memory's sake.
const HUGE_TABLE_ROWS: f64 = 100_000_000.0;

/// A plan whose rows are those that it gives for each bucket of some of its scans.
#[derive(Clone)]
struct Split {
    /// Each lists columns whose hash gives a row's bucket.
    keys: Vec<Vec<ColumnId>>,
    /// The first bucket column of each of those scans.
    scans: Vec<ColumnId>,
    /// Divides all of their counts of buckets.
    count: u32,
    version: u8,
    /// The rows of the joins' tables that are split.
    built_rows: f64,
    /// The cost of the joins' tables that are not, which each round builds again.
    repeated_cost: f64,
}

/// Runs joins on bucket columns, and what it can of the operators above them, one bucket after another.
///
/// Only where the join equates all the bucket columns in order, and both tables hash the same types in the same way.
/// The counts need a common divisor: bucket 1 of 4 has the keys of buckets 1 and 5 of 8.
pub(crate) fn join_by_bucket(plan: &mut Plan, state: &mut State) -> Result<()> {
    let mut bucketed = 0;
    for plan in plan.walk() {
        if let Plan::Scan(scan) = plan {
            bucketed += usize::from(state.context.bucketing(scan)?.is_some());
        }
    }
    if bucketed >= 2 {
        let mut splitter = Splitter { is_forced: state.settings.is_on("hive.optimize.bucketmapjoin"), state };
        let (split, estimate) = splitter.visit(plan)?;
        splitter.close(plan, split, &estimate);
    }
    Ok(())
}

struct Splitter<'s, 'a> {
    state: &'s mut State<'a>,
    is_forced: bool,
}

impl Splitter<'_, '_> {
    /// Puts the largest parts of the plan that can be split into rounds, unless the whole of it can be.
    fn visit(&mut self, plan: &mut Plan) -> Result<(Option<Split>, Estimate)> {
        let shared = if let Plan::With { id, .. } = plan { Some(*id) } else { None };
        let (mut splits, mut inputs) = (Vec::new(), Vec::new());
        for input in plan.inputs_mut() {
            let (split, estimate) = recurse(|| self.visit(input))?;
            if let Some(id) = shared.filter(|_| inputs.is_empty()) {
                self.state.estimator.define(id, &estimate);
            }
            splits.push(split);
            inputs.push(estimate);
        }
        let estimate = self.state.estimator.operator(plan, inputs.clone())?;
        let split = self.carry(plan, &splits, &inputs)?;
        if split.is_none() && !self.close_halfway(plan, &splits, &inputs, &estimate)? {
            for ((input, split), estimate) in plan.inputs_mut().into_iter().zip(splits).zip(&inputs) {
                self.close(input, split, estimate);
            }
        }
        Ok((split, estimate))
    }

    /// The split that an operator has, given those of its inputs.
    fn carry(&self, plan: &Plan, splits: &[Option<Split>], inputs: &[Estimate]) -> Result<Option<Split>> {
        if !plan.expressions().into_iter().all(Expr::is_deterministic) {
            return Ok(None);
        }
        Ok(match (plan, splits) {
            (Plan::Scan(scan), _) => {
                self.state.context.bucketing(scan)?.filter(|it| !it.is_broken).map(|bucketing| Split {
                    scans: vec![bucketing.keys[0]],
                    keys: vec![bucketing.keys],
                    count: bucketing.count,
                    version: bucketing.version,
                    built_rows: 0.0,
                    repeated_cost: 0.0,
                })
            }
            (Plan::Filter { .. } | Plan::Generate { .. } | Plan::Expand { .. }, [split]) => split.clone(),
            (Plan::Project { columns, .. }, [Some(split)]) => Some(split.renamed(columns)),
            (Plan::Aggregate { keys, .. }, [Some(split)]) => Some(split.renamed(keys)).filter(|it| !it.keys.is_empty()),
            (Plan::Window { partition, .. } | Plan::Leaders { partition, .. }, [Some(split)]) => {
                let is_partition_key = |id: &ColumnId| partition.iter().any(|key| key.as_column() == Some(*id));
                split.keys.iter().any(|key| key.iter().all(is_partition_key)).then(|| split.clone())
            }
            (Plan::Join(join), [Some(left), right]) => right
                .as_ref()
                .and_then(|right| left.joined(join, right, inputs[1].rows, &self.state.columns))
                .or_else(|| self.probing_whole(join, left, right.as_ref(), &inputs[1])),
            _ => None,
        })
    }

    /// The split of a join whose table is so cheap that each round can build all of it.
    fn probing_whole(&self, join: &Join, left: &Split, right: Option<&Split>, table: &Estimate) -> Option<Split> {
        use JoinKind::*;
        let stands_alone = |plan: &Plan| !matches!(plan, Plan::Shared { .. } | Plan::Buckets { .. });
        let repeated_cost = left.repeated_cost + table.cost.total() + (table.rows + LEAST_ROWS_A_ROUND) * BUILT_ROW;
        let split = Split { repeated_cost, ..left.clone() };
        (matches!(join.kind, Inner | Left | Semi | Anti | Mark(_) | Single)
            && right.is_none_or(|right| self.rounds(right, 0.0).is_none())
            && is_repeatable(&join.right)
            && join.right.walk().all(stands_alone)
            && self.rounds(&split, 0.0).is_some() == self.rounds(left, 0.0).is_some())
        .then_some(split)
    }

    /// The most rounds that pay, if this many values leave them.
    fn rounds(&self, split: &Split, leaving: f64) -> Option<u32> {
        let Split { count, built_rows, repeated_cost, .. } = *split;
        let pays = |rounds: f64| {
            built_rows >= rounds * LEAST_ROWS_A_ROUND
                && rounds * repeated_cost <= built_rows * BUILT_ROW
                && (leaving <= built_rows * MOST_VALUES_A_ROW || built_rows >= HUGE_TABLE_ROWS)
        };
        let mut divisors = (2..=count).rev().filter(|rounds| built_rows > 0.0 && count % rounds == 0);
        divisors.find(|&rounds| self.is_forced || pays(rounds.into()))
    }

    fn close(&self, plan: &mut Plan, split: Option<Split>, estimate: &Estimate) {
        if let Some(split) = split
            && let Some(rounds) = self.rounds(&split, estimate.rows * plan.output().len() as f64)
        {
            split.enclose(plan, rounds);
        }
    }

    /// Has each round do its share of an aggregate or a top-N sort, so that few rows leave it. Says whether it did.
    fn close_halfway(
        &mut self,
        plan: &mut Plan,
        splits: &[Option<Split>],
        inputs: &[Estimate],
        result: &Estimate,
    ) -> Result<bool> {
        let ([Some(split)], [input]) = (splits, inputs) else { return Ok(false) };
        // Keys whose values were not counted are mostly text with few of them, and a wrong guess costs only a copy.
        let is_guess =
            matches!(plan, Plan::Aggregate { keys, .. } if keys.iter().any(|(_, key)| input.spread(key).guessed));
        let rows = if is_guess { result.rows.sqrt() } else { result.rows };
        let leaving = input.rows.min(rows * f64::from(split.count)) * plan.output().len() as f64;
        let is_repeatable = plan.expressions().into_iter().all(Expr::is_deterministic);
        let Some(rounds) = self.rounds(split, leaving).filter(|_| is_repeatable) else { return Ok(false) };
        let columns = &mut self.state.columns;
        match plan {
            Plan::Sort { input, keys, limit: limit @ Some(_) } => {
                **input = Plan::Sort { input: Box::new(input.take()), keys: keys.clone(), limit: *limit };
                split.enclose(input, rounds);
            }
            Plan::Aggregate { input, keys, aggregates }
                if aggregates.iter().all(|(_, call)| combines(call, keys.is_empty())) =>
            {
                let mut results: Vec<_> = keys.iter().map(|(id, _)| (*id, columns.reference(*id))).collect();
                let keys = std::mem::replace(keys, results.clone());
                let mut parts = Aggregates::new();
                for (id, call) in std::mem::take(aggregates) {
                    results.push((id, split_call((id, call), &mut parts, aggregates, None, columns)?));
                }
                **input = Plan::Aggregate { input: Box::new(input.take()), keys, aggregates: parts };
                split.enclose(input, rounds);
                *plan = plan.take().project(results);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// With no keys, a round of no rows still gives a part, and ANY_VALUE might pick its NULL.
fn combines(call: &AggregateCall, has_no_keys: bool) -> bool {
    combiner(call).is_some()
        && !(has_no_keys && matches!(call.function.intrinsic(), Some(AggregateIntrinsic::AnyValue)))
}

impl Split {
    /// The split above an operator that gives just these columns.
    fn renamed(&self, definitions: &[(ColumnId, Expr)]) -> Self {
        let rename = |old: &ColumnId| Some(definitions.iter().find(|(_, expr)| expr.as_column() == Some(*old))?.0);
        Self { keys: self.keys.iter().filter_map(|key| key.iter().map(rename).collect()).collect(), ..self.clone() }
    }

    /// The split of a join in which only rows of like buckets can match.
    fn joined(&self, join: &Join, right: &Self, table_rows: f64, columns: &Columns) -> Option<Self> {
        let is_equated = |(&left, &right): (&ColumnId, &ColumnId)| {
            columns[left].data_type == columns[right].data_type
                && join
                    .keys
                    .iter()
                    .any(|key| (key.left.as_column(), key.right.as_column()) == (Some(left), Some(right)))
        };
        let is_aligned = itertools::iproduct!(&self.keys, &right.keys)
            .any(|(left, right)| left.len() == right.len() && left.iter().zip(right).all(is_equated));
        let count = greatest_common_divisor(self.count, right.count);
        // The NULLs of an outer join turn up in every round, so they tell no bucket.
        let keys = match join.kind {
            JoinKind::Inner => [&self.keys[..], &right.keys].concat(),
            JoinKind::Right | JoinKind::RightSemi | JoinKind::RightAnti => right.keys.clone(),
            JoinKind::Full => Vec::new(),
            _ => self.keys.clone(),
        };
        (is_aligned && count > 1 && self.version == right.version).then(|| Self {
            keys,
            scans: [&self.scans[..], &right.scans].concat(),
            count,
            version: self.version,
            built_rows: self.built_rows + right.built_rows + table_rows,
            repeated_cost: self.repeated_cost + right.repeated_cost,
        })
    }

    fn enclose(&self, plan: &mut Plan, rounds: u32) {
        plan.visit_mut(&mut |plan| {
            if let Plan::Scan(scan) = plan {
                scan.pruning.by_round = self.scans.iter().any(|&key| scan.field_of(key).is_some());
            }
        });
        *plan = Plan::Buckets { input: Box::new(plan.take()), rounds };
    }
}

fn greatest_common_divisor(one: u32, other: u32) -> u32 {
    if other == 0 { one } else { greatest_common_divisor(other, one % other) }
}
