//! Finds the cheapest tree for each run of joins, and which side of each join to build.
//!
//! `graph` takes the joins apart into relations and the conditions between them, `search` tries the ways to put
//! them together, and `assemble` makes a plan of the best.

mod assemble;
mod graph;
mod pairs;
mod search;

use skep_plan::{JoinKind, Plan, recurse};
use skep_types::Result;

use crate::estimate::Estimate;
use crate::properties::has_join;
use crate::rewriter::State;

/// A set of one graph's relations, as bits.
type Relations = u64;

fn members(mut set: Relations) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

fn is_subset(part: Relations, whole: Relations) -> bool {
    part & !whole == 0
}

/// Orders joins by cost: bushy, and across left, semi and anti joins. Full joins stay where they are.
pub(crate) fn order_joins(plan: &mut Plan, state: &mut State) -> Result<()> {
    if has_join(plan) {
        ordered(plan, state)?;
    }
    Ok(())
}

/// Orders the joins in `plan`, lowest first, and estimates the result.
pub(crate) fn ordered(plan: &mut Plan, state: &mut State) -> Result<Estimate> {
    if graph::is_reorderable(plan) {
        let graph = graph::Graph::new(plan.take(), &mut |relation| recurse(|| ordered(relation, state)))?;
        let trees = search::cheapest_trees(&graph);
        let (best, estimate) = assemble::assemble(graph, &trees);
        *plan = best;
        return Ok(estimate);
    }
    let shared = if let Plan::With { id, .. } = plan { Some(*id) } else { None };
    let mut inputs = Vec::new();
    for input in plan.inputs_mut() {
        inputs.push(recurse(|| ordered(input, state))?);
        if let (Some(id), [definition]) = (shared, inputs.as_slice()) {
            state.estimator.define(id, definition);
        }
    }
    if let Plan::Join(join) = plan
        && join.kind == JoinKind::Full
        && inputs[0].rows < inputs[1].rows
    {
        std::mem::swap(&mut join.left, &mut join.right);
        inputs.swap(0, 1);
    }
    state.estimator.operator(plan, inputs)
}

/// The same join with its sides swapped, where there is one.
fn mirrored(kind: JoinKind) -> Option<JoinKind> {
    Some(match kind {
        JoinKind::Inner | JoinKind::Full => kind,
        JoinKind::Left => JoinKind::Right,
        JoinKind::Right => JoinKind::Left,
        JoinKind::Semi => JoinKind::RightSemi,
        JoinKind::RightSemi => JoinKind::Semi,
        JoinKind::Anti => JoinKind::RightAnti,
        JoinKind::RightAnti => JoinKind::Anti,
        JoinKind::Mark(_) | JoinKind::Single => return None,
    })
}
