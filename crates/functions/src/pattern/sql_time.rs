//! SQL:2016's patterns for dates and times, which `CAST(... FORMAT 'YYYY-MM-DD')` takes.

use skep_types::calendar::{self, NANOS_PER_SECOND, checked_days, civil_from_days, join_day, split_day, weekday};
use skep_types::text::write_padded;

use super::calendar_text::{MONTHS, Unread, WEEKDAYS, fraction_as_nanos};
use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Year,
    /// A year whose century is the nearer one.
    RoundYear,
    Month,
    Day,
    DayOfYear,
    IsoYear,
    IsoWeek,
    IsoWeekday,
    Hour,
    HourOfHalf,
    Half,
    Minute,
    Second,
    SecondOfDay,
    Fraction,
    ZoneHour,
    ZoneMinute,
    Weekday,
    Quarter,
    WeekOfYear,
    WeekOfMonth,
}

use Part::*;

/// Each word, with its part and its width.
#[rustfmt::skip]
const WORDS: &[(&str, Part, usize)] = &[
    ("yyyy", Year, 4), ("yyy", Year, 3), ("yy", Year, 2), ("y", Year, 1), ("rrrr", RoundYear, 4), ("rr", RoundYear, 2),
    ("month", Month, 9), ("mon", Month, 3), ("mm", Month, 2), ("q", Quarter, 1),
    ("ww", WeekOfYear, 2), ("w", WeekOfMonth, 1),
    ("ddd", DayOfYear, 3), ("dd", Day, 2), ("day", IsoWeekday, 9), ("dy", IsoWeekday, 3), ("d", Weekday, 1),
    ("iyyy", IsoYear, 4), ("iyy", IsoYear, 3), ("iy", IsoYear, 2), ("iw", IsoWeek, 2), ("id", IsoWeekday, 2),
    ("i", IsoYear, 1), ("hh24", Hour, 2), ("hh12", HourOfHalf, 2), ("hh", HourOfHalf, 2), ("mi", Minute, 2),
    ("sssss", SecondOfDay, 5), ("ss", Second, 2), ("a.m.", Half, 4), ("p.m.", Half, 4), ("am", Half, 2), ("pm", Half, 2),
    ("ff1", Fraction, 1), ("ff2", Fraction, 2), ("ff3", Fraction, 3), ("ff4", Fraction, 4), ("ff5", Fraction, 5),
    ("ff6", Fraction, 6), ("ff7", Fraction, 7), ("ff8", Fraction, 8), ("ff9", Fraction, 9), ("ff", Fraction, 9),
    ("tzh", ZoneHour, 2), ("tzm", ZoneMinute, 2),
];

const SEPARATORS: [char; 8] = ['-', ':', ' ', '.', '/', ';', '\'', ','];

enum Token {
    Separators(String),
    Text(String),
    Field(Field),
}

struct Field {
    part: Part,
    width: usize,
    /// As the pattern spells it, which decides the case of a name.
    word: String,
    /// After `FM`: with no padding.
    is_bare: bool,
}

impl Field {
    fn names(&self) -> Option<&'static [&'static str]> {
        match self.part {
            Month if self.width > 2 => Some(&MONTHS),
            IsoWeekday if self.width > 2 => Some(&WEEKDAYS),
            _ => None,
        }
    }
}

pub struct SqlPattern {
    tokens: Vec<Token>,
    /// After `FX`: widths and separators must be as the pattern has them.
    is_exact: bool,
}

