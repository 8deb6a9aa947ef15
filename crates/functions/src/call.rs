//! One call of a function, as its binder sees it.

use skep_types::{DataType, Field, Value};

use crate::{AccumulatorFactory, AggregateIntrinsic, Environment, Intrinsic, Routine};

#[derive(Clone, Debug)]
pub struct Argument {
    pub data_type: DataType,
    /// The value, when it is known before the query runs.
    pub constant: Option<Value>,
}

impl Argument {
    pub fn of(data_type: DataType) -> Self {
        Self { data_type, constant: None }
    }

    pub fn constant(value: Value, data_type: DataType) -> Self {
        Self { data_type, constant: Some(value) }
    }
}

/// A binder runs twice: to resolve the call, and to prepare it once the arguments have been cast.
pub(crate) struct Call<'c> {
    pub name: &'static str,
    pub arguments: &'c [Argument],
    pub environment: &'c Environment,
    /// The type that each argument will have when the body sees it.
    pub types: Vec<DataType>,
    /// The result's type, on the second run.
    pub settled: Option<&'c DataType>,
}

/// What a binder makes.
pub(crate) enum Bound {
    Scalar { data_type: DataType, propagates_null: bool, routine: Routine },
    Inline(DataType, Intrinsic),
    Aggregate(DataType, AccumulatorFactory),
    InlineAggregate(DataType, AggregateIntrinsic),
    Table(Vec<Field>, Routine),
}
