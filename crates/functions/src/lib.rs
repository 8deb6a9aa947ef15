//! Each function's signature, body and documentation, declared once.
//!
//! The analyzer *resolves* a name and argument types to a small handle, which plans carry. The code
//! generator later *prepares* the handle for one call site, and gets a [`Routine`] that kernels call.
//!
//! - `declaration`: the registry that `#[scalar]`, `#[aggregate]` and `#[table]` fill.
//! - `call`: what a function's binder sees, and the argument checks that they share.
//! - `handle`: resolving and preparing.
//! - `routine`: the calling convention.

mod call;
mod declaration;
mod environment;
mod handle;
mod routine;

pub use call::Argument;
pub use declaration::{Declaration, Kind, declarations, describe, function_names, is_aggregate, is_table_function};
pub use environment::Environment;
pub use handle::{
    Accumulator, AccumulatorFactory, AggregateFunction, AggregateIntrinsic, Intrinsic, Resolved, ResolvedTable,
    ScalarFunction, TableFunction, prepare_cast, resolve_aggregate, resolve_scalar, resolve_table,
    resolve_within_group,
};
pub use routine::{Entry, Routine, Scratch};
