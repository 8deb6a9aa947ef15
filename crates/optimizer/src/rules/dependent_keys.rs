//! Grouping keys that other keys settle. A table's key is a column that is unique in the very files being read.

use skep_functions::AggregateIntrinsic;
use skep_plan::{AggregateCall, ColumnId, Comparison, Expr, ExprKind, JoinKind, Plan, recurse};
use skep_types::{Result, Value};

use super::sides_open_to_filters;
use crate::aggregate_calls::add_call;
use crate::column_set::ColumnSet;
use crate::copy::{Renaming, pass_through};
use crate::properties::{conjuncts_of, has_join, is_unique_on};
use crate::rewriter::State;

/// Each key is tested against all the others, so longer lists are left alone.
const MOST_KEYS: usize = 64;

/// Groups by the keys that settle the others, and takes those others from any row of the group.
pub(crate) fn dependent_keys(plan: &mut Plan, state: &mut State) -> Result<()> {
    for input in plan.inputs_mut() {
        recurse(|| dependent_keys(input, state))?;
    }
    let Plan::Aggregate { input, keys, aggregates } = plan else { return Ok(()) };
    if !(2..=MOST_KEYS).contains(&keys.len()) || !has_join(input) {
        return Ok(());
    }
    let dependencies = Dependencies::of(input, state)?;
    // Text goes first, since it is the dearest to group by.
    let mut candidates: Vec<_> = keys.iter().rev().map(|(id, key)| (!key.data_type.is_text(), *id)).collect();
    candidates.sort_by_key(|(is_cheap, _)| *is_cheap);
    let mut moved = Vec::new();
    for (_, candidate) in candidates {
        let settled = dependencies.settled_by(keys.iter().filter(|(id, _)| *id != candidate).map(|(_, key)| key));
        let dependent =
            |(id, key): &(ColumnId, Expr)| *id == candidate && settled.covers(key) && key.is_deterministic();
        if let Some(position) = keys.iter().position(dependent).filter(|_| keys.len() > 1) {
            moved.push(keys.remove(position));
        }
    }
    if moved.is_empty() {
        return Ok(());
    }
    let mut results = Vec::new();
    for (id, key) in moved.into_iter().rev() {
        let data_type = key.data_type.clone();
        results.push((id, add_call(aggregates, "any_value", key, None, &mut state.columns)?.cast(&data_type)));
    }
    // The projection will define the moved keys' ids, so a column below that has one needs another.
    let taken = results.iter().map(|(id, _)| (*id, state.columns.add_like(*id)));
    let taken: Renaming = taken.collect();
    plan.rename_columns(&mut |id| taken.get(&id).copied().unwrap_or(id));
    let mut entries = pass_through(plan.output(), &state.columns);
    entries.extend(results);
    *plan = plan.take().project(entries);
    Ok(())
}

/// An aggregate whose every group is one row is a projection.
pub(crate) fn aggregate_of_unique_rows(plan: &mut Plan, state: &mut State) -> Result<()> {
    for input in plan.inputs_mut() {
        recurse(|| aggregate_of_unique_rows(input, state))?;
    }
    let Plan::Aggregate { input, keys, aggregates } = plan else { return Ok(()) };
    if keys.is_empty() || !has_join(input) || aggregates.iter().any(|(_, call)| call.function.intrinsic().is_none()) {
        return Ok(());
    }
    let dependencies = Dependencies::of(input, state)?;
    if is_unique_on(input, &dependencies.settled_by(keys.iter().map(|(_, key)| key)), &dependencies.unique) {
        let results = aggregates.drain(..).map(|(id, call)| (id, of_one_row(call, state.columns.reference(id))));
        let entries = keys.drain(..).chain(results).collect();
        *plan = input.take().project(entries);
    }
    Ok(())
}

