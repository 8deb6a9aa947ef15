//! Timestamps as text, as Unix time and in other zones.

use skep_types::Zone;
use skep_types::calendar::{self, checked_timestamp, join_day, nanos_from_seconds, split_day, split_second};
use skep_types::coercion::is_temporal;
use skep_types::text;

use super::dates::end_of_month;
use crate::parameter::Digest;
use crate::pattern::java_time::TimePattern;
use crate::pattern::sql_time::SqlPattern;
use crate::prelude::*;

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

/// Writes a timestamp by one of Java's patterns. NULL if the pattern is malformed.
#[scalar(example = "date_format('2024-02-29 13:45:00', 'EEE d MMM yy, h:mm a') = 'Thu 29 Feb 24, 1:45 PM'")]
fn date_format(
    time: Timestamp,
    pattern: &TimePattern,
    environment: &Environment,
    out: &mut StringWriter,
) -> Option<()> {
    pattern.format(environment.zone.to_instant(time.0), &environment.zone, out)
}

/// Writes seconds since the Unix epoch as a time in the session's zone.
#[scalar(takes = "seconds[, pattern]", example = "from_unixtime(1700000000, 'yyyy-MM') = '2023-11'")]
fn from_unixtime(call: &mut Call) -> Result<Bound> {
    call.arity(1, 2)?;
    call.require(0, "an integer", DataType::is_integer)?;
    let given =
        if call.count() == 2 { Some(call.only_text(1).and_then(|_| call.digest::<TimePattern>(1))?) } else { None };
    let (default, zone) = (TimePattern::digest(DEFAULT_PATTERN, call.environment)?, call.environment.zone.clone());
    call.strict(DataType::String, move |arguments, arena| {
        let Some(instant) = checked_timestamp(nanos_from_seconds(arguments[0].as_int())) else {
            return Ok(Datum::NULL);
        };
        let (mut out, given) = (StringWriter::new(arena), given.as_ref().map(|it| it.read(arguments[1])).transpose()?);
        let pattern = match given.as_deref() {
            None if !default.is_simple() => {
                text::write_timestamp(&mut out, zone.to_local(instant));
                return Ok(out.finish());
            }
            pattern => pattern.unwrap_or(&default),
        };
        let malformed = || Error::execution(format!("'{}' is not a pattern for times", arguments[1].as_text()));
        pattern.format(instant, &zone, &mut out).ok_or_else(malformed)?;
        Ok(out.finish())
    })
}

/// Seconds since the Unix epoch, of a time in the session's zone or else of now. NULL if text does not fit the pattern.
#[scalar(
    synonyms = "to_unix_timestamp",
    takes = "[time[, pattern]]",
    example = "unix_timestamp('02/01/1970 +0000', 'dd/MM/yyyy Z') = 86400"
)]
fn unix_timestamp(call: &mut Call) -> Result<Bound> {
    call.arity(0, 2)?;
    let (zone, now) = (call.environment.zone.clone(), call.environment.start_time);
    let seconds = |instant: Option<i128>| nullable(instant.map(|instant| Datum::int(split_second(instant).0)));
    match call.types.first() {
        None => call.strict(DataType::BigInt, move |_, _| seconds(Some(now))),
        Some(DataType::TimestampLocal) => {
            call.strict(DataType::BigInt, move |arguments, _| seconds(Some(arguments[0].as_wide())))
        }
        Some(found) if found.is_text() && call.count() == 2 => {
            call.only_text(1)?;
            let pattern = call.digest::<TimePattern>(1)?;
            call.strict(DataType::BigInt, move |arguments, _| {
                seconds(pattern.read(arguments[1])?.parse(arguments[0].as_text(), &zone))
            })
        }
        Some(found) if found.is_text() => {
            let default = TimePattern::digest(DEFAULT_PATTERN, call.environment)?;
            call.strict(DataType::BigInt, move |arguments, _| match default.is_simple() {
                true => seconds(default.parse(arguments[0].as_text(), &zone)),
                false => seconds(text::parse_timestamp_local(arguments[0].as_bytes(), &zone)),
            })
        }
        Some(_) => {
            let time = call.timestamp(0)?;
            call.strict(DataType::BigInt, move |arguments, _| seconds(Some(zone.to_instant(time.read(arguments[0]).0))))
        }
    }
}

/// Milliseconds since the Unix epoch. A timestamp with no zone is taken to be in UTC.
#[scalar(takes = "time", example = "to_epoch_milli(TIMESTAMP '1970-01-01 00:00:01.5') = 1500")]
fn to_epoch_milli(call: &mut Call) -> Result<Bound> {
    call.arity(1, 1)?;
    call.require(0, "a timestamp", |found| matches!(found, DataType::Timestamp | DataType::TimestampLocal))?;
    call.strict(DataType::BigInt, |arguments, _| {
        let (seconds, nanos) = split_second(arguments[0].as_wide());
        Ok(Datum::int(seconds * 1000 + i64::from(nanos / 1_000_000)))
    })
}

