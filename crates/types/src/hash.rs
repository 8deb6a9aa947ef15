//! The hashes that place rows in buckets, bit for bit as Hive computes them.

use crate::calendar::{NANOS_PER_SECOND, split_second};
use crate::{DataType, Datum, decimal};

/// The hash of a row's bucket columns. Version 1 is Java's `hashCode`, and version 2 is Murmur3.
#[inline]
pub fn bucket_hash(datums: &[Datum], types: &[DataType], version: u8) -> i32 {
    combine(datums.iter().zip(types).map(|(&datum, data_type)| value_hash(datum, data_type, version)))
}

#[inline]
pub fn bucket_number(hash: i32, buckets: u32) -> u32 {
    (hash & i32::MAX) as u32 % buckets
}

#[inline]
fn combine(hashes: impl IntoIterator<Item = i32>) -> i32 {
    hashes.into_iter().fold(0, |hash, next| hash.wrapping_mul(31).wrapping_add(next))
}

fn value_hash(datum: Datum, data_type: &DataType, version: u8) -> i32 {
    let items = datum.as_list();
    match data_type {
        _ if datum.is_null() => 0,
        DataType::Array(element) => combine(items.iter().map(|&item| value_hash(item, element, version))),
        // Values have the first version's hash in both versions.
        DataType::Map(key, value) => (items.chunks_exact(2))
            .map(|entry| value_hash(entry[0], key, version) ^ value_hash(entry[1], value, 1))
            .fold(0, i32::wrapping_add),
        DataType::Struct(fields) => {
            combine(items.iter().zip(&**fields).map(|(&item, field)| value_hash(item, &field.data_type, version)))
        }
        DataType::Union(members) => {
            members.get(items[0].as_int() as usize).map_or(0, |member| value_hash(items[1], member, version))
        }
        _ if version == 1 => java_hash(datum, data_type),
        _ => murmur_hash(datum, data_type),
    }
}

fn fold(value: i64) -> i32 {
    (value ^ (value >> 32)) as i32
}

fn java_hash(datum: Datum, data_type: &DataType) -> i32 {
    let bytes = datum.as_bytes().iter().map(|&byte| i32::from(byte as i8));
    match data_type {
        DataType::BigInt => fold(datum.as_int()),
        DataType::Float => (datum.as_float() as f32).to_bits() as i32,
        DataType::Double => fold(datum.as_float().to_bits() as i64),
        DataType::String => combine(bytes),
        DataType::Varchar(_) | DataType::Char(_) | DataType::Binary => combine([1].into_iter().chain(bytes)),
        DataType::Decimal(decimal) => {
            let (value, scale) = decimal::normalize(datum.as_wide(), decimal.scale);
            let words = combine([96, 64, 32, 0].map(|shift| (value.unsigned_abs() >> shift) as i32));
            combine([words.wrapping_mul(value.signum() as i32), scale.into()])
        }
        DataType::Timestamp | DataType::TimestampLocal => {
            let (seconds, nanos) = split_second(datum.as_wide());
            fold((seconds << 30) | i64::from(nanos))
        }
        DataType::IntervalDayTime => {
            let (seconds, nanos) = decimal::divide_with_remainder(datum.as_wide(), NANOS_PER_SECOND.into());
            fold(seconds as i64).wrapping_add(17 * 37).wrapping_mul(37).wrapping_add(nanos as i32)
        }
        _ => datum.as_int() as i32,
    }
}

fn murmur_hash(datum: Datum, data_type: &DataType) -> i32 {
    match data_type {
        DataType::Boolean | DataType::TinyInt => datum.as_int() as i32,
        DataType::SmallInt => murmur3(&(datum.as_int() as i16).to_be_bytes()),
        DataType::BigInt => murmur3(&datum.as_int().to_be_bytes()),
        // Hive reads a float's bits as an integer, and hashes the float nearest to that.
        DataType::Float => murmur3(&(java_hash(datum, data_type) as f32).to_be_bytes()),
        DataType::Double => murmur3(&(datum.as_float().to_bits() as i64 as f64).to_be_bytes()),
        DataType::String | DataType::Varchar(_) | DataType::Char(_) | DataType::Binary => murmur3(datum.as_bytes()),
        DataType::Decimal(decimal) => {
            let value = decimal::normalize(datum.as_wide(), decimal.scale).0;
            let spare_bytes = ((value ^ (value >> 127)).leading_zeros() as usize - 1) / 8;
            murmur3(&value.to_be_bytes()[spare_bytes..])
        }
        DataType::Timestamp | DataType::TimestampLocal => timestamp_hash(datum.as_wide()),
        _ => murmur3(&java_hash(datum, data_type).to_be_bytes()),
    }
}

/// Hashes Hive's serialised form: 31 bits of seconds and a flag, the fraction's digits reversed, and the
/// rest of the seconds.
fn timestamp_hash(nanos: i128) -> i32 {
    let (seconds, nanos) = split_second(nanos);
    let is_long = !(0..=i32::MAX.into()).contains(&seconds);
    let (mut bytes, mut length) = ([0; 22], 4);
    let flag = if is_long || nanos != 0 { i32::MIN } else { 0 };
    bytes[..4].copy_from_slice(&(seconds as i32 | flag).to_be_bytes());
    let reversed = (0..9).fold(0, |digits, place| digits * 10 + i64::from(nanos / 10u32.pow(place) % 10));
    if flag != 0 {
        length += write_vlong(&mut bytes[length..], if is_long { !reversed } else { reversed });
    }
    if is_long {
        length += write_vlong(&mut bytes[length..], seconds >> 31);
    }
    murmur3(&bytes[..length])
}

/// Writes Hadoop's variable-length integer, and gives its length.
fn write_vlong(out: &mut [u8], value: i64) -> usize {
    if (-112..=127).contains(&value) {
        out[0] = value as u8;
        return 1;
    }
    let magnitude = value ^ (value >> 63);
    let length = 8 - magnitude.leading_zeros() as usize / 8;
    out[0] = (if value < 0 { -120 } else { -112 } - length as i32) as u8;
    out[1..=length].copy_from_slice(&magnitude.to_be_bytes()[8 - length..]);
    length + 1
}

/// Hive's 32-bit Murmur3, which unlike the standard one extends the sign of the last bytes.
#[inline]
fn murmur3(bytes: &[u8]) -> i32 {
    let scramble = |word: u32| word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    let (words, tail) = bytes.as_chunks();
    let mut hash = words.iter().fold(104_729u32, |hash, &word| {
        (hash ^ scramble(u32::from_le_bytes(word))).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    hash ^= scramble(tail.iter().enumerate().fold(0, |word, (at, &byte)| word ^ ((byte as i8 as u32) << (8 * at))));
    hash ^= bytes.len() as u32;
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    (hash ^ (hash >> 16)) as i32
}
