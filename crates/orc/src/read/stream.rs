//! One stream's bytes, decompressed a chunk at a time.

use bytes::Bytes;
use prost::Message;
use skep_types::Result;

use crate::compression::HEADER_LENGTH;
use crate::{Codec, corrupt};

/// Bytes past the end of what was asked for that may be read, so that decoders load whole words.
pub const SLACK: usize = 80;
/// How much of an uncompressed stream is buffered at once.
const PLAIN_CHUNK: usize = 32 << 10;
const MAX_MESSAGE_LENGTH: usize = 1 << 29;

/// The numbers in a row index entry, which each decoder takes its share of.
pub struct Positions<'a>(pub std::slice::Iter<'a, u64>);

impl Positions<'_> {
    pub fn take(&mut self) -> Result<usize> {
        self.0.next().map(|&position| position as usize).ok_or_else(|| corrupt("a row index entry is too short"))
    }
}

pub struct Stream {
    source: Bytes,
    codec: Codec,
    block_size: usize,
    next_chunk: usize,
    /// The last chunk's offset in the source, and in the buffer.
    last_chunk: Option<(usize, usize)>,
    /// Unread bytes are at `at..end`, and `SLACK` more follow.
    buffer: Vec<u8>,
    at: usize,
    end: usize,
}

impl Stream {
    pub fn new(source: Bytes, codec: Codec, block_size: usize) -> Self {
        Self { source, codec, block_size, next_chunk: 0, last_chunk: None, buffer: vec![0; SLACK], at: 0, end: 0 }
    }

    /// Decodes the whole stream as one message.
    pub fn message<M: Message + Default>(mut self) -> Result<M> {
        if self.fill(MAX_MESSAGE_LENGTH)? {
            return Err(corrupt("its metadata is too large"));
        }
        M::decode(self.buffered()).map_err(corrupt)
    }

    /// Tries to have `length` unread bytes in the buffer, and says whether it has.
    #[inline]
    fn fill(&mut self, length: usize) -> Result<bool> {
        while self.end - self.at < length {
            if self.next_chunk >= self.source.len() {
                return Ok(false);
            }
            self.load_chunk()?;
        }
        Ok(true)
    }

    #[inline(never)]
    fn load_chunk(&mut self) -> Result<()> {
        if self.at > 0 {
            self.buffer.copy_within(self.at..self.end, 0);
            (self.at, self.end) = (0, self.end - self.at);
        }
        self.last_chunk = Some((self.next_chunk, self.end));
        let rest = &self.source[self.next_chunk..];
        let (chunk, is_plain) = if self.codec == Codec::None {
            (&rest[..rest.len().min(PLAIN_CHUNK)], true)
        } else {
            let cut = || corrupt("a compressed block is cut short");
            let (&[low, middle, high], rest) = rest.split_first_chunk::<HEADER_LENGTH>().ok_or_else(cut)?;
            let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
            self.next_chunk += HEADER_LENGTH;
            (rest.get(..header >> 1).ok_or_else(cut)?, header & 1 == 1)
        };
        self.next_chunk += chunk.len();
        let room = if is_plain { chunk.len() } else { self.codec.room_needed(chunk, self.block_size) };
        if self.buffer.len() < self.end + room + SLACK {
            self.buffer.resize(self.end + room + SLACK, 0);
        }
        let out = &mut self.buffer[self.end..self.end + room];
        self.end += if is_plain {
            out.copy_from_slice(chunk);
            room
        } else {
            self.codec.decompress(chunk, out)?
        };
        Ok(())
    }

    /// The next `length` bytes, which must be few, with at least `SLACK` more after them.
    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&[u8]> {
        if !self.fill(length)? {
            return Err(ended());
        }
        self.at += length;
        Ok(&self.buffer[self.at - length..])
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    /// Whatever is buffered, without its slack. [`Self::advance`] marks it as read.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.at..self.end]
    }

    #[inline]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
    }

    #[inline]
    pub fn varint(&mut self) -> Result<u128> {
        let mut value = 0;
        for shift in (0..u128::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(corrupt("a number is too long"))
    }

    /// The next `length` bytes. The result grows as they arrive, so a false length allocates nothing.
    pub fn read_bytes(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(length.min(1 << 24));
        while out.len() < length {
            if !self.fill(1)? {
                return Err(ended());
            }
            let step = (length - out.len()).min(self.end - self.at);
            out.extend_from_slice(&self.take(step)?[..step]);
        }
        Ok(out)
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<()> {
        let chunk = positions.take()?;
        let within = if self.codec == Codec::None { 0 } else { positions.take()? };
        match self.last_chunk {
            Some((last, start)) if last == chunk => self.at = start,
            _ => (self.next_chunk, self.last_chunk, self.at, self.end) = (chunk, None, 0, 0),
        }
        self.take(within.min(self.block_size)).map(drop)
    }
}

#[cold]
fn ended() -> skep_types::Error {
    corrupt("a stream ends before its rows do")
}
