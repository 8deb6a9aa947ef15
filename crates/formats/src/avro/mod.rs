//! Avro container files.

mod codec;
mod reader;
mod resolve;
mod schema;
mod table;
mod writer;

pub use reader::{Reader, fields};
pub use table::{columns, load_schema_url};
pub use writer::writer;

pub const MAGIC: &[u8; 4] = b"Obj\x01";
