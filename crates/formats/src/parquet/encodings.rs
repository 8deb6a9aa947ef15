//! Rewrites the less common encodings as PLAIN, so that one decoder serves them all.

use arrow_buffer::{BooleanBuffer, Buffer};
use parquet::basic::Type as Physical;
use skep_types::{Error, Result};

use super::hybrid::{Hybrid, bits_at};
use super::page::{encoding, split_prefixed};
use super::schema::Leaf;
use crate::wire::{Input, corrupt, length};

/// Runs and shared prefixes let a few bytes claim any size.
const MAX_PAGE_VALUES: usize = 1 << 27;

/// `count` gives the number of values that are not NULL.
pub fn to_plain(mut data: Buffer, encoding: i64, leaf: &Leaf, count: impl FnOnce() -> Result<usize>) -> Result<Buffer> {
    let mut input = Input(data.as_slice());
    let mut plain = Vec::new();
    match (encoding, leaf.physical, leaf.width()) {
        (encoding::PLAIN, ..) => return Ok(data),
        _ if data.is_empty() => {}
        (encoding::RLE, Physical::BOOLEAN, _) => {
            let mut bits = Vec::new();
            Hybrid::new(split_prefixed(&mut data)?, 1)?.read(within_limit(count()?)?, &mut bits)?;
            return Ok(BooleanBuffer::collect_bool(bits.len(), |at| bits[at] != 0).into_inner());
        }
        (encoding::BYTE_STREAM_SPLIT, _, Some(width)) => {
            let count = data.len() / width;
            plain.extend((0..count * width).map(|at| data[at % width * count + at / width]));
        }
        (encoding::DELTA_BINARY_PACKED, Physical::INT64, _) => return Ok(Buffer::from_vec(deltas(&mut input)?)),
        (encoding::DELTA_BINARY_PACKED, Physical::INT32, _) => {
            return Ok(deltas(&mut input)?.into_iter().map(|value| value as i32).collect());
        }
        (encoding::DELTA_LENGTH_BYTE_ARRAY, Physical::BYTE_ARRAY, _) => {
            for size in deltas(&mut input)? {
                plain.extend_from_slice(&(size as u32).to_le_bytes());
                plain.extend_from_slice(input.take(size as u32 as usize)?);
            }
        }
        (encoding::DELTA_BYTE_ARRAY, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, width) => {
            let mut value = Vec::new();
            for (prefix, suffix) in deltas(&mut input)?.into_iter().zip(deltas(&mut input)?) {
                value.truncate(prefix as u32 as usize);
                value.extend_from_slice(input.take(suffix as u32 as usize)?);
                if width.is_none() {
                    plain.extend_from_slice(&(value.len() as u32).to_le_bytes());
                }
                plain.extend_from_slice(&value);
                within_limit(plain.len() / 16)?;
            }
        }
        _ => return Err(Error::execution(format!("encoding {encoding} is not supported for {}", leaf.physical))),
    }
    Ok(Buffer::from_vec(plain))
}

fn within_limit(count: usize) -> Result<usize> {
    if count < MAX_PAGE_VALUES { Ok(count) } else { Err(corrupt("a page is too large")) }
}

fn deltas(input: &mut Input) -> Result<Vec<i64>> {
    let (block, parts) = (length(input.varint()?)?, length(input.varint()?)?);
    let count = within_limit(length(input.varint()?)?)?;
    let mut last = input.zigzag()?;
    let part_size = within_limit(block)?.checked_div(parts).filter(|&size| size > 0 && size % 8 == 0);
    let part_size = part_size.ok_or_else(|| corrupt("a block of deltas has an impossible size"))?;
    let mut values = vec![last; count.min(1)];
    while values.len() < count {
        let least = input.zigzag()?;
        for width in input.take(parts)?.iter().map(|&width| usize::from(width)) {
            let wanted = part_size.min(count - values.len());
            if wanted == 0 {
                break;
            }
            let packed = input.0;
            if width > 64 || wanted * width > packed.len() * 8 {
                return Err(corrupt("a page has too few deltas"));
            }
            input.take(packed.len().min(part_size * width / 8))?;
            values.extend((0..wanted).map(|at| {
                last = last.wrapping_add(least).wrapping_add(bits_at(packed, at * width, width) as i64);
                last
            }));
        }
    }
    Ok(values)
}
