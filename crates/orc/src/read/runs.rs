//! Decodes runs of bytes, booleans and integers.

use arrow_buffer::{BooleanBuffer, Buffer};
use skep_types::Result;

use super::stream::{Positions, Stream};
use crate::corrupt;
use crate::runs::{DIRECT, MAX_RUN, MIN_REPEAT, PATCHED_BASE, SHORT_REPEAT, WIDTHS, unzigzag, width_code};

/// A count may be false, so room for more than this is made only as values arrive.
const MAX_RESERVED: usize = 1 << 20;

/// Decodes whole runs until there are `count` values, and keeps the excess in `spare`.
#[inline]
fn read_runs<T: Copy>(
    spare: &mut Vec<T>,
    count: usize,
    mut decode_run: impl FnMut(&mut Vec<T>) -> Result<()>,
) -> Result<Vec<T>> {
    let mut out = Vec::with_capacity(count.min(MAX_RESERVED) + MAX_RUN + 8);
    out.append(spare);
    while out.len() < count {
        decode_run(&mut out)?;
    }
    spare.extend_from_slice(&out[count..]);
    out.truncate(count);
    Ok(out)
}

pub struct ByteRuns {
    stream: Stream,
    spare: Vec<u8>,
}

impl ByteRuns {
    pub fn new(stream: Stream) -> Self {
        Self { stream, spare: Vec::new() }
    }

    pub fn read(&mut self, count: usize) -> Result<Vec<u8>> {
        read_runs(&mut self.spare, count, |out| {
            match self.stream.byte()? as usize {
                repeats @ ..0x80 => out.resize(out.len() + repeats + MIN_REPEAT, self.stream.byte()?),
                header => out.extend_from_slice(&self.stream.take(0x100 - header)?[..0x100 - header]),
            }
            Ok(())
        })
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<()> {
        self.stream.seek(positions)?;
        self.spare.clear();
        self.read(positions.take()?).map(drop)
    }
}

pub struct BooleanRuns {
    bytes: ByteRuns,
    /// How many bits of the next byte have been read.
    used: usize,
}

impl BooleanRuns {
    pub fn new(stream: Stream) -> Self {
        Self { bytes: ByteRuns::new(stream), used: 0 }
    }

    pub fn read(&mut self, count: usize) -> Result<BooleanBuffer> {
        let start = self.used;
        let mut bytes = self.bytes.read((start + count).div_ceil(8))?;
        self.used = (start + count) % 8;
        if let (1.., Some(&last)) = (self.used, bytes.last()) {
            self.bytes.spare.insert(0, last);
        }
        // ORC starts at a byte's high bit and Arrow at its low one.
        bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        Ok(BooleanBuffer::new(Buffer::from_vec(bytes), start, count))
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<()> {
        self.bytes.seek(positions)?;
        self.used = 0;
        self.read(positions.take()?.min(8)).map(drop)
    }
}

pub struct IntegerRuns {
    decoder: RunDecoder,
    is_second_version: bool,
    spare: Vec<i64>,
}

impl IntegerRuns {
    pub fn new(stream: Stream, signed: bool, is_second_version: bool) -> Self {
        Self { decoder: RunDecoder { stream, signed }, is_second_version, spare: Vec::new() }
    }

    pub fn read(&mut self, count: usize) -> Result<Vec<i64>> {
        match self.is_second_version {
            true => read_runs(&mut self.spare, count, |out| self.decoder.second_version(out)),
            false => read_runs(&mut self.spare, count, |out| self.decoder.first_version(out)),
        }
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<()> {
        self.decoder.stream.seek(positions)?;
        self.spare.clear();
        self.read(positions.take()?).map(drop)
    }
}

struct RunDecoder {
    stream: Stream,
    signed: bool,
}

impl RunDecoder {
    #[inline]
    fn with_sign(&self, value: u64) -> i64 {
        if self.signed { unzigzag(value) } else { value as i64 }
    }

    #[inline]
    fn varint(&mut self) -> Result<i64> {
        let value = self.stream.varint()?;
        Ok(self.with_sign(value as u64))
    }

    #[inline]
    fn big_endian(&mut self, length: usize) -> Result<u64> {
        Ok(word_at(self.stream.take(length)?, 0) >> (64 - 8 * length))
    }

    fn first_version(&mut self, out: &mut Vec<i64>) -> Result<()> {
        let header = self.stream.byte()? as usize;
        if header < 0x80 {
            let step = self.stream.byte()? as i8;
            extend_by_steps(out, self.varint()?, step.into(), header + MIN_REPEAT);
        } else {
            for _ in header..0x100 {
                out.push(self.varint()?);
            }
        }
        Ok(())
    }

