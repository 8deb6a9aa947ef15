//! Less work for ROLLUP, CUBE and GROUPING SETS.

use std::collections::BTreeSet;

use skep_plan::{AggregateCall, ColumnId, Columns, Expr, Plan};
use skep_types::Result;

use crate::aggregate_calls::{Aggregates, combiner, split_call};

/// Aggregates by all the keys first, so that groups are repeated for each grouping set, and not rows.
///
/// Not for an aggregate whose parts cannot be combined, nor for one that tells the copies of a row apart.
pub(crate) fn aggregate_before_expand(plan: &mut Plan, columns: &mut Columns) -> bool {
    let Plan::Aggregate { input, keys, aggregates } = plan else { return false };
    let Plan::Expand { input: source, columns: added, rows } = &mut **input else { return false };
    let is_of_the_row = |expr: &Expr| expr.is_deterministic() && expr.columns().all(|id| !added.contains(&id));
    let splits = |call: &AggregateCall| combiner(call).is_some() && call.expressions().into_iter().all(is_of_the_row);
    let key_parts = || keys.iter().map(|(_, key)| key).chain(rows.iter().flatten());
    let finest: BTreeSet<ColumnId> = key_parts().flat_map(Expr::columns).filter(|id| !added.contains(id)).collect();
    // With no keys, the first aggregate would make a row out of none.
    if rows.len() < 2
        || finest.is_empty()
        || matches!(**source, Plan::Aggregate { .. })
        || !key_parts().all(Expr::is_deterministic)
        || !aggregates.iter().all(|(_, call)| splits(call))
    {
        return false;
    }
    let (mut parts, mut wholes) = (Aggregates::new(), Aggregates::new());
    let mut results: Vec<_> = keys.iter().map(|(id, _)| (*id, columns.reference(*id))).collect();
    let split = |(id, call)| Ok((id, split_call((id, call), &mut parts, &mut wholes, None, columns)?));
    let Ok(combined) = aggregates.iter().cloned().map(split).collect::<Result<Vec<_>>>() else { return false };
    results.extend(combined);
    let finest = finest.into_iter().map(|id| (id, columns.reference(id))).collect();
    **source = Plan::Aggregate { input: Box::new(source.take()), keys: finest, aggregates: parts };
    *aggregates = wholes;
    *plan = plan.take().project(results);
    true
}
