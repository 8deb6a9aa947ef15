//! Computes a block of the query from a view's stored columns, and the tables that the view lacks.

use skep_plan::{AggregateCall, ColumnId, Columns, Expr, JoinKind, Plan, Scan, recurse};

use super::Refusal;
use super::block::{Block, Grouping};
use super::implication::Guarantees;
use crate::aggregate_calls::{Aggregates, add_combining_call, combiner, ignores_repeats};
use crate::column_set::ColumnSet;
use crate::copy::{Renaming, inline};

/// `pairing` gives the query's scan for each of the view's. `stored` reads the view's results, in their order.
pub(super) fn answer(
    query: &Block,
    view: &Block,
    pairing: &[usize],
    stored: Scan,
    columns: &mut Columns,
) -> Result<Plan, Refusal> {
    if view.grouping.is_some() && query.grouping.is_none() {
        return Err(Refusal::Grouped);
    }
    let view = over_query_columns(view, query, pairing, columns);
    let wanted = Guarantees::of(&query.conditions);
    if !view.conditions.iter().all(|condition| wanted.imply(condition)) {
        return Err(Refusal::Rows);
    }

    let guarantees = Guarantees::of(&view.conditions);
    let holding = |((_, expr), (id, _)): ((_, Expr), &(ColumnId, _))| {
        (guarantees.canonical(&expr), columns.reference(*id).cast(&expr.data_type))
    };
    let held = view.results_over_keys().into_iter().zip(&stored.columns).map(holding).collect();
    let others = query.scans.iter().enumerate().filter(|(position, _)| !pairing.contains(position));
    let others: Vec<_> = others.map(|(_, scan)| Plan::Scan(scan.clone())).collect();
    let source = Source { held, guarantees, others: others.iter().flat_map(Plan::output).collect() };

    let residual = query.conditions.iter().filter(|condition| !source.guarantees.imply(condition));
    let residual = residual.map(|condition| source.express(condition)).collect::<Result<Vec<_>, _>>()?;
    let is_alone = others.is_empty();
    let input = others.into_iter().fold(Plan::Scan(stored), |joined, other| joined.join(JoinKind::Inner, other, None));
    let is_whole = is_alone && residual.is_empty();
    let input = input.filter(Expr::and(residual));

    let Some(grouping) = &query.grouping else { return Ok(input.project(source.express_all(&query.results)?)) };
    let mut results = query.results.clone();
    let aggregates = match &view.grouping {
        None => grouping
            .aggregates
            .iter()
            .map(|(id, call)| Ok((*id, source.express_call(call)?)))
            .collect::<Result<_, _>>()?,
        Some(stored) => {
            // With no keys, the view has a row even when its tables have none.
            if stored.keys.is_empty() && !(is_whole && grouping.keys.is_empty()) {
                return Err(Refusal::Grouped);
            }
            if is_alone && let Some(results) = source.same_groups(query, grouping, stored, columns) {
                return Ok(input.project(results));
            }
            source.rolled_up(grouping, stored, &mut results, columns)?
        }
    };
    let keys = source
        .express_all(&grouping.keys)
        .map_err(|lack| if view.grouping.is_some() { Refusal::Grouped } else { lack })?;
    Ok(Plan::Aggregate { input: Box::new(input), keys, aggregates }.project(results))
}

/// The view's block, reading the query's columns where the query reads them too.
fn over_query_columns(view: &Block, query: &Block, pairing: &[usize], columns: &Columns) -> Block {
    let mut counterparts = Renaming::default();
    for (scan, paired) in view.scans.iter().zip(pairing) {
        for (id, field) in &scan.columns {
            let same = query.scans[*paired].columns.iter().find(|(_, other)| other == field);
            counterparts.extend(same.map(|(other, _)| (*id, *other)));
        }
    }
    let mut view = view.clone();
    for expr in view.over_scans() {
        expr.substitute(&|id| counterparts.get(&id).map(|other| columns.reference(*other)));
    }
    view
}

/// What can be read once the view has replaced its tables.
struct Source {
    /// Canonical expressions, each with the stored column that holds it.
    held: Vec<(Expr, Expr)>,
    guarantees: Guarantees,
    /// The columns of the query's other tables.
    others: ColumnSet,
}

