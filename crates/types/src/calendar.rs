//! Arithmetic on days in the proleptic Gregorian calendar, and the hybrid calendar of older files.

pub const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub const SECONDS_PER_DAY: i64 = 86_400;
pub const NANOS_PER_DAY: i64 = NANOS_PER_SECOND * SECONDS_PER_DAY;

/// 1582-10-15, before which the hybrid calendar is Julian.
pub const FIRST_GREGORIAN_DAY: i32 = -141_427;

/// Whole 400-year eras added to keep the arithmetic unsigned for every `i32` day.
const ERAS: i64 = 14_700;
const DAYS_PER_ERA: i64 = 146_097;
const EPOCH_SINCE_MARCH_0000: i64 = 719_468;

/// Days since 1970-01-01. `month` is from 1 to 12.
#[inline]
pub fn days_from_civil(year: i32, month: u32, day: u32) -> i32 {
    let year = i64::from(year) - i64::from(month <= 2);
    let leap_days = (year >> 2) - year.div_euclid(100) + year.div_euclid(400);
    (year * 365 + leap_days + days_since_march(month, day) - EPOCH_SINCE_MARCH_0000) as i32
}

/// The year, month and day. This is Neri and Schneider's method.
#[inline]
pub fn civil_from_days(days: i32) -> (i32, u32, u32) {
    let quarters = 4 * (i64::from(days) + EPOCH_SINCE_MARCH_0000 + ERAS * DAYS_PER_ERA) as u64 + 3;
    let century = (quarters / DAYS_PER_ERA as u64) as i64;
    let in_century = (quarters % DAYS_PER_ERA as u64) as u32 | 3;
    let year = 100 * century + i64::from(in_century / 1461) - 400 * ERAS;
    civil_from_march(year, in_century % 1461 / 4)
}

#[inline]
fn days_since_march(month: u32, day: u32) -> i64 {
    let month = if month > 2 { month - 3 } else { month + 9 };
    i64::from((153 * month + 2) / 5 + day) - 1
}

#[inline]
fn civil_from_march(year: i64, day_of_year: u32) -> (i32, u32, u32) {
    let packed = 2141 * day_of_year + 197_913;
    let (month, day) = (packed >> 16, (packed & 0xffff) / 2141 + 1);
    if month > 12 { (year as i32 + 1, month - 12, day) } else { (year as i32, month, day) }
}

#[inline]
pub fn is_leap_year(year: i32) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

#[inline]
pub fn days_in_month(year: i32, month: u32) -> u32 {
    if month == 2 { 28 + u32::from(is_leap_year(year)) } else { 30 + ((month ^ (month >> 3)) & 1) }
}

/// The day, if the calendar has it.
#[inline]
pub fn checked_days(year: i32, month: u32, day: u32) -> Option<i32> {
    let exists = year.unsigned_abs() < 5_000_000 && (1..=12).contains(&month);
    (exists && (1..=days_in_month(year, month)).contains(&day)).then(|| days_from_civil(year, month, day))
}

/// From 0 for Monday to 6 for Sunday.
#[inline]
pub fn weekday(days: i32) -> u32 {
    (i64::from(days) + 3).rem_euclid(7) as u32
}

#[inline]
pub fn day_of_year(days: i32) -> u32 {
    days.wrapping_sub(days_from_civil(civil_from_days(days).0, 1, 1)) as u32 + 1
}

/// The week-based year and the week, as ISO 8601 counts them.
#[inline]
pub fn iso_week(days: i32) -> (i32, u32) {
    let thursday = days.wrapping_add(3 - weekday(days) as i32);
    (civil_from_days(thursday).0, day_of_year(thursday).div_ceil(7))
}

/// Keeps the day of the month, or takes the last day of a month that is too short.
#[inline]
pub fn add_months(days: i32, months: i64) -> Option<i32> {
    let (year, month, day) = civil_from_days(days);
    let months = (i64::from(year) * 12 + i64::from(month) - 1).checked_add(months)?;
    let (year, month) = (i32::try_from(months.div_euclid(12)).ok()?, months.rem_euclid(12) as u32 + 1);
    checked_days(year, month, day.min(days_in_month(year, month)))
}

