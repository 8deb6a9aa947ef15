//! Writing an instant by a pattern.

use skep_types::Zone;
use skep_types::calendar::{self, NANOS_PER_SECOND, civil_from_days, nanos_from_seconds, split_day};
use skep_types::text::{Sink, write_padded};

use super::{TimePattern, Token};
use crate::pattern::calendar_text::{MONTHS, WEEKDAYS};
use crate::prelude::*;

struct Moment<'z> {
    instant: i128,
    zone: &'z Zone,
    offset: i32,
    /// The proleptic day that is written as this one is.
    days: i32,
    civil: (i32, u32, u32),
    /// From 0 for Sunday.
    weekday: i64,
    time: i64,
}

impl TimePattern {
    /// `None` if the pattern is malformed.
    pub fn format(&self, instant: i128, zone: &Zone, out: &mut StringWriter) -> Option<()> {
        let offset = if self.is_simple() { zone.legacy_offset_at(instant) } else { zone.offset_at(instant) };
        let (days, time) = split_day(instant + nanos_from_seconds(offset.into()));
        let weekday = i64::from(calendar::weekday(days) + 1) % 7;
        let days = if self.is_hybrid { calendar::hybrid_to_proleptic(days) } else { days };
        let moment = Moment { instant, zone, offset, days, civil: civil_from_days(days), weekday, time };
        self.write_all(self.tokens.as_ref()?, &moment, out);
        Some(())
    }

    fn write_all(&self, tokens: &[Token], moment: &Moment, out: &mut StringWriter) {
        let (seconds, (year, month, day)) = ((moment.time / NANOS_PER_SECOND) as u32, moment.civil);
        let pair = |value: u32| [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8];
        for token in tokens {
            match token {
                // The fields of most patterns skip the general case.
                Token::Field(b'y', 4) if (1..10_000).contains(&year) => {
                    out.put([pair(year as u32 / 100), pair(year as u32 % 100)].as_flattened());
                }
                Token::Field(b'M', 2) => out.put(&pair(month)),
                Token::Field(b'd', 2) => out.put(&pair(day)),
                Token::Field(b'H', 2) => out.put(&pair(seconds / 3600)),
                Token::Field(b'm', 2) => out.put(&pair(seconds / 60 % 60)),
                Token::Field(b's', 2) => out.put(&pair(seconds % 60)),
                Token::Text(text) => out.push_str(text),
                Token::Field(letter, count) => self.write_field(*letter, *count, moment, out),
                Token::Optional(inner) => self.write_all(inner, moment, out),
            }
        }
    }

    #[inline(never)]
    fn write_field(&self, letter: u8, count: usize, moment: &Moment, out: &mut StringWriter) {
        let &Moment { days, civil: (year, month, day), weekday, time, .. } = moment;
        let (is_simple, year, day) = (self.is_simple(), i64::from(year), i64::from(day));
        let (seconds, nanos) = (time / NANOS_PER_SECOND, time % NANOS_PER_SECOND);
        let name = |full: &'static str| match count {
            0..=3 => &full[..3],
            5 if !is_simple => &full[..1],
            _ => full,
        };
        let short_year = |year: i64| if count == 2 { year.rem_euclid(100) } else { year };
        // Weeks start on Sunday, and the first is the one with the first day in it.
        let saturday = || days.wrapping_add(6 - weekday as i32);
        let number = match letter {
            b'u' if is_simple => (weekday + 6) % 7 + 1,
            b'u' => short_year(year),
            b'y' => short_year(if year > 0 { year } else { 1 - year }),
            b'Y' => short_year(civil_from_days(saturday()).0.into()),
            b'M' | b'L' if count > 2 => return out.push_str(name(MONTHS[month as usize - 1])),
            b'M' | b'L' => month.into(),
            b'd' => day,
            b'D' => calendar::day_of_year(days).into(),
            b'w' => calendar::day_of_year(saturday()).div_ceil(7).into(),
            b'W' => (day + 12 - weekday) / 7,
            b'F' if is_simple => (day + 6) / 7,
            b'F' => (day - 1) % 7 + 1,
            b'e' | b'c' if count < 3 => weekday + 1,
            b'E' | b'e' | b'c' => return out.push_str(name(WEEKDAYS[(weekday as usize + 6) % 7])),
            b'Q' | b'q' if count < 3 => month.div_ceil(3).into(),
            b'Q' | b'q' => {
                let names = [
                    ["Q1", "Q2", "Q3", "Q4"],
                    ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"],
                    ["1", "2", "3", "4"],
                ];
                return out.push_str(names[count - 3][(month as usize - 1) / 3]);
            }
            b'G' => {
                let names = [["BC", "AD"], ["Before Christ", "Anno Domini"], ["B", "A"]];
                return out.push_str(names[if is_simple { 0 } else { count.saturating_sub(3) }][usize::from(year > 0)]);
            }
            b'a' => return out.push_str(if seconds < 43_200 { "AM" } else { "PM" }),
            b'H' => seconds / 3600,
            b'k' => (seconds / 3600 + 23) % 24 + 1,
            b'K' => seconds / 3600 % 12,
            b'h' => (seconds / 3600 + 11) % 12 + 1,
            b'm' => seconds / 60 % 60,
            b's' => seconds % 60,
            b'S' if is_simple => nanos / 1_000_000,
            b'S' => nanos / 10i64.pow(9 - count as u32),
            b'A' => time / 1_000_000,
            b'n' => nanos,
            b'N' => time,
            _ => {
                return write_zone(letter, if is_simple && letter != b'z' { count.min(3) } else { count }, moment, out);
            }
        };
        if number < 0 || (number > 9999 && count == 4 && matches!(letter, b'y' | b'u') && !is_simple) {
            out.push(if number < 0 { '-' } else { '+' });
        }
        write_padded(out, number.unsigned_abs(), count);
    }
}

