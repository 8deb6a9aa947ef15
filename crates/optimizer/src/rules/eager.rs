//! Aggregating before a join, when that leaves much less to join: Yan and Larson's eager aggregation.

use skep_plan::{AggregateCall, ColumnId, Columns, Expr, Join, JoinKind, Plan, recurse};
use skep_types::Result;

use crate::aggregate_calls::{Aggregates, combiner, split_call};
use crate::column_set::ColumnSet;
use crate::copy::{inline, pass_through};
use crate::join_order::ordered;
use crate::properties::{has_join, is_null_with, is_repeatable};
use crate::rewriter::State;

/// A second aggregate is not worth planning for fewer rows.
const LEAST_ROWS: f64 = 10_000.0;
/// The first aggregate must cut its input to this share, and the new plan the cost to this one.
const MOST_GROUPS_A_ROW: f64 = 0.4;
const MOST_RELATIVE_COST: f64 = 0.9;
/// A semi join's input is made distinct if that leaves this share of it.
const MOST_KEYS_A_ROW: f64 = 0.1;

/// Groups the side of a join that the aggregates read, by its share of the keys and what the join needs of it.
/// The aggregate above the join then combines those partial results. It is done where it costs less.
///
/// Only for aggregates that can be computed in parts. On a side that the join pads with NULLs they must also
/// ignore the padding, as `count(a)` does and `count(*)` does not.
pub(crate) fn eager_aggregation(plan: &mut Plan, state: &mut State) -> Result<()> {
    for input in plan.inputs_mut() {
        recurse(|| eager_aggregation(input, state))?;
    }
    let Some((joins, _)) = grouped_joins(plan) else { return Ok(()) };
    if state.estimator.estimate(joins)?.rows < LEAST_ROWS || !is_repeatable(plan) {
        return Ok(());
    }
    // Text keys gain most from waiting. Others may do harm: a date has many more values than the year that it gives.
    for text_only in [true, false] {
        let Some(split) = Split::new(plan, text_only) else { continue };
        let (lower, lower_keys) = (state.estimator.estimate(&split.lower)?, split.lower_keys(&state.columns));
        // With no keys, it would make a row out of none.
        if lower_keys.is_empty() || lower.groups(lower_keys.iter().map(|(_, key)| key)) > lower.rows * MOST_GROUPS_A_ROW
        {
            continue;
        }
        let mut eager = split.into_plan(lower_keys, &mut state.columns)?;
        if ordered(&mut eager, state)?.cost.total() < state.estimator.estimate(plan)?.cost.total() * MOST_RELATIVE_COST
        {
            *plan = eager;
            break;
        }
    }
    Ok(())
}

/// The joins under an aggregate that can be computed in parts, and the projection between them.
fn grouped_joins(plan: &Plan) -> Option<(&Plan, &[(ColumnId, Expr)])> {
    let Plan::Aggregate { input, keys, aggregates } = plan else { return None };
    let (joins, definitions) = match &**input {
        Plan::Project { input, columns } => (&**input, columns.as_slice()),
        other => (other, &[][..]),
    };
    let in_parts = aggregates.iter().all(|(_, call)| combiner(call).is_some());
    (matches!(joins, Plan::Join(_)) && !keys.is_empty() && in_parts).then_some((joins, definitions))
}

/// Drops the repeats from what probes a semi or anti join only to mark its rows, when that is a join with few keys.
/// [`eager_aggregation`] may then drop them before that join too.
pub(crate) fn distinct_before_semi_join(plan: &mut Plan, state: &mut State) -> Result<()> {
    for input in plan.inputs_mut() {
        recurse(|| distinct_before_semi_join(input, state))?;
    }
    let Plan::Join(Join { kind: JoinKind::RightSemi | JoinKind::RightAnti, left, condition: Some(condition), .. }) =
        plan
    else {
        return Ok(());
    };
    let read: ColumnSet = condition.columns().collect();
    let keys = pass_through(left.output().into_iter().filter(|id| read.contains(*id)), &state.columns);
    // One key is probed as cheaply as it is grouped.
    if keys.len() > 1 && matches!(**left, Plan::Join(_) | Plan::Project { .. }) && has_join(left) {
        let estimate = state.estimator.estimate(left)?;
        if estimate.rows >= LEAST_ROWS
            && estimate.groups(keys.iter().map(|(_, key)| key)) <= estimate.rows * MOST_KEYS_A_ROW
        {
            **left = Plan::Aggregate { input: Box::new(left.take()), keys, aggregates: Vec::new() };
        }
    }
    Ok(())
}

