//! Hadoop's containers, SequenceFile and RCFile, and the binary SerDes that go in them.

mod header;
mod lazy_binary;
pub mod rc;
pub mod sequence;

pub use header::kind_of;
pub use lazy_binary::LazyBinary;
