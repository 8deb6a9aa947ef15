//! Apache Hive as a library: sessions, settings and the statement driver.
