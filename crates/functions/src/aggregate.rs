//! Functions of a group of rows. Each module is a section of the reference.

mod statistics;
mod totals;

use std::any::Any;

use crate::Accumulator;
use crate::prelude::*;

/// The accumulator that `merge` was given, as its own type.
fn downcast<A: Accumulator>(other: Box<dyn Accumulator>) -> Result<A> {
    let other: Box<dyn Any> = other;
    other.downcast().map(|other| *other).map_err(|_| Error::internal("two different aggregates were merged"))
}

/// An argument that is a number, or that reads as a double. Gives its type.
fn measure(call: &mut Call, at: usize) -> Result<DataType> {
    if call.types[at] == DataType::Timestamp {
        call.types[at] = DataType::Double;
    }
    call.number(at)
}
