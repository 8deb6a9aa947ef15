//! Aggregates: in place if each group's rows are together, else in a partial and a final step, else after a shuffle.

use itertools::Itertools;
use skep_functions::{Argument, Step};
use skep_optimizer::{Aggregates, combiner, split_call};
use skep_plan::{AggregateCall, ColumnId, Expr, Plan};
use skep_types::{DataType, Result};

use super::place::renamed;
use super::{Cutter, Fragment, Wants};

/// A guess at how many tasks see each group.
const TASKS_A_GROUP: f64 = 2.0;

type Keys = Vec<(ColumnId, Expr)>;

fn grouped(mut input: Fragment, keys: Keys, aggregates: Aggregates) -> Fragment {
    input.hashed_by = renamed(&input.hashed_by, &keys);
    input.then(|input| Plan::Aggregate { input, keys, aggregates })
}

impl Cutter<'_, '_> {
    pub(super) fn aggregate(
        &mut self,
        mut input: Fragment,
        mut keys: Keys,
        aggregates: Aggregates,
        groups: f64,
        wants: &Wants,
        below: &Wants,
    ) -> Result<Fragment> {
        if input.keeps_together(&keys.iter().filter_map(|(_, key)| key.as_column()).collect_vec()) {
            return Ok(grouped(input, keys, aggregates));
        }
        if aggregates.iter().all(|(id, call)| combiner(call).is_some() || self.has_summary(*id, call)) {
            return self.in_two_steps(input, keys, aggregates, groups, wants);
        }
        let input = if keys.is_empty() {
            self.collapse(input, below, "an aggregate with no keys has no partial form")?
        } else {
            let columns = self.materialize(&mut input, keys.iter_mut().map(|(_, key)| key));
            self.shuffle_by(input, below, &columns)?
        };
        Ok(grouped(input, keys, aggregates))
    }

    /// Whether the call's state is a few words, as a variance's is.
    fn has_summary(&self, id: ColumnId, call: &AggregateCall) -> bool {
        let argument = |it: &Expr| Argument { data_type: it.data_type.clone(), constant: it.as_literal().cloned() };
        let arguments = call.arguments.iter().map(argument).collect_vec();
        matches!(call.function.summary(&arguments, &self.columns[id].data_type, self.host.environment()), Ok(Some(_)))
    }

    fn in_two_steps(
        &mut self,
        input: Fragment,
        keys: Keys,
        aggregates: Aggregates,
        groups: f64,
        wants: &Wants,
    ) -> Result<Fragment> {
        let key_ids = keys.iter().map(|(id, _)| *id).collect_vec();
        let passed: Keys = key_ids.iter().map(|&id| (id, self.columns.reference(id))).collect();
        let (mut parts, mut wholes, mut results) = (Aggregates::new(), Aggregates::new(), passed.clone());
        for (id, call) in aggregates {
            if combiner(&call).is_none() {
                let state = self.columns.add("state", DataType::Binary);
                let types = call.arguments.iter().map(|argument| Expr::null(argument.data_type.clone()));
                let arguments = [self.columns.reference(state)].into_iter().chain(types).collect();
                let function = call.function.step(Step::Final);
                wholes.push((id, AggregateCall { function, arguments, distinct: false, filter: None }));
                parts.push((state, AggregateCall { function: call.function.step(Step::Partial), ..call }));
                results.push((id, self.columns.reference(id)));
                continue;
            }
            results.push((id, split_call((id, call), &mut parts, &mut wholes, None, &mut self.columns)?));
        }
        let wants = wants.with(key_ids.iter().copied().chain(parts.iter().map(|(id, _)| *id)));
        let rows = input.rows.min(groups * TASKS_A_GROUP);
        let partial = Fragment { rows, ..grouped(input, keys, parts) };
        let gathered = match key_ids.is_empty() {
            true => Some(self.gather(&partial, &wants)?),
            false => self.try_to_gather(&partial, &wants, self.allowance_for_work())?,
        };
        let input = match gathered {
            Some(exchange) => self.read(exchange),
            None => self.shuffle_by(partial, &wants, &key_ids)?,
        };
        Ok(grouped(input, passed, wholes).then(|input| input.project(results)))
    }
}
