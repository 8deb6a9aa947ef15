//! The little languages that arguments are written in. Each is compiled once and then run on every row.

pub mod calendar_text;
pub mod java_time;
pub mod json;
pub mod like;
pub mod number;
pub mod printf;
pub mod regex;
pub mod sql_time;
