//! Rewrites a query's plan into a cheaper one that gives the same rows.
//!
//! - `passes`: the order of the rewrites, as one list. Start here.
//! - `rewriter`: runs that list, with the switches, the trace and the verifier.
//! - `rules`: the small named rewrites.
//! - `unnest`: subqueries to joins.
//! - `estimate`: how many rows an operator gives, and what it costs.
//! - `join_order`: the cheapest tree for a set of joins.
//! - `views`: answering from materialized views.
//! - `properties`: what is certain of a plan or an expression.

mod aggregate_calls;
mod column_set;
mod context;
mod copy;
mod estimate;
mod explain;
mod join_order;
mod passes;
mod properties;
mod rewriter;
mod rules;
mod unnest;
mod views;

use skep_plan::Query;
use skep_types::{Result, Settings};

pub use context::{ColumnStatistics, Context, Statistics};
pub use explain::{Rewrite, estimates, explain, rows_text};
pub use rewriter::rules_named;
pub use views::{View, use_views};

/// The result has no subqueries and no DISTINCT aggregates, even with every rule switched off.
pub fn optimize(query: Query, context: &dyn Context, settings: &Settings) -> Result<Query> {
    rewriter::run(passes::ALL, query, context, settings, None)
}

/// As [`optimize`], with each rewrite that was made, in order.
pub fn optimize_traced(query: Query, context: &dyn Context, settings: &Settings) -> Result<(Query, Vec<Rewrite>)> {
    let mut trace = Vec::new();
    Ok((rewriter::run(passes::ALL, query, context, settings, Some(&mut trace))?, trace))
}