/// Java's names for some zones that the time zone database gives only numbers.
const SHORT_NAMES: &[(&str, &str)] = &[
    ("America/Argentina/Buenos_Aires", "ART"),
    ("America/Bogota", "COT"),
    ("America/Lima", "PET"),
    ("Asia/Bangkok", "ICT"),
    ("Asia/Dhaka", "BDT"),
    ("Asia/Dubai", "GST"),
    ("Asia/Ho_Chi_Minh", "ICT"),
    ("Asia/Kathmandu", "NPT"),
    ("Asia/Kuala_Lumpur", "MYT"),
    ("Asia/Singapore", "SGT"),
];

/// Java's long names for the commonest short ones.
const LONG_NAMES: &[(&str, &str)] = &[
    ("CDT", "Central Daylight Time"),
    ("CEST", "Central European Summer Time"),
    ("CET", "Central European Time"),
    ("EDT", "Eastern Daylight Time"),
    ("EST", "Eastern Standard Time"),
    ("GMT", "Greenwich Mean Time"),
    ("JST", "Japan Standard Time"),
    ("MDT", "Mountain Daylight Time"),
    ("MST", "Mountain Standard Time"),
    ("PDT", "Pacific Daylight Time"),
    ("PST", "Pacific Standard Time"),
    ("UTC", "Coordinated Universal Time"),
];

#[inline(never)]
fn write_zone(letter: u8, count: usize, &Moment { instant, zone, offset, .. }: &Moment, out: &mut StringWriter) {
    let look_up = |table: &[(&str, &'static str)], key: &str| table.iter().find(|it| it.0 == key).map(|it| it.1);
    let (hours, minutes) = (u64::from(offset.unsigned_abs() / 3600), u64::from(offset.unsigned_abs() / 60 % 60));
    let (prefix, hour_width, separator, shows_minutes) = match (letter, count) {
        (b'V', _) => return out.push_str(zone.name()),
        (b'z', _) => {
            // Java has no name for local mean time, and uses that of standard time.
            let is_mean_time = zone.legacy_offset_at(instant) != zone.offset_at(instant);
            let own = zone.abbreviation(if is_mean_time { zone.standard_instant() } else { instant });
            let short = look_up(SHORT_NAMES, zone.name()).unwrap_or(&own);
            if !short.starts_with(['+', '-']) {
                return out.push_str(look_up(LONG_NAMES, short).filter(|_| count > 3).unwrap_or(short));
            }
            ("GMT", 2, ":", true)
        }
        (b'X', _) | (b'Z', 5) if offset == 0 => return out.push('Z'),
        (b'O', _) | (b'Z', 4) if offset == 0 => return out.push_str("GMT"),
        (b'O', 1) => ("GMT", 1, ":", minutes > 0),
        (b'O', _) | (b'Z', 4) => ("GMT", 2, ":", true),
        (b'X' | b'x', 1) => ("", 2, "", minutes > 0),
        (b'X' | b'x', 3) | (_, 5) => ("", 2, ":", true),
        _ => ("", 2, "", true),
    };
    out.push_str(prefix);
    out.push(if offset < 0 { '-' } else { '+' });
    write_padded(out, hours, hour_width);
    if shows_minutes {
        out.push_str(separator);
        write_padded(out, minutes, 2);
    }
}
