//! Joins on inequalities alone. With the table in order, each probe looks only at a band of its rows.

use std::slice::ChunksExact;

use skep_codegen::Slot;
use skep_codegen::abi::Band;
use skep_plan::{ColumnId, Comparison, Expr, ExprKind, Join};
use skep_types::{DataType, Datum};

/// Two of a condition's inequalities, each as its expressions on the left and on the right.
pub struct Inequalities<'a> {
    /// The right is at most the left.
    pub upper: Option<(&'a Expr, &'a Expr)>,
    /// The right is at least the left.
    pub lower: Option<(&'a Expr, &'a Expr)>,
}

impl<'a> Inequalities<'a> {
    /// None if the join has keys, or no inequality between its sides.
    pub fn of(join: &'a Join) -> Option<Self> {
        let condition = join.condition.as_ref().filter(|_| join.keys.is_empty())?;
        let (left, right) = (join.left.output(), join.right.output());
        let reads = |expr: &Expr, side: &[ColumnId]| {
            expr.columns().next().is_some() && expr.columns().all(|id| side.contains(&id))
        };
        let mut found = Self { upper: None, lower: None };
        for conjunct in condition.conjuncts().into_iter().filter(|conjunct| conjunct.is_deterministic()) {
            let ExprKind::Compare(comparison, one, other) = &conjunct.kind else { continue };
            let (comparison, sides) = if reads(one, &left) {
                (*comparison, (&**one, &**other))
            } else {
                (comparison.mirrored(), (&**other, &**one))
            };
            let bound = match comparison {
                _ if !reads(sides.0, &left) || !reads(sides.1, &right) => continue,
                Comparison::Greater | Comparison::GreaterOrEqual => &mut found.upper,
                Comparison::Less | Comparison::LessOrEqual => &mut found.lower,
                _ => continue,
            };
            bound.get_or_insert(sides);
        }
        found.upper.or(found.lower).map(|_| found)
    }

    /// What the table is sorted by, and what its lower bound tests.
    pub fn right(&self) -> [&'a Expr; 2] {
        [self.upper.or(self.lower), self.lower.or(self.upper)].map(|sides| sides.expect("there is an inequality").1)
    }

    /// The upper and the lower bound that a probing row sets. NULL sets none.
    pub fn left(&self) -> [Expr; 2] {
        let bound =
            |sides: Option<(&Expr, &Expr)>| sides.map_or_else(|| Expr::null(DataType::Void), |(left, _)| left.clone());
        [bound(self.upper), bound(self.lower)]
    }
}

/// The band index of rows that are sorted by their `first` slot, with NULLs last.
pub fn index(rows: ChunksExact<'_, u64>, [first, second]: &[Slot; 2]) -> Band {
    // SAFETY: the slots describe the rows, and the run keeps what those refer to for as long as the table lives.
    let read = |slot: &Slot, row| unsafe { std::mem::transmute::<Datum<'_>, Datum<'static>>(slot.read(row)) };
    let sorted: Vec<_> = rows.clone().map_while(|row| read(first, row).non_null()).collect();
    let greatest = rows.take(sorted.len()).scan(Datum::NULL, |greatest, row| {
        *greatest = read(second, row).max(*greatest);
        Some(*greatest)
    });
    Band { greatest: greatest.collect(), sorted }
}
