//! Columns as scans hand them to kernels.
