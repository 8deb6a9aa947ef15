//! The entry points, one for each kind of thing that a statement can ask to have analyzed.

use std::sync::Arc;

use foldhash::HashSet;
use skep_catalog::{Table, TableName};
use skep_functions::Environment;
use skep_plan::{ColumnId, Columns, Evaluator, Expr, Query};
use skep_syntax::ast;
use skep_types::{DataType, Error, Field, Result};

use crate::binder::Binder;
use crate::code::Code;
use crate::expansion::Expansion;
use crate::{Catalog, Macro, Write};

#[derive(Clone, Copy)]
pub struct Analyzer<'a> {
    pub(crate) catalog: &'a dyn Catalog,
    pub(crate) evaluator: &'a dyn Evaluator,
    pub(crate) environment: &'a Environment,
    pub(crate) parameters: &'a [Expr],
}

#[derive(Clone, Debug)]
pub struct Analyzed {
    pub query: Query,
    /// What the plan's [`TableId`](skep_plan::TableId)s index.
    pub tables: Vec<Arc<Table>>,
    /// The views that were read on the way to those tables.
    pub views: Vec<Arc<Table>>,
    /// The result's columns, with plain names.
    pub fields: Vec<Field>,
    /// The result's names as Hive prints them: `t.a` for a column that was selected with its table.
    pub headers: Vec<String>,
    /// The keys of DISTRIBUTE BY or CLUSTER BY. The plan gives them, though they are not in its result.
    pub distribution: Vec<ColumnId>,
}

#[derive(Clone, Debug)]
pub struct ViewQuery {
    pub fields: Vec<Field>,
    /// The query with its names qualified and its stars spelt out, so that later changes keep its meaning.
    pub expanded_text: String,
    /// Every table and view that the query reads, at any depth.
    pub sources: Vec<Arc<Table>>,
}

/// An expression over given columns, outside any query.
#[derive(Clone, Debug)]
pub struct Standalone {
    pub expr: Expr,
    pub columns: Columns,
    /// One for each of the given columns.
    pub inputs: Vec<ColumnId>,
}

impl<'a> Analyzer<'a> {
    pub fn new(catalog: &'a dyn Catalog, evaluator: &'a dyn Evaluator, environment: &'a Environment) -> Self {
        Self { catalog, evaluator, environment, parameters: &[] }
    }

    /// Gives each `?` its value, which is a constant.
    pub fn with_parameters(self, parameters: &'a [Expr]) -> Self {
        Self { parameters, ..self }
    }

    pub fn query(&self, query: &ast::Query) -> Result<Analyzed> {
        self.bind(|mut binder| binder.outermost_query(query).map(|rows| binder.finish(rows)))
    }

    /// The query of CREATE TABLE AS, whose columns must be fit for a table.
    pub fn table_source(&self, query: &ast::Query) -> Result<Analyzed> {
        let analyzed = self.query(query)?;
        check_distinct_names(&analyzed.fields).map_err(|error| error.at(query.span))?;
        match analyzed.fields.iter().find(|field| has_void(&field.data_type)) {
            None => Ok(analyzed),
            Some(field) => Err(Code::VoidColumn
                .error(format!("the column {} is a NULL of no type", field.name))
                .at(query.span)
                .with_help("give it one with CAST(NULL AS ...)")),
        }
    }

    /// The query of a view. `text` is what the query's spans point into, and `names` renames its columns.
    pub fn view(&self, query: &ast::Query, text: &str, view: &TableName, names: &[ast::Ident]) -> Result<ViewQuery> {
        let (analyzed, expansion) = self.bind(|mut binder| {
            binder.expansion = Some(Expansion::default());
            let rows = binder.query(query)?;
            let expansion = binder.expansion.take().unwrap_or_default();
            Ok((binder.finish(rows), expansion))
        })?;
        let Analyzed { mut fields, tables, views, .. } = analyzed;
        let mut expanded_text = expansion.apply(text, query.span);
        if !names.is_empty() {
            if names.len() != fields.len() {
                let message = format!("the view names {} columns, and its query has {}", names.len(), fields.len());
                return Err(Code::ViewColumnCount.error(message).at(names[0].span));
            }
            if check_distinct_names(&fields).is_ok() {
                expanded_text = Expansion::renamed(&expanded_text, &fields, names, &view.table);
            }
            fields.iter_mut().zip(names).for_each(|(field, name)| field.name.clone_from(&name.name));
        }
        check_distinct_names(&fields).map_err(|error| error.at(query.span))?;
        Ok(ViewQuery { fields, expanded_text, sources: tables.into_iter().chain(views).collect() })
    }

    /// One write for each branch, in the order written.
    pub fn insert(&self, insert: &ast::Insert) -> Result<Vec<Write>> {
        let bind = |branch| self.bind(|binder| binder.insert(&insert.with, branch));
        let writes = insert.branches.iter().map(bind).collect::<Result<Vec<_>>>()?;
        Write::check_targets(&writes, &insert.branches)?;
        Ok(writes)
    }

    /// An expression with no subquery or aggregate, such as a CHECK, a DEFAULT or a test on partitions.
    pub fn expression(&self, expr: &ast::Expr, inputs: &[Field]) -> Result<Standalone> {
        let mut binder = Binder::new(*self, false);
        let inputs = binder.define_all(inputs);
        let expr = binder.standalone(expr, &inputs)?;
        Ok(Standalone { expr, columns: binder.columns, inputs })
    }

    /// The literals that constant expressions come to, such as the arguments of EXECUTE.
    pub fn constants(&self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        let mut binder = Binder::new(*self, false);
        let constant = |expr: &ast::Expr| {
            let bound = binder.standalone(expr, &[])?;
            let value = binder.value_of(&bound).map_err(|error| error.at(expr.span))?;
            Ok(Expr::literal(value, bound.data_type))
        };
        exprs.iter().map(constant).collect()
    }

    pub fn define_macro(&self, parameters: &[ast::ColumnDefinition], body: &ast::Expr) -> Result<Macro> {
        let field = |parameter: &ast::ColumnDefinition| Field::new(&parameter.name.name, parameter.data_type.clone());
        let fields: Vec<_> = parameters.iter().map(field).collect();
        check_distinct_names(&fields).map_err(|error| error.at(parameters[0].name.span))?;
        Macro::new(self, fields, body)
    }

    /// Virtual columns are rare, so scans offer them only on a second try, after a name was not found.
    pub(crate) fn bind<T>(&self, work: impl Fn(Binder<'a>) -> Result<T>) -> Result<T> {
        let unknown = [Code::UnknownName as u32, Code::UnknownColumn as u32];
        match work(Binder::new(*self, false)) {
            Err(error) if error.code().is_some_and(|code| unknown.contains(&code)) => work(Binder::new(*self, true)),
            result => result,
        }
    }
}

fn check_distinct_names(fields: &[Field]) -> Result<(), Error> {
    let mut seen = HashSet::default();
    match fields.iter().find(|field| !seen.insert(&field.name)) {
        None => Ok(()),
        Some(field) => Err(Code::DuplicateColumn.error(format!("two columns are named {}", field.name))),
    }
}

fn has_void(data_type: &DataType) -> bool {
    match data_type {
        DataType::Void => true,
        DataType::Array(element) => has_void(element),
        DataType::Map(key, value) => has_void(key) || has_void(value),
        DataType::Struct(fields) => fields.iter().any(|field| has_void(&field.data_type)),
        DataType::Union(members) => members.iter().any(has_void),
        _ => false,
    }
}