/// What an intrinsic aggregate gives for a group of one row.
fn of_one_row(mut call: AggregateCall, result: Expr) -> Expr {
    let data_type = result.data_type;
    let literal = |value| Expr::literal(value, data_type.clone());
    let mut counted = Vec::from_iter(call.filter);
    let (value, otherwise) = if call.function.intrinsic() == Some(AggregateIntrinsic::Count) {
        counted.extend(call.arguments.into_iter().map(|argument| argument.null_test().negated()));
        (literal(Value::Int(1)), literal(Value::Int(0)))
    } else {
        (call.arguments.swap_remove(0).cast(&data_type), literal(Value::Null))
    };
    if counted.is_empty() {
        return value;
    }
    Expr::new(ExprKind::Case(vec![(Expr::and(counted), value)], Box::new(otherwise)), data_type)
}

#[derive(Default)]
struct Dependencies {
    /// Rows that agree on all the first columns agree on the second.
    rules: Vec<(Vec<ColumnId>, Vec<ColumnId>)>,
    /// The tables' keys.
    unique: ColumnSet,
}

impl Dependencies {
    fn of(plan: &Plan, state: &mut State) -> Result<Self> {
        let mut dependencies = Self::default();
        for plan in plan.walk() {
            if let Plan::Scan(scan) = plan {
                let columns = scan.columns.iter().zip(&state.estimator.statistics(scan)?.columns);
                columns.filter(|(_, facts)| facts.unique).for_each(|((id, _), _)| dependencies.unique.insert(*id));
            }
        }
        dependencies.add(plan);
        Ok(dependencies)
    }

    /// It stays out of the sides that joins pad with NULLs, where an equality or a projection no longer holds.
    fn add(&mut self, plan: &Plan) {
        let below = match plan {
            Plan::Scan(scan) => {
                let keys = scan.columns.iter().filter(|(id, _)| self.unique.contains(*id));
                self.rules.extend(keys.map(|(id, _)| (vec![*id], plan.output())));
                Vec::new()
            }
            Plan::Project { input, columns } => {
                self.add_definitions(columns);
                vec![input]
            }
            Plan::Aggregate { keys, .. } => {
                self.rules.push((keys.iter().map(|(id, _)| *id).collect(), plan.output()));
                Vec::new()
            }
            Plan::Filter { input, predicate } => {
                predicate.conjuncts().into_iter().for_each(|conjunct| self.add_equality(conjunct));
                vec![input]
            }
            Plan::Join(join) => {
                if join.kind == JoinKind::Inner {
                    conjuncts_of(join).into_iter().for_each(|conjunct| self.add_equality(conjunct));
                }
                let (left, right) = sides_open_to_filters(join.kind);
                left.then_some(&join.left).into_iter().chain(right.then_some(&join.right)).collect()
            }
            _ => Vec::new(),
        };
        below.into_iter().for_each(|input| recurse(|| self.add(input)));
    }

    fn add_definitions(&mut self, definitions: &[(ColumnId, Expr)]) {
        for (id, expr) in definitions.iter().filter(|(_, expr)| expr.is_deterministic()) {
            self.rules.push((expr.columns().collect(), vec![*id]));
            self.rules.extend(expr.as_column().map(|source| (vec![*id], vec![source])));
        }
    }

    fn add_equality(&mut self, conjunct: &Expr) {
        if let ExprKind::Compare(Comparison::Equal, a, b) = &conjunct.kind
            && !a.data_type.is_floating()
            && conjunct.is_deterministic()
        {
            for (settled, by) in [(a, b), (b, a)] {
                self.rules.extend(settled.as_column().map(|id| (by.columns().collect(), vec![id])));
            }
        }
    }

    /// The columns on which rows agree when they agree on `keys`.
    fn settled_by<'a>(&self, keys: impl Iterator<Item = &'a Expr>) -> ColumnSet {
        let mut settled: ColumnSet = keys.filter_map(Expr::as_column).collect();
        let mut pending: Vec<_> = self.rules.iter().collect();
        loop {
            let count = pending.len();
            pending.retain(|(from, to)| {
                let applies = from.iter().all(|id| settled.contains(*id));
                to.iter().filter(|_| applies).for_each(|id| settled.insert(*id));
                !applies
            });
            if pending.len() == count {
                return settled;
            }
        }
    }
}