impl SqlPattern {
    pub fn new(pattern: &str, for_parsing: bool) -> Result<Self> {
        let refuse = |reason: &str| Error::semantic(format!("the format '{pattern}' {reason}")).with_code(10014);
        let (mut rest, mut tokens, mut is_exact) = (Unread(pattern), Vec::new(), false);
        while !rest.0.is_empty() {
            is_exact |= rest.word("fx").is_some();
            let (is_bare, start) = (rest.word("fm").is_some(), rest.0);
            if let Some(&(word, part, width)) = WORDS.iter().find(|known| rest.word(known.0).is_some()) {
                tokens.push(Token::Field(Field { part, width, word: start[..word.len()].to_owned(), is_bare }));
            } else if is_bare {
                return Err(refuse("has FM before something that is not a field"));
            } else if start.starts_with(SEPARATORS) {
                rest.0 = start.trim_start_matches(SEPARATORS);
                tokens.push(Token::Separators(start[..start.len() - rest.0.len()].to_owned()));
            } else if rest.name(&["T", "Z"], 1).is_some() {
                tokens.push(Token::Text(start[..1].to_uppercase()));
            } else if rest.word("\"").is_some() {
                let end = rest.0.match_indices('"').map(|(at, _)| at).find(|&at| !rest.0[..at].ends_with('\\'));
                let end = end.ok_or_else(|| refuse("has a quote that is not closed"))?;
                tokens.push(Token::Text(rest.0[..end].replace('\\', "")));
                rest.0 = &rest.0[end + 1..];
            } else if !start.is_empty() {
                return Err(refuse(&format!("has an unknown field at '{start}'")));
            }
        }
        let parts: Vec<_> =
            tokens.iter().filter_map(|it| if let Token::Field(it) = it { Some(it.part) } else { None }).collect();
        match if for_parsing {
            parsing_fault(&parts)
        } else {
            parts.iter().any(|it| matches!(it, ZoneHour | ZoneMinute)).then_some("has a zone, which a timestamp lacks")
        } {
            Some(fault) => Err(refuse(fault)),
            None => Ok(Self { tokens, is_exact }),
        }
    }

    pub fn format(&self, nanos: i128, out: &mut StringWriter) {
        for token in &self.tokens {
            match token {
                Token::Separators(text) | Token::Text(text) => out.push_str(text),
                Token::Field(field) => write_field(field, value_of(field.part, nanos), out),
            }
        }
    }

    /// Years that lack digits take them from `this_year`.
    pub fn parse(&self, text: &str, this_year: i64) -> Option<i128> {
        let (mut text, mut values) = (Unread(text), [None; WeekOfMonth as usize + 1]);
        for token in &self.tokens {
            match token {
                Token::Text(word) => text.word(word)?,
                Token::Separators(exact) if self.is_exact => text.word(exact)?,
                Token::Separators(_) => text.0 = text.0.strip_prefix(SEPARATORS)?.trim_start_matches(SEPARATORS),
                Token::Field(field) => values[field.part as usize] = Some(self.read(field, &mut text, this_year)?),
            }
        }
        let value = |part: Part| values[part as usize];
        let below = |part: Part, limit: i64| Some(value(part).unwrap_or(0)).filter(|&value| value < limit);
        let days = match (value(IsoYear), value(Year).or(value(RoundYear)), value(DayOfYear)) {
            (Some(year), ..) => {
                let (fourth, week) = (checked_days(year as i32, 1, 4)?, value(IsoWeek)?);
                let days = fourth - weekday(fourth) as i32 + (7 * (week - 1) + below(IsoWeekday, 8)? - 1) as i32;
                (calendar::iso_week(days) == (year as i32, week as u32)).then_some(days)?
            }
            (_, year, Some(day)) => {
                let days = checked_days(year? as i32, 1, 1)? + day as i32 - 1;
                (i64::from(calendar::day_of_year(days)) == day).then_some(days)?
            }
            (_, year, None) => checked_days(year? as i32, value(Month)? as u32, value(Day)? as u32)?,
        };
        let hour = below(Hour, 24)? + below(HourOfHalf, 13)? % 12 + 12 * below(Half, 2)?;
        let seconds = hour * 3600 + below(Minute, 60)? * 60 + below(Second, 60)? + below(SecondOfDay, 86_400)?;
        // A zone is checked, and changes nothing.
        below(ZoneHour, 16).and(below(ZoneMinute, 60)).filter(|_| text.0.is_empty() && value(HourOfHalf) != Some(0))?;
        Some(join_day(days, seconds * NANOS_PER_SECOND + value(Fraction).unwrap_or(0)))
    }

    fn read(&self, field: &Field, text: &mut Unread, this_year: i64) -> Option<i64> {
        if let Some(names) = field.names() {
            return Some(text.name(names, field.width)? + 1);
        }
        match field.part {
            Half => return Some(text.name(&["am", "pm", "a.m.", "p.m."], 4)? % 2),
            ZoneHour => text.0 = text.0.strip_prefix(['+', '-']).unwrap_or(text.0),
            _ => {}
        }
        let (value, digits) = text.number(field.width)?;
        Some(match field.part {
            Fraction => fraction_as_nanos((value, digits)),
            _ if self.is_exact && !field.is_bare && digits != field.width => return None,
            RoundYear if digits == 2 => (this_year / 100 + this_year % 100 / 50 - value / 50) * 100 + value,
            Year | RoundYear | IsoYear => this_year - this_year % 10i64.pow(digits as u32) + value,
            _ => value,
        })
    }
}

