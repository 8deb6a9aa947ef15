//! The metastore, in RocksDB.
