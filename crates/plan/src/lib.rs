//! Typed plans. The analyzer makes them, the optimizer rewrites them, and the runtime cuts them into pipelines.

mod columns;
mod expr;
mod operator;

pub use columns::{ColumnId, Columns};
pub use expr::{Comparison, Expr, ExprKind, Subquery, SubqueryKind};
pub use operator::*;
