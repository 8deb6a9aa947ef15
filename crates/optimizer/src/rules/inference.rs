//! Filters that the query implies and does not state.

use foldhash::HashSet;
use skep_plan::{ColumnId, Columns, Comparison, Expr, ExprKind, Join, JoinKind, Plan, recurse};
use skep_types::Result;

use super::{add_filter, drop_repeats, filtered, move_conjuncts, sides_open_to_conditions, sides_open_to_filters};
use crate::column_set::ColumnSet;
use crate::properties::{conjuncts_of, has_join};
use crate::rewriter::State;

/// The column that `conjunct` holds to a range or a list of constants.
fn bounded_column(conjunct: &Expr) -> Option<ColumnId> {
    match &conjunct.kind {
        ExprKind::Compare(_, left, right) if right.as_literal().is_some() => left.as_column(),
        ExprKind::In(operand, _) => operand.as_column(),
        _ => None,
    }
}

/// The same bound on another column.
fn rebound(bound: &Expr, column: &Expr) -> Expr {
    let mut copy = bound.clone();
    copy.substitute(&|_| Some(column.clone()));
    copy
}

/// The pairs of columns of one type that the join equates, left one first.
fn equal_columns(join: &Join) -> Vec<(Expr, Expr)> {
    let right = ColumnSet::given_by(&join.right);
    let pair = |conjunct: &Expr| {
        let ExprKind::Compare(Comparison::Equal | Comparison::NullSafeEqual, a, b) = &conjunct.kind else {
            return None;
        };
        match (right.contains(a.as_column()?), right.contains(b.as_column()?)) {
            _ if a.data_type != b.data_type => None,
            (false, true) => Some(((**a).clone(), (**b).clone())),
            (true, false) => Some(((**b).clone(), (**a).clone())),
            _ => None,
        }
    };
    conjuncts_of(join).into_iter().filter_map(pair).collect()
}

/// What `bounds` say of the second column of each pair, by bounding the first.
fn carried<'a>(bounds: &[Expr], pairs: impl Iterator<Item = (&'a Expr, &'a Expr)>) -> Vec<Expr> {
    let mut copies = Vec::new();
    for (from, to) in pairs {
        copies.extend(bounds.iter().filter(|it| bounded_column(it) == from.as_column()).map(|it| rebound(it, to)));
    }
    drop_repeats(&mut copies);
    copies
}

/// Puts `a > 5` above a join on `a = b` on both inputs, as `a > 5` and `b > 5`.
pub(crate) fn filter_across_join(plan: &mut Plan, _: &mut Columns) -> bool {
    let Some(Plan::Join(join)) = filtered(plan) else { return false };
    let (from_left, from_right) = sides_open_to_filters(join.kind);
    let pairs = equal_columns(join);
    let lefts: ColumnSet = pairs.iter().filter(|_| from_left).filter_map(|pair| pair.0.as_column()).collect();
    let rights: ColumnSet = pairs.iter().filter(|_| from_right).filter_map(|pair| pair.1.as_column()).collect();
    let movable = |it: &Expr| bounded_column(it).is_some_and(|id| lefts.contains(id) || rights.contains(id));
    move_conjuncts(plan, movable, |input, bounds| {
        let Plan::Join(join) = input else { return };
        let (mut on_left, mut on_right): (Vec<_>, Vec<_>) = bounds.into_iter().partition(|it| lefts.covers(it));
        on_right.extend(carried(&on_left, pairs.iter().map(|(left, right)| (left, right))));
        if from_left && from_right || on_left.is_empty() {
            on_left.extend(carried(&on_right, pairs.iter().map(|(left, right)| (right, left))));
        }
        for (side, mut bounds) in [(&mut join.left, on_left), (&mut join.right, on_right)] {
            drop_repeats(&mut bounds);
            add_filter(side, bounds);
        }
    })
}

/// With `a > 5` known of one input of a join on `a = b`, filters the other by `b > 5`.
///
/// Not an input whose rows count even with no match.
pub(crate) fn transitive_filters(plan: &mut Plan, state: &mut State) -> Result<()> {
    if has_join(plan) {
        spread_bounds(plan, &state.columns);
    }
    Ok(())
}

