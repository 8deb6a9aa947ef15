//! Hiding the characters, digits or date of a value.

use std::ops::Range;

use skep_types::Zone;
use skep_types::calendar::{checked_days, civil_from_days};
use skep_types::text::{self, char_count};

use crate::prelude::*;

/// Given a count and a value's length, the places that are masked.
type Extent = fn(usize, usize) -> Range<usize>;

/// What stands in for each kind of thing. `None` leaves it as it is.
struct Mask {
    upper: Option<char>,
    lower: Option<char>,
    digit: Option<char>,
    other: Option<char>,
    number: i64,
    day: Option<u32>,
    month: Option<u32>,
    year: Option<i32>,
}

impl Mask {
    /// Reads the options from argument `first` on. In each, -1 means not to mask.
    fn new(call: &Call, first: usize) -> Self {
        let character = |at: usize, default: Option<char>| match call.constant(first + at) {
            Some(given) => match (given.as_int(), given.as_text()) {
                (Some(code), _) => u32::try_from(code).ok().and_then(char::from_u32),
                (_, text) => text.and_then(|text| text.chars().next()).or(default),
            },
            None => default,
        };
        let number = |at: usize, allowed: Range<i32>, default: i32| match option(call, first + at) {
            Some(-1) => None,
            given => Some(given.filter(|given| allowed.contains(given)).unwrap_or(default)),
        };
        Self {
            upper: character(0, Some('X')),
            lower: character(1, Some('x')),
            digit: character(2, Some('n')),
            other: character(3, None),
            number: number(4, 0..10, 1).unwrap_or(1).into(),
            day: number(5, 1..32, 1).map(|day| day as u32),
            month: number(6, 0..12, 0).map(|month| month as u32 + 1),
            year: number(7, 0..10_000, 0),
        }
    }

    fn character(&self, character: char) -> char {
        let replacement = match character {
            _ if character.is_uppercase() => self.upper,
            _ if character.is_lowercase() => self.lower,
            _ if character.is_numeric() => self.digit,
            _ => self.other,
        };
        replacement.unwrap_or(character)
    }

    fn integer(&self, value: i64, masked: impl Fn(usize) -> Range<usize>) -> i64 {
        let length = value.unsigned_abs().checked_ilog10().map_or(1, |log| log as usize + 1);
        let masked = masked(length);
        let magnitude = (0..length).fold(0i64, |sum, at| {
            let digit = (value / 10i64.pow((length - 1 - at) as u32) % 10).abs();
            sum.wrapping_mul(10).wrapping_add(if masked.contains(&at) { self.number } else { digit })
        });
        if value < 0 { magnitude.wrapping_neg() } else { magnitude }
    }

    fn date(&self, days: i32) -> Option<i32> {
        let (year, month, day) = civil_from_days(days);
        checked_days(self.year.unwrap_or(year), self.month.unwrap_or(month), self.day.unwrap_or(day))
    }
}

fn option(call: &Call, at: usize) -> Option<i32> {
    let given = call.constant(at)?;
    given.as_int().map(|number| number as i32).or_else(|| given.as_text()?.parse().ok())
}

/// A masked value has the greatest length that its kind of type can.
fn widest(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Char(_) => DataType::Char(255),
        DataType::Varchar(_) => DataType::Varchar(65_535),
        other => other.clone(),
    }
}

/// A CHAR's padding is masked with the rest.
fn padded<'a>(text: Datum<'a>, data_type: &DataType, arena: &'a Arena) -> Datum<'a> {
    skep_types::cast(text, data_type, &DataType::Binary, &Zone::UTC, arena)
}

/// Types other than text, integers and dates are masked as NULL.
fn bind(call: &mut Call, first_option: usize, extent: Extent) -> Result<Bound> {
    call.arity(1, first_option + 8)?;
    call.primitive(0)?;
    (1..call.count()).try_for_each(|at| call.required_constant(at).map(drop))?;
    let (mask, data_type) = (Mask::new(call, first_option), call.types[0].clone());
    let count = option(call, 1).unwrap_or(4).max(0) as usize;
    call.strict(widest(&data_type), move |arguments, arena| {
        let value = arguments[0];
        if data_type.is_text() {
            let value = padded(value, &data_type, arena);
            let (mut out, masked) = (StringWriter::new(arena), extent(count, char_count(value.as_bytes())));
            out.reserve(value.as_bytes().len())?;
            for (at, character) in value.as_text().chars().enumerate() {
                out.push(if masked.contains(&at) { mask.character(character) } else { character });
            }
            Ok(Datum::bytes(text::fit(out.finish().as_bytes(), &widest(&data_type))))
        } else if data_type.is_integer() {
            let masked = Datum::int(mask.integer(value.as_int(), |length| extent(count, length)));
            Ok(skep_types::cast(masked, &DataType::BigInt, &data_type, &Zone::UTC, arena))
        } else {
            let date = if data_type == DataType::Date { mask.date(value.as_int() as i32) } else { None };
            nullable(date.map(|days| Datum::int(days.into())))
        }
    })
}

/// Hides text, an integer or a date. The options are what stands in for upper case, lower case, digits and other
/// characters, for an integer's digits, and for the day, the month from 0 and the year. In each, -1 hides nothing.
#[scalar(takes = "value[, option, ...]", example = "mask('Ab-12') = 'Xx-nn'", example = "mask(305) = 111")]
fn mask(call: &mut Call) -> Result<Bound> {
    bind(call, 1, |_, length| 0..length)
}

/// Masks the first `n` characters, which is 4 by default.
#[scalar(takes = "value[, n][, option, ...]", example = "mask_first_n('1234-56', 2) = 'nn34-56'")]
fn mask_first_n(call: &mut Call) -> Result<Bound> {
    bind(call, 2, |count, _| 0..count)
}

/// Masks the last `n` characters.
#[scalar(takes = "value[, n][, option, ...]", example = "mask_last_n('1234-56', 2) = '1234-nn'")]
fn mask_last_n(call: &mut Call) -> Result<Bound> {
    bind(call, 2, |count, length| length.saturating_sub(count)..length)
}

/// Masks all but the first `n` characters.
#[scalar(takes = "value[, n][, option, ...]", example = "mask_show_first_n('1234-56', 2) = '12nn-nn'")]
fn mask_show_first_n(call: &mut Call) -> Result<Bound> {
    bind(call, 2, |count, length| count..length)
}

/// Masks all but the last `n` characters.
#[scalar(takes = "value[, n][, option, ...]", example = "mask_show_last_n('1234-56', 2) = 'nnnn-56'")]
fn mask_show_last_n(call: &mut Call) -> Result<Bound> {
    bind(call, 2, |count, length| 0..length.saturating_sub(count))
}

/// The SHA-256 digest of text, or the SHA-512 one when `hive.masking.algo` is `sha512`. NULL for other types.
#[scalar(takes = "text", example = "mask_hash('ABC') = sha2('ABC', 256)")]
fn mask_hash(call: &mut Call) -> Result<Bound> {
    call.arity(1, 1)?;
    call.primitive(0)?;
    let algorithm = call.environment.settings.get("hive.masking.algo").unwrap_or_default();
    let bits = if algorithm.trim().eq_ignore_ascii_case("sha512") { 512 } else { 256 };
    let data_type = call.types[0].clone();
    call.strict(widest(&data_type), move |arguments, arena| {
        let text = data_type.is_text().then(|| padded(arguments[0], &data_type, arena).as_bytes());
        nullable(text.and_then(|text| super::encodings::sha2(text, bits, arena)).map(Datum::text))
    })
}
