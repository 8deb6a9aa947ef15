//! Apache Hive as a library. A [`Session`] takes each statement through the stages, and streams its rows to a [`Sink`].
//!
//! - `session`, `variables`, `site`: what lasts from one statement to the next.
//! - `execution`: one statement's analysis, optimization and run.
//! - `scans`, `pruning`: from a plan's scans to storage's files.
//! - `insert`, `distribute`, `materialized`, `explain`: the statements that are built around a query.
//! - `transactions`: UPDATE, DELETE and MERGE, and how every write commits.
//! - `output`, `report`: rows and errors for people.

mod distribute;
mod execution;
mod explain;
mod insert;
mod materialized;
mod output;
mod pruning;
mod report;
mod scans;
mod session;
mod site;
mod transactions;
mod variables;

pub use explain::Stages;
pub use output::{Header, Rows, Sink};
pub use report::{Origin, render_error};
pub use session::{Outcome, Session};
pub use site::{default_warehouse, site_settings};
pub use skep_runtime::Control;
pub use {skep_syntax as syntax, skep_types as types};
