//! The rewrites. Each is a function, and its comment says when it would be wrong.

mod aggregates;
mod casts;
mod constants;
mod dependent_keys;
mod distinct;
mod eager;
mod empty;
mod filters;
mod grouping_sets;
mod inference;
mod joins;
mod limits;
mod logic;
mod projections;
mod prune;
mod shared;
mod windows;

pub(crate) use aggregates::*;
pub(crate) use casts::*;
pub(crate) use constants::*;
pub(crate) use dependent_keys::*;
pub(crate) use distinct::*;
pub(crate) use eager::*;
pub(crate) use empty::*;
pub(crate) use filters::*;
pub(crate) use grouping_sets::*;
pub(crate) use inference::*;
pub(crate) use joins::*;
pub(crate) use limits::*;
pub(crate) use logic::*;
pub(crate) use projections::*;
pub(crate) use prune::*;
pub(crate) use shared::*;
pub(crate) use windows::*;
