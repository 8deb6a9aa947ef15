//! Exact arithmetic on unscaled decimals. Results round half away from zero, and are `None` on overflow.

use arrow_buffer::i256;

use crate::DecimalType;

pub const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// An unscaled value with its scale.
pub type Scaled = (i128, u8);

/// The value, if it has no more digits than the type allows.
#[inline]
pub fn fit(value: i128, to: DecimalType) -> Option<i128> {
    (value.unsigned_abs() < POWERS_OF_TEN[usize::from(to.precision)] as u128).then_some(value)
}

/// The quotient and remainder, in 64 bits where they fit: a 128-bit division is several times slower.
#[inline]
pub fn divide_with_remainder(dividend: i128, divisor: i128) -> (i128, i128) {
    match (u64::try_from(dividend.unsigned_abs()), u64::try_from(divisor)) {
        (Ok(magnitude), Ok(divisor)) => {
            let (quotient, remainder) = (i128::from(magnitude / divisor), i128::from(magnitude % divisor));
            if dividend < 0 { (-quotient, -remainder) } else { (quotient, remainder) }
        }
        _ => {
            let quotient = dividend / divisor;
            (quotient, dividend - quotient * divisor)
        }
    }
}

#[inline]
fn divide_rounding(dividend: i128, divisor: i128) -> i128 {
    let (quotient, remainder) = divide_with_remainder(dividend, divisor);
    let away = remainder.unsigned_abs() >= divisor.unsigned_abs() - remainder.unsigned_abs();
    quotient + i128::from(away) * if (dividend < 0) == (divisor < 0) { 1 } else { -1 }
}

#[inline]
fn checked_multiply(left: i128, right: i128) -> Option<i128> {
    match (i64::try_from(left), i64::try_from(right)) {
        (Ok(left), Ok(right)) => Some(i128::from(left) * i128::from(right)),
        _ => left.checked_mul(right),
    }
}

/// Multiplies by ten to the `exponent`, which may be negative.
#[inline]
pub fn shift(value: i128, exponent: i32) -> Option<i128> {
    match POWERS_OF_TEN.get(exponent.unsigned_abs() as usize) {
        _ if exponent == 0 => Some(value),
        Some(&power) if exponent > 0 => checked_multiply(value, power),
        Some(&power) => Some(divide_rounding(value, power)),
        None => (exponent < 0 || value == 0).then_some(0),
    }
}

#[inline]
pub fn rescale(value: i128, from_scale: u8, to: DecimalType) -> Option<i128> {
    fit(shift(value, i32::from(to.scale) - i32::from(from_scale))?, to)
}

/// The whole part.
#[inline]
pub fn truncate(value: i128, scale: u8) -> i128 {
    divide_with_remainder(value, POWERS_OF_TEN[usize::from(scale)]).0
}

/// The same number with no zeros at the end of its fraction.
pub fn normalize(mut value: i128, mut scale: u8) -> Scaled {
    while scale > 0
        && let (shorter, 0) = divide_with_remainder(value, 10)
    {
        (value, scale) = (shorter, scale - 1);
    }
    (value, scale)
}

/// The nearest double.
#[inline]
pub fn to_double(value: i128, scale: u8) -> f64 {
    if value.unsigned_abs() <= 1 << 53 && scale <= 18 {
        // Both are exact, so their quotient is rounded once.
        return value as i64 as f64 / POWERS_OF_TEN[usize::from(scale)] as i64 as f64;
    }
    let mut text = [0; 48];
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value).as_bytes();
    text[..digits.len()].copy_from_slice(digits);
    text[digits.len()..][..4].copy_from_slice(&[b'e', b'-', b'0' + scale / 10, b'0' + scale % 10]);
    fast_float2::parse(&text[..digits.len() + 4]).unwrap_or(f64::NAN)
}

/// A double rounded to `scale` places and unscaled, with ten to that scale. `None` when it is large or near
/// a half, where the error in scaling could change which neighbour is nearer.
#[inline]
pub fn clearly_nearest(value: f64, scale: usize) -> Option<(i64, f64)> {
    let unit = *POWERS_OF_TEN[..16].get(scale)? as i64 as f64;
    let scaled = value * unit;
    let nearest = (scaled + 0.5f64.copysign(scaled)) as i64;
    (scaled.abs() < 1e12 && (scaled - nearest as f64).abs() < 0.499).then_some((nearest, unit))
}

/// The decimal that the double prints as.
#[inline]
pub fn from_double(value: f64, to: DecimalType) -> Option<i128> {
    if let Some((nearest, _)) = clearly_nearest(value, to.scale.into()) {
        return fit(nearest.into(), to);
    }
    crate::text::parse_decimal(crate::text::FloatDigits::new().of_double(value).as_bytes(), to)
}

