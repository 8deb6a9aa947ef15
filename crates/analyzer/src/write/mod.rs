//! Statements that change a table's rows.

mod change;
mod constraints;
mod insert;

pub use change::RowChanges;
pub use insert::{TableTarget, Write};
