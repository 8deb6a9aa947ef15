//! No work is planned on no rows.

use skep_plan::{Columns, Expr, Join, JoinKind, Plan};

use crate::copy::pass_through;

fn is_empty(plan: &Plan) -> bool {
    matches!(plan, Plan::Values { rows, .. } if rows.is_empty())
}

/// Replaces an operator that can give no rows, and drops the empty input of a union or an outer join.
///
/// Not an aggregate with no keys, which gives one row of none.
pub(crate) fn propagate_empty(plan: &mut Plan, names: &mut Columns) -> bool {
    let gives_nothing = match plan {
        Plan::Scan(_) | Plan::Values { .. } | Plan::Shared { .. } | Plan::With { .. } => false,
        Plan::Aggregate { keys, input, .. } => !keys.is_empty() && is_empty(input),
        Plan::Limit { count: Some(0), .. } => true,
        Plan::Union { columns, inputs } if !inputs.iter().all(|(input, _)| is_empty(input)) => {
            let count = inputs.len();
            inputs.retain(|(input, _)| !is_empty(input));
            let [(only, given)] = inputs.as_mut_slice() else { return inputs.len() < count };
            let entries = columns.iter().zip(given).map(|(id, source)| (*id, names.reference(*source))).collect();
            *plan = only.take().project(entries);
            return true;
        }
        Plan::Join(join) => match (join.kind, is_empty(&join.left), is_empty(&join.right)) {
            (_, false, false) => false,
            (JoinKind::Left | JoinKind::Full | JoinKind::Single | JoinKind::Anti | JoinKind::Mark(_), false, true)
            | (JoinKind::Right | JoinKind::Full | JoinKind::RightAnti, true, false) => {
                *plan = unmatched(join, names);
                return true;
            }
            _ => true,
        },
        _ => plan.inputs().into_iter().all(is_empty),
    };
    if gives_nothing {
        *plan = Plan::empty(plan.output());
    }
    gives_nothing
}

/// The rows of the side that has some, as the join gives them when they have no match.
fn unmatched(join: &mut Join, names: &Columns) -> Plan {
    let (kept, empty) =
        if is_empty(&join.right) { (&mut join.left, &join.right) } else { (&mut join.right, &join.left) };
    let mut entries = pass_through(kept.output(), names);
    match join.kind {
        JoinKind::Mark(mark) => entries.push((mark, Expr::boolean(false))),
        JoinKind::Anti | JoinKind::RightAnti => {}
        _ => entries.extend(empty.output().into_iter().map(|id| (id, Expr::null(names[id].data_type.clone())))),
    }
    kept.take().project(entries)
}
