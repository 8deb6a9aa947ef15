//! Names: columns, select aliases, struct fields and subscripts.

use skep_plan::{ColumnId, Expr, ExprKind};
use skep_syntax::ast;
use skep_types::{DataType, Error, Result, Span, coercion};

use super::integer_literal;
use crate::binder::Binder;
use crate::block::Clause;
use crate::code::Code;
use crate::expansion::quoted;
use crate::scope::Qualifier;

impl Binder<'_> {
    pub(super) fn name(&mut self, name: &ast::Ident) -> Result<Expr> {
        for level in (0..self.blocks.len()).rev() {
            if self.prefers_alias(level, &name.name) {
                return self.alias(level, name);
            }
            if let Some(column) = self.column(level, None, name, name.span)? {
                return Ok(column);
            }
            if name.name == "grouping__id"
                && let Some(id) = self.blocks[level].grouping.set_id()
                && self.blocks[level].clause.allows_aggregates()
                && !self.blocks[level].inside_aggregate()
            {
                return Ok(self.read(level, id));
            }
            if self.blocks[level].aliases.contains_key(&name.name) {
                return self.alias(level, name);
            }
        }
        Err(self.unknown_name(&name.name))
    }

    /// ORDER BY looks at the select list first. HAVING does too, unless the column of that name is grouped.
    fn prefers_alias(&self, level: usize, name: &str) -> bool {
        let block = &self.blocks[level];
        let is_key = || matches!(block.find(None, name), Ok(Some(entry)) if block.grouping.has_column(entry.id));
        block.aliases.contains_key(name)
            && !block.inside_call()
            && (block.clause == Clause::OrderBy || block.clause == Clause::Having && !is_key())
    }

    fn alias(&mut self, level: usize, name: &ast::Ident) -> Result<Expr> {
        let block = &self.blocks[level];
        let Some(Some(item)) = block.aliases.get(&name.name).cloned() else {
            return Err(Code::AmbiguousColumn.error(format!("more than one select item is named {name}")));
        };
        // A sort key that repeats an item is replaced by the item's column, so the two must stay equal.
        let is_replaced = block.clause == Clause::OrderBy && !block.inside_call() && level + 1 == self.blocks.len();
        self.outermost_read = self.outermost_read.min(level);
        self.spell_out_name(name);
        if is_replaced { Ok(item) } else { self.copy(&item) }
    }

    fn read(&mut self, level: usize, id: ColumnId) -> Expr {
        self.outermost_read = self.outermost_read.min(level);
        self.columns.reference(id)
    }

    fn column(
        &mut self,
        level: usize,
        qualifier: Option<Qualifier>,
        name: &ast::Ident,
        span: Span,
    ) -> Result<Option<Expr>> {
        let block = &mut self.blocks[level];
        let Some(entry) = block.find(qualifier, &name.name)? else { return Ok(None) };
        let (id, source) = (entry.id, entry.source.clone());
        if block.clause.allows_aggregates() && !block.inside_aggregate() {
            block.mentions.push((id, span));
        }
        let database = qualifier.and_then(|qualifier| qualifier.database);
        let table = source.as_ref().map(|source| source.name.as_str());
        self.spell_out(span, || quoted(database.into_iter().chain(table).chain([name.name.as_str()])));
        Ok(Some(self.read(level, id)))
    }

    fn unknown_name(&self, name: &str) -> Error {
        let qualifier = Qualifier { database: None, table: name };
        if self.blocks.iter().any(|block| block.scope.has_source(qualifier)) {
            return Code::UnknownColumn
                .error(format!("{name} is a table, not a column"))
                .with_help(format!("write {name}.* for all its columns"));
        }
        let columns = self.blocks.iter().flat_map(|block| block.scope.star(None)).map(|entry| entry.name.as_str());
        let aliases = self.blocks.iter().flat_map(|block| block.aliases.keys().map(String::as_str));
        let tables = self.blocks.iter().flat_map(|block| block.scope.source_names());
        Code::UnknownName.error(format!("no column named {name}")).suggest(name, columns.chain(aliases).chain(tables))
    }

    /// `base.field`, where `base` is a table if one of that name has the column, and else a struct.
    pub(super) fn field(&mut self, base: &ast::Expr, field: &ast::Ident) -> Result<Expr> {
        if let Some((qualifier, start)) = as_qualifier(base) {
            let span = Span { start, end: field.span.end };
            let mut missing = None;
            for level in (0..self.blocks.len()).rev() {
                if let Some(column) = self.column(level, Some(qualifier), field, span)? {
                    return Ok(column);
                }
                let scope = &self.blocks[level].scope;
                if qualifier.database.is_none()
                    && scope
                        .find(None, qualifier.table)
                        .is_ok_and(|found| found.is_some_and(|entry| self.columns[entry.id].data_type.is_nested()))
                {
                    missing = None;
                    break;
                }
                if missing.is_none() && scope.has_source(qualifier) {
                    let error = Code::UnknownColumn.error(format!("{} has no column named {field}", qualifier.table));
                    let columns = scope.star(Some(qualifier)).into_iter().map(|entry| &entry.name);
                    missing = Some(error.at(field.span).suggest(&field.name, columns));
                }
            }
            missing.map_or(Ok(()), Err)?;
        }
        let base = self.expr(base)?;
        self.member(base, field)
    }

    /// A field of a struct, or the array of that field of an array of structs.
    fn member(&mut self, base: Expr, field: &ast::Ident) -> Result<Expr> {
        let (holder, is_array) = match &base.data_type {
            DataType::Array(element) => (&**element, true),
            other => (other, false),
        };
        let DataType::Struct(fields) = holder else {
            let message = format!("a value of type {} has no field {field}, as it is not a struct", base.data_type);
            return Err(Code::NotAStruct.error(message));
        };
        let Some(position) = fields.iter().position(|other| other.name.eq_ignore_ascii_case(&field.name)) else {
            let error = Code::UnknownColumn.error(format!("{holder} has no field named {field}")).at(field.span);
            return Err(error.suggest(&field.name, fields.iter().map(|other| &other.name)));
        };
        if is_array {
            return self.scalar("array_field", vec![base, integer_literal(position as i64, DataType::Int)]);
        }
        let data_type = fields[position].data_type.clone();
        Ok(Expr::new(ExprKind::Field(Box::new(base), position), data_type))
    }

    pub(super) fn index(&mut self, base: &ast::Expr, index: &ast::Expr) -> Result<Expr> {
        let (collection, key) = (self.expr(base)?, self.expr(index)?);
        let (code, wanted) = match &collection.data_type {
            DataType::Array(_) => (Code::ArrayIndexType, &DataType::Int),
            DataType::Map(key, _) => (Code::MapIndexType, &**key),
            other => return Err(Code::NotACollection.error(format!("[] needs an array or a map, not {other}"))),
        };
        let both_integers = key.data_type.is_integer() && wanted.is_integer();
        if !both_integers && !coercion::is_implicit(&key.data_type, wanted) {
            let message = format!("a subscript of {} must be {wanted}, not {}", collection.data_type, key.data_type);
            return Err(code.error(message).at(index.span));
        }
        self.scalar("index", vec![collection, key])
    }
}

/// The table that `expr` could name, and where the name starts.
pub(crate) fn as_qualifier(expr: &ast::Expr) -> Option<(Qualifier<'_>, u32)> {
    match &expr.kind {
        ast::ExprKind::Name(table) => Some((Qualifier { database: None, table: &table.name }, table.span.start)),
        ast::ExprKind::Field { base, field } => match &base.kind {
            ast::ExprKind::Name(database) => {
                Some((Qualifier { database: Some(&database.name), table: &field.name }, database.span.start))
            }
            _ => None,
        },
        _ => None,
    }
}
