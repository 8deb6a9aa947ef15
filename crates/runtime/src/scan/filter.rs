//! Turns predicates on one column, and ORs of them, into vector tests, and into bounds that readers skip by.

use std::sync::Arc;

use skep_codegen::{Format, Kind};
use skep_column::Bounds;
use skep_plan::{Comparison, Expr, ExprKind};
use skep_types::Value;

use super::Scanner;
use super::vector::{FEW, Simple};
use crate::join::KeySet;

/// Passes values that are not NULL, lie in a range, and fit a list or a set.
pub struct ColumnTest {
    pub column: usize,
    /// Integers, or a dictionary's codes.
    pub min: i64,
    pub max: i64,
    pub detail: Detail,
    /// A join tests its rows again, so its filter can be dropped if it passes most.
    pub is_optional: bool,
    /// The range and the list, in the column's stored bits. None if nothing passes.
    pub simple: Option<Simple>,
}

/// An OR, whose alternatives each pass the rows that pass all their tests.
pub type Choice = Vec<Vec<ColumnTest>>;

pub enum Detail {
    Range,
    Few { values: Vec<i64>, negated: bool },
    Set(Arc<KeySet>),
}

impl ColumnTest {
    fn new(column: usize, min: i64, max: i64, detail: Detail, format: Format) -> Self {
        Self { column, min, max, simple: detail.in_format(min, max, format), detail, is_optional: false }
    }

    pub fn is_impossible(&self) -> bool {
        self.min > self.max
    }
}

impl Detail {
    fn in_format(&self, min: i64, max: i64, format: Format) -> Option<Simple> {
        let stored = |min: i64, max: i64| match format {
            Format::Packed(scale) => scale.codes_between(min.into(), max.into()),
            _ => (min <= max).then_some((min as u64, max as u64)),
        };
        let (first, last) = stored(min, max)?;
        let mut test = Simple { first, span: last.wrapping_sub(first), few: None, negated: false };
        if let Self::Few { values, negated } = self {
            let codes: Vec<u64> = values.iter().filter_map(|&value| Some(stored(value, value)?.0)).collect();
            if codes.is_empty() {
                return negated.then_some(test);
            }
            (test.few, test.negated) = (Some(std::array::from_fn(|at| codes[at % codes.len()])), *negated);
        }
        Some(test)
    }
}

/// A predicate that holds one column against constants.
enum Claim<'a> {
    Compare(Comparison, &'a Value),
    Among { list: &'a [Value], negated: bool },
}

fn claim(predicate: &Expr) -> Option<(&Expr, Claim<'_>)> {
    let among = |list, negated| Claim::Among { list, negated };
    Some(match &predicate.kind {
        ExprKind::Compare(comparison, left, right) => {
            let (operand, comparison, constant) = match right.as_literal() {
                Some(constant) => (left, *comparison, constant),
                None => (right, comparison.mirrored(), left.as_literal()?),
            };
            match comparison {
                _ if constant.is_null() => return None,
                Comparison::NotEqual => (operand, among(std::slice::from_ref(constant), true)),
                _ => (operand, Claim::Compare(comparison, constant)),
            }
        }
        ExprKind::In(operand, list) => (operand, among(list, false)),
        ExprKind::Not(negated) => match &negated.kind {
            ExprKind::In(operand, list) if !list.iter().any(Value::is_null) => (operand, among(list, true)),
            ExprKind::IsNull(operand) => (operand, among(&[], true)),
            _ => return None,
        },
        _ => return None,
    })
}

impl Claim<'_> {
    fn bounds(&self, column: usize) -> Bounds {
        let (min, max) = match *self {
            Self::Compare(Comparison::Less | Comparison::LessOrEqual, constant) => (None, Some(constant)),
            Self::Compare(Comparison::Greater | Comparison::GreaterOrEqual, constant) => (Some(constant), None),
            Self::Compare(_, constant) => (Some(constant), Some(constant)),
            // The least string that is not empty.
            Self::Among { negated: true, list } if list.contains(&Value::text("")) => {
                return Bounds { column, min: Some(Value::text("\0")), max: None };
            }
            Self::Among { negated: true, .. } => (None, None),
            Self::Among { list, .. } => {
                let present = list.iter().filter(|value| !value.is_null());
                (present.clone().min_by(|a, b| a.compare(b)), present.max_by(|a, b| a.compare(b)))
            }
        };
        Bounds { column, min: min.cloned(), max: max.cloned() }
    }

    fn test(&self, column: usize, kind: &Kind, format: Format) -> Option<ColumnTest> {
        let (mut min, mut max) = kind.range()?;
        let mut detail = Detail::Range;
        match *self {
            Self::Compare(comparison, constant) => {
                // The first value that is not below the constant, and the last that is not above it.
                let (from, to) = match (kind, constant) {
                    (Kind::Code(dictionary), Value::Bytes(string)) => match dictionary.search(string) {
                        Ok(code) => (code as i128, code as i128),
                        Err(next) => (next as i128, next as i128 - 1),
                    },
                    _ => (constant.as_int()?, constant.as_int()?),
                };
                (min, max) = match comparison {
                    Comparison::Less => (min, max.min(from - 1)),
                    Comparison::LessOrEqual => (min, max.min(to)),
                    Comparison::Greater => (min.max(to + 1), max),
                    Comparison::GreaterOrEqual => (min.max(from), max),
                    _ => (min.max(from), max.min(to)),
                };
            }
            Self::Among { list, negated } => {
                let values = kind.members(list)?;
                if !negated {
                    (min, max) =
                        values.first().zip(values.last()).map_or((1, 0), |(&min, &max)| (min.into(), max.into()));
                }
                detail = match values.len() {
                    0 => Detail::Range,
                    1..=FEW => Detail::Few { values, negated },
                    _ if negated => return None,
                    _ => Detail::Set(Arc::new(KeySet::exactly(&values)?)),
                };
            }
        }
        let (min, max) = if min > max { (1, 0) } else { (min as i64, max as i64) };
        Some(ColumnTest::new(column, min, max, detail, format))
    }
}

