//! TPC-H's data and queries, for `skep bench`, the snapshots and the benches.

mod data;
mod queries;

pub use data::{TABLE_COUNT, load};
pub use queries::query;
