//! Statements that change a table's rows.

mod constraints;
mod insert;

pub use insert::{TableTarget, Write};
