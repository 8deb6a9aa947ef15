//! A plan as one SELECT: tables, conditions, perhaps a GROUP BY, and results.

use itertools::Itertools;
use skep_plan::{ColumnId, Columns, Expr, Join, JoinKind, Plan, Scan, recurse};

use crate::aggregate_calls::Aggregates;
use crate::copy::{inline, pass_through};
use crate::properties::size;

/// A table that is joined to itself can be paired with a view's in many ways. No more than this are tried.
const MOST_PAIRINGS: usize = 64;
/// Nested projections can double an expression at each level. Past this size a plan is not matched.
const LARGEST_EXPRESSION: usize = 2000;

/// All but `results` is stated over the columns of the scans.
#[derive(Clone, Default)]
pub(super) struct Block {
    pub scans: Vec<Scan>,
    pub conditions: Vec<Expr>,
    pub grouping: Option<Grouping>,
    /// Over the grouping's columns, if there is one.
    pub results: Vec<(ColumnId, Expr)>,
}

#[derive(Clone)]
pub(super) struct Grouping {
    pub keys: Vec<(ColumnId, Expr)>,
    pub aggregates: Aggregates,
}

impl Block {
    /// A view's rows have no order, so its sorts can be ignored. A query's cannot.
    pub fn of(plan: &Plan, output: &[ColumnId], ignore_sorts: bool, columns: &Columns) -> Option<Self> {
        let mut block = Self { results: pass_through(output.iter().copied(), columns), ..Self::default() };
        block.add(plan, ignore_sorts)?;
        Some(block)
    }

    fn add(&mut self, plan: &Plan, ignore_sorts: bool) -> Option<()> {
        plan.expressions().into_iter().all(Expr::is_deterministic).then_some(())?;
        match plan {
            Plan::Scan(scan) => self.scans.push(scan.clone()),
            Plan::Filter { predicate, .. } => self.conditions.extend(predicate.clone().into_conjuncts()),
            Plan::Join(Join { kind: JoinKind::Inner, condition, .. }) => {
                self.conditions.extend(Expr::and(condition.clone()).into_conjuncts());
                // Marks that an aggregate from here down would not be the top of the block.
                self.conditions.push(Expr::boolean(true));
            }
            Plan::Project { columns, .. } => {
                for expr in self.over_scans() {
                    inline(expr, columns);
                    (size(expr) <= LARGEST_EXPRESSION).then_some(())?;
                }
            }
            Plan::Aggregate { keys, aggregates, .. } if self.grouping.is_none() && self.conditions.is_empty() => {
                self.grouping = Some(Grouping { keys: keys.clone(), aggregates: aggregates.clone() });
            }
            Plan::Sort { limit: None, .. } if ignore_sorts => {}
            _ => return None,
        }
        plan.inputs().into_iter().try_for_each(|input| recurse(|| self.add(input, ignore_sorts)))
    }

    /// The expressions that read the scans' columns.
    pub fn over_scans(&mut self) -> Vec<&mut Expr> {
        let mut exprs: Vec<_> = self.conditions.iter_mut().collect();
        match &mut self.grouping {
            Some(Grouping { keys, aggregates }) => {
                exprs.extend(keys.iter_mut().map(|(_, key)| key));
                exprs.extend(aggregates.iter_mut().flat_map(|(_, call)| call.expressions_mut()));
            }
            None => exprs.extend(self.results.iter_mut().map(|(_, result)| result)),
        }
        exprs
    }

    /// The results over the scans' columns and the aggregates.
    pub fn results_over_keys(&self) -> Vec<(ColumnId, Expr)> {
        let mut results = self.results.clone();
        if let Some(grouping) = &self.grouping {
            results.iter_mut().for_each(|(_, result)| inline(result, &grouping.keys));
        }
        results
    }

    /// The ways to pair each of the view's scans with one of these, by position.
    pub fn pairings(&self, view: &Self) -> Vec<Vec<usize>> {
        let mut pairings = vec![Vec::new()];
        for wanted in &view.scans {
            let choices: Vec<_> = self.scans.iter().positions(|scan| scan.table == wanted.table).collect();
            let longer = pairings.iter().cartesian_product(&choices).filter(|(taken, choice)| !taken.contains(*choice));
            pairings =
                longer.map(|(taken, choice)| [taken.as_slice(), &[*choice]].concat()).take(MOST_PAIRINGS).collect();
        }
        pairings
    }
}
