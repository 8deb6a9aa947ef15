//! String columns as views into the buffer that they were read into.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, StringArray, StringViewArray};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType as ArrowType;

/// Arrow's view of `length` bytes at `start` in the first buffer, `data`.
#[inline]
pub fn view(data: &[u8], start: usize, length: usize) -> u128 {
    let head = match data[start..].first_chunk() {
        Some(bytes) => u128::from_le_bytes(*bytes),
        None => last_bytes(&data[start..]),
    };
    const INLINE: [u128; 14] = {
        let mut masks = [u32::MAX as u128; 14];
        let mut length = 0;
        while length <= 12 {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    let offset = if length > 12 { start as u32 } else { 0 };
    (head & INLINE[length.min(13)]) << 32 | u128::from(length as u32) | u128::from(offset) << 96
}

#[cold]
fn last_bytes(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |head, &byte| head << 8 | u128::from(byte))
}

/// Replaces what is not UTF-8 with U+FFFD, as Java does.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// # Safety
/// Each of `views` is zero or comes from [`view`] of a range of `data` that is UTF-8.
pub unsafe fn text_views(views: Vec<u128>, data: &Buffer, nulls: Option<NullBuffer>) -> ArrayRef {
    // SAFETY: as the caller promises.
    Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), vec![data.clone()].into(), nulls) })
}

/// Turns views into the plain layout, which nested columns and dictionaries use.
pub fn without_views(array: ArrayRef) -> ArrayRef {
    match array.data_type() {
        ArrowType::Utf8View => Arc::new(array.as_string_view().iter().collect::<StringArray>()),
        ArrowType::BinaryView => Arc::new(array.as_binary_view().iter().collect::<BinaryArray>()),
        _ => array,
    }
}