/// An aggregate over joins, with some of those set aside.
struct Split {
    lower: Plan,
    /// The joins that come after the first aggregate, last one first. Their left sides are empty.
    late: Vec<Join>,
    keys: Vec<(ColumnId, Expr)>,
    aggregates: Aggregates,
}

impl Split {
    fn new(plan: &Plan, text_only: bool) -> Option<Self> {
        let (Plan::Aggregate { keys, aggregates, .. }, (joins, definitions)) = (plan, grouped_joins(plan)?) else {
            return None;
        };
        let mut split =
            Self { lower: joins.clone(), late: Vec::new(), keys: keys.clone(), aggregates: aggregates.clone() };
        let arguments = split.aggregates.iter_mut().flat_map(|(_, call)| call.expressions_mut());
        arguments.chain(split.keys.iter_mut().map(|(_, key)| key)).for_each(|expr| inline(expr, definitions));
        split.postpone_joins(text_only);
        (!split.late.is_empty()).then_some(split)
    }

    /// Sets aside the joins whose other side is there to give keys, and none of the aggregates' arguments.
    fn postpone_joins(&mut self, text_only: bool) {
        let (mut needed_early, mut grouped) = (ColumnSet::default(), ColumnSet::default());
        self.aggregates.iter().flat_map(|(_, call)| call.expressions()).for_each(|expr| needed_early.add_read(expr));
        let keys = self.keys.iter().map(|(_, key)| key);
        keys.filter(|key| !text_only || key.data_type.is_text()).for_each(|key| grouped.add_read(key));
        let has = |side: &Plan, set: &ColumnSet| side.output().into_iter().any(|id| set.contains(id));

        let mut current = &mut self.lower;
        let mut at_top = true;
        while let Plan::Join(join) = current {
            let mirrored = match join.kind {
                JoinKind::Inner => Some(JoinKind::Inner),
                JoinKind::Left if at_top => Some(JoinKind::Right),
                JoinKind::Right if at_top => Some(JoinKind::Left),
                JoinKind::Semi | JoinKind::Anti => None,
                _ => return,
            };
            if let Some(kind) = mirrored.filter(|_| has(&join.right, &needed_early) && !has(&join.left, &needed_early))
            {
                join.kind = kind;
                std::mem::swap(&mut join.left, &mut join.right);
            }
            let padded = ColumnSet::given_by(&join.left);
            let ignores_padding =
                |(_, call): &(_, AggregateCall)| call.arguments.iter().any(|argument| is_null_with(argument, &padded));
            let late = mirrored.is_some() && has(&join.right, &grouped) && !has(&join.right, &needed_early);
            if join.kind == JoinKind::Right && !(late && self.aggregates.iter().all(ignores_padding)) {
                return;
            }
            if late {
                join.condition.iter().for_each(|condition| grouped.add_read(condition));
                let (left, right) = (join.left.take(), Box::new(join.right.take()));
                self.late.push(Join { right, ..join.clone() });
                *current = left;
            } else {
                at_top = false;
                join.condition.iter().for_each(|condition| needed_early.add_read(condition));
                let Plan::Join(join) = current else { return };
                current = &mut join.left;
            }
        }
    }

    fn lower_keys(&self, columns: &Columns) -> Vec<(ColumnId, Expr)> {
        let mut read = ColumnSet::default();
        let conditions = self.late.iter().filter_map(|join| join.condition.as_ref());
        conditions.chain(self.keys.iter().map(|(_, key)| key)).for_each(|expr| read.add_read(expr));
        pass_through(self.lower.output().into_iter().filter(|id| read.contains(*id)), columns)
    }

    fn into_plan(self, lower_keys: Vec<(ColumnId, Expr)>, columns: &mut Columns) -> Result<Plan> {
        let mut results = pass_through(self.keys.iter().map(|(id, _)| *id), columns);
        let (mut parts, mut wholes) = (Aggregates::new(), Aggregates::new());
        for (id, call) in self.aggregates {
            results.push((id, split_call((id, call), &mut parts, &mut wholes, None, columns)?));
        }
        let lower = Plan::Aggregate { input: Box::new(self.lower), keys: lower_keys, aggregates: parts };
        let joined = self.late.into_iter().rfold(lower, |left, join| Plan::Join(Join { left: Box::new(left), ..join }));
        Ok(Plan::Aggregate { input: Box::new(joined), keys: self.keys, aggregates: wholes }.project(results))
    }
}
