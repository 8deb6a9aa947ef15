//! LazyBinarySerDe's encoding. A value on its own, a cell, lacks the length that it has inside another.

use skep_column::{Bounds, Segment};
use skep_types::calendar::{
    NANOS_PER_SECOND, hybrid_to_proleptic, hybrid_to_proleptic_nanos, proleptic_to_hybrid, proleptic_to_hybrid_nanos,
};
use skep_types::{Arena, DataType, Datum, Field, Result, decimal, text};

use super::header::{write_int, write_sized};
use crate::maps::{Keep, make_keys_distinct};
use crate::options::Options;
use crate::records::{RecordSerde, Records};
use crate::split::Projection;
use crate::wire::{Input, big_integer, big_integer_size, corrupt, length, write_vlong};

const SECOND: i128 = NANOS_PER_SECOND as i128;
/// In a timestamp's first word: more follows.
const MORE: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub struct LazyBinary {
    /// Hive changed calendars in 3.1, and these files do not say which they use.
    is_hybrid: bool,
}

impl RecordSerde for LazyBinary {
    fn decode(&self, records: &Records, projection: &Projection, _: &[Bounds]) -> Result<Segment> {
        records.decode_each(projection, |record, row, arena| {
            self.read_fields(Input(record), &projection.columns, row, arena)
        })
    }

    fn encode(&self, row: &[Datum], columns: &[Field], out: &mut Vec<u8>) -> Result<()> {
        self.write_fields(out, row, columns)
    }
}

impl LazyBinary {
    pub fn new(options: &Options) -> Self {
        Self { is_hybrid: !options.flag("skep.lazybinary.proleptic.gregorian", false) }
    }

    /// Each eight fields follow a byte with a bit for each that is not NULL. Those past the end are NULL.
    fn read_fields<'a>(
        self,
        mut input: Input<'a>,
        fields: &[Field],
        slots: &mut [Datum<'a>],
        arena: &'a Arena,
    ) -> Result<()> {
        let mut present = 0;
        for (at, (slot, field)) in slots.iter_mut().zip(fields).enumerate() {
            if at % 8 == 0 {
                present = input.byte().unwrap_or(0);
            }
            if present >> (at % 8) & 1 == 1 {
                *slot = self.read(&mut input, &field.data_type, arena)?;
            }
        }
        Ok(())
    }

    fn read<'a>(self, input: &mut Input<'a>, data_type: &DataType, arena: &'a Arena) -> Result<Datum<'a>> {
        Ok(match data_type {
            DataType::Void => Datum::NULL,
            DataType::Boolean => Datum::boolean(input.byte()? != 0),
            DataType::TinyInt => Datum::int((input.byte()? as i8).into()),
            DataType::SmallInt => Datum::int(i16::from_be_bytes(input.array()?).into()),
            DataType::Date if self.is_hybrid => Datum::int(hybrid_to_proleptic(input.vlong()? as i32).into()),
            DataType::Timestamp if self.is_hybrid => Datum::wide(hybrid_to_proleptic_nanos(read_timestamp(input)?)),
            DataType::Int | DataType::Date | DataType::IntervalYearMonth => Datum::int((input.vlong()? as i32).into()),
            DataType::BigInt => Datum::int(input.vlong()?),
            DataType::Float => Datum::float(f32::from_be_bytes(input.array()?).into()),
            DataType::Double => Datum::float(f64::from_be_bytes(input.array()?)),
            DataType::Decimal(to) => {
                let (scale, size) = (input.vlong()?, length(input.vlong()?)?);
                let stored = big_integer(input.take(size)?).zip(u8::try_from(scale).ok().filter(|&scale| scale <= 38));
                stored.and_then(|(value, scale)| decimal::rescale(value, scale, *to)).map_or(Datum::NULL, Datum::wide)
            }
            DataType::Timestamp | DataType::TimestampLocal => Datum::wide(read_timestamp(input)?),
            DataType::IntervalDayTime => Datum::wide(i128::from(input.vlong()?) * SECOND + i128::from(input.vlong()?)),
            _ => {
                let size =
                    if data_type.is_nested() { i32::from_be_bytes(input.array()?).into() } else { input.vlong()? };
                return self.read_cell(input.take(length(size)?)?, data_type, arena);
            }
        })
    }

    pub fn read_cell<'a>(self, cell: &'a [u8], data_type: &DataType, arena: &'a Arena) -> Result<Datum<'a>> {
        let mut input = Input(cell);
        let mut items = |types: &[&DataType]| {
            let count = length(input.vlong()?)?.saturating_mul(types.len());
            let present = input.take(count.div_ceil(8))?;
            let mut items = bumpalo::collections::Vec::with_capacity_in(count, arena);
            for at in 0..count {
                let is_present = present[at / 8] >> (at % 8) & 1 == 1;
                items.push(if is_present {
                    self.read(&mut input, types[at % types.len()], arena)?
                } else {
                    Datum::NULL
                });
            }
            Result::Ok(items)
        };
        Ok(match data_type {
            DataType::Binary => Datum::bytes(cell),
            _ if data_type.is_text() => Datum::bytes(text::fit(text::valid_utf8(cell, arena).as_bytes(), data_type)),
            DataType::Array(element) => Datum::list(items(&[element])?.into_bump_slice()),
            DataType::Map(key, value) => {
                let mut entries = items(&[key, value])?;
                make_keys_distinct(&mut entries, Keep::First);
                Datum::list(entries.into_bump_slice())
            }
            DataType::Struct(fields) => {
                let slots = arena.alloc_slice_fill_copy(fields.len(), Datum::NULL);
                self.read_fields(input, fields, slots, arena)?;
                Datum::list(slots)
            }
            DataType::Union(members) => {
                let tag = input.byte()?;
                let member = members.get(usize::from(tag)).ok_or_else(|| corrupt("a union's tag is out of range"))?;
                let value = if input.0.is_empty() { Datum::NULL } else { self.read(&mut input, member, arena)? };
                Datum::list(arena.alloc([Datum::int(tag.into()), value]))
            }
            _ => return self.read(&mut input, data_type, arena),
        })
    }

