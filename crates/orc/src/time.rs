//! Timestamps and dates as ORC stores them: seconds from 2015 in the writer's zone, on either calendar.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use skep_types::calendar::{hybrid_to_proleptic, hybrid_to_proleptic_nanos};
use skep_types::{Error, Result};

pub const NANOS_PER_MILLI: i128 = 1_000_000;
const NANOS_PER_SECOND: i128 = 1_000_000_000;
const NANOS_PER_HOUR: i128 = 3600 * NANOS_PER_SECOND;
pub const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;
/// 1582-10-15, from which the two calendars agree.
pub const FIRST_GREGORIAN_DAY: i32 = -141_427;
const WEST_PREFIX: &str = "Etc/GMT+";
const YEAR_2015: i64 = 1_420_070_400;
const YEAR_1900: i64 = -2_208_988_800;

pub fn days_to_proleptic(days: &mut [i32]) {
    if days.iter().fold(false, |any, &day| any | (day < FIRST_GREGORIAN_DAY)) {
        days.iter_mut().for_each(|day| *day = hybrid_to_proleptic(*day));
    }
}

pub struct TimestampDecoder {
    zone: TimeZone,
    epoch: i64,
    is_hybrid: bool,
    /// The zone's offset, and the instants for which it holds.
    offset: i64,
    span: Range<i64>,
}

impl TimestampDecoder {
    pub fn new(zone: &str, is_hybrid: bool) -> Result<Self> {
        let zone =
            java_zone(zone).ok_or_else(|| Error::execution(format!("the writer's time zone {zone} is unknown")))?;
        let new_year = zone.to_ambiguous_timestamp(jiff::civil::date(2015, 1, 1).at(0, 0, 0, 0)).compatible();
        let epoch = new_year.map_or(YEAR_2015, Timestamp::as_second);
        Ok(Self { zone, epoch, is_hybrid, offset: 0, span: 0..0 })
    }

    /// The writer's wall clock, in nanoseconds from 1970.
    #[inline]
    pub fn decode(&mut self, seconds: i64, coded_nanos: i64) -> i128 {
        const FACTORS: [i64; 8] = [1, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        let nanos = i128::from((coded_nanos >> 3).wrapping_mul(FACTORS[coded_nanos as usize & 7]));
        let mut instant = seconds.wrapping_add(self.epoch);
        // Writers divide milliseconds by a thousand, which rounds up before 1970.
        if instant < 0 && nanos >= NANOS_PER_MILLI {
            instant = instant.wrapping_sub(1);
        }
        if !self.span.contains(&instant) {
            self.look_up(instant);
        }
        let local = (i128::from(instant) + i128::from(self.offset)) * NANOS_PER_SECOND + nanos;
        let is_julian = self.is_hybrid && local < i128::from(FIRST_GREGORIAN_DAY) * NANOS_PER_DAY;
        if is_julian { hybrid_to_proleptic_nanos(local) } else { local }
    }

    fn look_up(&mut self, instant: i64) {
        let at = |second: i64| Timestamp::from_second(second).unwrap_or(Timestamp::MAX);
        // Java's old zone class gives all earlier times today's standard offset.
        if instant < YEAR_1900 {
            let (january, july) = (at(2_082_758_400), at(2_098_483_200));
            self.offset = self.zone.to_offset(january).min(self.zone.to_offset(july)).seconds().into();
            self.span = i64::MIN..YEAR_1900;
            return;
        }
        self.offset = self.zone.to_offset(at(instant)).seconds().into();
        let start = self.zone.preceding(at(instant.saturating_add(1))).next();
        let end = self.zone.following(at(instant)).next();
        self.span = start.map_or(YEAR_1900, |change| change.timestamp().as_second().max(YEAR_1900))
            ..end.map_or(i64::MAX, |change| change.timestamp().as_second());
    }
}

fn java_zone(name: &str) -> Option<TimeZone> {
    if let Some(hours) = name.strip_prefix(WEST_PREFIX) {
        return Offset::from_seconds(i32::from(hours.parse::<u8>().ok()?) * -3600).ok().map(TimeZone::fixed);
    }
    if let Some(offset) = name.strip_prefix("GMT").filter(|offset| offset.contains(':')) {
        let (hours, minutes) = offset.split_once(':')?;
        let (hours, minutes) = (i32::from(hours.parse::<i8>().ok()?), i32::from(minutes.parse::<u8>().ok()?));
        let seconds = (hours.abs() * 60 + minutes) * if offset.starts_with('-') { -60 } else { 60 };
        return Offset::from_seconds(seconds).ok().map(TimeZone::fixed);
    }
    let name = match name {
        "" | "UTC" | "GMT" | "Etc/UTC" => return Some(TimeZone::UTC),
        "PST" => "America/Los_Angeles",
        "CST" => "America/Chicago",
        "IST" => "Asia/Kolkata",
        "JST" => "Asia/Tokyo",
        "CTT" => "Asia/Shanghai",
        "AET" => "Australia/Sydney",
        "ECT" => "Europe/Paris",
        other => other,
    };
    TimeZone::get(name).ok()
}

/// Readers take an instant in 1969's last second for one in 1970's first. A stripe that has such a wall-clock
/// time claims a zone some hours west of UTC, which moves it out of that second.
pub const MAX_HOURS_WEST: u8 = 12;

/// A bit for each number of hours west at which some of these timestamps would be misread.
pub fn misread_zones(values: &[i128]) -> u16 {
    let near = -i128::from(MAX_HOURS_WEST) * NANOS_PER_HOUR - NANOS_PER_SECOND..0;
    let is_misread = |value: &&i128| {
        near.contains(*value) && value.rem_euclid(NANOS_PER_HOUR) >= NANOS_PER_HOUR - NANOS_PER_SECOND + NANOS_PER_MILLI
    };
    values.iter().filter(is_misread).fold(0, |zones, value| zones | 1 << (-value / NANOS_PER_HOUR))
}

pub fn zone_name(hours_west: u8) -> String {
    if hours_west == 0 { "UTC".to_owned() } else { format!("{WEST_PREFIX}{hours_west}") }
}

/// The seconds and the coded nanoseconds of a timestamp.
pub fn encode_timestamp(value: i128, hours_west: u8) -> (i64, i64) {
    let (mut seconds, mut nanos) =
        (value.div_euclid(NANOS_PER_SECOND) as i64, value.rem_euclid(NANOS_PER_SECOND) as i64);
    if seconds + i64::from(hours_west) * 3600 < 0 && i128::from(nanos) >= NANOS_PER_MILLI {
        seconds += 1;
    }
    let mut zeros = 0;
    if nanos != 0 && nanos % 100 == 0 {
        (nanos, zeros) = (nanos / 100, 1);
        while nanos % 10 == 0 && zeros < 7 {
            (nanos, zeros) = (nanos / 10, zeros + 1);
        }
    }
    (seconds - YEAR_2015, nanos << 3 | zeros)
}
