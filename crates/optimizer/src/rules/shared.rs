//! Results that a query reads more than once. Unnesting has put all their definitions at the top of the plan.

use skep_plan::{Columns, Expr, Plan, SharedId, recurse};
use skep_types::Result;

use super::{add_filter, drop_repeats};
use crate::copy::renumber;
use crate::properties::is_repeatable;
use crate::rewriter::State;

/// Copies stop at this many operators, so that definitions which read each other cannot blow the plan up.
const MOST_COPIED_OPERATORS: usize = 200;

/// Puts a definition in place of its readers when there is one, or when computing it costs about what storing it does:
/// it streams, so each copy gains from the filters and joins around it.
///
/// Not when two runs might give different rows.
pub(crate) fn inline_shared(plan: &mut Plan, state: &mut State) -> Result<()> {
    let Plan::With { id, definition, body } = plan else { return Ok(()) };
    recurse(|| inline_shared(body, state))?;
    let readers = body.walk().filter(|plan| reads(plan, *id)).count();
    let streams = |plan: &Plan| !matches!(plan, Plan::Aggregate { .. } | Plan::Window { .. } | Plan::Sort { .. });
    let cheap = || definition.walk().all(streams) && definition.walk().count() * readers <= MOST_COPIED_OPERATORS;
    if readers <= 1 || cheap() && is_repeatable(definition) {
        replace_readers(body, *id, definition, &mut state.columns);
        *plan = body.take();
    }
    Ok(())
}

fn reads(plan: &Plan, shared: SharedId) -> bool {
    matches!(plan, Plan::Shared { id, .. } if *id == shared)
}

/// Puts a copy of `definition` in place of each operator that reads it.
pub(crate) fn replace_readers(body: &mut Plan, shared: SharedId, definition: &Plan, names: &mut Columns) {
    body.visit_mut(&mut |plan| {
        if let Plan::Shared { id, columns } = plan
            && *id == shared
        {
            let mut copy = definition.clone();
            let renaming = renumber(&mut copy, names);
            *plan = copy.project(columns.iter().map(|(id, source)| (*id, names.reference(renaming[source]))).collect());
        }
    });
}

/// When every reader filters a shared result, stores only the rows that some reader wants.
pub(crate) fn filter_into_shared(plan: &mut Plan, state: &mut State) -> Result<()> {
    let Plan::With { id, definition, body } = plan else { return Ok(()) };
    recurse(|| filter_into_shared(body, state))?;
    let mut wanted: Vec<Vec<Expr>> = Vec::new();
    for plan in body.walk() {
        if let Plan::Filter { input, predicate } = plan
            && let Plan::Shared { columns, .. } = &**input
            && reads(input, *id)
        {
            let mut predicate = predicate.clone();
            let source = |read| columns.iter().find(|(id, _)| *id == read).map(|(_, source)| *source);
            predicate.substitute(&|read| Some(state.columns.reference(source(read)?)));
            wanted.push(predicate.into_conjuncts().into_iter().filter(Expr::is_deterministic).collect());
        }
    }
    if wanted.is_empty() || wanted.len() < body.walk().filter(|plan| reads(plan, *id)).count() {
        return Ok(());
    }
    // One condition for each column moves further down than one for all.
    let on_column = |id| {
        let alone = |conjunct: &&Expr| conjunct.columns().all(|read| read == id);
        let mut choices: Vec<_> = wanted.iter().map(|reader| Expr::and(reader.iter().filter(alone).cloned())).collect();
        drop_repeats(&mut choices);
        (!choices.iter().any(Expr::is_true)).then(|| Expr::or(choices))
    };
    let conjuncts = definition.output().into_iter().filter_map(on_column).collect();
    add_filter(definition, conjuncts);
    Ok(())
}
