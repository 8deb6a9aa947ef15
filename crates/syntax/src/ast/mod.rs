//! The syntax tree. Spans are byte ranges in the statement's text, so callers can slice the original words.
//!
//! Chains that can be long (AND, OR, `||`, joins, set operations) are flat lists. Everything else nests at most
//! [`MAX_DEPTH`](crate::MAX_DEPTH) deep.

mod alter;
mod definition;
mod expression;
mod inspection;
mod query;
mod statement;

use std::fmt;

pub use alter::*;
pub use definition::*;
pub use expression::*;
pub use inspection::*;
pub use query::*;
use skep_types::Span;
pub use statement::*;

/// A name, without its quotes and in lower case. The span has the spelling as written.
#[derive(Clone, Debug, PartialEq)]
pub struct Ident {
    pub name: String,
    pub quoted: bool,
    pub span: Span,
}

impl Ident {
    pub fn new(name: impl Into<String>, span: Span) -> Self {
        Self { name: name.into(), quoted: false, span }
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The name of a table, view or function, with its database if one was written.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectName {
    pub database: Option<Ident>,
    pub name: Ident,
    pub span: Span,
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.database {
            Some(database) => write!(f, "{database}.{}", self.name),
            None => self.name.fmt(f),
        }
    }
}

/// Keys and values in the order written. A key that was written alone has an empty value.
pub type Properties = Vec<(String, String)>;

/// `PARTITION (day = '2026-01-01', hour)`.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionSpec {
    pub values: Vec<PartitionValue>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionValue {
    pub column: Ident,
    /// A literal, a parameter, or a call of `current_date` or `current_timestamp`. `None` for a dynamic column.
    /// A minus sign is part of a number's text here.
    pub value: Option<Expr>,
}

/// A table, or some of its partitions.
#[derive(Clone, Debug, PartialEq)]
pub struct TableOrPartition {
    pub name: ObjectName,
    pub partition: Option<PartitionSpec>,
}
