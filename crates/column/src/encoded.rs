//! Chooses and builds the narrow form of one file's column.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::LargeBinaryBuilder;
use skep_types::{Arena, DataType, Datum, Result, Value};

use crate::dictionary::Interner;
use crate::packed::Packer;
use crate::{ArrayBuilder, Column, Dictionary, Facts, Packed, Scale};

/// Up to this many distinct strings always make a dictionary. More must repeat to earn one.
const SMALL_DICTIONARY: f64 = 32_000.0;

#[derive(Debug)]
pub struct Encoded {
    pub(crate) encoding: Encoding,
    pub(crate) facts: Facts,
}

#[derive(Debug)]
pub enum Encoding {
    Integers(Packed),
    Strings(Packed, Arc<Dictionary>),
    /// Floats, nested values, integers past 64 bits, and strings that seldom repeat.
    Plain(ArrayRef),
}

/// The pieces of a column, each with its number of rows.
type Pieces = [(Column, usize)];

#[inline]
fn visit<'a>(pieces: &'a Pieces, arena: &'a Arena, mut visit: impl FnMut(Datum<'a>)) {
    for (column, rows) in pieces {
        column.for_each(0..*rows, arena, |_, datum| visit(datum));
    }
}

impl Encoded {
    /// Encodes a whole column, given as pieces in order, each with its number of rows.
    pub fn encode(pieces: &Pieces, data_type: &DataType) -> Result<Self> {
        let arena = Arena::new();
        if data_type.is_nested() {
            let array = plain(pieces, data_type)?;
            let facts = Facts { rows: array.len(), nulls: array.null_count(), ..Facts::default() };
            return Ok(Self { encoding: Encoding::Plain(array), facts });
        }
        let facts = survey(pieces, &arena);
        let encoding = match &facts.range {
            Some((Value::Int(min), Value::Int(max))) => integers(pieces, &facts, *min, *max),
            Some((Value::Bytes(_), _)) => Some(strings(pieces, &facts)),
            None if data_type.integer_range().is_some() => integers(pieces, &facts, 0, 0),
            _ => None,
        };
        Ok(Self { encoding: encoding.map_or_else(|| plain(pieces, data_type).map(Encoding::Plain), Ok)?, facts })
    }

    #[inline]
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }
}

fn survey(pieces: &Pieces, arena: &Arena) -> Facts {
    let mut facts = Facts { sorted: true, ..Facts::default() };
    // Fixed, because the sketches of different files are merged.
    let hasher = foldhash::quality::FixedState::default();
    let (mut min, mut max, mut last) = (Datum::NULL, Datum::NULL, Datum::NULL);
    visit(pieces, arena, |datum| {
        facts.rows += 1;
        if datum.is_null() {
            facts.nulls += 1;
            return;
        }
        facts.distinct.add(hasher.hash_one(datum));
        facts.sorted = facts.sorted && last <= datum;
        last = datum;
        if datum > max {
            max = datum;
        }
        if datum < min || min.is_null() {
            min = datum;
        }
    });
    facts.sorted &= facts.nulls == 0;
    let is_bound = |datum: Datum<'_>| !datum.is_null() && (!datum.is_float() || datum.as_float().is_finite());
    facts.range = (is_bound(min) && is_bound(max)).then(|| (min.into(), max.into()));
    facts
}

fn integers(pieces: &Pieces, facts: &Facts, min: i128, max: i128) -> Option<Encoding> {
    let base = Scale::spanning(min, max, 1, facts.nulls > 0)?.base;
    let arena = Arena::new();
    // Whole seconds held as nanoseconds, or whole units held as cents, pack tighter by their common factor.
    let mut step = 0;
    for piece in pieces.chunks(1) {
        visit(piece, &arena, |datum| {
            if step != 1 && !datum.is_null() {
                step = Scale::common_step(datum.as_int().abs_diff(base), step);
            }
        });
        if step == 1 {
            break;
        }
    }
    let mut packer = Packer::new(Scale::spanning(min, max, step.max(1), facts.nulls > 0)?, facts.rows);
    visit(pieces, &arena, |datum| packer.push(datum.non_null().map(Datum::as_int)));
    Some(Encoding::Integers(packer.finish()))
}

