//! Moving files into and out of tables.

mod dump;
mod export;
mod import;
mod load;

pub use export::export;
pub use import::import;
pub use load::load;
