//! How one CSV file is laid out: its delimiter, any title above its header, and its column names.

use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use skep_types::{Error, Result};

use super::cells::{is_missing, is_typed};
use super::margins::{Sums, is_totals, is_units, names_units};
use super::splitter::{Record, Splitter};
use super::{open_text, start_of_text};
use crate::options::Options;
use crate::source::{Cursor, OpenFile};

const DELIMITERS: [u8; 5] = [1, b'\t', b';', b'|', b','];
const SAMPLE_BYTES: u64 = 256 << 10;
const SAMPLE_RECORDS: usize = 200;
const UNITS_ROW: &str = "skep.csv.units.row";
const TOTALS_ROW: &str = "skep.csv.totals.row";

pub struct Dialect {
    pub delimiter: u8,
    /// How many records come before the first row.
    pub skipped: usize,
    /// Empty for a column with no name.
    pub names: Vec<String>,
    /// Whether a space follows each delimiter.
    pub is_spaced: bool,
}

fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Hive's own text has none.
pub fn has_quoting(delimiter: u8) -> bool {
    delimiter != 1
}

pub fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

/// The commonest number of fields, and how many records have it.
fn usual_width(records: &[Record]) -> (usize, usize) {
    let count = |width| records.iter().filter(|record| record.len() == width).count();
    records
        .iter()
        .map(|record| (record.len(), count(record.len())))
        .max_by_key(|&(width, count)| (width > 1 && 4 * count > records.len(), count, width))
        .unwrap_or((0, 0))
}

/// Such a row may be data after all, so the user must say.
fn doubtful_row(line: u64, holds: &str, setting: &str) -> Error {
    Error::execution(format!("line {line}: it looks like a row of {holds}"))
        .with_help(format!("SET {setting}=true to leave it out, or false to read it as data"))
}

/// The line of the record at an offset.
fn line_at(text: impl Read, offset: u64) -> u64 {
    let bytes = BufReader::new(text).bytes().map_while(Result::ok).zip(0..);
    let before = bytes.take_while(|&(_, at)| at < offset);
    let count = |(line, last), (byte, _)| (line + u64::from(byte == b'\r' || (byte == b'\n' && last != b'\r')), byte);
    before.fold((1, 0), count).0
}

