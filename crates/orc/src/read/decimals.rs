//! Decodes decimals: a stream of digits as varints, and a stream of scales.

use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal64Array, Decimal128Array};
use arrow_buffer::NullBuffer;
use skep_types::{DataType, DecimalType, Result};

use super::column::{spread, valid_count};
use super::runs::IntegerRuns;
use super::stream::{Positions, Stream};
use crate::runs::unzigzag;

pub struct Decimals {
    pub digits: Stream,
    pub scales: IntegerRuns,
    pub decimal: DecimalType,
}

impl Decimals {
    pub fn seek(&mut self, positions: &mut Positions) -> Result<()> {
        self.digits.seek(positions)?;
        self.scales.seek(positions)
    }

    /// A value that does not fit the column's type is NULL, as in Hive.
    pub fn read(&mut self, count: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let scales = self.scales.read(valid_count(count, nulls.as_ref()))?;
        let arrow_type = DataType::Decimal(self.decimal).to_arrow();
        Ok(if self.decimal.precision <= 18 {
            let (values, nulls) = self.read_as(&scales, nulls, |value| value as i64)?;
            Arc::new(Decimal64Array::new(values.into(), nulls).with_data_type(arrow_type))
        } else {
            let (values, nulls) = self.read_as(&scales, nulls, |value| value)?;
            Arc::new(Decimal128Array::new(values.into(), nulls).with_data_type(arrow_type))
        })
    }

    fn read_as<T: Copy + Default>(
        &mut self,
        scales: &[i64],
        nulls: Option<NullBuffer>,
        narrow: impl Fn(i128) -> T,
    ) -> Result<(Vec<T>, Option<NullBuffer>)> {
        let (scale, limit) = (i64::from(self.decimal.scale), self.decimal.max_unscaled() as u128);
        let short_limit = limit.min(u64::MAX.into()) as u64;
        let mut values = vec![T::default(); scales.len()];
        let mut fits: Option<Vec<bool>> = None;
        let mut row = 0;
        while row < scales.len() {
            // Short values that need no rescaling, as far as the buffer goes.
            let bytes = self.digits.buffered();
            let mut at = 0;
            for (slot, _) in values[row..].iter_mut().zip(&scales[row..]).take_while(|(_, own)| **own == scale) {
                let Some((value, length)) = bytes.get(at..at + 8).and_then(short_varint) else { break };
                if value.unsigned_abs() > short_limit {
                    break;
                }
                *slot = narrow(value.into());
                at += length;
                row += 1;
            }
            self.digits.advance(at);
            let Some(&own_scale) = scales.get(row) else { break };
            let digits = self.digits.varint()?;
            let digits = (digits >> 1) as i128 ^ -((digits & 1) as i128);
            match rescale(digits, scale.saturating_sub(own_scale)).filter(|value| value.unsigned_abs() <= limit) {
                Some(value) => values[row] = narrow(value),
                None => fits.get_or_insert_with(|| vec![true; scales.len()])[row] = false,
            }
            row += 1;
        }
        let values = spread(values, nulls.as_ref());
        Ok((values, fits.map(|fits| spread(fits, nulls.as_ref()).into()).or(nulls)))
    }
}

/// A signed varint that ends within eight bytes, and its length.
#[inline(always)]
fn short_varint(bytes: &[u8]) -> Option<(i64, usize)> {
    let word = u64::from_le_bytes(bytes.try_into().ok()?);
    let ends = !word & 0x8080_8080_8080_8080;
    if ends == 0 {
        return None;
    }
    let mut value = word & (ends ^ (ends - 1));
    value = (value & 0x007f_007f_007f_007f) | (value & 0x7f00_7f00_7f00_7f00) >> 1;
    value = (value & 0x0000_3fff_0000_3fff) | (value & 0x3fff_0000_3fff_0000) >> 2;
    value = (value & 0x0000_0000_0fff_ffff) | (value & 0x0fff_ffff_0000_0000) >> 4;
    Some((unzigzag(value), ends.trailing_zeros() as usize / 8 + 1))
}

/// Multiplies by a power of ten, rounding half away from zero.
pub fn rescale(digits: i128, power: i64) -> Option<i128> {
    let factor = u32::try_from(power.unsigned_abs()).ok().and_then(|power| 10i128.checked_pow(power));
    match factor {
        Some(factor) if power >= 0 => digits.checked_mul(factor),
        Some(factor) => Some(digits / factor + digits % factor / (factor / 2)),
        None => (power < 0 || digits == 0).then_some(0),
    }
}
