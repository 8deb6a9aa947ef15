//! Moves a subquery's correlated conditions to its top, where they become the condition of its join.
//!
//! These functions give up with `None`, and leave the plan half changed.

use skep_plan::{ColumnId, Columns, Comparison, Expr, ExprKind, Plan, recurse};

use crate::column_set::ColumnSet;
use crate::copy::expose;
use crate::properties::equated;
use crate::rules::{extract, sides_open_to_filters};

/// Takes out the conditions that read `outer`. The plan then gives the columns that they need.
pub(super) fn conditions(plan: &mut Plan, outer: &ColumnSet, names: &mut Columns) -> Option<Vec<Expr>> {
    let mut below = |input: &mut Plan| recurse(|| conditions(input, outer, names));
    let lifted = match plan {
        Plan::Filter { input, predicate } => {
            let mut lifted = below(input)?;
            lifted.extend(extract(predicate, |conjunct| outer.feeds(conjunct)));
            lifted
        }
        Plan::Project { input, columns } => {
            let lifted = below(input)?;
            expose(columns, input, &lifted, names);
            lifted
        }
        Plan::Join(join) => {
            let (from_left, from_right) = (below(&mut join.left)?, below(&mut join.right)?);
            let (left_is_open, right_is_open) = sides_open_to_filters(join.kind);
            if !left_is_open && !from_left.is_empty() || !right_is_open && !from_right.is_empty() {
                return None;
            }
            let own = join.condition.iter_mut().filter(|_| left_is_open && right_is_open);
            let own: Vec<_> = own.flat_map(|condition| extract(condition, |conjunct| outer.feeds(conjunct))).collect();
            [from_left, from_right, own].concat()
        }
        Plan::Aggregate { keys, .. } if !keys.is_empty() => through_aggregate(plan, outer, names)?,
        Plan::Expand { input, .. } | Plan::Generate { input, .. } | Plan::Sort { input, limit: None, .. } => {
            below(input)?
        }
        _ => {
            for input in plan.inputs_mut() {
                below(input).filter(Vec::is_empty)?;
            }
            Vec::new()
        }
    };
    is_free_of(plan, outer).then_some(lifted)
}

/// An aggregate of the rows where `a = outer` is the group of that value, once `a` is one of its keys.
/// No other kind of condition picks out whole groups.
pub(super) fn through_aggregate(plan: &mut Plan, outer: &ColumnSet, names: &mut Columns) -> Option<Vec<Expr>> {
    let Plan::Aggregate { input, keys, .. } = plan else { return None };
    let mut lifted = recurse(|| conditions(input, outer, names))?;
    let given = ColumnSet::given_by(input);
    for condition in lifted.iter_mut().filter(|condition| given.feeds(condition)) {
        let (inner, outer, null_safe) = equated(condition, &given)?;
        let key = key_for(inner, keys, names);
        let comparison = if null_safe { Comparison::NullSafeEqual } else { Comparison::Equal };
        *condition = Expr::compare(comparison, outer.clone(), names.reference(key));
    }
    is_free_of(plan, outer).then_some(lifted)
}

fn key_for(expr: &Expr, keys: &mut Vec<(ColumnId, Expr)>, names: &mut Columns) -> ColumnId {
    if let Some((id, _)) = keys.iter().find(|(_, key)| key == expr) {
        return *id;
    }
    let id = match expr.kind {
        ExprKind::Column(id) => id,
        _ => names.add("key", expr.data_type.clone()),
    };
    keys.push((id, expr.clone()));
    id
}

fn is_free_of(operator: &Plan, outer: &ColumnSet) -> bool {
    !operator.expressions().into_iter().any(|expr| outer.feeds(expr))
}
