//! Second copies of plans and columns, with ids of their own.

use foldhash::HashMap;
use skep_plan::{ColumnId, Columns, Expr, Plan};

/// From a column of the original to its counterpart.
pub(crate) type Renaming = HashMap<ColumnId, ColumnId>;

/// Gives a new id to each column that `plan` defines.
pub(crate) fn renumber(plan: &mut Plan, columns: &mut Columns) -> Renaming {
    let mut renaming = Renaming::default();
    plan.visit(&mut |plan| renaming.extend(plan.defined().into_iter().map(|id| (id, columns.add_like(id)))));
    plan.rename_columns(&mut |id| renaming.get(&id).copied().unwrap_or(id));
    renaming
}

/// Projection entries that keep these columns as they are.
pub(crate) fn pass_through(ids: impl IntoIterator<Item = ColumnId>, columns: &Columns) -> Vec<(ColumnId, Expr)> {
    ids.into_iter().map(|id| (id, columns.reference(id))).collect()
}

/// Adds a computed column to the plan's output, and returns a reference to it.
pub(crate) fn add_column(plan: &mut Plan, name: &str, expr: Expr, columns: &mut Columns) -> Expr {
    let id = columns.add(name, expr.data_type.clone());
    let mut entries = pass_through(plan.output(), columns);
    entries.push((id, expr));
    *plan = plan.take().project(entries);
    columns.reference(id)
}

/// Replaces the columns that `definitions` define with their expressions.
pub(crate) fn inline(expr: &mut Expr, definitions: &[(ColumnId, Expr)]) {
    expr.substitute(&|id| definitions.iter().find(|(defined, _)| *defined == id).map(|(_, expr)| expr.clone()));
}

/// Has a projection pass on the columns of its input that `readers` need.
pub(crate) fn expose<'a>(
    entries: &mut Vec<(ColumnId, Expr)>,
    input: &Plan,
    readers: impl IntoIterator<Item = &'a Expr>,
    columns: &Columns,
) {
    let given = input.output();
    for id in readers.into_iter().flat_map(Expr::columns).filter(|id| given.contains(id)) {
        if entries.iter().all(|(kept, _)| *kept != id) {
            entries.push((id, columns.reference(id)));
        }
    }
}
