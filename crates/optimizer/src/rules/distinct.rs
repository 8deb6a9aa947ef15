//! DISTINCT aggregates as two levels of grouping: the first drops repeats, and the second aggregates what is left.

use skep_plan::{AggregateCall, ColumnId, Columns, Expr, Plan, recurse};
use skep_types::{DataType, Result, Value};

use crate::aggregate_calls::{Aggregates, combiner, ignores_repeats, split_call};
use crate::copy::pass_through;
use crate::rewriter::State;

/// With one list of DISTINCT arguments, and other aggregates that can be computed in parts, the first level groups
/// by the keys and those arguments. Otherwise each row is first repeated, once for each list and once for the others.
pub(crate) fn split_distinct_aggregates(plan: &mut Plan, state: &mut State) -> Result<()> {
    for input in plan.inputs_mut() {
        recurse(|| split_distinct_aggregates(input, state))?;
    }
    let Plan::Aggregate { input, keys, aggregates } = plan else { return Ok(()) };
    aggregates.iter_mut().for_each(|(_, call)| call.distinct &= !ignores_repeats(call));
    if aggregates.iter().any(|(_, call)| call.distinct) {
        *plan = two_levels(input.take(), std::mem::take(keys), std::mem::take(aggregates), &mut state.columns)?;
    }
    Ok(())
}

/// What a call's rows are told apart by. Constants stay in the call, which may need them as constants.
fn varying(call: &AggregateCall) -> Vec<Expr> {
    call.expressions().into_iter().filter(|expr| expr.as_literal().is_none()).cloned().collect()
}

fn two_levels(mut input: Plan, keys: Vec<(ColumnId, Expr)>, calls: Aggregates, columns: &mut Columns) -> Result<Plan> {
    let mut lists: Vec<Vec<Expr>> = Vec::new();
    for list in calls.iter().filter(|(_, call)| call.distinct).map(|(_, call)| varying(call)) {
        if !lists.contains(&list) {
            lists.push(list);
        }
    }
    let mut carrier = |expr: &Expr| match expr.as_column() {
        Some(id) => columns.add_like(id),
        None => columns.add("distinct", expr.data_type.clone()),
    };
    let carriers: Vec<Vec<ColumnId>> = lists.iter().map(|list| list.iter().map(&mut carrier).collect()).collect();
    let mut plain = calls.iter().map(|(_, call)| call).filter(|call| !call.distinct).peekable();
    let has_plain = plain.peek().is_some();

    let key_ids: Vec<_> = keys.iter().map(|(id, _)| *id).collect();
    let mut lower_keys = keys;
    let copy = if lists.len() == 1 && plain.all(|call| combiner(call).is_some()) {
        lower_keys.extend(carriers[0].iter().copied().zip(lists[0].iter().cloned()));
        None
    } else {
        let copy = columns.add("copy", DataType::Int);
        let added: Vec<_> = carriers.iter().flatten().copied().chain([copy]).collect();
        lower_keys.extend(pass_through(added.iter().copied(), columns));
        let rows = (0..lists.len() + usize::from(has_plain)).map(|number| repeated_row(&lists, number)).collect();
        input = Plan::Expand { input: Box::new(input), columns: added, rows };
        Some(columns.reference(copy))
    };
    let is_copy = |number| copy.clone().map(|copy| Expr::equal(copy, copy_number(number)));
    let narrowed = |filter: Option<Expr>, number| {
        Some(Expr::and(is_copy(number).into_iter().chain(filter))).filter(|filter| !filter.is_true())
    };

    let (mut lower, mut upper) = (Aggregates::new(), Aggregates::new());
    let mut results = pass_through(key_ids.iter().copied(), columns);
    for (id, mut call) in calls {
        if let Some(number) = lists.iter().position(|list| call.distinct && *list == varying(&call)) {
            let arguments = call.expressions_mut().into_iter().filter(|expr| expr.as_literal().is_none());
            arguments.zip(&carriers[number]).for_each(|(argument, carrier)| *argument = columns.reference(*carrier));
            upper.push((id, AggregateCall { distinct: false, filter: narrowed(call.filter, number), ..call }));
            results.push((id, columns.reference(id)));
        } else {
            call.filter = narrowed(call.filter, lists.len());
            results.push((id, split_call((id, call), &mut lower, &mut upper, is_copy(lists.len()), columns)?));
        }
    }
    if lower_keys.is_empty() {
        // Only constants are DISTINCT. A key keeps the first level from making a row out of none.
        lower_keys.push((columns.add("distinct", DataType::Boolean), Expr::boolean(true)));
    }
    let lower = Plan::Aggregate { input: Box::new(input), keys: lower_keys, aggregates: lower };
    let upper = Plan::Aggregate { input: Box::new(lower), keys: pass_through(key_ids, columns), aggregates: upper };
    Ok(upper.project(results))
}

/// One list's arguments, NULL for all the others, and the list's number.
fn repeated_row(lists: &[Vec<Expr>], number: usize) -> Vec<Expr> {
    let arguments = lists.iter().enumerate().flat_map(|(position, list)| {
        list.iter().map(move |expr| if position == number { expr.clone() } else { Expr::null(expr.data_type.clone()) })
    });
    arguments.chain([copy_number(number)]).collect()
}

fn copy_number(number: usize) -> Expr {
    Expr::literal(Value::Int(number as i128), DataType::Int)
}
