//! Cuts a stream into blocks of whole lines.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;
use skep_types::{Error, Result};

use super::search::find_all;
use crate::compression::Codec;
use crate::records::{Offsets, Records, Span};
use crate::source::{Cursor, OpenFile, failed_read};

/// A block, its delimiters' positions and its columns all fit in a core's own cache.
const BLOCK_BYTES: usize = 256 << 10;
const MAX_RECORD_BYTES: usize = 1 << 30;
pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub enum Stream {
    Plain(Cursor),
    Decoded(Box<dyn Read>),
}

impl Stream {
    pub fn new(file: &Arc<OpenFile>, range: Range<u64>, codec: Option<Codec>) -> Result<Self> {
        let cursor = Cursor { file: file.clone(), range };
        Ok(match codec {
            Some(codec) => Self::Decoded(codec.buffered_reader(cursor)?),
            None => Self::Plain(cursor),
        })
    }

    /// Reads more onto the end of `data`: more still if it already holds much. False if that was the last.
    pub fn append(&mut self, data: &mut Vec<u8>) -> Result<bool> {
        if data.len() > MAX_RECORD_BYTES {
            return Err(Error::execution("a record is longer than 1 GB"));
        }
        let wanted = BLOCK_BYTES.max(data.len());
        match self {
            Self::Plain(cursor) => {
                let length = wanted.min(cursor.left());
                cursor.file.append(cursor.range.start, length, data)?;
                cursor.range.start += length as u64;
                Ok(cursor.left() > 0)
            }
            Self::Decoded(reader) => {
                data.reserve(wanted);
                Ok(reader.take(wanted as u64).read_to_end(data).map_err(failed_read)? == wanted)
            }
        }
    }
}

pub struct Lines<'a> {
    pub stream: Stream,
    /// None for LF, CR or CRLF.
    pub delimiter: Option<&'a [u8]>,
    pub header: usize,
    pub footer: usize,
    offset: u64,
    carried: Vec<u8>,
    more: bool,
}

impl Lines<'_> {
    /// `offset` is where the stream starts in its file.
    pub fn new(stream: Stream, offset: u64) -> Self {
        Self { stream, delimiter: None, header: 0, footer: 0, offset, carried: Vec::new(), more: true }
    }

    /// A block may have no lines.
    pub fn next_block(&mut self) -> Result<Option<Records>> {
        if !self.more {
            return Ok(None);
        }
        let mut data = std::mem::take(&mut self.carried);
        self.more = self.stream.append(&mut data)?;
        let start = if self.offset == 0 && data.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let (mut spans, mut rest) = self.split(&data, start);
        if !self.more && rest < data.len() {
            spans.push(Span::new(rest, data.len()));
        }
        // The last lines so far may be the footer, so they wait for the next block.
        let kept = spans.len().saturating_sub(self.footer);
        rest = if kept == 0 { 0 } else { spans.get(kept).map_or(rest, |line| line.start as usize) };
        spans.truncate(kept);
        self.header -= spans.drain(..self.header.min(kept)).len();
        self.carried = data[rest..].to_vec();
        data.truncate(if self.more { rest } else { data.len() });
        let offsets = Offsets::From(self.offset);
        self.offset += rest as u64;
        Ok(Some(Records { data: Buffer::from_vec(data), spans, offsets }))
    }

    /// The lines that have ended, and where the rest starts.
    fn split(&self, data: &[u8], mut start: usize) -> (Vec<Span>, usize) {
        if let Some(delimiter) = self.delimiter {
            let from = start;
            let line = |end: usize| Span::new(std::mem::replace(&mut start, from + end + delimiter.len()), from + end);
            return (memchr::memmem::find_iter(&data[from..], delimiter).map(line).collect(), start);
        }
        // A CR at the very end may be half of a CRLF.
        let searched = if self.more { data.strip_suffix(b"\r").unwrap_or(data) } else { data };
        let ends = find_all::<2>(searched, *b"\n\r");
        let mut spans = Vec::with_capacity(ends.len() + 1);
        for end in ends.into_iter().map(|end| end as usize) {
            if end >= start {
                spans.push(Span::new(start, end));
                start = end + 1;
                if data[end] == b'\r' && data.get(start) == Some(&b'\n') {
                    start += 1;
                }
            }
        }
        (spans, start)
    }
}
