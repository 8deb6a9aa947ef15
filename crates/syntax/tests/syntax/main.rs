//! The parser and the script splitter, through their public functions.

mod errors;
mod scripts;
mod trees;
