//! The little languages that arguments are written in. Each is compiled once and then run on every row.

pub mod json;
pub mod like;
pub mod regex;

pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
