//! What every write does to a row: conversion to the table's types, defaults, and NOT NULL and CHECK.

use skep_catalog::{Column, ConstraintKind, Table};
use skep_plan::{ColumnId, Expr, Plan};
use skep_syntax::Quoting;
use skep_types::{Error, Result};

use crate::binder::Binder;
use crate::code::Code;
use crate::expr::text_literal;

impl Binder<'_> {
    /// Converts a value for a column. Hive allows any cast here.
    pub fn stored_as(&self, value: Expr, column: &Column) -> Result<Expr> {
        self.convert(value, &column.data_type).map_err(|cause| {
            let message = format!("cannot fill the column {}: {}", column.name, cause.message());
            cause.help().into_iter().fold(Code::TargetMismatch.error(message), Error::with_help)
        })
    }

    /// What a column gets when it is given no value, or DEFAULT.
    pub fn default_value(&mut self, table: &Table, column: &Column) -> Result<Expr> {
        let on_column = table.constraints.iter().filter(|it| it.enabled && it.columns.contains(&column.name));
        let mut texts =
            on_column.filter_map(|it| if let ConstraintKind::Default(text) = &it.kind { Some(text) } else { None });
        match texts.next() {
            Some(text) => self.stored_expression(text, &[]).map(|value| self.cast(value, &column.data_type)),
            None => Ok(Expr::null(column.data_type.clone())),
        }
    }

    /// Fails the statement at a row that breaks a constraint. `row` has all the table's columns, under their names.
    pub fn enforce_constraints(&mut self, plan: Plan, table: &Table, row: &[ColumnId]) -> Result<Plan> {
        let checks_nulls = self.settings().is_on("hive.constraint.notnull.enforce");
        let mut tests = Vec::new();
        for constraint in table.constraints.iter().filter(|constraint| constraint.enabled) {
            match &constraint.kind {
                ConstraintKind::NotNull | ConstraintKind::PrimaryKey if checks_nulls => {
                    let named =
                        table.all_columns().zip(row).filter(|(column, _)| constraint.columns.contains(&column.name));
                    tests.extend(named.map(|(column, id)| {
                        let message = format!("NOT NULL constraint violated: {}.{} is NULL", table.name, column.name);
                        (self.columns.reference(*id).null_test().negated(), message)
                    }));
                }
                ConstraintKind::Check(text) => {
                    let test = self.stored_expression(text, row)?;
                    let holds = self.coalesce("CHECK", vec![test, Expr::boolean(true)])?;
                    tests.push((holds, format!("CHECK constraint violated: a row of {} fails {text}", table.name)));
                }
                _ => {}
            }
        }
        let enforce =
            |(test, message): (Expr, String)| self.scalar("enforce_constraint", vec![test, text_literal(&message)]);
        Ok(plan.filter(Expr::and(tests.into_iter().map(enforce).collect::<Result<Vec<_>>>()?)))
    }

    /// Binds text from the catalog, with none of the statement's names in sight.
    fn stored_expression(&mut self, text: &str, inputs: &[ColumnId]) -> Result<Expr> {
        let blocks = std::mem::take(&mut self.blocks);
        let bound =
            skep_syntax::parse_expression(text, Quoting::default()).and_then(|expr| self.standalone(&expr, inputs));
        self.blocks = blocks;
        bound.map_err(|error| error.without_span().with_help(format!("this is in the table's constraint {text}")))
    }
}
