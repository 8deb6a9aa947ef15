//! Reads and writes ORC files as Arrow arrays. It knows nothing of tables.
//!
//! - `file`: a file's tail, which gives its schema, stripes and statistics.
//! - `read`: stripes to arrays, skipping the row groups that indexes rule out.
//! - `write`: batches to stripes, encoded and compressed in parallel.
//! - `messages`, `schema`, `compression`, `bloom`, `time`, `runs`: what both directions share.
//! - `dump`: the text of `--orcfiledump`.

mod bloom;
mod compression;
mod dump;
mod file;
mod messages;
mod read;
mod runs;
mod schema;
mod time;
mod write;

pub use compression::Codec;
pub use dump::{dump_metadata, dump_rows};
pub use file::{OrcFile, ReadAt, Stripe};
pub use read::{Bounds, ReadOptions, Rows, Statistics, StripeReader};
pub use schema::EventColumn;
pub use write::{WriteOptions, Writer};

/// What every ORC file starts with.
pub const MAGIC: &[u8; 3] = b"ORC";

#[cold]
fn corrupt(cause: impl std::fmt::Display) -> skep_types::Error {
    skep_types::Error::execution(format!("malformed ORC file: {cause}"))
}
