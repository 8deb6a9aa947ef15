//! Common tables. Each is bound when it is first read, as Hive lets one read a later one, and ignores the unread.

use std::rc::Rc;

use skep_plan::{Plan, SharedId};
use skep_syntax::ast;
use skep_types::{Error, Result};

use super::{Output, Rows};
use crate::binder::Binder;
use crate::code::Code;

pub(crate) struct CommonTable {
    definition: Rc<ast::CommonTable>,
    /// How many blocks, and how many common tables, its query sees.
    blocks: usize,
    siblings_end: usize,
    state: State,
}

enum State {
    Unread,
    /// Its name does not refer to it inside its own query.
    Open,
    Shared(SharedId, Vec<Output>),
}

impl Binder<'_> {
    pub fn with_common_tables<T>(
        &mut self,
        definitions: &[ast::CommonTable],
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let start = self.common_tables.len();
        for definition in definitions {
            let name = &definition.name;
            if self.common_tables[start..].iter().any(|other| other.definition.name.name == name.name) {
                return Err(Code::AmbiguousTableAlias.error(format!("WITH defines {name} twice")).at(name.span));
            }
            self.common_tables.push(CommonTable {
                definition: Rc::new(definition.clone()),
                blocks: self.blocks.len(),
                siblings_end: start + definitions.len(),
                state: State::Unread,
            });
        }
        let result = work(self)?;
        self.common_tables.truncate(start);
        Ok(result)
    }

    /// The rows of the common table of this name, if one is in sight.
    pub fn common_table(&mut self, name: &str) -> Result<Option<Rows>> {
        let fits = |table: &CommonTable| table.definition.name.name == name && !matches!(table.state, State::Open);
        let Some(position) = self.common_tables.iter().rposition(fits) else { return Ok(None) };
        if let State::Shared(id, outputs) = &self.common_tables[position].state {
            return Ok(Some(self.read_shared(*id, outputs.clone())));
        }
        let (rows, is_correlated) = self.define(position)?;
        // One that reads an outer query's columns differs from row to row, so each use has its own copy.
        if is_correlated {
            let span = self.common_tables[position].definition.query.span;
            self.common_tables[position].state = State::Unread;
            return self.spend((span.end - span.start) as usize).map(|()| Some(rows));
        }
        let id = SharedId(self.shared.len() as u32);
        self.shared.push(rows.plan);
        self.common_tables[position].state = State::Shared(id, rows.outputs.clone());
        Ok(Some(self.read_shared(id, rows.outputs)))
    }

    /// Binds a definition among the names that were in sight where it was written.
    fn define(&mut self, position: usize) -> Result<(Rows, bool)> {
        let table = &mut self.common_tables[position];
        table.state = State::Open;
        let (definition, blocks, siblings_end) = (table.definition.clone(), table.blocks, table.siblings_end);
        let hidden = (self.blocks.split_off(blocks), self.common_tables.split_off(siblings_end));
        let read_before = std::mem::replace(&mut self.outermost_read, usize::MAX);
        let mut rows = self.query(&definition.query)?;
        let is_correlated = self.outermost_read < blocks;
        self.outermost_read = self.outermost_read.min(read_before);
        self.blocks.extend(hidden.0);
        self.common_tables.extend(hidden.1);
        if let Some(extra) = definition.columns.get(rows.outputs.len()) {
            let message = format!("{} names more columns than its query's {}", definition.name, rows.outputs.len());
            return Err(Code::CommonTableColumns.error(message).at(extra.span));
        }
        rows.outputs.iter_mut().zip(&definition.columns).for_each(|(output, name)| output.name.clone_from(&name.name));
        Ok((rows, is_correlated))
    }

    fn read_shared(&mut self, id: SharedId, mut outputs: Vec<Output>) -> Rows {
        let mut own_ids = foldhash::HashMap::default();
        let mut columns = Vec::new();
        for output in &mut outputs {
            output.id = *own_ids.entry(output.id).or_insert_with(|| {
                let own = self.columns.add(&output.name, self.columns[output.id].data_type.clone());
                columns.push((own, output.id));
                own
            });
        }
        Rows { plan: Plan::Shared { id, columns }, outputs }
    }

    /// Adds to the error for a table that was not found what the common tables in sight can explain.
    pub fn suggest_table(&self, error: Error, name: &str, stored: Vec<String>) -> Error {
        let common = self.common_tables.iter().map(|table| table.definition.name.name.clone());
        if common.clone().any(|other| other == name) {
            return error.with_help("a common table cannot read itself");
        }
        error.suggest(name, common.chain(stored))
    }
}