fn wide_power(exponent: u32) -> Option<i256> {
    i256::from_i128(10).checked_pow(exponent)
}

fn widen((value, scale): Scaled, to_scale: u8) -> Option<i256> {
    i256::from_i128(value).checked_mul(wide_power((to_scale - scale).into())?)
}

fn divide_wide(dividend: i256, divisor: i256, to: DecimalType) -> Option<i128> {
    let quotient = dividend.checked_div(divisor)?;
    let remainder = (dividend - quotient * divisor).wrapping_abs();
    let away = remainder >= divisor.wrapping_abs() - remainder;
    let step = if dividend.is_negative() == divisor.is_negative() { 1 } else { -1 };
    fit(quotient.to_i128()?.checked_add(i128::from(away) * step)?, to)
}

fn narrow(value: i256, scale: u8, to: DecimalType) -> Option<i128> {
    match value.to_i128() {
        Some(value) if scale <= 38 => rescale(value, scale, to),
        _ => divide_wide(value, wide_power(scale.checked_sub(to.scale)?.into())?, to),
    }
}

/// Both at the larger of their scales, if that fits 128 bits.
#[inline]
fn align(left: Scaled, right: Scaled) -> Option<(i128, i128)> {
    let scale = left.1.max(right.1);
    Some((shift(left.0, (scale - left.1).into())?, shift(right.0, (scale - right.1).into())?))
}

#[inline]
pub fn add(left: Scaled, right: Scaled, to: DecimalType) -> Option<i128> {
    let scale = left.1.max(right.1);
    match align(left, right).and_then(|(left, right)| left.checked_add(right)) {
        Some(sum) => rescale(sum, scale, to),
        None => narrow(widen(left, scale)? + widen(right, scale)?, scale, to),
    }
}

#[inline]
pub fn multiply(left: Scaled, right: Scaled, to: DecimalType) -> Option<i128> {
    match checked_multiply(left.0, right.0) {
        Some(product) => rescale(product, left.1 + right.1, to),
        None => narrow(i256::from_i128(left.0) * i256::from_i128(right.0), left.1 + right.1, to),
    }
}

/// `None` for a zero divisor too.
#[inline]
pub fn divide(left: Scaled, right: Scaled, to: DecimalType) -> Option<i128> {
    if right.0 == 0 {
        return None;
    }
    // Whichever side needs it is scaled up, so that the quotient comes out at the result's scale.
    let exponent = i32::from(to.scale) + i32::from(right.1) - i32::from(left.1);
    let (up, down) = (exponent.max(0), (-exponent).max(0));
    match shift(left.0, up).zip(shift(right.0, down)) {
        Some((dividend, divisor)) => fit(divide_rounding(dividend, divisor), to),
        None => divide_wide(widen((left.0, 0), up as u8)?, widen((right.0, 0), down as u8)?, to),
    }
}

/// Has the sign of `left`. `None` for a zero divisor.
#[inline]
pub fn remainder(left: Scaled, right: Scaled, to: DecimalType) -> Option<i128> {
    let scale = left.1.max(right.1);
    match align(left, right) {
        Some((_, 0)) => None,
        Some((left, right)) => rescale(divide_with_remainder(left, right).1, scale, to),
        None => narrow(widen(left, scale)?.checked_rem(widen(right, scale)?)?, scale, to),
    }
}

/// The quotient's whole part. `None` for a zero divisor.
pub fn divide_whole(left: Scaled, right: Scaled) -> Option<i128> {
    let scale = left.1.max(right.1);
    widen(left, scale)?.checked_div(widen(right, scale)?)?.to_i128()
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn of(precision: u8, scale: u8) -> DecimalType {
        DecimalType { precision, scale }
    }

    #[test]
    fn rounds_half_away_from_zero() {
        assert_eq!(rescale(-125, 2, of(5, 1)), Some(-13));
        assert_eq!(divide((-2, 0), (3, 0), of(9, 6)), Some(-666_667));
        assert_eq!(divide((1, 0), (-8, 0), of(9, 2)), Some(-13));
        assert_eq!(rescale(9995, 1, of(3, 0)), None);
    }

    #[test]
    fn goes_past_128_bits_on_the_way() {
        let one = (POWERS_OF_TEN[37], 37);
        assert_eq!(multiply(one, one, of(38, 35)), Some(POWERS_OF_TEN[35]));
        assert_eq!(divide(one, (3 * one.0, 37), of(38, 6)), Some(333_333));
        assert_eq!(add((1000, 0), one, of(38, 6)), Some(1_001_000_000));
        assert_eq!(remainder((1000, 0), (3 * one.0, 37), of(38, 37)), Some(one.0));
    }
}
