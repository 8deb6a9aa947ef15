//! What the run-length encoders and decoders agree on.

/// The bit widths that a run's header can name, by their five-bit codes.
pub const WIDTHS: [u32; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

/// The most values in one run.
pub const MAX_RUN: usize = 512;
/// The fewest repeats that a run can hold.
pub const MIN_REPEAT: usize = 3;

/// The top two bits of a run's header.
pub const SHORT_REPEAT: u8 = 0;
pub const DIRECT: u8 = 1;
pub const PATCHED_BASE: u8 = 2;
pub const DELTA: u8 = 3;

/// The code of the least width that holds this many bits.
pub fn width_code(bits: u32) -> usize {
    WIDTHS.partition_point(|&width| width < bits)
}

#[inline]
pub fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}
