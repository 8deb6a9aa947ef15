//! A set of columns, as bits.

use skep_plan::{ColumnId, Expr, Plan};
use smallvec::SmallVec;

#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnSet(SmallVec<[u64; 4]>);

impl ColumnSet {
    pub fn given_by(plan: &Plan) -> Self {
        plan.output().into_iter().collect()
    }

    pub fn insert(&mut self, id: ColumnId) {
        let word = id.index() / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (id.index() % 64);
    }

    /// Adds the columns that `expr` reads.
    pub fn add_read(&mut self, expr: &Expr) {
        expr.visit_columns(&mut |id| self.insert(id));
    }

    /// Adds the columns that one operator reads, of its inputs or of a shared result.
    pub fn add_needs(&mut self, operator: &Plan) {
        operator.expressions().into_iter().for_each(|expr| self.add_read(expr));
        match operator {
            Plan::Union { inputs, .. } => inputs.iter().flat_map(|(_, given)| given).for_each(|id| self.insert(*id)),
            Plan::Shared { columns, .. } => columns.iter().for_each(|(_, source)| self.insert(*source)),
            _ => {}
        }
    }

    pub fn contains(&self, id: ColumnId) -> bool {
        self.0.get(id.index() / 64).is_some_and(|word| word >> (id.index() % 64) & 1 == 1)
    }

    /// Whether `expr` reads no column outside the set.
    pub fn covers(&self, expr: &Expr) -> bool {
        !expr.any(&|expr| expr.as_column().is_some_and(|id| !self.contains(id)))
    }

    /// Whether `expr` reads some column of the set.
    pub fn feeds(&self, expr: &Expr) -> bool {
        expr.any(&|expr| expr.as_column().is_some_and(|id| self.contains(id)))
    }

    /// Whether `expr` reads columns of the set, and no others.
    pub fn owns(&self, expr: &Expr) -> bool {
        self.covers(expr) && self.feeds(expr)
    }
}

impl FromIterator<ColumnId> for ColumnSet {
    fn from_iter<I: IntoIterator<Item = ColumnId>>(ids: I) -> Self {
        let mut set = Self::default();
        ids.into_iter().for_each(|id| set.insert(id));
        set
    }
}