impl Source {
    fn express(&self, expr: &Expr) -> Result<Expr, Refusal> {
        let mut expr = self.guarantees.canonical(expr);
        self.restate(&mut expr).map(|()| expr)
    }

    fn restate(&self, expr: &mut Expr) -> Result<(), Refusal> {
        if self.others.covers(expr) {
            return Ok(());
        }
        match self.held.iter().find(|(held, _)| held == expr) {
            Some((_, column)) => *expr = column.clone(),
            None if expr.as_column().is_some() => return Err(Refusal::Columns),
            None => expr.children_mut().into_iter().try_for_each(|child| recurse(|| self.restate(child)))?,
        }
        Ok(())
    }

    fn express_all(&self, definitions: &[(ColumnId, Expr)]) -> Result<Vec<(ColumnId, Expr)>, Refusal> {
        definitions.iter().map(|(id, expr)| Ok((*id, self.express(expr)?))).collect()
    }

    fn express_call(&self, call: &AggregateCall) -> Result<AggregateCall, Refusal> {
        let mut call = call.clone();
        for expr in call.expressions_mut() {
            *expr = self.express(expr)?;
        }
        Ok(call)
    }

    /// The view's aggregate that is the same as `call`.
    fn counterpart(&self, call: &AggregateCall, stored: &Grouping, columns: &Columns) -> Option<Expr> {
        let canonical = |call: &AggregateCall| {
            let mut call = call.clone();
            call.expressions_mut().into_iter().for_each(|expr| *expr = self.guarantees.canonical(expr));
            call
        };
        let wanted = canonical(call);
        stored.aggregates.iter().find(|(_, other)| canonical(other) == wanted).map(|(id, _)| columns.reference(*id))
    }

    /// The query's results, if each of its groups is one of the view's. Any aggregate can then be read as it is stored.
    fn same_groups(
        &self,
        query: &Block,
        grouping: &Grouping,
        stored: &Grouping,
        columns: &Columns,
    ) -> Option<Vec<(ColumnId, Expr)>> {
        let keys: Vec<_> = grouping.keys.iter().map(|(_, key)| self.guarantees.canonical(key)).collect();
        let is_key = |(_, key): &(ColumnId, Expr)| keys.contains(&self.guarantees.canonical(key));
        if !stored.keys.iter().all(is_key) || keys.is_empty() != stored.keys.is_empty() {
            return None;
        }
        // A key that the view cannot compute would split its groups.
        self.express_all(&grouping.keys).ok()?;
        let aggregates =
            grouping.aggregates.iter().map(|(id, call)| Some((*id, self.counterpart(call, stored, columns)?)));
        let aggregates = aggregates.collect::<Option<Vec<_>>>()?;
        let mut results = query.results_over_keys();
        results.iter_mut().for_each(|(_, result)| inline(result, &aggregates));
        self.express_all(&results).ok()
    }

    /// Aggregates of the view's rows that stand for the query's, which `results` are changed to read.
    fn rolled_up(
        &self,
        grouping: &Grouping,
        stored: &Grouping,
        results: &mut [(ColumnId, Expr)],
        columns: &mut Columns,
    ) -> Result<Aggregates, Refusal> {
        let (mut aggregates, mut wholes) = (Aggregates::new(), Vec::new());
        for (id, call) in &grouping.aggregates {
            let part = self.counterpart(call, stored, columns).and_then(|part| self.express(&part).ok()?.as_column());
            match part.filter(|_| combiner(call).is_some()) {
                Some(part) => {
                    let whole = add_combining_call(&mut aggregates, call, part, None, columns);
                    wholes.push((*id, whole.map_err(|_| Refusal::Aggregates)?));
                }
                // Of the view's keys, whose values it has, though not how often each came.
                None if call.distinct || ignores_repeats(call) => {
                    aggregates.push((*id, self.express_call(call).map_err(|_| Refusal::Aggregates)?));
                }
                None => return Err(Refusal::Aggregates),
            }
        }
        results.iter_mut().for_each(|(_, result)| inline(result, &wholes));
        Ok(aggregates)
    }
}
