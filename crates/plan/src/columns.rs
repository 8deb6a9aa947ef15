//! The names and types of all the columns in one query.

use serde::{Deserialize, Serialize};
use skep_types::{DataType, Field};

use crate::Expr;

/// A column's identity. One operator defines it, and it keeps its id through every operator above.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ColumnId(u32);

impl ColumnId {
    /// Ids count up from zero in each query, so they can index a list.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Columns {
    fields: Vec<Field>,
}

impl Columns {
    pub fn add(&mut self, name: impl Into<String>, data_type: DataType) -> ColumnId {
        self.fields.push(Field::new(name, data_type));
        ColumnId(self.fields.len() as u32 - 1)
    }

    /// A new column with the name and type of another.
    pub fn add_like(&mut self, id: ColumnId) -> ColumnId {
        let Field { name, data_type } = self[id].clone();
        self.add(name, data_type)
    }

    pub fn reference(&self, id: ColumnId) -> Expr {
        Expr::column(id, self[id].data_type.clone())
    }
}

impl std::ops::Index<ColumnId> for Columns {
    type Output = Field;

    fn index(&self, id: ColumnId) -> &Field {
        &self.fields[id.0 as usize]
    }
}