impl Dialect {
    pub fn of(file: &Arc<OpenFile>, options: &Options) -> Result<Self> {
        let text = start_of_text(file, options, SAMPLE_BYTES)?;
        let sample = |delimiter| {
            let mut splitter = Splitter::new(&text[..], delimiter, has_quoting(delimiter));
            let (mut records, mut record) = (Vec::new(), Record::default());
            while records.len() < SAMPLE_RECORDS && splitter.read(&mut record).unwrap_or(false) {
                records.push(record.clone());
            }
            if text.len() as u64 == SAMPLE_BYTES && records.len() > 1 {
                records.pop();
            }
            records
        };
        // Excel's way of naming the delimiter.
        let declared = match text[..] {
            [b's', b'e', b'p', b'=', delimiter, end, ..] if is_line_break(end) && !is_line_break(delimiter) => {
                Some(delimiter)
            }
            _ => None,
        };
        let delimiter = match options.get("skep.csv.delimiter").map(str::as_bytes) {
            Some(b"\\t" | b"tab") => b'\t',
            Some(&[delimiter]) if !is_line_break(delimiter) => delimiter,
            Some(_) => {
                return Err(Error::semantic("skep.csv.delimiter must be one character, or tab, and no line break"));
            }
            None => declared.unwrap_or_else(|| {
                // On a tie the rarer delimiter wins, since text has commas of its own.
                let fit = |&delimiter: &u8| {
                    let records = sample(delimiter);
                    let (width, count) = usual_width(&records);
                    if width > 1 { 1000 * count / records.len() } else { 0 }
                };
                DELIMITERS.into_iter().rev().filter(|delimiter| fit(delimiter) > 0).max_by_key(fit).unwrap_or(b',')
            }),
        };
        let records = sample(delimiter);
        let filled = |record: &Record| record.iter().filter(|cell| !is_blank(cell)).count();
        let width = usual_width(&records).0;
        // A title or a note has fewer cells than the header that follows it, which has a name in nearly every column.
        let most = records.iter().filter(|record| record.len() <= width + 1).map(filled).max().unwrap_or(0);
        let is_header = |record: &Record| {
            filled(record) * 10 >= most * 6 && record.len() + 1 >= width && !record.iter().any(is_typed)
        };
        let is_note = |record: &Record| record.starts_with(b"#") && filled(record) < most;
        let first = usize::from(declared.is_some());
        let title =
            records.iter().skip(first).take_while(|record| is_note(record) || filled(record) * 10 < most * 6).count();
        let guess = if records.get(first + title).is_some_and(is_header) { first + title } else { first };
        let skipped = options.number("skep.csv.skip", guess)?;
        let Some(top) = records.get(skipped) else {
            return Ok(Self { delimiter, skipped, names: Vec::new(), is_spaced: false });
        };

        // A header may have a few names that are numbers, such as years, but only where the rows below have text too.
        let is_data = |at: usize| is_typed(&top[at]);
        let names_a_typed_column = (0..top.len()).any(|at| {
            let mut below = records[skipped + 1..]
                .iter()
                .filter_map(|record| record.get(at))
                .filter(|cell| !is_blank(cell))
                .peekable();
            !is_data(at) && !is_missing(top[at].trim_ascii()) && below.peek().is_some() && below.all(is_typed)
        });
        let has_header =
            options.flag("skep.csv.header", delimiter != 1 && (names_a_typed_column || !(0..top.len()).any(is_data)));
        let mut names: Vec<String> = Vec::new();
        for (at, cell) in top.iter().enumerate() {
            let name = if has_header {
                String::from_utf8_lossy(cell).trim().trim_matches('"').to_lowercase()
            } else {
                format!("_c{at}")
            };
            let mut candidates = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
            names.extend(candidates.find(|candidate| candidate.is_empty() || !names.contains(candidate)));
        }
        let is_spaced = top.len() > 1 && top.iter().skip(1).all(|cell| cell.starts_with(b" "));
        let skipped = skipped + usize::from(has_header);
        let has_units = match &records[skipped..] {
            [row, below @ ..] if has_header && options.get(UNITS_ROW).is_none() && is_units(row, below) => {
                names_units(row)
                    .then_some(true)
                    .ok_or_else(|| doubtful_row(line_at(&text[..], row.offset), "units", UNITS_ROW))?
            }
            _ => options.flag(UNITS_ROW, false),
        };
        Ok(Self { delimiter, skipped: skipped + usize::from(has_units), names, is_spaced })
    }

    /// A column's name, with one made up if it has none.
    pub fn name(&self, at: usize) -> String {
        if self.names[at].is_empty() { format!("_c{at}") } else { self.names[at].clone() }
    }

    pub fn rows<'a>(&'a self, file: &Arc<OpenFile>, options: &'a Options) -> Result<Rows<'a>> {
        Ok(self.rows_of(open_text(file, options)?, file, options))
    }

    /// The rows between two boundaries of a plain file.
    pub fn rows_within<'a>(&'a self, file: &Arc<OpenFile>, options: &'a Options, range: Range<u64>) -> Rows<'a> {
        let rows = self.rows_of(Box::new(Cursor { file: file.clone(), range: range.clone() }), file, options);
        Rows { skipped: if range.start == 0 { self.skipped } else { 0 }, range: Some(range), ..rows }
    }

