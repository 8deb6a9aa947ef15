//! The state of one statement's analysis.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use skep_catalog::{Table, TableName};
use skep_functions::Environment;
use skep_plan::{ColumnId, Columns, Expr, ExprKind, Plan, Query, SharedId};
use skep_syntax::ast;
use skep_types::{Error, Field, Result, Settings};

use crate::block::{Block, Clause};
use crate::expansion::Expansion;
use crate::query::{CommonTable, Rows};
use crate::scope::Scope;
use crate::{Analyzed, Analyzer, Macro};

/// How many nodes views, macros and repeated operands may add to a statement. They can multiply.
const MAX_EXPANSION: usize = 1_000_000;

pub(crate) struct Binder<'a> {
    pub analyzer: Analyzer<'a>,
    pub columns: Columns,
    pub tables: Vec<Arc<Table>>,
    pub views: Vec<Arc<Table>>,
    /// Whether scans offer INPUT__FILE__NAME and its kin.
    pub virtual_columns: bool,
    /// The partition columns that have come from their scans through stars alone. A star in a call skips them.
    pub partition_columns: HashSet<ColumnId>,
    /// Where unqualified table names resolve.
    pub database: String,
    /// The SELECTs that enclose the current place, outermost first.
    pub blocks: Vec<Block>,
    /// The outermost of `blocks` in which a name has been found.
    pub outermost_read: usize,
    /// The common tables in sight, outermost first.
    pub common_tables: Vec<CommonTable>,
    /// The plans of common tables, each after those that it reads. A [`SharedId`] is a position here.
    pub shared: Vec<Plan>,
    /// The views whose text is being bound, outermost first.
    pub open_views: Vec<TableName>,
    /// The macro whose body is being bound.
    pub open_macro: Option<Arc<Macro>>,
    /// How many queries enclose the current place.
    pub depth: usize,
    /// The keys of the outermost query's DISTRIBUTE BY or CLUSTER BY.
    pub distribution: Vec<ColumnId>,
    /// Present while the query of a new view is bound.
    pub expansion: Option<Expansion>,
    expanded_nodes: usize,
}

impl<'a> Binder<'a> {
    pub fn new(analyzer: Analyzer<'a>, virtual_columns: bool) -> Self {
        Self {
            analyzer,
            columns: Columns::default(),
            tables: Vec::new(),
            views: Vec::new(),
            virtual_columns,
            partition_columns: HashSet::default(),
            database: analyzer.environment.database.clone(),
            blocks: Vec::new(),
            outermost_read: usize::MAX,
            common_tables: Vec::new(),
            shared: Vec::new(),
            open_views: Vec::new(),
            open_macro: None,
            depth: 0,
            distribution: Vec::new(),
            expansion: None,
            expanded_nodes: 0,
        }
    }

