//! Runs plans: morsels, hash tables, sorting and windows.