/// A timestamp's day, and the nanoseconds since that day's midnight.
#[inline]
pub fn split_day(nanos: i128) -> (i32, i64) {
    match i64::try_from(nanos) {
        Ok(nanos) => (nanos.div_euclid(NANOS_PER_DAY) as i32, nanos.rem_euclid(NANOS_PER_DAY)),
        Err(_) => (nanos.div_euclid(NANOS_PER_DAY.into()) as i32, nanos.rem_euclid(NANOS_PER_DAY.into()) as i64),
    }
}

#[inline]
pub fn join_day(days: i32, nanos: i64) -> i128 {
    i128::from(days) * i128::from(NANOS_PER_DAY) + i128::from(nanos)
}

/// A timestamp's seconds, rounded down, and the nanoseconds after them.
#[inline]
pub fn split_second(nanos: i128) -> (i64, u32) {
    match i64::try_from(nanos) {
        Ok(nanos) => (nanos.div_euclid(NANOS_PER_SECOND), nanos.rem_euclid(NANOS_PER_SECOND) as u32),
        Err(_) => (nanos.div_euclid(NANOS_PER_SECOND.into()) as i64, nanos.rem_euclid(NANOS_PER_SECOND.into()) as u32),
    }
}

#[inline]
pub fn nanos_from_seconds(seconds: i64) -> i128 {
    i128::from(seconds) * i128::from(NANOS_PER_SECOND)
}

/// The timestamp, unless its day is past what a date can hold.
#[inline]
pub fn checked_timestamp(nanos: i128) -> Option<i128> {
    (nanos.unsigned_abs() < join_day(i32::MAX, 0) as u128).then_some(nanos)
}

/// The proleptic day that is written as the hybrid calendar writes `days`.
#[inline]
pub fn hybrid_to_proleptic(days: i32) -> i32 {
    if days >= FIRST_GREGORIAN_DAY {
        return days;
    }
    let quarters = 4 * (i64::from(days) + EPOCH_SINCE_MARCH_0000 + 2) + 3;
    let (year, month, day) = civil_from_march(quarters.div_euclid(1461), quarters.rem_euclid(1461) as u32 / 4);
    days_from_civil(year, month, day)
}

/// The hybrid day that is written as the proleptic calendar writes `days`.
#[inline]
pub fn proleptic_to_hybrid(days: i32) -> i32 {
    if days >= FIRST_GREGORIAN_DAY {
        return days;
    }
    let (year, month, day) = civil_from_days(days);
    let year = i64::from(year) - i64::from(month <= 2);
    (year * 365 + (year >> 2) + days_since_march(month, day) - EPOCH_SINCE_MARCH_0000 - 2) as i32
}

#[inline]
pub fn hybrid_to_proleptic_nanos(nanos: i128) -> i128 {
    let (days, time) = split_day(nanos);
    join_day(hybrid_to_proleptic(days), time)
}

#[inline]
pub fn proleptic_to_hybrid_nanos(nanos: i128) -> i128 {
    let (days, time) = split_day(nanos);
    join_day(proleptic_to_hybrid(days), time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_jiff() {
        let mut date = jiff::civil::date(-400, 1, 1);
        for days in (days_from_civil(-400, 1, 1)..2_900_000).step_by(13) {
            let civil = (date.year().into(), date.month() as u32, date.day() as u32);
            assert_eq!(civil_from_days(days), civil);
            assert_eq!(checked_days(civil.0, civil.1, civil.2), Some(days));
            assert_eq!(iso_week(days).1, date.iso_week_date().week() as u32);
            date += jiff::Span::new().days(13);
        }
    }

    #[test]
    fn the_hybrid_calendar_skips_ten_days() {
        assert_eq!(civil_from_days(hybrid_to_proleptic(FIRST_GREGORIAN_DAY - 1)), (1582, 10, 4));
        assert_eq!(proleptic_to_hybrid(days_from_civil(1, 1, 1)), -719_164);
        for days in (-800_000..FIRST_GREGORIAN_DAY - 10).step_by(7) {
            assert_eq!(hybrid_to_proleptic(proleptic_to_hybrid(days)), days);
        }
    }
}
