//! An ORC reader and writer on Arrow.
