//! Binding FROM: each source gives a plan, and the names that it brings into sight.

mod join;
mod sample;
mod table;

use skep_plan::{ColumnId, Expr, Plan, recurse};
use skep_syntax::ast;
use skep_types::{Error, Result};

use crate::binder::Binder;
use crate::block::Clause;
use crate::code::Code;
use crate::expr::{check_plain, signature};
use crate::query::Rows;
use crate::scope::{Scope, Source};

impl Binder<'_> {
    pub fn relation(&mut self, relation: &ast::Relation) -> Result<(Plan, Scope)> {
        recurse(|| self.relation_kind(&relation.kind)).map_err(|error| error.at(relation.span))
    }

    fn relation_kind(&mut self, kind: &ast::RelationKind) -> Result<(Plan, Scope)> {
        match kind {
            ast::RelationKind::Table { name, properties, sample, alias } => {
                self.named_table(name, properties, sample.as_ref(), alias.as_ref())
            }
            ast::RelationKind::Files { pattern, alias } => {
                let table = self.analyzer.catalog.files(pattern)?;
                let source = alias.as_ref().map(|alias| self.source(&alias.name));
                self.scan(table, source, alias.as_ref().map_or(&[], |alias| &alias.columns))
            }
            ast::RelationKind::Subquery { query, alias } => {
                let rows = self.query(query)?;
                let source = alias.as_ref().map(|alias| self.source(&alias.name));
                brought_into_sight(rows, source, alias.as_ref().map_or(&[], |alias| &alias.columns))
            }
            ast::RelationKind::Join { first, joins } => self.joins(first, joins),
            ast::RelationKind::UniqueJoin(sources) => self.unique_join(sources),
            ast::RelationKind::Lateral { input, views } => {
                self.check_join_count(views.len())?;
                let input = self.relation(input)?;
                let apply =
                    |input, view: &ast::LateralView| self.lateral_view(input, view).map_err(|it| it.at(view.span));
                views.iter().try_fold(input, apply)
            }
            ast::RelationKind::Function(function) => {
                let message = format!("no partitioned table function named {}", function.name);
                Err(Code::UnknownFunction.error(message).at(function.name.span).with_help("use a window function"))
            }
        }
    }

    pub fn source(&mut self, alias: &ast::Ident) -> Source {
        self.spell_out_name(alias);
        Source { name: alias.name.clone(), database: None, span: alias.span }
    }

    fn lateral_view(&mut self, (plan, mut scope): (Plan, Scope), view: &ast::LateralView) -> Result<(Plan, Scope)> {
        let arguments = self.within(&mut scope, Clause::From, |binder| binder.arguments(&view.call.arguments))?;
        let (plan, ids) = self.generate(plan, &view.call, arguments, &view.alias.columns, view.outer)?;
        let source = self.source(&view.alias.name);
        scope.append(Scope::new(Some(source), ids.into_iter().map(|id| (self.columns[id].name.clone(), id))))?;
        Ok((plan, scope))
    }

    /// Joins each row to those of a table function, and gives the function's columns.
    pub fn generate(
        &mut self,
        input: Plan,
        call: &ast::Call,
        mut arguments: Vec<Expr>,
        aliases: &[ast::Ident],
        outer: bool,
    ) -> Result<(Plan, Vec<ColumnId>)> {
        check_plain(call)?;
        if call.window.is_some() {
            return Err(Error::semantic(format!("the table function {} takes no OVER", call.name)));
        }
        self.fold(&mut arguments);
        let mut resolved =
            skep_functions::resolve_table(&call.name.name.name, &signature(&arguments), self.environment())?;
        if !aliases.is_empty() && aliases.len() != resolved.fields.len() {
            let message =
                format!("{} gives {} column(s) for {} alias(es)", call.name, resolved.fields.len(), aliases.len());
            return Err(Code::TableFunctionAliases.error(message).at(aliases[0].span));
        }
        resolved.fields.iter_mut().for_each(|field| field.name.make_ascii_lowercase());
        for (field, alias) in resolved.fields.iter_mut().zip(aliases) {
            field.name.clone_from(&alias.name);
            self.spell_out_name(alias);
        }
        let columns = self.define_all(&resolved.fields);
        let arguments = self.cast_all(arguments, &resolved.argument_types);
        let plan = Plan::Generate {
            input: Box::new(input),
            function: resolved.function,
            arguments,
            columns: columns.clone(),
            outer,
        };
        Ok((plan, columns))
    }
}

/// `names` renames the first columns.
fn brought_into_sight(rows: Rows, source: Option<Source>, names: &[ast::Ident]) -> Result<(Plan, Scope)> {
    let Rows { plan, mut outputs } = rows;
    if let Some(extra) = names.get(outputs.len()) {
        return Err(Error::semantic(format!("the alias names more columns than the {} there are", outputs.len()))
            .at(extra.span));
    }
    outputs.iter_mut().zip(names).for_each(|(output, name)| output.name.clone_from(&name.name));
    Ok((plan, Scope::new(source, outputs.into_iter().map(|output| (output.name, output.id)))))
}