    #[inline]
    fn second_version(&mut self, out: &mut Vec<i64>) -> Result<()> {
        let header = self.stream.byte()?;
        if header >> 6 == SHORT_REPEAT {
            let value = self.big_endian(usize::from(header >> 3) + 1)?;
            // A store of fixed length is quicker than a loop that the processor cannot predict.
            let end = out.len() + usize::from(header & 7) + MIN_REPEAT;
            out.extend_from_slice(&[self.with_sign(value); 7 + MIN_REPEAT]);
            out.truncate(end);
            return Ok(());
        }
        let code = usize::from(header >> 1 & 31);
        let count = (usize::from(header & 1) << 8 | usize::from(self.stream.byte()?)) + 1;
        match header >> 6 {
            DIRECT => {
                let signed = self.signed;
                let values = self.unpack(out, WIDTHS[code], count)?;
                if signed {
                    values.iter_mut().for_each(|value| *value = unzigzag(*value as u64));
                }
                Ok(())
            }
            PATCHED_BASE => self.patched(out, WIDTHS[code], count),
            _ => self.deltas(out, code, count),
        }
    }

    fn deltas(&mut self, out: &mut Vec<i64>, code: usize, count: usize) -> Result<()> {
        let first = self.varint()?;
        let step = unzigzag(self.stream.varint()? as u64);
        if code == 0 {
            extend_by_steps(out, first, step, count);
            return Ok(());
        }
        let rest = count.checked_sub(2).ok_or_else(|| corrupt("a run of deltas is too short"))?;
        let mut last = first.wrapping_add(step);
        out.extend([first, last]);
        let direction = if step < 0 { -1 } else { 1 };
        for value in self.unpack(out, WIDTHS[code], rest)? {
            last = last.wrapping_add(value.wrapping_mul(direction));
            *value = last;
        }
        Ok(())
    }

    fn patched(&mut self, out: &mut Vec<i64>, width: u32, count: usize) -> Result<()> {
        let (third, fourth) = (self.stream.byte()?, self.stream.byte()?);
        let (base_length, patch_width) = (usize::from(third >> 5) + 1, WIDTHS[usize::from(third & 31)]);
        let (gap_width, patch_count) = (u32::from(fourth >> 5) + 1, usize::from(fourth & 31));
        let (base, sign) = (self.big_endian(base_length)?, 1 << (8 * base_length - 1));
        let base = if base & sign == 0 { base as i64 } else { -((base ^ sign) as i64) };
        let entry_width =
            *WIDTHS.get(width_code(gap_width + patch_width)).ok_or_else(|| corrupt("a patch is too wide"))?;

        let start = out.len();
        self.unpack(out, width, count)?;
        self.unpack(out, entry_width, patch_count)?;
        let (values, patches) = out[start..].split_at_mut(count);
        let mut at = 0;
        for &entry in &*patches {
            at += (entry as u64 >> patch_width) as usize & 0xff;
            let patch = entry & ((1 << patch_width) - 1);
            *values.get_mut(at).ok_or_else(|| corrupt("a patch lies outside its run"))? |= patch.unbounded_shl(width);
        }
        values.iter_mut().for_each(|value| *value = value.wrapping_add(base));
        out.truncate(start + count);
        Ok(())
    }

    /// Appends `count` values of `width` bits, and returns them.
    fn unpack<'a>(&mut self, out: &'a mut Vec<i64>, width: u32, count: usize) -> Result<&'a mut [i64]> {
        let packed = self.stream.take((count * width as usize).div_ceil(8))?;
        let start = out.len();
        macro_rules! by_width {
            ($($width:literal)*) => {
                match width {
                    $($width => unpack_eights::<$width>(packed, count.div_ceil(8), out),)*
                    _ => unpack_eights::<64>(packed, count.div_ceil(8), out),
                }
            };
        }
        by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 26 28 30 32 40 48 56);
        out.truncate(start + count);
        Ok(&mut out[start..])
    }
}

/// Eight values take a whole number of bytes, so every shift is a constant.
fn unpack_eights<const WIDTH: usize>(packed: &[u8], eights: usize, out: &mut Vec<i64>) {
    for eight in 0..eights {
        let bytes = &packed[eight * WIDTH..][..WIDTH + 8];
        let values: [i64; 8] =
            std::array::from_fn(|at| (word_at(bytes, at * WIDTH / 8) << (at * WIDTH % 8) >> (64 - WIDTH)) as i64);
        out.extend_from_slice(&values);
    }
}

#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_be_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}

fn extend_by_steps(out: &mut Vec<i64>, first: i64, step: i64, count: usize) {
    match step {
        0 => out.resize(out.len() + count, first),
        _ => out.extend((0..count as i64).map(|at| first.wrapping_add(step.wrapping_mul(at)))),
    }
}
