//! Hive types to and from ORC's list of columns, which numbers a type's tree in pre-order.

use skep_types::{DataType, DecimalType, Error, Field, Result};

use crate::corrupt;
use crate::messages::{Type, TypeKind};

const MAX_DEPTH: usize = 100;
/// Hive 0.11 gave its decimals no precision.
const UNBOUNDED_DECIMAL: DataType = DataType::decimal(DecimalType::MAX_PRECISION, 18);

/// What a transactional file records about each row, before the row itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventColumn {
    Operation,
    OriginalWrite,
    Bucket,
    RowId,
    CurrentWrite,
}

impl EventColumn {
    /// The schema of a transactional file whose rows have these fields.
    pub fn file_fields(row: &[Field]) -> Vec<Field> {
        vec![
            Field::new("operation", DataType::Int),
            Field::new("originalTransaction", DataType::BigInt),
            Field::new("bucket", DataType::Int),
            Field::new("rowId", DataType::BigInt),
            Field::new("currentTransaction", DataType::BigInt),
            Field::new("row", DataType::Struct(row.into())),
        ]
    }
}

/// The fields of the rows, if these are the fields of a transactional file.
pub(crate) fn event_row(fields: &[Field]) -> Option<&[Field]> {
    let DataType::Struct(row) = &fields.last()?.data_type else { return None };
    let expected = EventColumn::file_fields(row);
    let same = |(a, b): (&Field, &Field)| a.name.eq_ignore_ascii_case(&b.name) && a.data_type == b.data_type;
    (fields.len() == expected.len() && fields.iter().zip(&expected).all(same)).then_some(row)
}

pub(crate) fn children(data_type: &DataType) -> Vec<&DataType> {
    match data_type {
        DataType::Array(element) => vec![element],
        DataType::Map(key, value) => vec![key, value],
        DataType::Struct(fields) => fields.iter().map(|field| &field.data_type).collect(),
        DataType::Union(members) => members.iter().collect(),
        _ => Vec::new(),
    }
}

/// Each column's type, by its number.
pub(crate) fn column_types(root: &DataType) -> Vec<DataType> {
    let mut types = Vec::new();
    let mut pending = vec![root];
    while let Some(next) = pending.pop() {
        types.push(next.clone());
        pending.extend(children(next).into_iter().rev());
    }
    types
}

pub(crate) fn decode(types: &[Type]) -> Result<DataType> {
    decode_next(types, &mut 0, 0)
}

fn decode_next(types: &[Type], next: &mut usize, depth: usize) -> Result<DataType> {
    let node = types.get(*next).ok_or_else(|| corrupt("a type is missing"))?;
    if depth > MAX_DEPTH {
        return Err(Error::execution(format!("types are nested more than {MAX_DEPTH} deep")));
    }
    *next += 1;
    let mut children = Vec::new();
    for &child in &node.children {
        if child as usize != *next {
            return Err(corrupt("the types are out of order"));
        }
        children.push(decode_next(types, next, depth + 1)?);
    }
    let kind = TypeKind::try_from(node.kind()).map_err(|_| corrupt(format_args!("unknown type {}", node.kind())))?;
    Ok(match (kind, children.as_slice()) {
        (TypeKind::Boolean, []) => DataType::Boolean,
        (TypeKind::Byte, []) => DataType::TinyInt,
        (TypeKind::Short, []) => DataType::SmallInt,
        (TypeKind::Int, []) => DataType::Int,
        (TypeKind::Long, []) => DataType::BigInt,
        (TypeKind::Float, []) => DataType::Float,
        (TypeKind::Double, []) => DataType::Double,
        (TypeKind::String, []) => DataType::String,
        (TypeKind::Binary, []) => DataType::Binary,
        (TypeKind::Timestamp, []) => DataType::Timestamp,
        (TypeKind::Instant, []) => DataType::TimestampLocal,
        (TypeKind::Date, []) => DataType::Date,
        (TypeKind::Varchar, []) => node.maximum_length.map_or(DataType::String, DataType::Varchar),
        (TypeKind::Char, []) => DataType::Char(node.maximum_length.unwrap_or(255)),
        (TypeKind::Decimal, []) => match (node.precision(), node.scale()) {
            (0, _) => UNBOUNDED_DECIMAL,
            (precision @ ..=38, scale) if scale <= precision => DataType::decimal(precision as u8, scale as u8),
            (precision, scale) => return Err(corrupt(format_args!("there is no decimal({precision},{scale})"))),
        },
        (TypeKind::List, [element]) => DataType::array(element.clone()),
        (TypeKind::Map, [key, value]) => DataType::map(key.clone(), value.clone()),
        (TypeKind::Union, members) if (1..=128).contains(&members.len()) => DataType::Union(children.into()),
        (TypeKind::Struct, fields) if fields.len() == node.field_names.len() => DataType::Struct(
            node.field_names.iter().zip(children).map(|(name, child)| Field::new(name, child)).collect(),
        ),
        _ => return Err(corrupt("a type has the wrong number of parts")),
    })
}

pub(crate) fn encode(data_type: &DataType, types: &mut Vec<Type>) -> Result<()> {
    let mut node = Type::default();
    let kind = match data_type {
        DataType::Boolean => TypeKind::Boolean,
        DataType::TinyInt => TypeKind::Byte,
        DataType::SmallInt => TypeKind::Short,
        DataType::Int => TypeKind::Int,
        DataType::BigInt => TypeKind::Long,
        DataType::Float => TypeKind::Float,
        DataType::Double => TypeKind::Double,
        DataType::String => TypeKind::String,
        DataType::Binary => TypeKind::Binary,
        DataType::Date => TypeKind::Date,
        DataType::Timestamp => TypeKind::Timestamp,
        DataType::TimestampLocal => TypeKind::Instant,
        DataType::Array(_) => TypeKind::List,
        DataType::Map(..) => TypeKind::Map,
        DataType::Union(_) => TypeKind::Union,
        DataType::Varchar(length) => {
            node.maximum_length = Some(*length);
            TypeKind::Varchar
        }
        DataType::Char(length) => {
            node.maximum_length = Some(*length);
            TypeKind::Char
        }
        DataType::Decimal(decimal) => {
            (node.precision, node.scale) = (Some(decimal.precision.into()), Some(decimal.scale.into()));
            TypeKind::Decimal
        }
        DataType::Struct(fields) => {
            node.field_names = fields.iter().map(|field| field.name.clone()).collect();
            TypeKind::Struct
        }
        DataType::Void | DataType::IntervalYearMonth | DataType::IntervalDayTime => {
            return Err(Error::execution(format!("ORC cannot store a column of type {data_type}")));
        }
    };
    node.kind = Some(kind as i32);
    let at = types.len();
    types.push(node);
    for child in children(data_type) {
        let number = types.len() as u32;
        types[at].children.push(number);
        encode(child, types)?;
    }
    Ok(())
}
