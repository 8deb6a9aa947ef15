//! Writes decimals of eight bytes as integers with their bytes swapped, which are encoded alike and far sooner.
//!
//! The `parquet` crate then takes statistics in the wrong order, so they are taken again here.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Int64Array};
use parquet::basic::Type as Physical;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnIndexBuilder;
use parquet::file::statistics::Statistics;
use skep_types::DataType;

pub const WIDTH: i32 = 8;

/// Narrower decimals would take twice the room.
pub fn suits(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Decimal(decimal) if (10..=18).contains(&decimal.precision))
}

pub fn swapped(decimals: &ArrayRef) -> Int64Array {
    decimals.as_primitive::<Decimal64Type>().unary::<_, Int64Type>(i64::swap_bytes)
}

/// Gives statistics and a page index to the chunk that holds these decimals.
pub fn describe(chunk: &mut ColumnCloseResult, decimals: &[ArrayRef]) -> Result<()> {
    let pages = chunk.offset_index.iter().flat_map(|index| index.page_locations());
    let ends = pages.skip(1).map(|page| page.first_row_index as usize).chain([chunk.rows_written as usize]);
    let mut arrays = decimals.iter().cloned();
    let (mut index, mut whole) = (ColumnIndexBuilder::new(Physical::FIXED_LEN_BYTE_ARRAY), Extent::EMPTY);
    let (mut row, mut rest) = (0, None);
    for end in ends {
        let mut page = Extent::EMPTY;
        while row < end
            && let Some(array) = rest.take().or_else(|| arrays.next())
        {
            let taken = array.len().min(end - row);
            page = page.with(Extent::of(&array.slice(0, taken)));
            rest = (taken < array.len()).then(|| array.slice(taken, array.len() - taken));
            row += taken;
        }
        let (min, max) = page.bounds().unwrap_or_default();
        index.append(min.is_empty(), min, max, page.nulls as i64, None);
        whole = whole.with(page);
    }
    let (min, max) = whole.bounds().map(|(min, max)| (min.into(), max.into())).unzip();
    let statistics = Statistics::fixed_len_byte_array(min, max, None, Some(whole.nulls as u64), false);
    chunk.metadata = chunk.metadata.clone().into_builder().set_statistics(statistics).build()?;
    chunk.column_index = Some(index.build()?);
    Ok(())
}

#[derive(Clone, Copy)]
struct Extent {
    min: i64,
    max: i64,
    nulls: usize,
}

impl Extent {
    const EMPTY: Self = Self { min: i64::MAX, max: i64::MIN, nulls: 0 };

    fn of(decimals: &ArrayRef) -> Self {
        let (decimals, start) =
            (decimals.as_primitive::<Decimal64Type>(), Self { nulls: decimals.null_count(), ..Self::EMPTY });
        let add = |extent: Self, value| extent.with(Self { min: value, max: value, nulls: 0 });
        if start.nulls == 0 {
            decimals.values().iter().copied().fold(start, add)
        } else {
            decimals.iter().flatten().fold(start, add)
        }
    }

    fn with(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), nulls: self.nulls + other.nulls }
    }

    fn bounds(self) -> Option<(Vec<u8>, Vec<u8>)> {
        (self.min <= self.max).then(|| (self.min.to_be_bytes().to_vec(), self.max.to_be_bytes().to_vec()))
    }
}
