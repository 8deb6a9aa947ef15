//! How early stages reach the one evaluator, which the runtime has.

use skep_types::{Result, Value};

use crate::Expr;

pub trait Evaluator {
    /// The value of each expression. None of them reads a column or has a subquery.
    fn evaluate(&self, constants: &[Expr]) -> Result<Vec<Value>>;
}
