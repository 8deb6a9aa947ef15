//! Functions of one row. Each module is a section of the reference.

mod dates;
mod matching;
mod mathematics;
mod operators;
mod rounding;
mod strings;
