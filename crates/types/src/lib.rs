//! Hive's types and values, and what every stage shares: errors and settings.

mod arrow;
mod data_type;
mod datum;
mod error;
mod settings;
mod value;

pub use data_type::{DataType, DecimalType, Field};
pub use datum::{Arena, Datum};
pub use error::{Error, ErrorKind, Result, Span};
pub use settings::Settings;
pub use value::Value;
