//! No column is read or computed unless something above needs it.

use skep_plan::{ColumnId, JoinKind, Plan, recurse};
use skep_types::Result;

use crate::column_set::ColumnSet;
use crate::properties::matches_at_most_once;
use crate::rewriter::State;

/// Drops unused columns, and the windows and joins that only added those.
pub(crate) fn prune_columns(plan: &mut Plan, state: &mut State) -> Result<()> {
    prune(plan, &mut state.output.iter().copied().collect());
    Ok(())
}

/// A column has one definition and is read only above it, so one set serves the whole walk down.
fn prune(plan: &mut Plan, needed: &mut ColumnSet) {
    while let Some(input) = trim(plan, needed) {
        *plan = input;
    }
    needed.add_needs(plan);
    if let Plan::Scan(scan) = plan {
        scan.columns.retain(|(id, _)| needed.contains(*id));
    }
    // A body comes before the definition that it reads.
    for input in plan.inputs_mut().into_iter().rev() {
        recurse(|| prune(input, needed));
    }
}

/// Drops what this operator adds and nothing needs. Returns a replacement if the operator has no other use.
fn trim(plan: &mut Plan, needed: &ColumnSet) -> Option<Plan> {
    match plan {
        Plan::Values { columns, rows } => keep_needed(columns, rows.iter_mut(), needed),
        Plan::Expand { columns, rows, .. } => keep_needed(columns, rows.iter_mut(), needed),
        Plan::Union { columns, inputs } => keep_needed(columns, inputs.iter_mut().map(|(_, given)| given), needed),
        Plan::Project { columns, .. } => columns.retain(|(id, _)| needed.contains(*id)),
        Plan::Shared { columns, .. } => columns.retain(|(id, _)| needed.contains(*id)),
        Plan::Aggregate { keys, aggregates, .. } => {
            aggregates.retain(|(id, _)| needed.contains(*id));
            return (keys.is_empty() && aggregates.is_empty()).then(Plan::one_row);
        }
        Plan::Window { input, calls, .. } => {
            calls.retain(|(id, _)| needed.contains(*id));
            return calls.is_empty().then(|| input.take());
        }
        Plan::Join(join) => {
            let idle = match join.kind {
                JoinKind::Mark(mark) => !needed.contains(mark),
                JoinKind::Left => {
                    !join.right.output().into_iter().any(|id| needed.contains(id)) && matches_at_most_once(join)
                }
                _ => false,
            };
            return idle.then(|| join.left.take());
        }
        _ => {}
    }
    None
}

fn keep_needed<'a, T: 'a>(columns: &mut Vec<ColumnId>, rows: impl Iterator<Item = &'a mut Vec<T>>, needed: &ColumnSet) {
    if columns.iter().all(|id| needed.contains(*id)) {
        return;
    }
    for row in rows {
        let mut ids = columns.iter();
        row.retain(|_| ids.next().is_some_and(|id| needed.contains(*id)));
    }
    columns.retain(|id| needed.contains(*id));
}