    fn write_fields(self, out: &mut Vec<u8>, values: &[Datum], fields: &[Field]) -> Result<()> {
        for (values, fields) in values.chunks(8).zip(fields.chunks(8)) {
            out.push(presence(values));
            values.iter().zip(fields).try_for_each(|(&value, field)| self.write(out, value, &field.data_type))?;
        }
        Ok(())
    }

    fn write(self, out: &mut Vec<u8>, value: Datum, data_type: &DataType) -> Result<()> {
        match data_type {
            _ if value.is_null() => {}
            DataType::String | DataType::Varchar(_) | DataType::Binary => write_sized(out, value.as_bytes()),
            DataType::Char(length) => {
                write_vlong(out, (value.as_bytes().len() + padding(value, *length)) as i64);
                self.write_cell(out, value, data_type)?;
            }
            _ if data_type.is_nested() => {
                let start = out.len();
                self.write_cell(out, value, data_type)?;
                write_int(out, out.len() - start)?;
                out[start..].rotate_right(4);
            }
            _ => self.write_cell(out, value, data_type)?,
        }
        Ok(())
    }

    pub fn write_cell(self, out: &mut Vec<u8>, value: Datum, data_type: &DataType) -> Result<()> {
        let items = value.as_list();
        let mut write_items = |types: &[&DataType]| {
            write_vlong(out, (items.len() / types.len()) as i64);
            out.extend(items.chunks(8).map(presence));
            items.iter().zip(types.iter().cycle()).try_for_each(|(&item, data_type)| self.write(out, item, data_type))
        };
        match data_type {
            DataType::Array(element) => write_items(&[element])?,
            DataType::Map(key, value) => write_items(&[key, value])?,
            DataType::Struct(fields) => self.write_fields(out, items, fields)?,
            DataType::Union(members) => {
                out.push(items[0].as_int() as u8);
                self.write(out, items[1], members.get(items[0].as_int() as usize).unwrap_or(&DataType::Void))?;
            }
            DataType::Void => {}
            DataType::Boolean | DataType::TinyInt => out.push(value.as_int() as u8),
            DataType::SmallInt => out.extend_from_slice(&(value.as_int() as i16).to_be_bytes()),
            DataType::Date if self.is_hybrid => write_vlong(out, proleptic_to_hybrid(value.as_int() as i32).into()),
            DataType::Timestamp if self.is_hybrid => write_timestamp(out, proleptic_to_hybrid_nanos(value.as_wide())),
            DataType::Int | DataType::BigInt | DataType::Date | DataType::IntervalYearMonth => {
                write_vlong(out, value.as_int())
            }
            DataType::Float => out.extend_from_slice(&(value.as_float() as f32).to_be_bytes()),
            DataType::Double => out.extend_from_slice(&value.as_float().to_be_bytes()),
            DataType::Decimal(stored) => {
                write_vlong(out, stored.scale.into());
                write_sized(out, &value.as_wide().to_be_bytes()[16 - big_integer_size(value.as_wide())..]);
            }
            DataType::String | DataType::Varchar(_) | DataType::Binary => out.extend_from_slice(value.as_bytes()),
            DataType::Char(length) => {
                out.extend_from_slice(value.as_bytes());
                out.resize(out.len() + padding(value, *length), b' ');
            }
            DataType::Timestamp | DataType::TimestampLocal => write_timestamp(out, value.as_wide()),
            DataType::IntervalDayTime => {
                write_vlong(out, (value.as_wide() / SECOND) as i64);
                write_vlong(out, (value.as_wide() % SECOND) as i64);
            }
        }
        Ok(())
    }
}

/// Nanoseconds are stored with their nine digits reversed, which makes round fractions short.
fn reverse_digits(mut digits: i64) -> i64 {
    (0..9).fold(0, |reversed, _| {
        let last = digits % 10;
        digits /= 10;
        reversed * 10 + last
    })
}

fn read_timestamp(input: &mut Input) -> Result<i128> {
    let first = u32::from_be_bytes(input.array()?);
    let (mut seconds, mut nanos) = (i64::from(first & !MORE), 0);
    if first & MORE != 0 {
        nanos = input.vlong()?;
        if nanos < 0 {
            nanos = !nanos;
            seconds |= input.vlong()? << 31;
        }
    }
    Ok(i128::from(seconds) * SECOND + i128::from(reverse_digits(nanos)))
}

fn write_timestamp(out: &mut Vec<u8>, nanos: i128) {
    let (seconds, reversed) = (nanos.div_euclid(SECOND) as i64, reverse_digits(nanos.rem_euclid(SECOND) as i64));
    let (low, high) = (seconds as u32 & !MORE, seconds >> 31);
    out.extend_from_slice(&if high != 0 || reversed != 0 { low | MORE } else { low }.to_be_bytes());
    if high != 0 {
        write_vlong(out, !reversed);
        write_vlong(out, high);
    } else if reversed != 0 {
        write_vlong(out, reversed);
    }
}

fn presence(values: &[Datum]) -> u8 {
    values.iter().rev().fold(0, |bits, value| bits << 1 | u8::from(!value.is_null()))
}

fn padding(value: Datum, length: u32) -> usize {
    (length as usize).saturating_sub(text::char_count(value.as_bytes()))
}
