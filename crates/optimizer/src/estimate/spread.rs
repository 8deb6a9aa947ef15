//! What is believed of one column's values.

use skep_plan::{ColumnId, Expr, ExprKind, recurse};
use skep_types::{DataType, Value};

use super::Estimate;
use crate::ColumnStatistics;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    /// How many values the rows have.
    pub distinct: f64,
    /// How many values those are drawn from. Filters on other columns leave this as it is.
    pub domain: f64,
    /// The two counts are only upper bounds.
    pub guessed: bool,
    pub null_share: f64,
    /// The least and greatest value, as held: unscaled for a decimal, and days for a date.
    pub range: Option<(f64, f64)>,
    /// The rows of the table that the column came from.
    pub table_rows: f64,
    /// A join's filter on this column would reach the scan that drives the plan.
    pub reducible: bool,
}

pub(super) fn as_number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number).filter(|number| number.is_finite()),
        _ => None,
    }
}

impl Spread {
    fn unknown(rows: f64) -> Self {
        let (distinct, domain, table_rows) = (rows, rows, rows);
        Self { distinct, domain, guessed: true, null_share: 0.0, range: None, table_rows, reducible: false }
    }

    fn counted(self, distinct: f64) -> Self {
        Self { distinct, domain: distinct, guessed: false, ..self }
    }

    pub(super) fn of_stored(column: &ColumnStatistics, rows: f64) -> Self {
        let possible = match &column.range {
            Some((Value::Int(least), Value::Int(greatest))) => greatest.abs_diff(*least) as f64 + 1.0,
            Some((least, greatest)) if least == greatest => 1.0,
            _ => rows,
        };
        let counted = if column.unique { Some(rows) } else { column.distinct };
        let distinct = counted.unwrap_or(rows).min(possible).clamp(1.0, rows);
        Self {
            distinct,
            domain: distinct,
            // Many rows in a short range will have most of its values.
            guessed: counted.is_none() && possible * 2.0 > rows,
            null_share: column.nulls.map_or(0.0, |nulls| (nulls / rows).min(1.0)),
            range: column.range.as_ref().and_then(|(least, greatest)| as_number(least).zip(as_number(greatest))),
            table_rows: rows,
            reducible: true,
        }
    }

    /// Of the rows of both. Their values are taken to overlap, unless they are few.
    pub(super) fn united(self, other: Self) -> Self {
        let both = |a: f64, b: f64| if a.min(b) == 1.0 { a + b } else { a.max(b) };
        Self {
            distinct: both(self.distinct, other.distinct),
            domain: both(self.domain, other.domain),
            guessed: self.guessed || other.guessed,
            null_share: self.null_share.max(other.null_share),
            range: self.range.zip(other.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
            table_rows: self.table_rows + other.table_rows,
            reducible: self.reducible && other.reducible,
        }
    }
}

impl Estimate {
    pub fn column(&self, id: ColumnId) -> Spread {
        self.columns.get(&id).copied().unwrap_or_else(|| Spread::unknown(self.rows.max(1.0)))
    }

    pub fn spread(&self, expr: &Expr) -> Spread {
        let unknown = Spread::unknown(self.rows.max(1.0));
        recurse(|| match &expr.kind {
            // Joins make filters only of keys that are held as integers.
            ExprKind::Column(id) if expr.data_type.integer_range().is_none() => {
                Spread { reducible: false, ..self.column(*id) }
            }
            ExprKind::Column(id) => self.column(*id),
            ExprKind::Cast(operand) if operand.data_type.is_integer() && expr.data_type.is_integer() => {
                self.spread(operand)
            }
            ExprKind::Literal(_) => unknown.counted(1.0),
            ExprKind::Case(branches, otherwise) => {
                let results = branches.iter().map(|(_, then)| self.spread(then));
                Spread { reducible: false, ..results.fold(self.spread(otherwise), Spread::united) }
            }
            _ if expr.data_type == DataType::Boolean => unknown.counted(2.0),
            _ if !expr.is_deterministic() => unknown,
            _ => {
                let operands = expr.children().into_iter().filter(|operand| operand.as_literal().is_none());
                let combined = |a: Spread, b: Spread| Spread::unknown((a.distinct * b.distinct).min(self.rows));
                let operand = operands.map(|operand| self.spread(operand)).reduce(combined).unwrap_or(unknown);
                let derived = Spread { range: None, reducible: false, ..operand };
                date_part_values(expr, operand).map_or(derived, |values| derived.counted(values.min(operand.distinct)))
            }
        })
    }
}

/// How many values a part of a date can have.
fn date_part_values(expr: &Expr, date: Spread) -> Option<f64> {
    let ExprKind::Call(function, arguments) = &expr.kind else { return None };
    Some(match function.name() {
        "year" if arguments[0].data_type == DataType::Date => {
            date.range.map_or(20.0, |(first, last)| ((last - first) / 365.25).ceil().max(1.0))
        }
        "year" => 20.0,
        "quarter" => 4.0,
        "month" => 12.0,
        "day" => 31.0,
        "hour" => 24.0,
        "minute" | "second" => 60.0,
        _ => return None,
    })
}
