//! The kinds of statement, and those that change rows, move data or steer the session.

use skep_types::Span;

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Query(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),
    Explain {
        options: Vec<ExplainOption>,
        statement: Box<Statement>,
    },
    /// The statement is a query or an insert, and the span is its text.
    Prepare {
        name: Ident,
        statement: Box<Statement>,
        span: Span,
    },
    Execute {
        name: Ident,
        arguments: Vec<Expr>,
    },

    CreateDatabase(Box<CreateDatabase>),
    AlterDatabase {
        name: Ident,
        action: AlterDatabase,
    },
    DropDatabase {
        name: Ident,
        if_exists: bool,
        cascade: bool,
    },
    Use(Ident),
    CreateTable(Box<CreateTable>),
    AlterTable(Box<AlterTable>),
    DropTable {
        name: ObjectName,
        if_exists: bool,
        purge: bool,
    },
    Truncate {
        target: TableOrPartition,
        columns: Vec<Ident>,
        force: bool,
    },
    CreateView(Box<CreateView>),
    /// `ALTER VIEW name AS query`. The other forms of ALTER VIEW are an [`AlterTable`] with `view` set.
    AlterViewQuery {
        name: ObjectName,
        query: Box<Query>,
    },
    DropView {
        name: ObjectName,
        if_exists: bool,
    },
    CreateMaterializedView(Box<CreateMaterializedView>),
    AlterMaterializedView {
        name: ObjectName,
        action: AlterMaterializedView,
    },
    DropMaterializedView {
        name: ObjectName,
        if_exists: bool,
    },
    CreateFunction {
        name: ObjectName,
        temporary: bool,
        class: String,
        resources: Vec<(ResourceKind, String)>,
    },
    DropFunction {
        name: ObjectName,
        temporary: bool,
        if_exists: bool,
    },
    ReloadFunctions,
    CreateMacro {
        name: Ident,
        parameters: Vec<ColumnDefinition>,
        body: Expr,
    },
    DropMacro {
        name: Ident,
        if_exists: bool,
    },

    Show(Box<Show>),
    Describe(Box<Describe>),
    Analyze {
        target: TableOrPartition,
        kind: AnalyzeKind,
    },
    Msck(Box<Msck>),
    Load(Box<Load>),
    Export {
        source: TableOrPartition,
        path: String,
        replication: Option<Replication>,
    },
    Import {
        target: Option<TableOrPartition>,
        external: bool,
        path: String,
        location: Option<String>,
    },

    Transaction(Transaction),
    Lock {
        target: LockTarget,
        exclusive: bool,
    },
    Unlock(LockTarget),

    /// `SET name=value`. Both are trimmed, and the name keeps a prefix such as `hivevar:`.
    Set {
        name: String,
        value: String,
    },
    /// `SET name`.
    ShowSetting(String),
    /// `SET`, or `SET -v` for all.
    ShowSettings {
        all: bool,
    },
    /// `SET TIME ZONE 'zone'`, or `LOCAL`.
    SetTimeZone(String),
    /// `RESET [-d] [name...]`. No names means all of them.
    Reset(Vec<String>),
    Source(String),
    /// `ADD FILE path...`, and likewise DELETE and LIST.
    Resource {
        action: ResourceAction,
        kind: ResourceKind,
        paths: Vec<String>,
    },
    /// `dfs -ls path`: the words after `dfs`, unquoted.
    Dfs(Vec<String>),
    /// `!command`.
    Shell(String),
    /// `quit` and `exit`.
    Quit,
}

/// One INSERT, or several over one FROM.
#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    /// The common tables written before the statement, which every branch sees.
    pub with: Vec<CommonTable>,
    pub branches: Vec<InsertBranch>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InsertBranch {
    pub destination: Destination,
    /// After `FROM source`, each branch's query has its own copy of the source.
    pub query: Query,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Table { target: TableOrPartition, columns: Vec<Ident>, overwrite: bool, if_not_exists: bool },
    Directory { path: String, local: bool, row_format: Option<RowFormat>, file_format: Option<FileFormat> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub column: Ident,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delete {
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    pub with: Vec<CommonTable>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub source: Relation,
    pub on: Expr,
    pub clauses: Vec<MergeClause>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MergeClause {
    /// What follows `WHEN [NOT] MATCHED AND`.
    pub condition: Option<Expr>,
    pub action: MergeAction,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MergeAction {
    Update(Vec<Assignment>),
    Delete,
    /// The action of WHEN NOT MATCHED.
    Insert {
        columns: Vec<Ident>,
        values: Vec<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExplainOption {
    Extended,
    Formatted,
    Dependency,
    Cbo,
    /// `CBO COST` and `CBO JOINCOST`, which come after a `Cbo`.
    Cost,
    Logical,
    Authorization,
    Analyze,
    Reoptimization,
    Locks,
    Ast,
    /// With any of its levels of detail.
    Vectorization,
    Debug,
    Ddl,
    Rewrite,
    Stages,
    Rules,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AnalyzeKind {
    Table {
        no_scan: bool,
    },
    /// No names means every column.
    Columns(Vec<Ident>),
    CacheMetadata,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Msck {
    pub repair: bool,
    pub table: Option<ObjectName>,
    /// ADD (the default) and SYNC.
    pub add: bool,
    /// DROP and SYNC.
    pub drop: bool,
    pub filter: Vec<PartitionCondition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    pub local: bool,
    pub path: String,
    pub overwrite: bool,
    pub target: TableOrPartition,
    /// The classes in `INPUTFORMAT 'a' SERDE 'b'`.
    pub input_format: Option<(String, String)>,
}

/// `FOR [METADATA] REPLICATION ('id')`.
#[derive(Clone, Debug, PartialEq)]
pub struct Replication {
    pub metadata_only: bool,
    pub id: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transaction {
    /// `BEGIN` and `START TRANSACTION`.
    Begin {
        read_only: bool,
    },
    Commit,
    Rollback,
    SetAutocommit(bool),
    Abort(Vec<u64>),
    AbortCompactions(Vec<u64>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum LockTarget {
    Database(Ident),
    Table(TableOrPartition),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceAction {
    Add,
    Delete,
    List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    File,
    Jar,
    Archive,
}
