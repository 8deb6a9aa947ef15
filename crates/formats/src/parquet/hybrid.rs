//! Parquet's mix of repeated and bit-packed runs, which holds levels and dictionary keys.

use arrow_buffer::Buffer;
use skep_types::Result;

use crate::wire::{Input, corrupt};

#[derive(Clone)]
pub struct Hybrid {
    data: Buffer,
    position: usize,
    width: usize,
    run: Run,
    /// The rest of a group of eight that the last read split.
    spare: Vec<i32>,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated { value: i32, left: usize },
    Packed { groups: usize },
}

impl Hybrid {
    pub fn new(data: Buffer, width: u8) -> Result<Self> {
        if width > 32 {
            return Err(corrupt("packed values are wider than 32 bits"));
        }
        Ok(Self { data, position: 0, width: width.into(), run: Run::Packed { groups: 0 }, spare: Vec::new() })
    }

    /// Skips the next `count` values if they are in one run of `expected`.
    pub fn skip_run_of(&mut self, expected: i32, count: usize) -> Result<bool> {
        if !self.spare.is_empty() {
            return Ok(false);
        }
        self.start_run()?;
        match &mut self.run {
            Run::Repeated { value, left } if *value == expected && *left >= count => *left -= count,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Replaces what `out` holds with the next `count` values.
    pub fn read(&mut self, count: usize, out: &mut Vec<i32>) -> Result<()> {
        out.clear();
        out.reserve(count + 8);
        out.append(&mut self.spare);
        while out.len() < count {
            self.start_run()?;
            let wanted = count - out.len();
            match &mut self.run {
                Run::Repeated { value, left } => {
                    let taken = wanted.min(*left);
                    out.resize(out.len() + taken, *value);
                    *left -= taken;
                }
                Run::Packed { groups } => {
                    let taken = wanted.div_ceil(8).min(*groups);
                    let packed = self.data.get(self.position..).unwrap_or_default();
                    // Some writers leave the padding off the last group.
                    if (taken - 1) * self.width > packed.len() {
                        return Err(corrupt("a page has too few values"));
                    }
                    unpack(packed, self.width, taken, out);
                    self.position += taken * self.width;
                    *groups -= taken;
                }
            }
        }
        self.spare.extend(out.drain(count..));
        Ok(())
    }

    #[inline]
    fn start_run(&mut self) -> Result<()> {
        while matches!(self.run, Run::Repeated { left: 0, .. } | Run::Packed { groups: 0 }) {
            let mut input = Input(self.data.get(self.position..).unwrap_or_default());
            let header = input.varint()? as usize;
            self.run = if header & 1 == 1 {
                Run::Packed { groups: header >> 1 }
            } else {
                let bytes = input.take(self.width.div_ceil(8))?;
                let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | i32::from(byte));
                Run::Repeated { value, left: header >> 1 }
            };
            self.position = self.data.len() - input.0.len();
        }
        Ok(())
    }
}

/// Appends `groups` times eight values of `width` bits.
#[inline]
fn unpack(packed: &[u8], width: usize, groups: usize, out: &mut Vec<i32>) {
    let mut done = 0;
    #[cfg(target_arch = "x86_64")]
    if (1..=avx2::MAX_WIDTH).contains(&width) && is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        done += unsafe { avx2::unpack(packed, width, groups, out) };
    }
    out.extend((done * 8..groups * 8).map(|at| bits_at(packed, at * width, width) as i32));
}

/// Up to 64 bits from the bit at `start`. Those past the end are zero.
#[inline]
pub fn bits_at(packed: &[u8], start: usize, width: usize) -> u64 {
    let bytes = packed.get(start / 8..).unwrap_or_default();
    let word = match bytes.first_chunk() {
        Some(bytes) => u128::from_le_bytes(*bytes),
        None => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)),
    };
    (word >> (start % 8)) as u64 & u64::MAX.unbounded_shr(64 - width as u32)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    /// A wider value can straddle five bytes.
    pub const MAX_WIDTH: usize = 25;

    /// For each width and each of eight values, which four bytes of its half of the group hold it, and its shift.
    static LAYOUTS: [[[u32; 8]; 2]; MAX_WIDTH + 1] = {
        let mut layouts = [[[0; 8]; 2]; MAX_WIDTH + 1];
        let mut at = 0;
        while at < (MAX_WIDTH + 1) * 8 {
            let (width, lane) = (at / 8, at % 8);
            let bit = (lane * width - lane / 4 * (width / 2) * 8) as u32;
            layouts[width][0][lane] = bit / 8 * 0x0101_0101 + 0x0302_0100;
            layouts[width][1][lane] = bit % 8;
            at += 1;
        }
        layouts
    };

    /// Stops short of groups that are too near the end for a whole load. Gives how many it did.
    #[target_feature(enable = "avx2")]
    pub fn unpack(packed: &[u8], width: usize, mut groups: usize, out: &mut Vec<i32>) -> usize {
        if groups * width + 16 > packed.len() {
            groups = packed.len().saturating_sub(16) / width;
        }
        out.reserve(groups * 8);
        let mask = _mm256_set1_epi32((1 << width) - 1);
        // SAFETY: no load ends more than 16 bytes past its group, which `packed` has room for, and the stores
        // fill the room that was reserved.
        unsafe {
            let bytes = _mm256_loadu_si256(LAYOUTS[width][0].as_ptr().cast());
            let shifts = _mm256_loadu_si256(LAYOUTS[width][1].as_ptr().cast());
            let target = out.as_mut_ptr().add(out.len());
            for group in 0..groups {
                let source = packed.as_ptr().add(group * width);
                let halves = _mm256_loadu2_m128i(source.add(width / 2).cast(), source.cast());
                let values = _mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(halves, bytes), shifts), mask);
                _mm256_storeu_si256(target.add(group * 8).cast(), values);
            }
            out.set_len(out.len() + groups * 8);
        }
        groups
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_unpacks_alike_with_and_without_vectors() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in 0..=32 {
            let values: Vec<u32> = (0..200).map(|_| random.u32(..).unbounded_shr(32 - width as u32)).collect();
            let mut packed = vec![0u8; 25 * width];
            for bit in 0..200 * width {
                packed[bit / 8] |= ((values[bit / width] >> (bit % width) & 1) as u8) << (bit % 8);
            }
            let mut unpacked = Vec::new();
            unpack(&packed, width, 25, &mut unpacked);
            for (at, &value) in values.iter().enumerate() {
                assert_eq!(unpacked[at] as u32, value);
                assert_eq!(bits_at(&packed, at * width, width), u64::from(value));
            }
        }
    }
}
