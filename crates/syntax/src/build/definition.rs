//! Tables' definitions, and the other statements about them.

use super::{Builder, Built};
use crate::ast::*;

/// An entry in the list of a table's columns or partition columns.
pub enum TableElement {
    Column(ColumnDefinition, Vec<Constraint>),
    Constraint(Box<Constraint>),
    /// A partition column with no type.
    Name(Ident),
}

/// What follows a table's columns and says how its rows are spread over folders and files.
pub type Layout = (Vec<TableElement>, Option<Buckets>, Option<Skew>);

impl Builder<'_> {
    pub fn create_table(
        &self,
        mut table: Box<CreateTable>,
        elements: Vec<TableElement>,
        (partitions, buckets, skew): Layout,
        storage: Box<Storage>,
        query: Option<Box<Query>>,
    ) -> Built<Statement> {
        for (elements, columns) in [(elements, &mut table.columns), (partitions, &mut table.partition_columns)] {
            for element in elements {
                match element {
                    TableElement::Column(column, constraints) => {
                        columns.push(column);
                        table.constraints.extend(constraints);
                    }
                    TableElement::Constraint(constraint) => table.constraints.push(*constraint),
                    TableElement::Name(name) => table.partition_names.push(name),
                }
            }
        }
        if let (Some(name), [_, ..]) = (table.partition_names.first(), &table.partition_columns[..]) {
            return self.fail(name.span, format!("partition column {name} needs a type, as the others have"));
        }
        let query = query.map(|query| *query);
        Ok(Statement::CreateTable(Box::new(CreateTable { buckets, skew, storage: *storage, query, ..*table })))
    }

    pub fn constraint(
        &self,
        name: Option<Ident>,
        (kind, columns): (ConstraintKind, Vec<Ident>),
        (enable, validate, rely): (Option<bool>, Option<bool>, Option<bool>),
    ) -> Constraint {
        Constraint { name, columns, kind, enable, validate, rely, span: self.span() }
    }
}

pub fn table_head(
    temporary: bool,
    transactional: bool,
    external: bool,
    if_not_exists: bool,
    name: ObjectName,
) -> Box<CreateTable> {
    Box::new(CreateTable {
        name,
        if_not_exists,
        temporary,
        transactional,
        external,
        managed: false,
        like: None,
        columns: Vec::new(),
        constraints: Vec::new(),
        comment: None,
        partition_columns: Vec::new(),
        partition_names: Vec::new(),
        buckets: None,
        skew: None,
        storage: Storage::default(),
        query: None,
    })
}

pub fn constrained_column(
    name: Ident,
    data_type: skep_types::DataType,
    mut constraints: Vec<Constraint>,
    comment: Option<String>,
) -> (ColumnDefinition, Vec<Constraint>) {
    for constraint in &mut constraints {
        constraint.columns = vec![name.clone()];
    }
    (ColumnDefinition { name, data_type, comment }, constraints)
}

pub fn alter(view: bool, name: ObjectName, partition: Option<PartitionSpec>, action: AlterAction) -> Statement {
    Statement::AlterTable(Box::new(AlterTable { view, name, partition, action }))
}

pub fn msck(repair: bool, table: ObjectName, scope: Option<((bool, bool), Vec<PartitionCondition>)>) -> Statement {
    let ((add, drop), filter) = scope.unwrap_or(((true, false), Vec::new()));
    Statement::Msck(Box::new(Msck { repair, table: Some(table), add, drop, filter }))
}
