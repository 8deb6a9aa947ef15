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
//! - `aggregate_calls`, `column_set`, `copy`: what rewrites share.
//! - `context`, `explain`: what it asks of later stages, and its work as text.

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

pub use aggregate_calls::{Aggregates, combiner, split_call};
pub use context::{Bucketing, ColumnStatistics, Context, Statistics};
pub use explain::{Rewrite, estimates, explain, rows_text};
pub use passes::rule_names;
pub use rewriter::rules_named;
pub use views::{View, use_views};

/// The result has no subqueries and no DISTINCT aggregates, even with every rule switched off.
/// Each rewrite that is made is added to `trace`.
pub fn optimize(
    query: Query,
    context: &dyn Context,
    settings: &Settings,
    trace: Option<&mut Vec<Rewrite>>,
) -> Result<Query> {
    rewriter::run(passes::ALL, query, context, settings, trace)
}