fn parsing_fault(parts: &[Part]) -> Option<&'static str> {
    let has = |any: &[Part]| any.iter().any(|part| parts.contains(part));
    let (is_iso, years) = (has(&[IsoYear, IsoWeek, IsoWeekday]), [Year, RoundYear]);
    let conflicts: [(&[Part], &[Part]); 5] = [
        (&[IsoYear, IsoWeek, IsoWeekday], &[Year, RoundYear, Month, Day, DayOfYear]),
        (&[Year], &[RoundYear]),
        (&[DayOfYear], &[Month, Day]),
        (&[Hour], &[HourOfHalf, Half]),
        (&[SecondOfDay], &[Hour, HourOfHalf, Minute, Second]),
    ];
    let settles_day = match is_iso {
        true => has(&[IsoYear]) && has(&[IsoWeek]) && has(&[IsoWeekday]),
        false => has(&years) && (has(&[DayOfYear]) || (has(&[Month]) && has(&[Day]))),
    };
    if has(&[Weekday, Quarter, WeekOfYear, WeekOfMonth]) {
        Some("has D, Q, W or WW, which can only be written")
    } else if conflicts.iter().any(|(one, other)| has(one) && has(other))
        || parts.iter().enumerate().any(|(at, part)| parts[..at].contains(part))
    {
        Some("has fields that conflict")
    } else if (has(&[Half]) && !has(&[HourOfHalf])) || (has(&[ZoneMinute]) && !has(&[ZoneHour])) {
        Some("lacks the hours that AM, PM or TZM go with")
    } else {
        (!settles_day).then_some("lacks the fields that settle a day")
    }
}

fn value_of(part: Part, nanos: i128) -> u64 {
    let (days, time) = split_day(nanos);
    let ((year, month, day), seconds) = (civil_from_days(days), (time / NANOS_PER_SECOND) as u32);
    u64::from(match part {
        Year | RoundYear => year.unsigned_abs(),
        Month => month,
        Day => day,
        DayOfYear => calendar::day_of_year(days),
        IsoYear => calendar::iso_week(days).0.unsigned_abs(),
        IsoWeek => calendar::iso_week(days).1,
        IsoWeekday => weekday(days) + 1,
        Weekday => (weekday(days) + 1) % 7 + 1,
        Quarter => month.div_ceil(3),
        WeekOfYear => calendar::day_of_year(days).div_ceil(7),
        WeekOfMonth => day.div_ceil(7),
        Hour => seconds / 3600,
        HourOfHalf => (seconds / 3600 + 11) % 12 + 1,
        Half => seconds / 43_200,
        Minute => seconds / 60 % 60,
        Second => seconds % 60,
        SecondOfDay => seconds,
        Fraction => (time % NANOS_PER_SECOND) as u32,
        ZoneHour | ZoneMinute => 0,
    })
}

fn write_field(field: &Field, value: u64, out: &mut StringWriter) {
    let is_upper = |at: usize| field.word.as_bytes()[at].is_ascii_uppercase();
    let &Field { part, width, is_bare, .. } = field;
    if let Some(names) = field.names() {
        let name = names[value as usize - 1];
        for (at, letter) in name.chars().take(width).enumerate() {
            let is_capital = is_upper(0) && (at == 0 || is_upper(1));
            out.push(if is_capital { letter.to_ascii_uppercase() } else { letter.to_ascii_lowercase() });
        }
        out.repeat(b" ", if is_bare { 0 } else { width.saturating_sub(name.len()) });
    } else if part == Half {
        let halves = [[["am", "pm"], ["AM", "PM"]], [["a.m.", "p.m."], ["A.M.", "P.M."]]];
        out.push_str(halves[usize::from(width == 4)][usize::from(is_upper(0))][value as usize]);
    } else if part == Fraction {
        let needed = || (1..9).find(|&digits| value.is_multiple_of(10u64.pow(9 - digits as u32))).unwrap_or(9);
        let width = if field.word.len() == 2 { needed() } else { width };
        write_padded(out, value / 10u64.pow(9 - width as u32), width);
    } else {
        write_padded(out, value % 10u64.pow(width as u32), if is_bare { 1 } else { width });
    }
}
