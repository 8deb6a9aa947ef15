//! What a block's conditions guarantee of its rows.

use std::cmp::Ordering;

use skep_plan::{ColumnId, Comparison, Expr, ExprKind, recurse};
use skep_types::Value;

use crate::copy::Renaming;
use crate::properties::rejects_nulls;

pub(super) struct Guarantees {
    /// Each column that equals others, with the one that stands for them all.
    equals: Renaming,
    conditions: Vec<Expr>,
}

impl Guarantees {
    pub fn of(conditions: &[Expr]) -> Self {
        let mut guarantees = Self { equals: Renaming::default(), conditions: Vec::new() };
        for condition in conditions {
            if let ExprKind::Compare(Comparison::Equal, a, b) = &condition.kind
                && a.data_type == b.data_type
                && !a.data_type.is_floating()
                && let (Some(a), Some(b)) = (a.as_column(), b.as_column())
            {
                let (kept, replaced) = (guarantees.standing_for(a), guarantees.standing_for(b));
                guarantees.equals.values_mut().filter(|id| **id == replaced).for_each(|id| *id = kept);
                guarantees.equals.insert(replaced, kept);
            }
        }
        guarantees.conditions = conditions.iter().map(|condition| guarantees.canonical(condition)).collect();
        guarantees
    }

    fn standing_for(&self, id: ColumnId) -> ColumnId {
        self.equals.get(&id).copied().unwrap_or(id)
    }

    /// One form for the expressions that differ only in equal columns, or in which side of a comparison is first.
    pub fn canonical(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.visit_mut(&mut |expr| match &mut expr.kind {
            ExprKind::Column(id) => *id = self.standing_for(*id),
            ExprKind::Compare(comparison, a, b)
                if b.columns().next().is_some_and(|id| Some(id) < a.columns().next()) =>
            {
                *comparison = comparison.mirrored();
                std::mem::swap(a, b);
            }
            _ => {}
        });
        expr
    }

    /// Whether `condition` holds for every row. It may say no of one that does.
    pub fn imply(&self, condition: &Expr) -> bool {
        let wanted = self.canonical(condition);
        wanted.is_true() || implies(&Expr::and(self.conditions.clone()), &wanted)
    }
}

fn implies(known: &Expr, wanted: &Expr) -> bool {
    recurse(|| match (&known.kind, &wanted.kind) {
        _ if known == wanted => true,
        (ExprKind::Or(any), _) => any.iter().all(|known| implies(known, wanted)),
        (_, ExprKind::And(all)) => all.iter().all(|wanted| implies(known, wanted)),
        (ExprKind::And(all), _) if all.iter().any(|known| implies(known, wanted)) => true,
        (_, ExprKind::Or(any)) => any.iter().any(|wanted| implies(known, wanted)),
        (_, ExprKind::Not(negated)) if let ExprKind::IsNull(operand) = &negated.kind => {
            operand.as_column().is_some_and(|id| rejects_nulls(known, &[id].into_iter().collect()))
        }
        _ => bound_implies(known, wanted).unwrap_or(false),
    })
}

/// A test of an operand against constants, any of which will do.
fn as_bound(test: &Expr) -> Option<(&Expr, Comparison, &[Value])> {
    let (operand, comparison, values) = match &test.kind {
        ExprKind::Compare(comparison, operand, value) => {
            (operand, *comparison, std::slice::from_ref(value.as_literal()?))
        }
        ExprKind::In(operand, values) => (operand, Comparison::Equal, &**values),
        _ => return None,
    };
    let ordinary = |value: &Value| match value {
        Value::Float(number) => !number.is_nan(),
        other => matches!(other, Value::Int(_) | Value::Bytes(_)),
    };
    values.iter().all(ordinary).then_some((operand, comparison, values))
}

fn bound_implies(known: &Expr, wanted: &Expr) -> Option<bool> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual, NullSafeEqual};
    let ((operand, have, these), (same, want, those)) = (as_bound(known)?, as_bound(wanted)?);
    let follows = |order: Ordering| match (have, want) {
        (Equal | NullSafeEqual, Equal | NullSafeEqual) => order.is_eq(),
        (Equal | NullSafeEqual, NotEqual) => order.is_ne(),
        (Equal | NullSafeEqual | LessOrEqual, Less) | (LessOrEqual, NotEqual) => order.is_lt(),
        (Equal | NullSafeEqual | LessOrEqual, LessOrEqual) | (Less, Less | LessOrEqual | NotEqual) => order.is_le(),
        (Equal | NullSafeEqual | GreaterOrEqual, Greater) | (GreaterOrEqual, NotEqual) => order.is_gt(),
        (Equal | NullSafeEqual | GreaterOrEqual, GreaterOrEqual) | (Greater, Greater | GreaterOrEqual | NotEqual) => {
            order.is_ge()
        }
        _ => false,
    };
    Some(operand == same && these.iter().all(|this| those.iter().any(|that| follows(this.compare(that)))))
}