impl Scanner {
    /// Fills in the tests and bounds, and gives the conjuncts that no test covers.
    pub(super) fn plan_filters(&mut self) -> Vec<Expr> {
        let (mut tests, mut rest) = (Vec::new(), Vec::new());
        for conjunct in &self.table.conjuncts {
            let claim = self.claim(conjunct);
            self.bounds.extend(claim.as_ref().map(|(column, claim)| claim.bounds(self.table.columns[*column].2)));
            if let Some(test) = self.test(conjunct) {
                self.add_test(&mut tests, test);
            } else if let Some(choice) = self.choice(conjunct) {
                self.choices.push(choice);
            } else {
                rest.push(conjunct.clone());
            }
        }
        for filter in &self.table.join_filters {
            let Some(column) = self.table.position(filter.column) else { continue };
            let (Some(&Kind::Int { min, max }), Some(keys)) = (self.testable(column), filter.keys(self.rows())) else {
                continue;
            };
            let bound = |key: i64| Some(Value::Int(key.into()));
            self.bounds.push(Bounds {
                column: self.table.columns[column].2,
                min: bound(keys.min),
                max: bound(keys.max),
            });
            let (min, max) = (keys.min.max(min as i64), keys.max.min(max as i64));
            let detail = if keys.is_whole_range() { Detail::Range } else { Detail::Set(keys) };
            let test = ColumnTest::new(column, min, max, detail, self.forms[column].slot.format);
            tests.push(ColumnTest { is_optional: true, ..test });
        }
        self.tests = tests;
        rest
    }

    fn claim<'a>(&self, predicate: &'a Expr) -> Option<(usize, Claim<'a>)> {
        let (operand, claim) = claim(predicate)?;
        Some((self.table.position(operand.as_column()?)?, claim))
    }

    fn test(&self, predicate: &Expr) -> Option<ColumnTest> {
        let (column, claim) = self.claim(predicate)?;
        claim.test(column, self.testable(column)?, self.forms[column].slot.format)
    }

    /// A range narrows an earlier test of its column.
    fn add_test(&self, tests: &mut Vec<ColumnTest>, test: ColumnTest) {
        let is_range = matches!(test.detail, Detail::Range);
        let Some(earlier) = tests.iter_mut().find(|earlier| earlier.column == test.column && is_range) else {
            return tests.push(test);
        };
        (earlier.min, earlier.max) = (earlier.min.max(test.min), earlier.max.min(test.max));
        earlier.simple = earlier.detail.in_format(earlier.min, earlier.max, self.forms[test.column].slot.format);
    }

    fn choice(&self, predicate: &Expr) -> Option<Choice> {
        let ExprKind::Or(alternatives) = &predicate.kind else { return None };
        let tests = |alternative: &Expr| {
            let mut tests = Vec::new();
            for conjunct in alternative.conjuncts() {
                self.add_test(&mut tests, self.test(conjunct)?);
            }
            Some(tests)
        };
        alternatives.iter().map(tests).collect()
    }

    /// The column's kind, if its values lie in lanes.
    fn testable(&self, column: usize) -> Option<&Kind> {
        let slot = &self.forms[column].slot;
        matches!(slot.format, Format::Packed(_) | Format::Signed(1..=8)).then_some(&slot.shape.kind)
    }
}
