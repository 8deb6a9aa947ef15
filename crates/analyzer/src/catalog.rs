//! What the analyzer asks of its surroundings.

use std::sync::Arc;

use skep_catalog::Table;
use skep_types::{Field, Result, Value};

use crate::Macro;

/// The columns and rows of a table that exists only in memory.
pub type SystemRows = (Vec<Field>, Vec<Vec<Value>>);

/// Names are in lower case.
pub trait Catalog {
    /// A table or a view. A temporary table hides a stored one.
    fn table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>>;

    /// The names to suggest for a misspelt one.
    fn table_names(&self, database: &str) -> Result<Vec<String>>;

    /// The files that a path or a glob matches, as a table with inferred columns.
    fn files(&self, pattern: &str) -> Result<Arc<Table>>;

    /// A table of `information_schema`. Asked only when [`Catalog::table`] finds nothing.
    fn system_table(&self, database: &str, name: &str) -> Result<Option<SystemRows>>;

    fn macro_named(&self, name: &str) -> Option<Arc<Macro>>;
}
