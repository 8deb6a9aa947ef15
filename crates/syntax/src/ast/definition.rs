//! The CREATE statements, and the clauses that they share with ALTER.

use skep_types::{DataType, Span};

use super::{Expr, Ident, ObjectName, Properties, Query};

#[derive(Clone, Debug, PartialEq)]
pub struct CreateDatabase {
    pub name: Ident,
    pub if_not_exists: bool,
    pub comment: Option<String>,
    pub location: Option<String>,
    pub managed_location: Option<String>,
    pub properties: Properties,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub name: ObjectName,
    pub if_not_exists: bool,
    pub temporary: bool,
    pub transactional: bool,
    pub external: bool,
    pub managed: bool,
    pub like: Option<Like>,
    pub columns: Vec<ColumnDefinition>,
    /// Every constraint, whether written on a column, on a partition column or on the table.
    pub constraints: Vec<Constraint>,
    pub comment: Option<String>,
    pub partition_columns: Vec<ColumnDefinition>,
    /// `PARTITIONED BY (a, b)` with no types, which names columns of the query.
    pub partition_names: Vec<Ident>,
    pub buckets: Option<Buckets>,
    pub skew: Option<Skew>,
    pub storage: Storage,
    pub query: Option<Query>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Like {
    Table(ObjectName),
    /// `LIKE FILE [PARQUET] 'path'`.
    File {
        format: Option<Ident>,
        path: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    pub name: Ident,
    pub data_type: DataType,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub name: Option<Ident>,
    /// The column that it was written on, or those that it lists. A CHECK on the table has none.
    pub columns: Vec<Ident>,
    pub kind: ConstraintKind,
    /// ENABLE and ENFORCED are true; DISABLE and NOT ENFORCED are false.
    pub enable: Option<bool>,
    pub validate: Option<bool>,
    pub rely: Option<bool>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConstraintKind {
    PrimaryKey,
    Unique,
    NotNull,
    Default(Expr),
    Check(Expr),
    ForeignKey { table: ObjectName, columns: Vec<Ident> },
}

/// `CLUSTERED BY (...) [SORTED BY (...)] INTO n BUCKETS`.
#[derive(Clone, Debug, PartialEq)]
pub struct Buckets {
    pub columns: Vec<Ident>,
    pub sorted_by: Vec<SortColumn>,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortColumn {
    pub column: Ident,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

/// `SKEWED BY (...) ON (...) [STORED AS DIRECTORIES]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Skew {
    pub columns: Vec<Ident>,
    /// Each tuple's constants as text. `ON (1, 2)` is two tuples of one.
    pub values: Vec<Vec<String>>,
    pub stored_as_directories: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Storage {
    pub row_format: Option<RowFormat>,
    pub file_format: Option<FileFormat>,
    pub location: Option<String>,
    pub properties: Properties,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RowFormat {
    Delimited(Delimiters),
    Serde { class: String, properties: Properties },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delimiters {
    pub fields: Option<String>,
    pub escape: Option<String>,
    pub collection_items: Option<String>,
    pub map_keys: Option<String>,
    pub lines: Option<String>,
    pub null: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FileFormat {
    /// `STORED AS ORC`.
    Named(Ident),
    /// `INPUTFORMAT 'a' OUTPUTFORMAT 'b'`. Only SET FILEFORMAT names a SerDe with them.
    Classes { input: String, output: String, serde: Option<String> },
    /// `STORED BY 'class'` and `STORED BY ICEBERG`.
    Handler { name: String, properties: Properties, format: Option<Ident> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateView {
    pub name: ObjectName,
    pub or_replace: bool,
    pub temporary: bool,
    pub if_not_exists: bool,
    /// Names, with their comments.
    pub columns: Vec<(Ident, Option<String>)>,
    pub comment: Option<String>,
    pub partitioned_on: Vec<Ident>,
    pub properties: Properties,
    /// Its span is the view's text.
    pub query: Query,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateMaterializedView {
    pub name: ObjectName,
    pub if_not_exists: bool,
    pub rewrite: bool,
    pub comment: Option<String>,
    pub partitioned_on: Vec<Ident>,
    pub clustered_on: Vec<Ident>,
    pub distributed_on: Vec<Ident>,
    pub sorted_on: Vec<Ident>,
    pub storage: Storage,
    pub query: Query,
}
