//! The aggregate calls that rewrites make, and what they need to know of others.

use skep_functions::{AggregateIntrinsic, Argument, Environment, resolve_aggregate};
use skep_plan::{AggregateCall, ColumnId, Columns, Comparison, Expr, ExprKind};
use skep_types::{DataType, DecimalType, Result, Value};

pub type Aggregates = Vec<(ColumnId, AggregateCall)>;

/// Adds the call `name(argument)`, and returns a reference to its result.
pub(crate) fn add_call(
    aggregates: &mut Aggregates,
    name: &str,
    argument: Expr,
    filter: Option<Expr>,
    columns: &mut Columns,
) -> Result<Expr> {
    let resolved = resolve_aggregate(name, &[Argument::of(argument.data_type.clone())], &Environment::default())?;
    let name = match argument.as_column() {
        Some(id) => columns[id].name.clone(),
        None => name.into(),
    };
    let id = columns.add(name, resolved.data_type);
    let arguments = vec![argument.cast(&resolved.argument_types[0])];
    aggregates.push((id, AggregateCall { function: resolved.function, arguments, distinct: false, filter }));
    Ok(columns.reference(id))
}

/// The function that combines this call's results for parts of a group into its result for the whole.
pub fn combiner(call: &AggregateCall) -> Option<&'static str> {
    Some(match call.function.intrinsic().filter(|_| !call.distinct)? {
        // Telling a part that has overflowed from one with no values reads the argument twice.
        AggregateIntrinsic::Sum if is_random_decimal(call) => return None,
        AggregateIntrinsic::Count | AggregateIntrinsic::Sum => "sum",
        AggregateIntrinsic::Min => "min",
        AggregateIntrinsic::Max => "max",
        AggregateIntrinsic::AnyValue => "any_value",
    })
}

fn is_random_decimal(call: &AggregateCall) -> bool {
    matches!(call.arguments[0].data_type, DataType::Decimal(_))
        && !call.expressions().into_iter().all(Expr::is_deterministic)
}

/// Adds calls that compute `call`, whose result is the column `id`, for parts of a group and then for the whole.
/// Returns the result. `filter` picks the parts that count.
pub fn split_call(
    (id, call): (ColumnId, AggregateCall),
    parts: &mut Aggregates,
    wholes: &mut Aggregates,
    filter: Option<Expr>,
    columns: &mut Columns,
) -> Result<Expr> {
    let part = columns.add_like(id);
    let mut whole = add_combining_call(wholes, &call, part, filter, columns)?;
    let data_type = whole.data_type.clone();
    // A sum that overflows is NULL, and so must the whole be. Summing the parts alone would pass over that one.
    if call.function.intrinsic() == Some(AggregateIntrinsic::Sum)
        && matches!(data_type, DataType::Decimal(decimal) if decimal.precision == DecimalType::MAX_PRECISION)
        && combiner(&call).is_some()
    {
        let count = add_call(parts, "count", call.arguments[0].clone(), call.filter.clone(), columns)?;
        let lost = add_call(wholes, "max", count, Some(columns.reference(part).null_test()), columns)?;
        let overflowed = Expr::compare(Comparison::Greater, lost, Expr::literal(Value::Int(0), DataType::BigInt));
        whole =
            Expr::new(ExprKind::Case(vec![(overflowed, Expr::null(data_type.clone()))], Box::new(whole)), data_type);
    }
    parts.push((part, call));
    Ok(whole)
}

/// Adds the call that combines the results of `call` in the column `part`, and returns the result for the whole.
/// A call that has no combiner must have been given each group in one part.
pub(crate) fn add_combining_call(
    aggregates: &mut Aggregates,
    call: &AggregateCall,
    part: ColumnId,
    filter: Option<Expr>,
    columns: &mut Columns,
) -> Result<Expr> {
    let whole = add_call(aggregates, combiner(call).unwrap_or("any_value"), columns.reference(part), filter, columns)?;
    or_result_of_no_rows(whole.cast(&columns[part].data_type), call)
}

/// Whether repeating a row leaves the result as it is.
pub(crate) fn ignores_repeats(call: &AggregateCall) -> bool {
    use AggregateIntrinsic::{AnyValue, Max, Min};
    matches!(call.function.intrinsic(), Some(Min | Max | AnyValue))
}

/// `result`, but where that is NULL for want of a group, what `call` gives for no rows: 0 for a count.
pub(crate) fn or_result_of_no_rows(result: Expr, call: &AggregateCall) -> Result<Expr> {
    let data_type = result.data_type.clone();
    let value = call.of_no_rows(&data_type, &Environment::default())?;
    if value.is_null() {
        return Ok(result);
    }
    Ok(Expr::new(ExprKind::Coalesce(vec![result, Expr::literal(value, data_type.clone())]), data_type))
}
