//! Fewer projections and unions, so that other rules see through views and derived tables.

use foldhash::HashMap;
use skep_plan::{ColumnId, Columns, Expr, Plan};

use super::sides_open_to_filters;
use crate::copy::{inline, pass_through};
use crate::properties::is_trivial;

/// Drops a projection that computes nothing.
pub(crate) fn drop_projection(plan: &mut Plan, _: &mut Columns) -> bool {
    let Plan::Project { input, columns } = plan else { return false };
    let idle = columns.iter().all(|(id, expr)| expr.as_column() == Some(*id));
    if idle {
        *plan = input.take();
    }
    idle
}

/// Makes one projection of two in a row. Not if that would compute something twice.
pub(crate) fn merge_projections(plan: &mut Plan, _: &mut Columns) -> bool {
    let Plan::Project { input, columns } = plan else { return false };
    let Plan::Project { input: below, columns: definitions } = &mut **input else { return false };
    let mut uses: HashMap<ColumnId, usize> = HashMap::default();
    columns.iter().for_each(|(_, expr)| expr.visit_columns(&mut |id| *uses.entry(id).or_default() += 1));
    let inlinable = |(id, expr): &(ColumnId, Expr)| {
        is_trivial(expr) || uses.get(id).is_none_or(|uses| *uses == 1 && expr.is_deterministic())
    };
    if !definitions.iter().all(inlinable) {
        return false;
    }
    let definitions: HashMap<_, _> = definitions.drain(..).collect();
    columns.iter_mut().for_each(|(_, expr)| expr.substitute(&|id| definitions.get(&id).cloned()));
    **input = below.take();
    true
}

/// Lifts a projection from between two joins, so that they can be ordered together.
///
/// Not from a side that is padded with NULLs: `coalesce(a, 0)` would be 0 for the padding too.
pub(crate) fn projection_above_join(plan: &mut Plan, columns: &mut Columns) -> bool {
    let Plan::Join(join) = plan else { return false };
    let liftable = |side: &Plan| match side {
        Plan::Project { input, columns } => {
            matches!(super::filtered(input).unwrap_or(input), Plan::Join(_))
                && columns.iter().all(|(_, expr)| expr.is_deterministic())
                && columns.iter().all(|(id, expr)| {
                    is_trivial(expr) || !join.condition.iter().flat_map(Expr::columns).any(|read| read == *id)
                })
        }
        _ => false,
    };
    let (left_is_open, right_is_open) = sides_open_to_filters(join.kind);
    let lifted = [left_is_open && liftable(&join.left), right_is_open && liftable(&join.right)];
    if lifted == [false; 2] {
        return false;
    }
    let mut entries = pass_through(plan.output(), columns);
    let Plan::Join(join) = plan else { return false };
    for (side, lifted) in [&mut join.left, &mut join.right].into_iter().zip(lifted) {
        if let (Plan::Project { input, columns: definitions }, true) = (&mut **side, lifted) {
            entries.iter_mut().map(|(_, expr)| expr).chain(&mut join.condition).for_each(|it| inline(it, definitions));
            **side = input.take();
        }
    }
    *plan = plan.take().project(entries);
    true
}

/// Makes one union of a union of unions.
pub(crate) fn merge_unions(plan: &mut Plan, _: &mut Columns) -> bool {
    let Plan::Union { inputs, .. } = plan else { return false };
    if !inputs.iter().any(|(input, _)| matches!(input, Plan::Union { .. })) {
        return false;
    }
    for (input, wanted) in std::mem::take(inputs) {
        match input {
            Plan::Union { columns, inputs: nested } => {
                let positions: Vec<_> = wanted.iter().filter_map(|id| columns.iter().position(|it| it == id)).collect();
                let picked = |given: Vec<ColumnId>| positions.iter().map(|position| given[*position]).collect();
                inputs.extend(nested.into_iter().map(|(input, given)| (input, picked(given))));
            }
            _ => inputs.push((input, wanted)),
        }
    }
    true
}
