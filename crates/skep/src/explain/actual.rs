//! The rows that each operator really gives, for EXPLAIN ANALYZE to set beside the estimates.
//!
//! Fused kernels keep no count between their steps, and join filters drop rows before the operator that
//! an estimate is for. So each part of the plan is run again on its own, and its rows are counted.

use skep_column::datum_at;
use skep_functions::resolve_aggregate;
use skep_plan::{AggregateCall, Plan, Query, SharedId, recurse};
use skep_types::{Arena, Result};

use crate::execution::Planned;

/// Each operator's rows, parents first. Below a LIMIT, where the query may never have made them all, there are none.
pub(super) fn actual_rows(planned: &Planned) -> Result<Vec<Option<u64>>> {
    let mut counter = Counter { planned, definitions: Vec::new(), rows: Vec::new() };
    counter.visit(&planned.query.plan, false)?;
    Ok(counter.rows)
}

struct Counter<'a> {
    planned: &'a Planned,
    /// The shared plans that are in sight, outermost first.
    definitions: Vec<(SharedId, &'a Plan)>,
    rows: Vec<Option<u64>>,
}

impl<'a> Counter<'a> {
    fn visit(&mut self, plan: &'a Plan, is_cut_short: bool) -> Result<Option<u64>> {
        let position = self.rows.len();
        self.rows.push(None);
        let inputs_are_cut_short = match plan {
            Plan::Limit { count: Some(_), .. } => true,
            Plan::Aggregate { .. } | Plan::Sort { .. } | Plan::Window { .. } => false,
            _ => is_cut_short,
        };
        let (mut last_input, in_sight) = (None, self.definitions.len());
        for input in plan.inputs() {
            last_input = recurse(|| self.visit(input, inputs_are_cut_short))?;
            if let Plan::With { id, definition, .. } = plan {
                self.definitions.push((*id, definition));
            }
        }
        self.definitions.truncate(in_sight);
        self.rows[position] = match plan {
            Plan::Project { .. } | Plan::Window { .. } | Plan::With { .. } | Plan::Sort { limit: None, .. } => {
                last_input
            }
            _ if inputs_are_cut_short && !matches!(plan, Plan::Limit { .. }) => None,
            _ => Some(self.count(plan)?),
        };
        Ok(self.rows[position])
    }

    fn count(&self, plan: &Plan) -> Result<u64> {
        let Planned { query, scans, .. } = self.planned;
        let resolved = resolve_aggregate("count", &[], &scans.environment)?;
        let mut columns = query.columns.clone();
        let count = columns.add("rows", resolved.data_type);
        let call = AggregateCall { function: resolved.function, arguments: Vec::new(), distinct: false, filter: None };
        let mut plan =
            Plan::Aggregate { input: Box::new(plan.clone()), keys: Vec::new(), aggregates: vec![(count, call)] };
        for &(id, definition) in self.definitions.iter().rev() {
            if plan.walk().any(|plan| matches!(plan, Plan::Shared { id: read, .. } if *read == id)) {
                plan = Plan::With { id, definition: Box::new(definition.clone()), body: Box::new(plan) };
            }
        }
        let mut rows = 0;
        scans.engine().execute(&Query { plan, output: vec![count], columns }, &mut |batch| {
            let arena = Arena::new();
            rows +=
                (0..batch.num_rows()).map(|row| datum_at(batch.column(0), row, &arena).as_int() as u64).sum::<u64>();
            Ok(())
        })?;
        Ok(rows)
    }
}
