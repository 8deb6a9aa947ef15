//! The owned form of a value, for plans and the catalog.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Arena, Datum};

/// An owned [`Datum`], with the same order. Equality is identity: the two zeros of a float differ.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Value {
    #[default]
    Null,
    Int(i128),
    Float(f64),
    Bytes(Arc<[u8]>),
    List(Arc<[Value]>),
}

impl Value {
    pub fn boolean(value: bool) -> Self {
        Self::Int(value.into())
    }

    pub fn text(value: &str) -> Self {
        Self::Bytes(value.as_bytes().into())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_int(&self) -> Option<i128> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Bytes(bytes) = self { str::from_utf8(bytes).ok() } else { None }
    }

    /// Borrows the value. Only lists allocate in `arena`.
    pub fn datum<'a>(&'a self, arena: &'a Arena) -> Datum<'a> {
        match self {
            Self::Null => Datum::NULL,
            Self::Int(value) => Datum::wide(*value),
            Self::Float(value) => Datum::float(*value),
            Self::Bytes(bytes) => Datum::bytes(bytes),
            Self::List(items) => Datum::list(arena.alloc_slice_fill_iter(items.iter().map(|item| item.datum(arena)))),
        }
    }

    /// The order of ORDER BY, with NULL first.
    pub fn compare(&self, other: &Self) -> Ordering {
        let arena = Arena::new();
        self.datum(&arena).cmp(&other.datum(&arena))
    }
}

impl From<Datum<'_>> for Value {
    fn from(datum: Datum<'_>) -> Self {
        if datum.is_null() {
            Self::Null
        } else if datum.is_float() {
            Self::Float(datum.as_float())
        } else if datum.is_bytes() {
            Self::Bytes(datum.as_bytes().into())
        } else if datum.is_list() {
            Self::List(datum.as_list().iter().map(|&item| item.into()).collect())
        } else {
            Self::Int(datum.as_wide())
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.datum(&Arena::new()).hash(state);
    }
}
