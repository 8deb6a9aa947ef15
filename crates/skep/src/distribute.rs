//! DISTRIBUTE BY in a write: the keys that choose each row's file.
//!
//! A query's result is one stream, so the analyzer drops DISTRIBUTE BY. Here its keys are put in front
//! of SORT BY, which resolves them in the same way, and are then lifted out of the plan's sort.

use std::borrow::Cow;

use skep_plan::{ColumnId, Columns, Plan, Query};
use skep_storage::Distribution;
use skep_syntax::ast;
use skep_types::Settings;

/// How many of the query's first sort keys will choose the file.
fn key_count(query: &ast::Query, settings: &Settings) -> usize {
    let files = settings.number::<i64>("mapreduce.job.reduces").ok().flatten().unwrap_or(1);
    if files > 1 && query.order_by.is_empty() { query.distribute_by.len() + query.cluster_by.len() } else { 0 }
}

/// The query to analyze in place of the one written.
pub(crate) fn with_keys_sorted<'a>(query: &'a ast::Query, settings: &Settings) -> Cow<'a, ast::Query> {
    if query.distribute_by.is_empty() || key_count(query, settings) == 0 {
        return Cow::Borrowed(query);
    }
    let mut sorted = query.clone();
    let keys = sorted.distribute_by.drain(..).map(|expr| ast::OrderItem { expr, descending: false, nulls_first: None });
    sorted.sort_by.splice(..0, keys);
    Cow::Owned(sorted)
}

/// Adds the keys of `written` to the end of the result, which is that of [`with_keys_sorted`].
pub(crate) fn distribute(written: &ast::Query, query: &mut Query, settings: &Settings) -> Distribution {
    let count = key_count(written, settings);
    if count == 0 {
        return if written.order_by.is_empty() { Distribution::Any } else { Distribution::Together };
    }
    match lift_keys(&mut query.plan, &mut query.columns, count, written.distribute_by.len()) {
        Some(keys) => {
            query.output.extend(&keys);
            Distribution::By(keys.into_iter().map(|key| query.columns[key].data_type.clone()).collect())
        }
        None => Distribution::Together,
    }
}

/// Makes columns of the first `count` keys of the plan's sort, and takes the first `unsorted` out of it.
fn lift_keys(plan: &mut Plan, columns: &mut Columns, count: usize, unsorted: usize) -> Option<Vec<ColumnId>> {
    match plan {
        Plan::With { body: input, .. } | Plan::Filter { input, .. } | Plan::Limit { input, .. } => {
            lift_keys(input, columns, count, unsorted)
        }
        Plan::Project { input, columns: projected } => {
            let keys = lift_keys(input, columns, count, unsorted)?;
            projected.extend(keys.iter().map(|&key| (key, columns.reference(key))));
            Some(keys)
        }
        Plan::Sort { input, keys, limit } if keys.len() >= count => {
            let mut projected: Vec<_> = input.output().into_iter().map(|id| (id, columns.reference(id))).collect();
            let lifted: Vec<_> =
                keys[..count].iter().map(|key| columns.add("file_key", key.expr.data_type.clone())).collect();
            projected.extend(lifted.iter().zip(&*keys).map(|(&id, key)| (id, key.expr.clone())));
            **input = input.take().project(projected);
            keys.drain(..unsorted);
            if keys.is_empty() {
                *plan = Plan::Limit { input: Box::new(input.take()), offset: 0, count: *limit };
            }
            Some(lifted)
        }
        _ => None,
    }
}