/// Returns the bounds that hold for every row of `plan`.
fn spread_bounds(plan: &mut Plan, names: &Columns) -> Vec<Expr> {
    let mut inputs: Vec<_> = plan.inputs_mut().into_iter().map(|it| recurse(|| spread_bounds(it, names))).collect();
    let mut bounds = inputs.pop().unwrap_or_default();
    let is_bound = |conjunct: &&Expr| bounded_column(conjunct).is_some();
    match plan {
        Plan::Scan(scan) => bounds.extend(scan.partition_filters.iter().filter(is_bound).cloned()),
        Plan::Filter { predicate, .. } => bounds.extend(predicate.conjuncts().into_iter().filter(is_bound).cloned()),
        Plan::Project { columns, .. } | Plan::Aggregate { keys: columns, .. } if !bounds.is_empty() => {
            let copies = columns.iter().filter(|(_, expr)| expr.as_column().is_some());
            let copies: Vec<_> = copies.map(|(id, expr)| (expr, names.reference(*id))).collect();
            bounds = carried(&bounds, copies.iter().map(|(from, to)| (*from, to)));
        }
        Plan::Join(join) => return spread_across(join, inputs.pop().unwrap_or_default(), bounds),
        Plan::Union { .. } => bounds.clear(),
        _ => {}
    }
    bounds
}

fn spread_across(join: &mut Join, mut left: Vec<Expr>, mut right: Vec<Expr>) -> Vec<Expr> {
    let pairs = equal_columns(join);
    let (to_left, to_right) = sides_open_to_conditions(join.kind);
    let mut for_left = carried(&right, pairs.iter().filter(|_| to_left).map(|(left, right)| (right, left)));
    let mut for_right = carried(&left, pairs.iter().filter(|_| to_right).map(|(left, right)| (left, right)));
    for (side, known, new) in
        [(&mut join.left, &mut left, &mut for_left), (&mut join.right, &mut right, &mut for_right)]
    {
        let stated: HashSet<&Expr> = known.iter().collect();
        new.retain(|bound| !stated.contains(bound));
        known.extend_from_slice(new);
        add_filter(side, std::mem::take(new));
    }
    let (keeps_left, keeps_right) = sides_open_to_filters(join.kind);
    left.into_iter().filter(|_| keeps_left).chain(right.into_iter().filter(|_| keeps_right)).collect()
}

/// A join on `(a = 1 AND b = 2) OR (a = 3 AND b = 4)` filters the table of `a` by `a = 1 OR a = 3`, and likewise `b`.
pub(crate) fn filters_implied_by_or(plan: &mut Plan, _: &mut Columns) -> bool {
    let Plan::Join(Join { kind, left, right, condition: Some(condition), .. }) = plan else { return false };
    let (to_left, to_right) = sides_open_to_conditions(*kind);
    let mut fired = false;
    for choice in condition.conjuncts().into_iter().filter(|it| matches!(it.kind, ExprKind::Or(_))) {
        fired |= to_left && filter_each_table(left, choice);
        fired |= to_right && filter_each_table(right, choice);
    }
    fired
}

fn filter_each_table(plan: &mut Plan, condition: &Expr) -> bool {
    if let Plan::Join(Join { kind: JoinKind::Inner, left, right, .. }) = plan {
        return recurse(|| filter_each_table(left, condition) | filter_each_table(right, condition));
    }
    implied(condition, &ColumnSet::given_by(plan)).map(|weaker| add_filter(plan, vec![weaker])).is_some()
}

/// A condition on `columns` alone that holds whenever `condition` does.
fn implied(condition: &Expr, columns: &ColumnSet) -> Option<Expr> {
    recurse(|| match &condition.kind {
        ExprKind::And(all) => {
            Some(Expr::and(all.iter().filter_map(|it| implied(it, columns)))).filter(|it| !it.is_true())
        }
        ExprKind::Or(any) => any.iter().map(|it| implied(it, columns)).collect::<Option<Vec<_>>>().map(Expr::or),
        _ => (columns.owns(condition) && condition.is_deterministic()).then(|| condition.clone()),
    })
}
