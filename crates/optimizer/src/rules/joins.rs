//! Cheaper kinds of join.

use skep_plan::{Columns, Expr, ExprKind, Join, JoinKey, JoinKind, Plan, recurse};

use super::{filtered, move_conjuncts, sides_open_to_conditions};
use crate::column_set::ColumnSet;
use crate::copy::pass_through;
use crate::properties::{equated, has_exactly_one_row, matches_at_most_once, rejects_nulls};

/// An outer join need not pad a side with NULLs when a condition above it drops those rows.
pub(crate) fn outer_to_inner_join(plan: &mut Plan, _: &mut Columns) -> bool {
    match plan {
        Plan::Filter { input, predicate } => stop_padding(input, predicate),
        Plan::Join(Join { kind, left, right, condition: Some(condition), .. }) => {
            let (drops_left, drops_right) = sides_open_to_conditions(*kind);
            (drops_left && stop_padding(left, condition)) | (drops_right && stop_padding(right, condition))
        }
        _ => false,
    }
}

fn stop_padding(plan: &mut Plan, condition: &Expr) -> bool {
    let join = match plan {
        Plan::Join(join) => join,
        Plan::Filter { input, .. } => return recurse(|| stop_padding(input, condition)),
        _ => return false,
    };
    let rejects = |side: &Plan| rejects_nulls(condition, &ColumnSet::given_by(side));
    let before = join.kind;
    join.kind = match before {
        JoinKind::Left if rejects(&join.right) => JoinKind::Inner,
        JoinKind::Right if rejects(&join.left) => JoinKind::Inner,
        JoinKind::Full => match (rejects(&join.left), rejects(&join.right)) {
            (true, true) => JoinKind::Inner,
            (true, false) => JoinKind::Left,
            (false, true) => JoinKind::Right,
            (false, false) => JoinKind::Full,
        },
        kind => kind,
    };
    let in_left = join.kind.gives_left() && recurse(|| stop_padding(&mut join.left, condition));
    let in_right =
        matches!(join.kind, JoinKind::Inner | JoinKind::Right) && recurse(|| stop_padding(&mut join.right, condition));
    in_left || in_right || join.kind != before
}

/// `a LEFT JOIN b ... WHERE b.x IS NULL` is an anti join, if no row whose `x` is NULL can match.
pub(crate) fn outer_to_anti_join(plan: &mut Plan, columns: &mut Columns) -> bool {
    let Some(Plan::Join(Join { kind: JoinKind::Left, right, condition: Some(condition), .. })) = filtered(plan) else {
        return false;
    };
    let padded = right.output();
    let never_null_in_a_match: ColumnSet = condition
        .columns()
        .filter(|id| padded.contains(id) && rejects_nulls(condition, &[*id].into_iter().collect()))
        .collect();
    let means_no_match = |conjunct: &Expr| match &conjunct.kind {
        ExprKind::IsNull(operand) => operand.as_column().is_some_and(|id| never_null_in_a_match.contains(id)),
        _ => false,
    };
    move_conjuncts(plan, means_no_match, |input, _| {
        let Plan::Join(join) = input else { return };
        join.kind = JoinKind::Anti;
        let nulls: Vec<_> = padded.iter().map(|id| (*id, Expr::null(columns[*id].data_type.clone()))).collect();
        let renaming = crate::copy::renumber(&mut join.right, columns);
        if let Some(condition) = &mut join.condition {
            condition.substitute(&|id| renaming.get(&id).map(|new| columns.reference(*new)));
        }
        let mut entries = pass_through(input.output(), columns);
        entries.extend(nulls);
        *input = input.take().project(entries);
    })
}

/// A scalar subquery's join needs no check for a second match where there can be none,
/// and no padding where there is always one.
pub(crate) fn single_to_left_join(plan: &mut Plan, _: &mut Columns) -> bool {
    let Plan::Join(join @ Join { kind: JoinKind::Single | JoinKind::Left, .. }) = plan else { return false };
    if join.condition.is_none() && has_exactly_one_row(&join.right) {
        join.kind = JoinKind::Inner;
    } else if join.kind == JoinKind::Single && matches_at_most_once(join) {
        join.kind = JoinKind::Left;
    } else {
        return false;
    }
    true
}

/// Keys a join's table on the equalities between its two sides.
pub(crate) fn join_keys(plan: &mut Plan, _: &mut Columns) -> bool {
    let Plan::Join(join) = plan else { return false };
    let Some(condition) = join.condition.take() else { return false };
    let built = ColumnSet::given_by(&join.right);
    let mut rest = Vec::new();
    for conjunct in condition.into_conjuncts() {
        match equated(&conjunct, &built).filter(|(_, left, _)| left.columns().next().is_some()) {
            Some((right, left, null_safe)) => {
                join.keys.push(JoinKey { left: left.clone(), right: right.clone(), null_safe });
            }
            None => rest.push(conjunct),
        }
    }
    join.condition = (!rest.is_empty()).then(|| Expr::and(rest));
    !join.keys.is_empty()
}
