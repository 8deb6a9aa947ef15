//! What the optimizer asks of the stages after it.

use skep_plan::{Evaluator, Expr, Scan};
use skep_types::{Result, Value};

pub trait Context: Evaluator {
    /// What is known of the rows that pass the scan's partition filters. It is asked only when there is a choice
    /// to make.
    fn statistics(&self, scan: &Scan) -> Result<Statistics>;

    /// The share of the scan's rows for which `predicate` holds, if a sample is at hand.
    fn selectivity(&self, scan: &Scan, predicate: &Expr) -> Result<Option<f64>>;
}

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// A guess from the files' sizes will do.
    pub rows: f64,
    /// In the order of the scan's columns. Those left off the end are unknown.
    pub columns: Vec<ColumnStatistics>,
}

#[derive(Clone, Debug, Default)]
pub struct ColumnStatistics {
    pub distinct: Option<f64>,
    /// A count of rows.
    pub nulls: Option<f64>,
    /// The least and greatest value.
    pub range: Option<(Value, Value)>,
    /// No value repeats and none is NULL. Results rely on this, so it must be exact for the very files being read.
    pub unique: bool,
}