impl Digest for Zone {
    /// As in Java, a name that is not known means UTC.
    fn digest(name: &str, _: &Environment) -> Result<Self> {
        Ok(Self::named(name).unwrap_or(Self::UTC))
    }
}

/// What clocks in the zone show when those in UTC show this time.
#[scalar(takes = "time, zone", example = "hour(from_utc_timestamp('2024-07-01 12:00:00', 'Europe/Paris')) = 14")]
fn from_utc_timestamp(call: &mut Call) -> Result<Bound> {
    shift_zone(call, Zone::to_local)
}

/// What clocks in UTC show when those in the zone show this time.
#[scalar(takes = "time, zone", example = "hour(to_utc_timestamp('2024-01-01 12:00:00', 'PST')) = 20")]
fn to_utc_timestamp(call: &mut Call) -> Result<Bound> {
    shift_zone(call, Zone::to_instant)
}

fn shift_zone(call: &mut Call, shift: fn(&Zone, i128) -> i128) -> Result<Bound> {
    call.arity(2, 2)?;
    call.require(0, "a time or a number", |found| skep_types::coercion::can_cast(found, &DataType::Timestamp))?;
    call.types[0] = DataType::Timestamp;
    let zone = call.digest::<Zone>(1)?;
    call.strict(DataType::Timestamp, move |arguments, _| {
        Ok(Datum::wide(shift(&*zone.read(arguments[1])?, arguments[0].as_wide())))
    })
}

/// The time that is some months later, as a string. The last day of a month stays the last.
#[scalar(takes = "time, months[, pattern]", example = "add_months('2024-02-29', 1) = '2024-03-31'")]
fn add_months(call: &mut Call) -> Result<Bound> {
    call.arity(2, 3)?;
    let time = call.timestamp(0)?;
    call.require(1, "an integer", DataType::is_integer)?;
    let pattern =
        if call.count() == 3 { call.only_text(2).and_then(|_| call.required_constant(2))? } else { Default::default() };
    let pattern = pattern.as_text().map(TimePattern::simple);
    call.lenient(DataType::String, move |arguments, arena| {
        let Some((given, months)) = arguments[0].non_null().zip(arguments[1].non_null()) else {
            return Ok(Datum::NULL);
        };
        let ((days, nanos), mut out) = (split_day(time.read(given).0), StringWriter::new(arena));
        let Some(later) = calendar::add_months(days, months.as_int()) else { return Ok(Datum::NULL) };
        let later = if days == end_of_month(days) { end_of_month(later) } else { later };
        match &pattern {
            None => text::write_date(&mut out, later),
            Some(pattern) => (pattern.format(join_day(later, nanos), &Zone::UTC, &mut out))
                .ok_or_else(|| Error::execution(format!("'{}' is not a pattern for times", arguments[2].as_text())))?,
        }
        Ok(out.finish())
    })
}

/// The start of the window that a time is in, where windows of this length follow one another from `origin`.
#[scalar(
    takes = "time, length[, origin]",
    example = "minute(tumbling_window(TIMESTAMP '2024-01-01 06:13:00', INTERVAL '5' MINUTE)) = 10"
)]
fn tumbling_window(call: &mut Call) -> Result<Bound> {
    call.arity(2, 3)?;
    for at in (0..call.count()).step_by(2) {
        call.require(at, "a date or a timestamp", is_temporal)?;
        call.types[at] = DataType::Timestamp;
    }
    call.require(1, "an interval of days and time", |found| *found == DataType::IntervalDayTime)?;
    call.strict(DataType::Timestamp, |arguments, _| {
        let (time, origin) = (arguments[0].as_wide(), arguments.get(2).map_or(0, |origin| origin.as_wide()));
        nullable((time - origin).checked_rem_euclid(arguments[1].as_wide()).map(|late| Datum::wide(time - late)))
    })
}

/// `CAST(value AS type FORMAT pattern)`. It gives a string or a timestamp, which is then cast to the type.
#[scalar(internal)]
fn cast_format(call: &mut Call) -> Result<Bound> {
    call.arity(3, 3)?;
    let to: DataType = call.constant_text(2)?.parse()?;
    let is_time = |found: &DataType| matches!(found, DataType::Date | DataType::Timestamp);
    let (from, parses) = (&call.types[0], is_time(&to));
    if !(*from == DataType::Void || (from.is_text() && parses) || (is_time(from) && to.is_text())) {
        return Err(
            Error::semantic(format!("FORMAT casts between text and times, not from {from} to {to}")).with_code(10014)
        );
    }
    let pattern = SqlPattern::new(&call.constant_text(1)?, parses)?;
    if parses {
        let this_year = calendar::civil_from_days(split_day(call.environment.start_time).0).0.into();
        return call.strict(DataType::Timestamp, move |arguments, _| {
            nullable(pattern.parse(arguments[0].as_text(), this_year).map(Datum::wide))
        });
    }
    let time = call.timestamp(0)?;
    call.strict(DataType::String, move |arguments, arena| {
        let mut out = StringWriter::new(arena);
        pattern.format(time.read(arguments[0]).0, &mut out);
        Ok(out.finish())
    })
}
