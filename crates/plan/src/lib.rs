//! Typed plans. The analyzer makes them, the optimizer rewrites them, and the runtime cuts them into pipelines.

mod build;
mod columns;
mod evaluator;
mod expr;
mod operator;
mod print;
mod traverse;
mod verify;

pub use columns::{ColumnId, Columns};
pub use evaluator::Evaluator;
pub use expr::{Comparison, Expr, ExprKind, Subquery, SubqueryKind};
pub use operator::*;
pub use print::{Notes, Printer};
pub use traverse::recurse;
