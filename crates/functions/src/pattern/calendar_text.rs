//! What the two languages of date patterns share: English names, and reading a text from left to right.

pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The part of a text that has not been read yet.
#[derive(Clone, Copy)]
pub struct Unread<'t>(pub &'t str);

impl Unread<'_> {
    /// Reads `word`, in either case.
    #[inline]
    pub fn word(&mut self, word: &str) -> Option<()> {
        let (start, rest) = self.0.split_at_checked(word.len())?;
        start.eq_ignore_ascii_case(word).then(|| self.0 = rest)
    }

    /// Reads one of the names, cut to `length` letters, and gives its place.
    pub fn name(&mut self, names: &[&str], length: usize) -> Option<i64> {
        names.iter().position(|name| self.word(&name[..length.min(name.len())]).is_some()).map(|at| at as i64)
    }

    #[inline]
    pub fn digits_ahead(&self) -> usize {
        self.0.bytes().take_while(u8::is_ascii_digit).count()
    }

    /// Reads from one to `most` digits, and gives their value and count.
    #[inline]
    pub fn number(&mut self, most: usize) -> Option<(i64, usize)> {
        let digits = self.0.bytes().take(most.min(18)).take_while(u8::is_ascii_digit);
        let (value, count) =
            digits.fold((0, 0), |(value, count), digit| (value * 10 + i64::from(digit - b'0'), count + 1));
        self.0 = &self.0[count..];
        (count > 0).then_some((value, count))
    }
}

/// Nanoseconds, from the `count` digits of a second's fraction.
pub fn fraction_as_nanos((value, count): (i64, usize)) -> i64 {
    value * 10i64.pow(9u32.saturating_sub(count as u32))
}