    fn rows_of<'a>(&'a self, text: Box<dyn Read>, file: &Arc<OpenFile>, options: &'a Options) -> Rows<'a> {
        let width = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Rows {
            source: (self, file.clone(), options),
            range: None,
            reader: Splitter::new(text, self.delimiter, has_quoting(self.delimiter)),
            record: Record::default(),
            ahead: None,
            has_totals: options.get(TOTALS_ROW).map(|_| options.flag(TOTALS_ROW, false)),
            skipped: self.skipped,
            widths: (width, self.names.len()),
        }
    }
}

pub struct Rows<'a> {
    /// To read the rows again.
    source: (&'a Dialect, Arc<OpenFile>, &'a Options),
    /// None if all the file is read, as text that may be decoded.
    range: Option<Range<u64>>,
    reader: Splitter<Box<dyn Read>>,
    pub record: Record,
    /// The next row, if it has been read already.
    ahead: Option<Record>,
    has_totals: Option<bool>,
    skipped: usize,
    /// The fewest fields that a row may have, and the most that may be filled.
    widths: (usize, usize),
}

impl Rows<'_> {
    /// Moves to the next row of data. False at the end.
    pub fn advance(&mut self) -> Result<bool> {
        if let Some(row) = self.ahead.take() {
            self.record = row;
        } else if !self.read_row()? {
            return Ok(false);
        }
        if self.has_totals == Some(false) || !is_totals(&self.record) {
            return Ok(true);
        }
        let row = std::mem::take(&mut self.record);
        if self.read_row()? {
            self.ahead = Some(std::mem::replace(&mut self.record, row));
            return Ok(true);
        }
        let (dialect, file, options) = &self.source;
        // If the next row is at fault, its own split says so.
        let has_more =
            |range: &Range<u64>| dialect.rows_within(file, options, range.end..file.size()).read_row().unwrap_or(true);
        if self.range.as_ref().is_some_and(has_more) {
            self.record = row;
            return Ok(true);
        }
        if self.has_totals.is_some() || self.adds_up(&row)? {
            return Ok(false);
        }
        Err(doubtful_row(self.line(&row), "totals, but not those of the rows above it", TOTALS_ROW))
    }

    fn adds_up(&self, totals: &Record) -> Result<bool> {
        let (dialect, file, options) = &self.source;
        let (mut rows, mut sums) = (Rows { has_totals: Some(true), ..dialect.rows(file, options)? }, Sums::new(totals));
        while rows.advance()? {
            sums.add(&rows.record);
        }
        Ok(sums.agree())
    }

    /// Reads the next row that is not blank. False at the end.
    fn read_row(&mut self) -> Result<bool> {
        while self.reader.read(&mut self.record).map_err(|cause| Error::execution(cause.to_string()))? {
            let record = &self.record;
            if self.skipped > 0 {
                self.skipped -= 1;
            } else if !record.is_utf8() {
                return Err(self
                    .error("it is not UTF-8")
                    .with_help("name the encoding, as in SET skep.csv.encoding=windows-1252"));
            } else if !record.iter().all(is_blank) {
                if record.len() >= self.widths.0 && (self.widths.1..record.len()).all(|at| is_blank(&record[at])) {
                    return Ok(true);
                }
                if !record.starts_with(b"#") && !record.starts_with(b"```") {
                    let error =
                        self.error(&format!("it has {} fields, and the first row has {}", record.len(), self.widths.1));
                    return Err(error.with_help("skep.csv.delimiter and skep.csv.skip say how the file is laid out"));
                }
            }
        }
        Ok(false)
    }

    pub fn offset(&self) -> u64 {
        self.range.as_ref().map_or(0, |range| range.start) + self.record.offset
    }

    fn line(&self, row: &Record) -> u64 {
        let (_, file, options) = &self.source;
        match &self.range {
            Some(range) => line_at(Cursor::whole(file), range.start + row.offset),
            None => open_text(file, options).map_or(0, |text| line_at(text, row.offset)),
        }
    }

    pub fn error(&self, cause: &str) -> Error {
        Error::execution(format!("line {}: {cause}", self.line(&self.record)))
    }
}
