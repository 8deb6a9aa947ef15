//! The Arrow type that holds each Hive type inside skep.

use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, Field as ArrowField, Fields, Schema, SchemaRef};

use crate::{DataType, Field};

impl DataType {
    /// Arrow's own timestamps cannot span years 1 to 9999 in nanoseconds, so those are 128-bit decimals.
    /// A union is a struct of its tag and one field for each member. No real struct has an upper-case `TAG`.
    pub fn to_arrow(&self) -> ArrowType {
        match self {
            Self::Void => ArrowType::Null,
            Self::Boolean => ArrowType::Boolean,
            Self::TinyInt => ArrowType::Int8,
            Self::SmallInt => ArrowType::Int16,
            Self::Int | Self::IntervalYearMonth => ArrowType::Int32,
            Self::BigInt => ArrowType::Int64,
            Self::Float => ArrowType::Float32,
            Self::Double => ArrowType::Float64,
            Self::Decimal(decimal) if decimal.precision <= 18 => {
                ArrowType::Decimal64(decimal.precision, decimal.scale as i8)
            }
            Self::Decimal(decimal) => ArrowType::Decimal128(decimal.precision, decimal.scale as i8),
            Self::String | Self::Varchar(_) | Self::Char(_) => ArrowType::Utf8,
            Self::Binary => ArrowType::Binary,
            Self::Date => ArrowType::Date32,
            Self::Timestamp | Self::TimestampLocal | Self::IntervalDayTime => ArrowType::Decimal128(38, 9),
            Self::Array(element) => ArrowType::new_list(element.to_arrow(), true),
            Self::Map(key, value) => {
                let entry =
                    [ArrowField::new("key", key.to_arrow(), false), ArrowField::new("value", value.to_arrow(), true)];
                ArrowType::Map(Arc::new(ArrowField::new_struct("key_value", entry.to_vec(), false)), false)
            }
            Self::Struct(fields) => ArrowType::Struct(fields.iter().map(Field::to_arrow).collect()),
            Self::Union(members) => {
                let tag = Field::new("TAG", Self::TinyInt);
                let members =
                    members.iter().enumerate().map(|(at, member)| Field::new(format!("field{at}"), member.clone()));
                ArrowType::Struct([tag].into_iter().chain(members).map(|field| field.to_arrow()).collect())
            }
        }
    }
}

impl Field {
    pub fn to_arrow(&self) -> ArrowField {
        ArrowField::new(&self.name, self.data_type.to_arrow(), true)
    }

    pub fn arrow_schema(fields: &[Self]) -> SchemaRef {
        Arc::new(Schema::new(fields.iter().map(Self::to_arrow).collect::<Fields>()))
    }
}