fn strings(pieces: &Pieces, facts: &Facts) -> Encoding {
    let arena = Arena::new();
    if facts.distinct.estimate() > SMALL_DICTIONARY.max(facts.rows.min(u32::MAX as usize) as f64 / 2.0) {
        let mut builder = LargeBinaryBuilder::with_capacity(facts.rows, 0);
        visit(pieces, &arena, |datum| builder.append_option(datum.non_null().map(Datum::as_bytes)));
        return Encoding::Plain(Arc::new(builder.finish()));
    }
    let mut interner = Interner::default();
    let mut provisional = Vec::with_capacity(facts.rows);
    visit(pieces, &arena, |datum| {
        provisional.push(datum.non_null().map_or(u32::MAX, |text| interner.code(text.as_bytes())))
    });
    let (dictionary, codes) = interner.finish();
    let scale = Scale { base: 0, step: 1, max_code: dictionary.len() as u64 - 1, nullable: facts.nulls > 0 };
    let finals = provisional.into_iter().map(|code| codes.get(code as usize).map(|&code| code.into()));
    Encoding::Strings(Packed::of(scale, finals), Arc::new(dictionary))
}

fn plain(pieces: &Pieces, data_type: &DataType) -> Result<ArrayRef> {
    let mut builder = ArrayBuilder::new(data_type);
    for piece in pieces.chunks(1) {
        visit(piece, &Arena::new(), |datum| builder.push(datum));
    }
    builder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use skep_types::Field;

    /// Encodes the values, stores and loads them, and checks that they come back.
    fn round_trip(data_type: &DataType, values: &[Value]) -> Arc<Encoded> {
        let arena = Arena::new();
        let mut builder = ArrayBuilder::new(data_type);
        values.iter().for_each(|value| builder.push(value.datum(&arena)));
        let encoded = Encoded::encode(&[(Column::Arrow(builder.finish().unwrap()), values.len())], data_type).unwrap();
        let bytes = arrow_buffer::Buffer::from_slice_ref(encoded.to_bytes().unwrap());
        let loaded = Arc::new(Encoded::from_buffer(bytes).unwrap());
        let column = Column::Encoded(loaded.clone());
        let read: Vec<Value> = (0..values.len()).map(|row| column.datum(row, &arena).into()).collect();
        assert_eq!(read, values);
        loaded
    }

    #[test]
    fn whole_seconds_pack_by_their_common_step() {
        let seconds = (0..5000).map(|second| Value::Int((1_700_000_000 + second) * 1_000_000_000));
        let encoded = round_trip(&DataType::Timestamp, &seconds.chain([Value::Null]).collect::<Vec<_>>());
        let Encoding::Integers(packed) = encoded.encoding() else { panic!("not packed") };
        assert_eq!(packed.scale.width(), 2);
        assert_eq!(packed.zone_around(0), Some((1_700_000_000_000_000_000, 1_700_002_047_000_000_000)));
        assert!((4500.0..5500.0).contains(&encoded.facts().distinct.estimate()));
    }

    #[test]
    fn extreme_values_survive() {
        let (min, max) = (Value::Int(i64::MIN.into()), Value::Int(i64::MAX.into()));
        round_trip(&DataType::BigInt, &[min.clone(), Value::Int(0), max.clone()]);
        round_trip(&DataType::BigInt, &[min, Value::Null, Value::Int(0), max]);
        round_trip(&DataType::Double, &[Value::Float(f64::NAN), Value::Float(-0.0), Value::Null]);
        round_trip(&DataType::String, &[Value::Null]);
        round_trip(&DataType::Int, &[]);
    }

    #[test]
    fn dictionary_codes_are_in_order() {
        let encoded =
            round_trip(&DataType::String, &[Value::text("b"), Value::Null, Value::text(""), Value::text("b")]);
        let Encoding::Strings(codes, dictionary) = encoded.encoding() else { panic!("no dictionary") };
        assert_eq!([0, 1, 2].map(|row| codes.value(row)), [Some(1), None, Some(0)]);
        assert_eq!(dictionary.search(b"a"), Err(1));
    }

    #[test]
    fn nested_values_survive() {
        let list = |items: &[Value]| Value::List(items.into());
        let either = DataType::Union([DataType::Int, DataType::String].into());
        let item = DataType::Struct([Field::new("m", DataType::map(DataType::String, either))].into());
        let map = list(&[Value::text("k"), list(&[Value::Int(1), Value::text("v")])]);
        round_trip(&DataType::array(item), &[list(&[list(&[map]), Value::Null]), Value::Null, list(&[])]);
    }
}
