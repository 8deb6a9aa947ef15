//! Snapshots of each stage.
