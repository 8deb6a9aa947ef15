//! Hive's file formats and SerDes.
