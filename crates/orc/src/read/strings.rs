//! Decodes text and binary columns, stored directly or through a dictionary.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, DictionaryArray, Int32Array, StringArray, new_null_array};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use skep_types::{DataType, Error, Result};

use super::column::{spread, valid_count};
use super::runs::IntegerRuns;
use super::stream::Stream;
use crate::corrupt;

/// Where each value starts, from their lengths.
pub fn read_offsets(lengths: &mut IntegerRuns, count: usize, nulls: Option<&NullBuffer>) -> Result<OffsetBuffer<i32>> {
    let lengths = spread(lengths.read(valid_count(count, nulls))?, nulls);
    let mut offsets = Vec::with_capacity(lengths.len() + 1);
    let (mut end, mut seen) = (0i64, 0);
    offsets.push(0);
    offsets.extend(lengths.iter().map(|&length| {
        end = end.wrapping_add(length);
        seen |= length | end;
        end as i32
    }));
    if i32::try_from(seen as u64).is_err() {
        return Err(too_long());
    }
    // SAFETY: no length is negative and no sum overflows, so the offsets rise from zero.
    Ok(unsafe { OffsetBuffer::new_unchecked(offsets.into()) })
}

fn too_long() -> Error {
    corrupt("the values of one batch are longer than 2 GiB")
}

pub fn read_direct(
    data: &mut Stream,
    lengths: &mut IntegerRuns,
    data_type: &DataType,
    count: usize,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let offsets = read_offsets(lengths, count, nulls.as_ref())?;
    let bytes = Buffer::from_vec(data.read_bytes(offsets[count] as usize)?);
    if *data_type == DataType::Binary {
        return Ok(Arc::new(BinaryArray::new(offsets, bytes, nulls)));
    }
    let is_padded = matches!(data_type, DataType::Char(_));
    let (offsets, bytes) =
        if is_padded || !is_text(&offsets, &bytes) { repair(&offsets, &bytes, is_padded)? } else { (offsets, bytes) };
    // SAFETY: each value was found or made to be UTF-8, and the offsets end at the buffer's length.
    Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes, nulls) }))
}

fn is_text(offsets: &[i32], bytes: &[u8]) -> bool {
    bytes.is_ascii()
        || simdutf8::basic::from_utf8(bytes)
            .is_ok_and(|text| offsets.iter().all(|&at| text.is_char_boundary(at as usize)))
}

/// Replaces what is not UTF-8, and drops a CHAR's padding.
fn repair(offsets: &[i32], bytes: &[u8], is_padded: bool) -> Result<(OffsetBuffer<i32>, Buffer)> {
    let mut text = String::with_capacity(bytes.len());
    let mut ends = vec![0];
    for pair in offsets.windows(2) {
        let value = String::from_utf8_lossy(&bytes[pair[0] as usize..pair[1] as usize]);
        text.push_str(if is_padded { value.trim_end_matches(' ') } else { &value });
        ends.push(i32::try_from(text.len()).map_err(|_| too_long())?);
    }
    Ok((OffsetBuffer::new(ends.into()), Buffer::from_vec(text.into_bytes())))
}

pub fn read_coded(
    codes: &mut IntegerRuns,
    dictionary: &ArrayRef,
    keep_codes: bool,
    count: usize,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let codes = codes.read(valid_count(count, nulls.as_ref()))?;
    if codes.is_empty() {
        return Ok(new_null_array(dictionary.data_type(), count));
    }
    // Either term is negative for a code outside the dictionary.
    let last = dictionary.len() as i64 - 1;
    if codes.iter().fold(0, |signs, &code| signs | code | last.wrapping_sub(code)) < 0 {
        return Err(corrupt("a code lies outside its dictionary"));
    }
    let codes = spread(codes.iter().map(|&code| code as i32).collect(), nulls.as_ref());
    let codes = Int32Array::new(codes.into(), nulls);
    if !keep_codes {
        return arrow_select::take::take(dictionary, &codes, None).map_err(corrupt);
    }
    // SAFETY: every code was checked against the dictionary's length.
    Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(codes, dictionary.clone()) }))
}
