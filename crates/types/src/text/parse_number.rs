//! Reading numbers.

use crate::DecimalType;
use crate::decimal::{POWERS_OF_TEN, fit, rescale};

#[inline]
pub(super) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// Appends the leading digits of `text` to `value`, which may wrap, and gives the rest.
#[inline]
fn take_digits<'a>(value: &mut u64, mut text: &'a [u8]) -> &'a [u8] {
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (*value, text) = (value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0')), rest);
    }
    text
}

/// An integer, with any fraction dropped. Spaces are not allowed.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    let (negative, text) = split_sign(text);
    let mut value = 0;
    let rest = take_digits(&mut value, text);
    let digits = &text[..text.len() - rest.len()];
    let ends_well = match rest {
        [] => !digits.is_empty(),
        [b'.', fraction @ ..] => text.len() > 1 && fraction.iter().all(u8::is_ascii_digit),
        _ => false,
    };
    if !ends_well || (digits.len() > 19 && digits[..digits.len() - 19].iter().any(|&digit| digit != b'0')) {
        return None;
    }
    if negative { 0i64.checked_sub_unsigned(value) } else { value.try_into().ok() }
}

/// A double in Java's syntax, which allows spaces around it and a type's letter after it.
#[inline]
pub fn parse_double(text: &[u8]) -> Option<f64> {
    fast_float2::parse(java_number(text)?).ok()
}

#[inline]
pub fn parse_float(text: &[u8]) -> Option<f32> {
    fast_float2::parse(java_number(text)?).ok()
}

#[inline]
fn java_number(text: &[u8]) -> Option<&[u8]> {
    let text = text.trim_ascii();
    match text {
        [.., b'0'..=b'9' | b'.'] => Some(text),
        [.., b'0'..=b'9' | b'.', b'd' | b'D' | b'f' | b'F'] => Some(&text[..text.len() - 1]),
        _ => matches!(split_sign(text).1, b"NaN" | b"Infinity").then_some(text),
    }
}

/// The unscaled value, rounded to the type's scale. `None` if its whole part does not fit.
#[inline]
pub fn parse_decimal(text: &[u8], to: DecimalType) -> Option<i128> {
    let (negative, digits) = split_sign(text);
    let mut value = 0;
    let (mut rest, mut scale) = (take_digits(&mut value, digits), 0);
    if let [b'.', fraction @ ..] = rest {
        (rest, scale) = (take_digits(&mut value, fraction), fraction.len());
    }
    if rest.is_empty() && (1..=18).contains(&digits.len()) && digits != b"." {
        return rescale(if negative { -(value as i64) } else { value as i64 }.into(), scale as u8, to);
    }
    Digits::read(text)?.unscaled(to)
}

/// A decimal with the smallest type that holds it, which leaves out zeros at the end of the fraction.
/// A fraction that is too long is rounded. `None` past 38 whole digits.
pub fn decimal_literal(text: &[u8]) -> Option<(i128, DecimalType)> {
    let digits = Digits::read(text)?;
    let count = digits.significant().count() as i64;
    let whole = if count == 0 { 0 } else { u8::try_from((count + digits.exponent).max(0)).ok()? };
    let scale = (-digits.exponent).clamp(0, DecimalType::MAX_PRECISION.checked_sub(whole)?.into()) as u8;
    let value = digits.unscaled(DecimalType { precision: DecimalType::MAX_PRECISION, scale })?;
    let (value, scale) = crate::decimal::normalize(value, scale);
    let precision = value.unsigned_abs().checked_ilog10().map_or(1, |log| log as u8 + 1).max(scale);
    Some((value, DecimalType { precision, scale }))
}

/// A number of any length: its digits, times ten to the exponent.
struct Digits<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
}

impl<'a> Digits<'a> {
    fn read(text: &'a [u8]) -> Option<Self> {
        let span = |text: &'a [u8]| text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let (negative, text) = split_sign(text.trim_ascii());
        let (whole, rest) = span(text);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), span);
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse::<i64>().ok()?,
            _ => return None,
        };
        let exponent = exponent.clamp(i32::MIN.into(), i32::MAX.into()) - fraction.len() as i64;
        (whole.len() + fraction.len() > 0).then_some(Self { negative, whole, fraction, exponent })
    }

    fn significant(&self) -> impl Iterator<Item = i128> {
        self.whole.iter().chain(self.fraction).map(|digit| i128::from(digit - b'0')).skip_while(|&digit| digit == 0)
    }

    fn unscaled(&self, to: DecimalType) -> Option<i128> {
        let count = self.significant().count() as i64;
        let kept = count + self.exponent + i64::from(to.scale);
        if count == 0 || kept < 0 {
            return Some(0);
        }
        if kept > to.precision.into() {
            return None;
        }
        let mut digits = self.significant();
        let value = digits.by_ref().take(kept as usize).fold(0, |value, digit| value * 10 + digit);
        let value = value * POWERS_OF_TEN[(kept - count).max(0) as usize] + i128::from(digits.next() >= Some(5));
        fit(if self.negative { -value } else { value }, to)
    }
}
