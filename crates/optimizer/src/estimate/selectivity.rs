//! The share of rows that a condition keeps.

use skep_plan::{ColumnId, Comparison, Expr, ExprKind, recurse};
use skep_types::{Result, Value};

use super::spread::as_number;
use super::{Estimate, Spread};

/// Guesses for when neither statistics nor a sample can tell.
const EQUALITY: f64 = 0.1;
const INEQUALITY: f64 = 1.0 / 3.0;
const OTHER: f64 = 0.15;
/// A sample in which no row passes shows only that few do.
const LEAST_SAMPLED: f64 = 1e-4;

impl Estimate {
    /// The share of rows that pass `predicate`. The columns that it bounds are narrowed to match.
    /// `sample` is asked about the conjuncts that statistics cannot judge, all together.
    pub fn restrict(&mut self, predicate: &Expr, sample: &mut dyn FnMut(Expr) -> Result<Option<f64>>) -> Result<f64> {
        let (mut share, mut guess, mut hard) = (1.0, 1.0, Vec::new());
        for conjunct in predicate.conjuncts() {
            let own = self.share(conjunct);
            let judged = self.can_judge(conjunct);
            self.narrow(conjunct, own);
            if judged {
                share *= own;
            } else {
                guess *= own;
                hard.extend(conjunct.is_deterministic().then(|| conjunct.clone()));
            }
        }
        let sampled = if hard.is_empty() { None } else { sample(Expr::and(hard))? };
        Ok(share * sampled.map_or(guess, |sampled| sampled.max(LEAST_SAMPLED)))
    }

    /// Whether ranges and distinct counts are enough to tell the share that passes `condition`.
    fn can_judge(&self, condition: &Expr) -> bool {
        if let ExprKind::And(operands) | ExprKind::Or(operands) = &condition.kind {
            return recurse(|| operands.iter().all(|operand| self.can_judge(operand)));
        }
        let Some((spread, limit)) = as_bound(condition).and_then(|(id, limit)| Some((self.columns.get(&id)?, limit)))
        else {
            return false;
        };
        if limit.is_some() { spread.range.is_some() } else { !spread.guessed }
    }

    /// Narrows the column that `conjunct` bounds, which keeps `share` of the rows.
    fn narrow(&mut self, conjunct: &Expr, share: f64) {
        let Some((id, limit)) = as_bound(conjunct) else { return };
        let Some(spread) = self.columns.get_mut(&id) else { return };
        if let Some((comparison, value)) = limit {
            spread.range = spread.range.and_then(|range| clipped(range, comparison, value));
        }
        let kept = share / (1.0 - spread.null_share).max(share).max(f64::MIN_POSITIVE);
        spread.domain = (spread.domain * kept).max(1.0);
        spread.distinct = (spread.distinct * kept).max(1.0);
        spread.null_share = 0.0;
    }

    pub fn share(&self, condition: &Expr) -> f64 {
        recurse(|| match &condition.kind {
            ExprKind::Literal(_) => f64::from(condition.is_true()),
            ExprKind::And(all) => {
                // Two bounds on one column are not independent, so each narrows it for the next.
                let columns = condition.columns().filter_map(|id| Some((id, *self.columns.get(&id)?))).collect();
                let mut narrowed = Self { columns, ..*self };
                let pass = |operand| {
                    let share = narrowed.share(operand);
                    narrowed.narrow(operand, share);
                    share
                };
                all.iter().map(pass).product()
            }
            ExprKind::Or(any) => 1.0 - any.iter().map(|operand| 1.0 - self.share(operand)).product::<f64>(),
            ExprKind::Not(operand) => 1.0 - self.share(operand),
            ExprKind::IsNull(operand) => self.spread(operand).null_share.max(0.001),
            ExprKind::In(operand, values) => (equal_share(self.spread(operand)) * values.len() as f64).min(1.0),
            ExprKind::Compare(comparison, left, right) => self.comparison_share(*comparison, left, right),
            ExprKind::Column(_) | ExprKind::Coalesce(_) | ExprKind::Case(..) => 0.5,
            _ => OTHER,
        })
    }

    fn comparison_share(&self, comparison: Comparison, left: &Expr, right: &Expr) -> f64 {
        let spread = self.spread(left);
        if !is_order(comparison) {
            let equal = equal_share(spread).min(equal_share(self.spread(right)));
            return if comparison == Comparison::NotEqual { (1.0 - equal).max(EQUALITY) } else { equal };
        }
        if right.as_literal().is_some() && left.as_column().is_some_and(|id| !self.columns.contains_key(&id)) {
            // A bound on an aggregate is mostly there to find the few groups that stand out.
            return OTHER;
        }
        let (Some(range), Some(value)) = (spread.range, right.as_literal()) else { return INEQUALITY };
        // A range of integers holds both its ends.
        let step = if matches!(value, Value::Int(_)) { 1.0 } else { f64::MIN_POSITIVE };
        let width = |(least, greatest): (f64, f64)| (greatest - least + step).max(0.0);
        let share = clipped(range, comparison, value).map(|kept| width(kept) / width(range));
        share.filter(|share| share.is_finite()).map_or(INEQUALITY, |share| share * (1.0 - spread.null_share))
    }
}

/// A column that is tested against constants and, if the test is of order, the comparison and its constant.
fn as_bound(test: &Expr) -> Option<(ColumnId, Option<(Comparison, &Value)>)> {
    match &test.kind {
        ExprKind::Compare(comparison, left, right) => {
            Some((left.as_column()?, is_order(*comparison).then_some((*comparison, right.as_literal()?))))
        }
        ExprKind::In(operand, _) => Some((operand.as_column()?, None)),
        _ => None,
    }
}

fn is_order(comparison: Comparison) -> bool {
    !matches!(comparison, Comparison::Equal | Comparison::NotEqual | Comparison::NullSafeEqual)
}

fn equal_share(spread: Spread) -> f64 {
    let even = (1.0 - spread.null_share) / spread.distinct.max(1.0);
    // A short list of values is seldom tested against a key, unless its range shows that it could be one.
    if spread.guessed && spread.range.is_none() { even.max(EQUALITY) } else { even }
}

fn clipped((least, greatest): (f64, f64), comparison: Comparison, value: &Value) -> Option<(f64, f64)> {
    let (bound, step) = (as_number(value)?, f64::from(matches!(value, Value::Int(_))));
    Some(match comparison {
        Comparison::Less => (least, greatest.min(bound - step)),
        Comparison::LessOrEqual => (least, greatest.min(bound)),
        Comparison::Greater => (least.max(bound + step), greatest),
        _ => (least.max(bound), greatest),
    })
}
