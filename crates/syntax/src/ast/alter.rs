//! The ALTER statements.

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub enum AlterDatabase {
    SetProperties(Properties),
    SetOwner(Principal),
    SetLocation(String),
    SetManagedLocation(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Principal {
    pub kind: PrincipalKind,
    /// In the case that it was written in.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrincipalKind {
    User,
    Group,
    Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AlterMaterializedView {
    Rebuild,
    SetRewrite(bool),
}

/// ALTER TABLE, and ALTER VIEW's RENAME, properties and partitions.
#[derive(Clone, Debug, PartialEq)]
pub struct AlterTable {
    pub view: bool,
    pub name: ObjectName,
    /// The partition written between the name and the action.
    pub partition: Option<PartitionSpec>,
    pub action: AlterAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlterAction {
    // Only on the whole table.
    Rename(ObjectName),
    SetProperties(Properties),
    UnsetProperties {
        keys: Vec<String>,
        if_exists: bool,
    },
    SetOwner(Principal),
    /// Each partition has its LOCATION, if any.
    AddPartitions {
        partitions: Vec<(PartitionSpec, Option<String>)>,
        if_not_exists: bool,
    },
    /// A partition goes if it meets all the conditions of any one list.
    DropPartitions {
        partitions: Vec<Vec<PartitionCondition>>,
        if_exists: bool,
        purge: bool,
    },
    ExchangePartition {
        partition: PartitionSpec,
        source: ObjectName,
    },
    Touch(Vec<PartitionSpec>),
    Archive(Vec<PartitionSpec>),
    Unarchive(Vec<PartitionSpec>),
    /// `PARTITION COLUMN (name type)`.
    ChangePartitionColumn(ColumnDefinition),
    Skew(Skew),
    NotSkewed,
    NotStoredAsDirectories,
    AddConstraint(Constraint),
    DropConstraint(Ident),
    /// `CONVERT TO ACID`.
    Convert {
        format: Ident,
        properties: Properties,
    },

    // On the table or on a partition.
    RenamePartition(PartitionSpec),
    SetFileFormat(FileFormat),
    SetLocation(String),
    SetSerde {
        class: String,
        properties: Properties,
    },
    SetSerdeProperties(Properties),
    UnsetSerdeProperties(Vec<String>),
    /// Each skewed tuple, with its folder.
    SetSkewedLocations(Vec<(Vec<String>, String)>),
    Cluster(Buckets),
    /// `INTO n BUCKETS`.
    SetBucketCount(u64),
    NotClustered,
    NotSorted,
    Concatenate,
    Compact(Compact),
    UpdateStatistics(Properties),
    UpdateColumnStatistics {
        column: Ident,
        properties: Properties,
    },
    AddColumns {
        columns: Vec<ColumnDefinition>,
        cascade: bool,
    },
    ReplaceColumns {
        columns: Vec<ColumnDefinition>,
        cascade: bool,
    },
    ChangeColumn(ChangeColumn),
    DropColumn {
        column: Ident,
        if_exists: bool,
        cascade: bool,
    },
    /// Takes the columns from the SerDe again.
    UpdateColumns {
        cascade: bool,
    },
}

/// `day < '2026-01-01'`.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionCondition {
    pub column: Ident,
    pub operator: PartitionOperator,
    /// A constant, as in a [`PartitionValue`].
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartitionOperator {
    Compare(Comparison),
    Like,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangeColumn {
    pub old_name: Ident,
    pub column: ColumnDefinition,
    pub constraints: Vec<Constraint>,
    pub position: Option<ColumnPosition>,
    pub cascade: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ColumnPosition {
    First,
    After(Ident),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Compact {
    /// As written: `major`, `minor` or `rebalance` in any case, or a mistake.
    pub kind: String,
    pub buckets: Option<u64>,
    pub wait: bool,
    pub pool: Option<String>,
    pub properties: Properties,
    pub order_by: Vec<OrderItem>,
}