    pub fn environment(&self) -> &'a Environment {
        self.analyzer.environment
    }

    pub fn settings(&self) -> &'a Settings {
        &self.analyzer.environment.settings
    }

    /// The innermost SELECT. Expressions are only bound inside one.
    pub fn block(&mut self) -> &mut Block {
        self.blocks.last_mut().expect("an expression is bound inside a block")
    }

    /// Runs `work` with the names of `scope` in sight.
    pub fn within<T>(
        &mut self,
        scope: &mut Scope,
        clause: Clause,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.blocks.push(Block::new(std::mem::take(scope), clause));
        let result = work(self)?;
        *scope = std::mem::take(&mut self.block().scope);
        self.blocks.pop();
        Ok(result)
    }

    /// Binds an expression that sees `inputs` by their own names, and may hold no subquery.
    pub fn standalone(&mut self, expr: &ast::Expr, inputs: &[ColumnId]) -> Result<Expr> {
        let mut scope = Scope::new(None, inputs.iter().map(|id| (self.columns[*id].name.clone(), *id)));
        self.within(&mut scope, Clause::Standalone, |binder| binder.expr(expr))
    }

    pub fn define_all(&mut self, fields: &[Field]) -> Vec<ColumnId> {
        fields.iter().map(|field| self.columns.add(&field.name, field.data_type.clone())).collect()
    }

    pub fn passed_through(&self, ids: impl IntoIterator<Item = ColumnId>) -> Vec<(ColumnId, Expr)> {
        ids.into_iter().map(|id| (id, self.columns.reference(id))).collect()
    }

    /// Adds columns to those that a plan gives.
    pub fn extend(&self, plan: Plan, added: Vec<(ColumnId, Expr)>) -> Plan {
        if added.is_empty() {
            return plan;
        }
        let mut columns = self.passed_through(plan.output());
        columns.extend(added);
        plan.project(columns)
    }

    /// Gives each expression a column: its own if it is one of the plan's, or else a new one with that name.
    pub fn materialize<'n>(
        &mut self,
        plan: Plan,
        exprs: impl IntoIterator<Item = (&'n str, Expr)>,
    ) -> (Plan, Vec<ColumnId>) {
        let given: HashSet<_> = plan.output().into_iter().collect();
        let mut added = Vec::new();
        let column = |(name, expr): (&str, Expr)| {
            expr.as_column().filter(|id| given.contains(id)).unwrap_or_else(|| {
                let id = self.columns.add(name, expr.data_type.clone());
                added.push((id, expr));
                id
            })
        };
        let ids = exprs.into_iter().map(column).collect();
        (self.extend(plan, added), ids)
    }

    /// A copy to use beside the original. Its subqueries get columns of their own, as each is defined once.
    pub fn copy(&mut self, expr: &Expr) -> Result<Expr> {
        let mut copy = expr.clone();
        let mut size = 0;
        let mut fresh = HashMap::default();
        copy.visit_mut(&mut |expr| {
            size += 1;
            let ExprKind::Subquery(subquery) = &mut expr.kind else { return };
            subquery.plan.visit(&mut |plan| {
                fresh.extend(plan.defined().into_iter().map(|id| (id, self.columns.add_like(id))));
                plan.expressions().into_iter().for_each(|expr| expr.visit(&mut |_| size += 1));
            });
        });
        self.spend(size + fresh.len())?;
        if fresh.is_empty() {
            return Ok(copy);
        }
        let mut holder = Plan::Filter { input: Box::new(Plan::one_row()), predicate: copy };
        holder.rename_columns(&mut |id| fresh.get(&id).copied().unwrap_or(id));
        Ok(holder.expressions_mut().remove(0).take())
    }

    /// Counts nodes that the statement's text does not show.
    pub fn spend(&mut self, nodes: usize) -> Result<()> {
        self.expanded_nodes += nodes;
        if self.expanded_nodes <= MAX_EXPANSION {
            return Ok(());
        }
        Err(Error::semantic(format!("the statement grows past {MAX_EXPANSION} terms once it is written out in full"))
            .with_help("nest views, macros, BETWEEN and NULLIF less deeply"))
    }

    pub fn finish(self, rows: Rows) -> Analyzed {
        let qualified = self.settings().is_on("hive.resultset.use.unique.column.names");
        let Rows { mut plan, outputs } = rows;
        for (id, definition) in self.shared.into_iter().enumerate().rev() {
            plan = Plan::With { id: SharedId(id as u32), definition: Box::new(definition), body: Box::new(plan) };
        }
        let headers = outputs.iter().map(|output| match &output.table {
            Some(table) if qualified => format!("{table}.{}", output.name),
            _ => output.name.clone(),
        });
        let fields = outputs.iter().map(|output| Field::new(&output.name, self.columns[output.id].data_type.clone()));
        Analyzed {
            headers: headers.collect(),
            fields: fields.collect(),
            query: Query { plan, output: outputs.iter().map(|output| output.id).collect(), columns: self.columns },
            tables: self.tables,
            views: self.views,
            distribution: self.distribution,
        }
    }
}
