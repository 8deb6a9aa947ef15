//! Turns what people and scripts pass off as JSON into JSON.

use std::io::{self, BufRead, BufReader, Cursor, Read};

/// Python writes these bare.
pub const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// A comment, or one of Markdown's code fences.
pub fn is_remark(text: &[u8]) -> bool {
    text.starts_with(b"//") || text.starts_with(b"```")
}

/// Drops remarks and commas after a last item, and quotes the numbers that JSON lacks. Lines keep their numbers.
pub fn repair(mut text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        let bare = || NOT_FINITE.iter().find(|word| text.starts_with(word.as_bytes()));
        let length = match first {
            b'/' | b'`' if is_remark(text) => memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len()),
            b',' if matches!(rest.trim_ascii_start(), [b'}' | b']', ..]) => 1,
            b'N' | b'I' | b'-' if bare().is_some() => {
                let length = bare().map_or(0, |word| word.len());
                out.extend([b"\"", &text[..length], b"\""].concat());
                length
            }
            _ => {
                let length = if *first == b'"' { string_length(text) } else { 1 };
                out.extend_from_slice(&text[..length]);
                length
            }
        };
        text = &text[length..];
    }
    out
}

fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

/// A text, repaired a line at a time.
pub struct Repaired<R> {
    lines: BufReader<R>,
    line: Cursor<Vec<u8>>,
}

impl<R: Read> Repaired<R> {
    pub fn new(text: R) -> Self {
        Self { lines: BufReader::new(text), line: Cursor::default() }
    }
}

impl<R: Read> Read for Repaired<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            let line = self.line.get_mut();
            line.clear();
            self.lines.read_until(b'\n', line)?;
            self.line = Cursor::new(repair(line));
        }
        self.line.read(out)
    }
}
