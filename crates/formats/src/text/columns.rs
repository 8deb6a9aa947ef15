//! Parses one column's fields into an array. The usual spellings take a short cut; any other goes the general way.

use std::cell::OnceCell;
use std::sync::Arc;

use arrow_array::types::{Date32Type, Decimal64Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, bit_util};
use skep_column::ArrayBuilder;
use skep_types::decimal::POWERS_OF_TEN;
use skep_types::{Arena, DataType, Datum, DecimalType, Result, text};

use super::lazy::Lazy;
use crate::records::Span;
use crate::strings::{text_views, view};

/// A block, with what has been learnt about all of it.
pub struct Text<'a> {
    data: &'a Buffer,
    lazy: &'a Lazy,
    pub has_escapes: bool,
    encoding: OnceCell<Encoding>,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Ascii,
    Utf8,
    Invalid,
}

impl<'a> Text<'a> {
    pub fn new(data: &'a Buffer, lazy: &'a Lazy) -> Self {
        let has_escapes = lazy.escape.is_some_and(|escape| memchr::memchr(escape, data).is_some());
        Self { data, lazy, has_escapes, encoding: OnceCell::new() }
    }

    /// Whether each of `spans` is UTF-8.
    fn is_text(&self, spans: &[Span]) -> bool {
        let data = self.data.as_slice();
        let starts_character = |at: u32| data.get(at as usize).is_none_or(|&byte| byte as i8 >= -0x40);
        match self.encoding.get_or_init(|| match data {
            _ if data.is_ascii() => Encoding::Ascii,
            _ if simdutf8::basic::from_utf8(data).is_ok() => Encoding::Utf8,
            _ => Encoding::Invalid,
        }) {
            Encoding::Ascii => true,
            Encoding::Utf8 => spans.iter().all(|span| starts_character(span.start) && starts_character(span.end)),
            Encoding::Invalid => spans.iter().all(|span| str::from_utf8(span.of(data).unwrap_or_default()).is_ok()),
        }
    }
}

pub fn parse_column(data: &Buffer, lazy: &Lazy, spans: &[Span], data_type: &DataType) -> Result<ArrayRef> {
    parse_fields(&Text::new(data, lazy), spans, data_type)
}

pub fn parse_fields(text: &Text, spans: &[Span], data_type: &DataType) -> Result<ArrayRef> {
    let data = text.data.as_slice();
    let column = Numbers { text, spans, data_type };
    // The short cuts do not look for the NULL marker.
    let null_is_no_number =
        text::parse_double(&text.lazy.null).is_none() && !text.lazy.null.first().is_some_and(u8::is_ascii_digit);
    Ok(match data_type {
        _ if data_type.is_text() && !text.has_escapes && text.lazy.null.len() <= 12 && text.is_text(spans) => {
            strings(text, spans, data_type)
        }
        _ if !null_is_no_number => return any_type(text, spans, data_type),
        DataType::TinyInt => {
            column.parse::<Int8Type>(|span| integer(data, span)?.try_into().ok(), |value| value.as_int() as i8)
        }
        DataType::SmallInt => {
            column.parse::<Int16Type>(|span| integer(data, span)?.try_into().ok(), |value| value.as_int() as i16)
        }
        DataType::Int => {
            column.parse::<Int32Type>(|span| integer(data, span)?.try_into().ok(), |value| value.as_int() as i32)
        }
        DataType::BigInt => column.parse::<Int64Type>(|span| integer(data, span), |value| value.as_int()),
        DataType::Date => {
            column.parse::<Date32Type>(|span| text::parse_date_prefix(span.of(data)?), |value| value.as_int() as i32)
        }
        DataType::Double => {
            column.parse::<Float64Type>(|span| text::parse_double(span.of(data)?), |value| value.as_float())
        }
        DataType::Decimal(decimal) if decimal.precision <= 18 => {
            let max = decimal.max_unscaled() as u64;
            let quick = |span| {
                signed(data, span, |start, end| unscaled(data, start, end, *decimal).filter(|&value| value <= max))
            };
            column.parse::<Decimal64Type>(quick, |value| value.as_int())
        }
        _ => return any_type(text, spans, data_type),
    })
}

fn any_type(text: &Text, spans: &[Span], data_type: &DataType) -> Result<ArrayRef> {
    let (mut builder, mut arena) = (ArrayBuilder::new(data_type), Arena::new());
    for span in spans {
        builder.push(text.lazy.parse(span.of(text.data), data_type, 1, &arena));
        arena.reset();
    }
    builder.finish()
}

