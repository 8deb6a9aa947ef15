//! Plans and expressions as text for people, in the query's own names.

mod expr;
mod operator;

use std::collections::HashMap;
use std::fmt;

use crate::{ColumnId, Columns, Plan, Query, recurse};

/// Remarks start in this column, unless the line is longer.
const REMARK_COLUMN: usize = 72;

/// What to show beside an operator.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// At the right of the operator's line, such as `rows≈9,800`.
    pub remark: String,
    /// Lines below it.
    pub details: Vec<String>,
}

pub struct Printer<'a> {
    columns: &'a Columns,
    /// The columns whose name an earlier column has, with the number that tells them apart.
    numbers: HashMap<ColumnId, usize>,
}

impl<'a> Printer<'a> {
    /// Prints bare names, even where two columns have the same.
    pub fn new(columns: &'a Columns) -> Self {
        Self { columns, numbers: HashMap::new() }
    }

    /// Prints the second column of `plan` that is named `a` as `a#2`.
    pub fn for_plan(columns: &'a Columns, plan: &Plan) -> Self {
        Self::for_plans(columns, &[plan])
    }

    /// Gives a column the same name in each of `plans`.
    pub fn for_plans(columns: &'a Columns, plans: &[&Plan]) -> Self {
        let mut defined = Vec::new();
        plans.iter().for_each(|plan| plan.visit(&mut |plan| defined.extend(plan.defined())));
        defined.sort();
        defined.dedup();
        let mut counts: HashMap<&str, usize> = HashMap::new();
        let numbers = defined.into_iter().filter_map(|id| {
            let count = counts.entry(&columns[id].name).or_default();
            *count += 1;
            (*count > 1).then_some((id, *count))
        });
        Self { columns, numbers: numbers.collect() }
    }

    pub fn column(&self, id: ColumnId) -> String {
        let name = &self.columns[id].name;
        self.numbers.get(&id).map_or_else(|| name.clone(), |number| format!("{name}#{number}"))
    }

    /// The plan as a tree, one operator a line.
    pub fn plan(&self, plan: &Plan) -> String {
        self.annotated(plan, &mut |_| Notes::default())
    }

    /// As [`Printer::plan`], with notes. `notes` sees the operators in printing order.
    pub fn annotated(&self, plan: &Plan, notes: &mut dyn FnMut(&Plan) -> Notes) -> String {
        let mut text = String::new();
        self.tree(plan, "", "", notes, &mut text);
        text
    }

    fn tree(&self, plan: &Plan, branch: &str, indent: &str, notes: &mut dyn FnMut(&Plan) -> Notes, text: &mut String) {
        let Notes { remark, details } = notes(plan);
        let line = format!("{branch}{}", self.operator(plan));
        *text += &if remark.is_empty() { format!("{line}\n") } else { format!("{line:REMARK_COLUMN$}  {remark}\n") };

        let inputs = plan.inputs().into_iter().map(|input| ("", input));
        let children: Vec<_> = inputs.chain(plan.subqueries().into_iter().map(|it| ("subquery: ", &it.plan))).collect();
        for detail in self.details(plan).into_iter().chain(details) {
            *text += &format!("{indent}{} {detail}\n", if children.is_empty() { ' ' } else { '│' });
        }
        for (position, (label, child)) in children.iter().enumerate() {
            let (corner, rail) = if position + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            recurse(|| self.tree(child, &format!("{indent}{corner}{label}"), &format!("{indent}{rail}"), notes, text));
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::for_plan(&self.columns, &self.plan).plan(&self.plan))
    }
}
