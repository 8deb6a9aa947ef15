//! Less work in aggregates.

use foldhash::HashMap;
use skep_plan::{AggregateCall, ColumnId, Columns, Expr, Plan};

/// Computes equal aggregates once, such as the sum that `sum(a)` and `avg(a)` both need.
pub(crate) fn repeated_aggregates(plan: &mut Plan, columns: &mut Columns) -> bool {
    let Plan::Aggregate { aggregates, .. } = &*plan else { return false };
    let mut firsts: HashMap<&AggregateCall, ColumnId> = HashMap::default();
    let mut repeats = HashMap::default();
    for (id, call) in aggregates {
        let first = *firsts.entry(call).or_insert(*id);
        if first != *id
            && columns[first].data_type == columns[*id].data_type
            && call.expressions().into_iter().all(Expr::is_deterministic)
        {
            repeats.insert(*id, first);
        }
    }
    if repeats.is_empty() {
        return false;
    }
    let entries =
        plan.output().into_iter().map(|id| (id, columns.reference(*repeats.get(&id).unwrap_or(&id)))).collect();
    if let Plan::Aggregate { aggregates, .. } = plan {
        aggregates.retain(|(id, _)| !repeats.contains_key(id));
    }
    *plan = plan.take().project(entries);
    true
}
