//! What is known about a value before any row is seen.

use std::sync::Arc;

use skep_column::{Dictionary, Scale};
use skep_types::{DataType, Value};

#[derive(Clone, Debug)]
pub struct Shape {
    pub kind: Kind,
    pub nullable: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// An integer in a proven range, which decides whether it takes one register or two.
    Int {
        min: i128,
        max: i128,
    },
    Float,
    /// A string, as its position in a dictionary.
    Code(Arc<Dictionary>),
    /// A string or a nested value. Unless it is `stable`, what it points to ends with its batch.
    Reference {
        stable: bool,
    },
}

impl Kind {
    pub const BOOLEAN: Self = Self::Int { min: 0, max: 1 };

    /// Any value of a type.
    pub fn of(data_type: &DataType, stable: bool) -> Self {
        match data_type.integer_range() {
            Some((min, max)) => Self::Int { min, max },
            None if data_type.is_floating() => Self::Float,
            None => Self::Reference { stable },
        }
    }

    /// The least and greatest integer or code.
    pub fn range(&self) -> Option<(i128, i128)> {
        match self {
            Self::Int { min, max } => Some((*min, *max)),
            Self::Code(dictionary) => Some((0, dictionary.len() as i128 - 1)),
            Self::Float | Self::Reference { .. } => None,
        }
    }

    /// Whether this is an integer or a code that fits 64 bits.
    pub fn is_word(&self) -> bool {
        self.range().is_some_and(|(min, max)| min >= i64::MIN.into() && max <= i64::MAX.into())
    }

    /// The integers or codes, in order, of those constants that a value of one word could equal.
    pub fn members(&self, constants: &[Value]) -> Option<Vec<i64>> {
        let (min, max) = self.range().filter(|_| self.is_word())?;
        let word = |constant: &Value| match (self, constant) {
            (Self::Code(dictionary), Value::Bytes(string)) => dictionary.search(string).ok().map(|code| code as i64),
            _ => constant.as_int().filter(|value| (min..=max).contains(value)).map(|value| value as i64),
        };
        let mut members: Vec<i64> = constants.iter().filter_map(word).collect();
        members.sort_unstable();
        members.dedup();
        Some(members)
    }

    #[inline]
    pub fn is_reference(&self) -> bool {
        matches!(self, Self::Reference { .. })
    }

    pub(crate) fn is_stable(&self) -> bool {
        !matches!(self, Self::Reference { stable: false })
    }
}

impl Shape {
    /// Any value of a type, or NULL.
    pub fn of(data_type: &DataType, stable: bool) -> Self {
        Self { kind: Kind::of(data_type, stable), nullable: true }
    }

    /// A shape that covers both.
    pub fn union(&self, other: &Self) -> Self {
        let kind = match (&self.kind, &other.kind) {
            (Kind::Int { min, max }, Kind::Int { min: low, max: high }) => {
                Kind::Int { min: *min.min(low), max: *max.max(high) }
            }
            (Kind::Float, _) => Kind::Float,
            (Kind::Code(mine), Kind::Code(theirs)) if Arc::ptr_eq(mine, theirs) => self.kind.clone(),
            (mine, theirs) => Kind::Reference { stable: mine.is_stable() && theirs.is_stable() },
        };
        Self { kind, nullable: self.nullable || other.nullable }
    }

    /// The shape once a sink has copied the value to memory that lasts.
    pub fn retained(&self) -> Self {
        let kind = if self.kind.is_reference() { Kind::Reference { stable: true } } else { self.kind.clone() };
        Self { kind, nullable: self.nullable }
    }

    /// The codes that can stand for every value, if 64 bits are enough.
    pub fn scale(&self) -> Option<Scale> {
        self.kind.range().and_then(|(min, max)| Scale::spanning(min, max, 1, self.nullable))
    }
}
