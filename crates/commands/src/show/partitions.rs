//! SHOW PARTITIONS.

use itertools::Itertools;
use skep_catalog::Table;
use skep_syntax::ast::{Comparison, Expr, ExprKind, Literal, OrderItem, TableOrPartition};
use skep_types::{Error, Result, Span};

use crate::context::{Context, refuse};
use crate::partition::Spec;
use crate::sql;

pub fn names(
    context: &Context,
    target: &TableOrPartition,
    filter: Option<&Expr>,
    order_by: &[OrderItem],
) -> Result<Vec<String>> {
    let table = context.existing_table(&target.name)?;
    if !table.is_partitioned() {
        return refuse(10241, format!("Table {} is not a partitioned table", table.name));
    }
    let mut chosen = Spec::new(context, &table, target.partition.as_ref())?.partition_values()?;
    if filter.is_some() || !order_by.is_empty() {
        let positions =
            context.run(&query(context, &table, &chosen, filter, order_by)?)?.into_iter().flatten().flatten();
        chosen = positions.filter_map(|position| chosen.get(position.parse::<usize>().ok()?).cloned()).collect();
    }
    Ok(chosen.iter().map(|values| table.partition_name(values)).collect())
}

/// A query over the partitions' values that gives the positions of those to show, in order.
fn query(
    context: &Context,
    table: &Table,
    partitions: &[Vec<String>],
    filter: Option<&Expr>,
    order_by: &[OrderItem],
) -> Result<String> {
    const POSITION: &str = "partition__position";
    let keys = &table.partition_keys;
    let cell = |value: &String| if value == context.default_partition() { "NULL".to_owned() } else { sql::text(value) };
    let rows = partitions
        .iter()
        .enumerate()
        .map(|(position, values)| format!("({position}, {})", values.iter().map(cell).join(", ")));
    // A last row that is never shown gives the columns their type, and keeps the list from being empty.
    let rows = rows.chain([format!("(-1{})", ", ''".repeat(keys.len()))]).join(", ");
    let typed =
        keys.iter().map(|key| format!("CAST({0} AS {1}) AS {0}", sql::name(&key.name), key.data_type)).join(", ");
    let condition = match filter {
        Some(filter) => sql::splice(context.text, filter.span, null_tests(context, filter)?),
        None => "TRUE".to_owned(),
    };
    let order = order_by.iter().map(|item| {
        let nulls = item.nulls_first.map_or("", |first| if first { " NULLS FIRST" } else { " NULLS LAST" });
        format!("{}{}{nulls}", context.source(item.expr.span), if item.descending { " DESC" } else { "" })
    });
    let (order, names, alias) =
        (order.chain([POSITION.to_owned()]).join(", "), sql::columns(keys), sql::name(&table.name.table));
    Ok(format!(
        "SELECT {POSITION} FROM (SELECT {POSITION}, {typed} FROM (VALUES {rows}) AS v ({POSITION}, {names})) {alias} \
         WHERE ({condition}) ORDER BY {order}"
    ))
}

/// Finds comparisons with the default partition's name, which are tests for NULL.
fn null_tests(context: &Context, condition: &Expr) -> Result<Vec<(Span, String)>> {
    let is_default = |side: &Expr| matches!(&side.kind, ExprKind::Literal(Literal::String(text)) if text == context.default_partition());
    match &condition.kind {
        ExprKind::Compare { operator, left, right } if is_default(left) || is_default(right) => {
            let test = match operator {
                Comparison::Equal => "IS NULL",
                Comparison::NotEqual => "IS NOT NULL",
                _ => {
                    return Err(
                        Error::semantic("the default partition compares with = and != alone").at(condition.span)
                    );
                }
            };
            let other = if is_default(left) { right } else { left };
            Ok(vec![(condition.span, format!("({} {test})", context.source(other.span)))])
        }
        _ => condition.children().into_iter().map(|child| null_tests(context, child)).flatten_ok().collect(),
    }
}
