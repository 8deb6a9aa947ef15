//! Splits CSV into records and fields, looking only at its delimiters, quotes and line breaks.
//!
//! A quote opens a field only at its start, a pair inside stands for one, and empty lines are passed over.

use std::io::{self, Read};

use crate::text::lines::BYTE_ORDER_MARK;
use crate::text::search::find_all;

const BLOCK_BYTES: usize = if cfg!(test) { 5 } else { 128 << 10 };
const LONGEST_RECORD: usize = 1 << 30;
/// Ends each list of positions.
const NO_MORE: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Record {
    /// The fields, with a delimiter between each two.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Where it starts in the text.
    pub offset: u64,
}

impl Record {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, at: usize) -> Option<&[u8]> {
        let end = *self.ends.get(at)?;
        Some(&self.bytes[at.checked_sub(1).map_or(0, |before| self.ends[before] + 1)..end])
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.bytes[std::mem::replace(&mut start, end + 1)..end])
    }

    pub fn starts_with(&self, start: &[u8]) -> bool {
        self.iter().find(|field| !field.is_empty()).is_some_and(|field| field.starts_with(start))
    }

    pub fn is_utf8(&self) -> bool {
        self.bytes.is_ascii() || self.iter().all(|field| simdutf8::basic::from_utf8(field).is_ok())
    }
}

impl std::ops::Index<usize> for Record {
    type Output = [u8];

    fn index(&self, at: usize) -> &[u8] {
        self.get(at).unwrap_or_default()
    }
}

pub struct Splitter<R> {
    text: R,
    delimiter: u8,
    has_quoting: bool,
    block: Vec<u8>,
    /// Where the block is in the text, and the next record in the block.
    offset: u64,
    start: usize,
    is_last: bool,
    /// The positions of the delimiters and line feeds, and those of the quotes and carriage returns.
    marks: [Vec<u32>; 2],
    marks_passed: [usize; 2],
}

impl<R: Read> Splitter<R> {
    /// The delimiter is not a line break.
    pub fn new(text: R, delimiter: u8, has_quoting: bool) -> Self {
        let marks = [vec![NO_MORE], vec![NO_MORE]];
        Self {
            text,
            delimiter,
            has_quoting,
            block: Vec::new(),
            offset: 0,
            start: 0,
            is_last: false,
            marks,
            marks_passed: [0; 2],
        }
    }

    /// False at the end.
    pub fn read(&mut self, record: &mut Record) -> io::Result<bool> {
        while !self.split(record) {
            if self.is_last {
                return Ok(false);
            }
            self.refill()?;
        }
        Ok(true)
    }

    /// Keeps the record that the block ends inside.
    fn refill(&mut self) -> io::Result<()> {
        let is_first = self.offset == 0 && self.block.is_empty();
        self.block.drain(..self.start);
        self.offset += std::mem::take(&mut self.start) as u64;
        if self.block.len() >= LONGEST_RECORD {
            return Err(io::Error::other("a row is over 1 GB long: a quote may be left open"));
        }
        let wanted = BLOCK_BYTES.max(self.block.len());
        self.block.reserve(wanted);
        self.is_last = self.text.by_ref().take(wanted as u64).read_to_end(&mut self.block)? < wanted;
        if is_first && self.block.starts_with(BYTE_ORDER_MARK) {
            self.start = BYTE_ORDER_MARK.len();
        }
        let quote = if self.has_quoting && self.delimiter != b'"' { b'"' } else { b'\r' };
        self.marks = [find_all::<16>(&self.block, [self.delimiter, b'\n']), find_all::<4>(&self.block, [quote, b'\r'])];
        self.marks.iter_mut().for_each(|marks| marks.push(NO_MORE));
        self.marks_passed = [0; 2];
        Ok(())
    }

    /// False if the block has no whole record left.
    fn split(&mut self, record: &mut Record) -> bool {
        let (block, [usual, rare], [mut usual_passed, mut rare_passed]) =
            (&self.block[..], &self.marks, self.marks_passed);
        record.bytes.clear();
        record.ends.clear();
        // The bytes from `kept` on have yet to be copied, which is done in runs between the quotes that are dropped.
        let (mut kept, mut field, mut is_quoted, mut after_closing) = (self.start, self.start, false, usize::MAX);
        let end = loop {
            let at = if rare[rare_passed] < usual[usual_passed] {
                rare_passed += 1;
                rare[rare_passed - 1] as usize
            } else if usual[usual_passed] != NO_MORE {
                usual_passed += 1;
                usual[usual_passed - 1] as usize
            } else if self.is_last && self.start < block.len() {
                break block.len();
            } else {
                return false;
            };
            match block[at] {
                byte if byte == self.delimiter && !is_quoted => {
                    record.ends.push(record.bytes.len() + at - kept);
                    field = at + 1;
                }
                b'"' if !is_quoted && at == after_closing => is_quoted = true,
                b'"' if is_quoted || at == field => {
                    record.bytes.extend_from_slice(&block[kept..at]);
                    (kept, is_quoted) = (at + 1, !is_quoted);
                    after_closing = kept;
                }
                b'\n' | b'\r' if at == self.start => {
                    (self.start, kept, field) = (at + 1, at + 1, at + 1);
                    self.marks_passed = [usual_passed, rare_passed];
                }
                b'\n' | b'\r' if !is_quoted => break at,
                _ => {}
            }
        };
        record.bytes.extend_from_slice(&block[kept..end]);
        record.ends.push(record.bytes.len());
        record.offset = self.offset + self.start as u64;
        (self.start, self.marks_passed) = (block.len().min(end + 1), [usual_passed, rare_passed]);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_csv_crate() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let text: Vec<u8> = (0..random.usize(..40)).map(|_| b"ab,,\"\"\n\r"[random.usize(..8)]).collect();
            let has_quoting = random.bool();
            let theirs =
                csv::ReaderBuilder::new().quoting(has_quoting).has_headers(false).flexible(true).from_reader(&text[..]);
            let (mut own, mut record) = (Splitter::new(&text[..], b',', has_quoting), Record::default());
            for expected in theirs.into_byte_records() {
                assert!(
                    own.read(&mut record).unwrap() && record.iter().eq(&expected.unwrap()),
                    "{}",
                    text.escape_ascii()
                );
            }
            assert!((0..2).all(|_| !own.read(&mut record).unwrap()), "{}", text.escape_ascii());
        }
    }
}
