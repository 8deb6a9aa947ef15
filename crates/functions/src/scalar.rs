//! Functions of one row. Each module is a section of the reference.

mod arrays;
mod collections;
mod dates;
pub mod documents;
mod encodings;
mod masking;
mod matching;
pub mod mathematics;
mod operators;
mod rounding;
mod searching;
mod session;
mod strings;