fn strings(text: &Text, spans: &[Span], data_type: &DataType) -> ArrayRef {
    let data = text.data.as_slice();
    let null = view(&text.lazy.null, 0, text.lazy.null.len());
    let mut has_nulls = false;
    let whole = |span: &Span| {
        let found = if *span == Span::MISSING {
            null
        } else {
            view(data, span.start as usize, (span.end - span.start) as usize)
        };
        has_nulls |= found == null;
        found
    };
    let mut views: Vec<_> = spans.iter().map(whole).collect();
    let nulls = has_nulls.then(|| NullBuffer::new(BooleanBuffer::collect_bool(views.len(), |row| views[row] != null)));
    if has_nulls || *data_type != DataType::String {
        for (found, span) in views.iter_mut().zip(spans) {
            let fitted = text::fit(span.of(data).unwrap_or_default(), data_type);
            if *found == null {
                *found = 0;
            } else if fitted.len() != *found as u32 as usize {
                *found = view(data, span.start as usize, fitted.len());
            }
        }
    }
    // SAFETY: the caller checked that each span is UTF-8, and `fit` cuts between characters.
    unsafe { text_views(views, text.data, nulls) }
}

struct Numbers<'a> {
    text: &'a Text<'a>,
    spans: &'a [Span],
    data_type: &'a DataType,
}

impl Numbers<'_> {
    #[inline]
    fn parse<T: ArrowPrimitiveType>(
        &self,
        quick: impl Fn(Span) -> Option<T::Native>,
        narrow: fn(Datum) -> T::Native,
    ) -> ArrayRef {
        let (arena, mut valid) = (Arena::new(), Vec::new());
        let value = |(row, &span)| quick(span).unwrap_or_else(|| narrow(self.slowly(row, &mut valid, &arena)));
        let values: Vec<_> = self.spans.iter().enumerate().map(value).collect();
        let nulls = (!valid.is_empty()).then(|| NullBuffer::new(BooleanBuffer::new(valid.into(), 0, values.len())));
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(self.data_type.to_arrow()))
    }

    /// `valid` stays empty until there is a NULL.
    #[cold]
    #[inline(never)]
    fn slowly<'a>(&'a self, row: usize, valid: &mut Vec<u8>, arena: &'a Arena) -> Datum<'a> {
        let value = self.text.lazy.parse(self.spans[row].of(self.text.data), self.data_type, 1, arena);
        if value.is_null() {
            valid.resize(self.spans.len().div_ceil(8), u8::MAX);
            bit_util::unset_bit(valid, row);
        }
        value
    }
}

const ZEROS: u64 = 0x3030_3030_3030_3030;

/// The eight bytes that end at `end`.
#[inline(always)]
fn word_before(data: &[u8], end: usize) -> Option<u64> {
    data.get(..end)?.last_chunk().map(|bytes| u64::from_le_bytes(*bytes))
}

/// The number that the last `count` of a word's bytes spell. `count` is from 1 to 8.
#[inline(always)]
fn digits_in(word: u64, count: usize) -> Option<u64> {
    let digits = (word ^ ZEROS) & u64::MAX << (64 - 8 * count);
    if (digits | digits.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 != 0 {
        return None;
    }
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

#[inline(always)]
fn digits(data: &[u8], start: usize, end: usize) -> Option<u64> {
    match end.wrapping_sub(start) {
        count @ 1..=8 => digits_in(word_before(data, end)?, count),
        count @ 9..=16 => Some(
            digits_in(word_before(data, end - 8)?, count - 8)? * 100_000_000 + digits_in(word_before(data, end)?, 8)?,
        ),
        _ => None,
    }
}

#[inline(always)]
fn signed(data: &[u8], span: Span, magnitude: impl Fn(usize, usize) -> Option<u64>) -> Option<i64> {
    let is_negative = *data.get(span.start as usize)? == b'-';
    let magnitude = magnitude(span.start as usize + usize::from(is_negative), span.end as usize)? as i64;
    Some(if is_negative { -magnitude } else { magnitude })
}

#[inline(always)]
fn integer(data: &[u8], span: Span) -> Option<i64> {
    signed(data, span, |start, end| digits(data, start, end))
}

/// A number with exactly the type's digits after its point, or with no point.
#[inline(always)]
fn unscaled(data: &[u8], start: usize, end: usize, decimal: DecimalType) -> Option<u64> {
    let (length, scale) = (end.checked_sub(start)?, usize::from(decimal.scale));
    let unit = POWERS_OF_TEN[scale] as u64;
    if scale == 0 || length <= scale || *data.get(end - scale - 1)? != b'.' {
        return digits(data, start, end)?.checked_mul(unit);
    }
    if length > 8 {
        return digits(data, start, end - scale - 1)?.checked_mul(unit)?.checked_add(digits(data, end - scale, end)?);
    }
    // Moves the whole part up over the point.
    let (word, fraction) = (word_before(data, end)?, u64::MAX << (64 - 8 * scale));
    digits_in(word & fraction | word << 8 & !fraction, length - 1)
}
