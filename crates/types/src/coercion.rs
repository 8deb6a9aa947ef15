//! Which types convert to which, and the type in which two others meet.

use crate::{DataType, DecimalType, Field};

/// A number's place in the order of widening.
fn numeric_rank(data_type: &DataType) -> Option<u8> {
    Some(match data_type {
        DataType::TinyInt => 1,
        DataType::SmallInt => 2,
        DataType::Int => 3,
        DataType::BigInt => 4,
        DataType::Decimal(_) => 5,
        DataType::Float => 6,
        DataType::Double => 7,
        _ => return None,
    })
}

fn temporal_rank(data_type: &DataType) -> Option<u8> {
    [DataType::Date, DataType::Timestamp, DataType::TimestampLocal]
        .iter()
        .zip(0..)
        .find_map(|(known, rank)| (known == data_type).then_some(rank))
}

/// Whether this is a date or either kind of timestamp.
pub fn is_temporal(data_type: &DataType) -> bool {
    temporal_rank(data_type).is_some()
}

/// The decimal type that stands for a type in decimal arithmetic.
pub fn decimal_type(data_type: &DataType) -> DecimalType {
    let (precision, scale) = match data_type {
        DataType::Decimal(decimal) => return *decimal,
        DataType::Void | DataType::Boolean => (1, 0),
        DataType::TinyInt => (3, 0),
        DataType::SmallInt => (5, 0),
        DataType::Int => (10, 0),
        DataType::BigInt => (19, 0),
        _ => (38, 18),
    };
    DecimalType { precision, scale }
}

/// Whether Hive converts an argument of type `from` to a parameter of type `to` without being asked.
pub fn is_implicit(from: &DataType, to: &DataType) -> bool {
    from == to
        || *from == DataType::Void
        || (from.is_text() && *to == DataType::Double)
        || (to.is_text() && (from.is_text() || from.is_numeric() || is_temporal(from)))
        || numeric_rank(from).zip(numeric_rank(to)).is_some_and(|(from, to)| from <= to)
}

/// Whether [`cast`](crate::cast()) has a meaning for the pair. Nested types convert part by part.
pub fn can_cast(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    match (from, to) {
        (Void, _) => true,
        (Array(from), Array(to)) => can_cast(from, to),
        (Map(from_key, from), Map(to_key, to)) => can_cast(from_key, to_key) && can_cast(from, to),
        (Struct(from), Struct(to)) => {
            from.len() == to.len() && from.iter().zip(&**to).all(|(from, to)| can_cast(&from.data_type, &to.data_type))
        }
        (Union(from), Union(to)) => from.len() <= to.len() && from.iter().zip(&**to).all(|(a, b)| can_cast(a, b)),
        _ if from.is_nested() || to.is_nested() || *to == Void => false,
        _ if from == to || from.is_text() || to.is_text() => true,
        (Binary | IntervalYearMonth | IntervalDayTime, _) | (_, Binary | IntervalYearMonth | IntervalDayTime) => false,
        (_, Date | TimestampLocal) => is_temporal(from),
        _ => true,
    }
}

/// The type that holds both, for the branches of CASE and the elements of an array.
pub fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    meet(left, right, &|left, right| {
        let prints = |other: &DataType| other.is_numeric() || is_temporal(other);
        ((left.is_text() && prints(right)) || (right.is_text() && prints(left))).then_some(DataType::String)
    })
}

/// The type of a column of UNION, INTERSECT or EXCEPT. Numbers, text and times do not mix.
pub fn union_type(left: &DataType, right: &DataType) -> Option<DataType> {
    meet(left, right, &|_, _| None)
}

/// The type in which two values are compared.
pub fn comparison_type(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::*;
    let one_way = |this: &DataType, other: &DataType| match this {
        Date | Timestamp | TimestampLocal | IntervalYearMonth | IntervalDayTime | Binary if other.is_text() => {
            Some(this.clone())
        }
        Timestamp if other.is_numeric() || *other == Boolean => Some(Double),
        Date | TimestampLocal if other.is_numeric() => Some(String),
        Boolean if other.is_numeric() || other.is_text() => Some(Double),
        _ => (this.is_numeric() && other.is_text()).then_some(Double),
    };
    meet(left, right, &|left, right| one_way(left, right).or_else(|| one_way(right, left)))
}

/// Widens within a family of types, and asks `across` about primitives of two families.
fn meet(
    left: &DataType,
    right: &DataType,
    across: &dyn Fn(&DataType, &DataType) -> Option<DataType>,
) -> Option<DataType> {
    use DataType::*;
    let wider = |rank: fn(&DataType) -> Option<u8>| Some(if rank(left)? >= rank(right)? { left } else { right });
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Void, other) | (other, Void) => other.clone(),
        (Array(left), Array(right)) => DataType::array(meet(left, right, across)?),
        (Map(left_key, left), Map(right_key, right)) => {
            DataType::map(meet(left_key, right_key, across)?, meet(left, right, across)?)
        }
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            let field = |(left, right): (&Field, &Field)| {
                Some(Field::new(&left.name, meet(&left.data_type, &right.data_type, across)?))
            };
            Struct(left.iter().zip(&**right).map(field).collect::<Option<_>>()?)
        }
        (Union(left), Union(right)) if left.len() == right.len() => {
            Union(left.iter().zip(&**right).map(|(left, right)| meet(left, right, across)).collect::<Option<_>>()?)
        }
        (Char(left), Char(right)) => Char(*left.max(right)),
        (Varchar(left), Varchar(right)) => Varchar(*left.max(right)),
        _ if left.is_text() && right.is_text() => String,
        _ => match wider(numeric_rank).or_else(|| wider(temporal_rank)) {
            Some(Decimal(_)) => {
                let (left, right) = (decimal_type(left), decimal_type(right));
                let whole = (left.precision - left.scale).max(right.precision - right.scale);
                let scale = left.scale.max(right.scale).min(DecimalType::MAX_PRECISION - whole);
                DataType::decimal(whole + scale, scale)
            }
            Some(wider) => wider.clone(),
            None => across(left, right)?,
        },
    })
}
