//! Turns one column's streams, and its children's, into arrays.

use std::sync::Arc;

use arrow_array::types::{Date32Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, Decimal128Array, ListArray, MapArray, PrimitiveArray,
    StructArray,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType as ArrowType, FieldRef};
use arrow_select::filter::filter;
use skep_types::{DataType, Result};

use super::decimals::Decimals;
use super::runs::{BooleanRuns, ByteRuns, IntegerRuns};
use super::stream::{Positions, Stream};
use super::strings::{read_coded, read_direct, read_offsets};
use super::stripe::StripeStreams;
use crate::corrupt;
use crate::messages::{Encoding, StreamKind};
use crate::time::{self, TimestampDecoder};

pub struct ColumnReader {
    column: usize,
    data_type: DataType,
    arrow_type: ArrowType,
    present: Option<BooleanRuns>,
    values: Values,
    children: Vec<ColumnReader>,
}

enum Values {
    Booleans(BooleanRuns),
    Bytes(ByteRuns),
    Integers(IntegerRuns),
    Dates { days: IntegerRuns, is_hybrid: bool },
    Floats(Stream),
    Decimals(Decimals),
    Timestamps { seconds: IntegerRuns, nanos: IntegerRuns, decoder: TimestampDecoder },
    Strings { data: Stream, lengths: IntegerRuns },
    Coded { codes: IntegerRuns, dictionary: ArrayRef, keep_codes: bool },
    Lengths(IntegerRuns),
    Tags(ByteRuns),
    Fields,
}

impl ColumnReader {
    /// `keep_codes` lets the result be a dictionary array.
    pub fn new(stripe: &StripeStreams, column: usize, keep_codes: bool) -> Result<Self> {
        let mut reader = Self::without_children(stripe, column, keep_codes)?;
        for &child in &stripe.file.footer.types[column].children {
            reader.children.push(Self::new(stripe, child as usize, false)?);
        }
        Ok(reader)
    }

    pub fn without_children(stripe: &StripeStreams, column: usize, keep_codes: bool) -> Result<Self> {
        let data_type = stripe.file.types[column].clone();
        let (encoding, dictionary_size) = stripe.encoding(column)?;
        let stream = |kind| stripe.stream(column, kind);
        let is_second_version = matches!(encoding, Encoding::DirectV2 | Encoding::DictionaryV2);
        let signed = |kind| stream(kind).map(|stream| IntegerRuns::new(stream, true, is_second_version));
        let unsigned = |kind| stream(kind).map(|stream| IntegerRuns::new(stream, false, is_second_version));
        let is_coded = matches!(encoding, Encoding::Dictionary | Encoding::DictionaryV2);
        let values = match &data_type {
            DataType::String | DataType::Varchar(_) | DataType::Char(_) | DataType::Binary if is_coded => {
                let (mut data, mut lengths) = (stream(StreamKind::DictionaryData)?, unsigned(StreamKind::Length)?);
                let dictionary = read_direct(&mut data, &mut lengths, &data_type, dictionary_size, None)?;
                Values::Coded { codes: unsigned(StreamKind::Data)?, dictionary, keep_codes }
            }
            _ if is_coded => return Err(corrupt(format_args!("a column of type {data_type} has a dictionary"))),
            DataType::Boolean => Values::Booleans(BooleanRuns::new(stream(StreamKind::Data)?)),
            DataType::TinyInt => Values::Bytes(ByteRuns::new(stream(StreamKind::Data)?)),
            DataType::SmallInt | DataType::Int | DataType::BigInt => Values::Integers(signed(StreamKind::Data)?),
            DataType::Date => Values::Dates { days: signed(StreamKind::Data)?, is_hybrid: stripe.is_hybrid },
            DataType::Float | DataType::Double => Values::Floats(stream(StreamKind::Data)?),
            &DataType::Decimal(decimal) => Values::Decimals(Decimals {
                digits: stream(StreamKind::Data)?,
                scales: signed(StreamKind::Secondary)?,
                decimal,
            }),
            DataType::Timestamp | DataType::TimestampLocal => {
                let zone = if data_type == DataType::Timestamp { stripe.footer.writer_zone() } else { "" };
                let decoder = TimestampDecoder::new(zone, stripe.is_hybrid)?;
                Values::Timestamps {
                    seconds: signed(StreamKind::Data)?,
                    nanos: unsigned(StreamKind::Secondary)?,
                    decoder,
                }
            }
            DataType::Array(_) | DataType::Map(..) => Values::Lengths(unsigned(StreamKind::Length)?),
            DataType::Union(_) => Values::Tags(ByteRuns::new(stream(StreamKind::Data)?)),
            DataType::Struct(_) => Values::Fields,
            _ => Values::Strings { data: stream(StreamKind::Data)?, lengths: unsigned(StreamKind::Length)? },
        };
        let present = stripe
            .has(column, StreamKind::Present)
            .then(|| stream(StreamKind::Present))
            .transpose()?
            .map(BooleanRuns::new);
        Ok(Self { column, arrow_type: data_type.to_arrow(), data_type, present, values, children: Vec::new() })
    }

    /// Moves to the start of a row group.
    pub fn seek(&mut self, stripe: &StripeStreams, group: usize) -> Result<()> {
        if self.present.is_some() || !matches!(self.values, Values::Fields) {
            let entry = stripe.row_index(self.column)?.entries.get(group);
            let entry = entry.ok_or_else(|| corrupt("a row index is too short"))?;
            self.seek_streams(&mut Positions(entry.positions.iter()))?;
        }
        self.children.iter_mut().try_for_each(|child| child.seek(stripe, group))
    }

    fn seek_streams(&mut self, positions: &mut Positions) -> Result<()> {
        if let Some(present) = &mut self.present {
            present.seek(positions)?;
        }
        match &mut self.values {
            Values::Booleans(runs) => runs.seek(positions),
            Values::Bytes(runs) | Values::Tags(runs) => runs.seek(positions),
            Values::Integers(runs) | Values::Dates { days: runs, .. } => runs.seek(positions),
            Values::Coded { codes: runs, .. } | Values::Lengths(runs) => runs.seek(positions),
            Values::Floats(stream) => stream.seek(positions),
            Values::Decimals(decimals) => decimals.seek(positions),
            Values::Timestamps { seconds, nanos, .. } => seconds.seek(positions).and_then(|()| nanos.seek(positions)),
            Values::Strings { data, lengths } => data.seek(positions).and_then(|()| lengths.seek(positions)),
            Values::Fields => Ok(()),
        }
    }

    /// A column stores nothing, not even a null, for the rows in which its parent is null.
    pub fn read_nulls(&mut self, count: usize, parent: Option<&NullBuffer>) -> Result<Option<NullBuffer>> {
        let Some(present) = &mut self.present else { return Ok(parent.cloned()) };
        let own = present.read(valid_count(count, parent))?;
        let nulls = NullBuffer::new(spread_bits(own, parent));
        Ok((nulls.null_count() > 0).then_some(nulls))
    }

    pub fn read(&mut self, count: usize, parent: Option<&NullBuffer>) -> Result<ArrayRef> {
        let nulls = self.read_nulls(count, parent)?;
        let stored = valid_count(count, nulls.as_ref());
        Ok(match &mut self.values {
            Values::Booleans(runs) => {
                Arc::new(BooleanArray::new(spread_bits(runs.read(stored)?, nulls.as_ref()), nulls))
            }
            Values::Bytes(runs) => primitive::<Int8Type>(runs.read(stored)?.into_iter().map(|byte| byte as i8), nulls),
            Values::Integers(runs) => {
                let values = runs.read(stored)?;
                match self.data_type {
                    DataType::SmallInt => primitive::<Int16Type>(values.iter().map(|&value| value as i16), nulls),
                    DataType::Int => primitive::<Int32Type>(values.iter().map(|&value| value as i32), nulls),
                    _ => primitive::<Int64Type>(values.into_iter(), nulls),
                }
            }
            Values::Dates { days, is_hybrid } => {
                let mut days: Vec<_> = days.read(stored)?.iter().map(|&day| day as i32).collect();
                if *is_hybrid {
                    time::days_to_proleptic(&mut days);
                }
                primitive::<Date32Type>(days.into_iter(), nulls)
            }
            Values::Floats(stream) if self.data_type == DataType::Float => {
                let bytes = stream.read_bytes(stored * size_of::<f32>())?;
                primitive::<Float32Type>(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)), nulls)
            }
            Values::Floats(stream) => {
                let bytes = stream.read_bytes(stored * size_of::<f64>())?;
                primitive::<Float64Type>(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)), nulls)
            }
            Values::Decimals(decimals) => decimals.read(count, nulls)?,
            Values::Timestamps { seconds, nanos, decoder } => {
                let pairs = seconds.read(stored)?.into_iter().zip(nanos.read(stored)?);
                let values =
                    spread(pairs.map(|(seconds, nanos)| decoder.decode(seconds, nanos)).collect(), nulls.as_ref());
                Arc::new(Decimal128Array::new(values.into(), nulls).with_data_type(self.arrow_type.clone()))
            }
            Values::Strings { data, lengths } => read_direct(data, lengths, &self.data_type, count, nulls)?,
            Values::Coded { codes, dictionary, keep_codes } => {
                read_coded(codes, dictionary, *keep_codes, count, nulls)?
            }
            Values::Lengths(lengths) => {
                let offsets = read_offsets(lengths, count, nulls.as_ref())?;
                let mut children = self.read_children(offsets[count] as usize, None)?;
                match &self.arrow_type {
                    ArrowType::List(item) => Arc::new(ListArray::new(item.clone(), offsets, children.remove(0), nulls)),
                    ArrowType::Map(entry, _) => map_array(entry, offsets, children, nulls)?,
                    other => unreachable!("{other} has no lengths"),
                }
            }
            Values::Tags(tags) => {
                let tags = tags.read(stored)?;
                let members = self.read_members(tags, nulls.as_ref())?;
                Arc::new(struct_array(&self.arrow_type, members, nulls, count)?)
            }
            Values::Fields => {
                let fields = self.read_children(count, nulls.as_ref())?;
                Arc::new(struct_array(&self.arrow_type, fields, nulls, count)?)
            }
        })
    }

    fn read_children(&mut self, count: usize, nulls: Option<&NullBuffer>) -> Result<Vec<ArrayRef>> {
        self.children.iter_mut().map(|child| child.read(count, nulls)).collect()
    }

    /// A union's tags, then each member, which is null in the rows of other tags.
    fn read_members(&mut self, tags: Vec<u8>, nulls: Option<&NullBuffer>) -> Result<Vec<ArrayRef>> {
        if tags.iter().any(|&tag| usize::from(tag) >= self.children.len()) {
            return Err(corrupt("a union's tag names no member"));
        }
        let mut arrays = vec![primitive::<Int8Type>(tags.iter().map(|&tag| tag as i8), nulls.cloned())];
        for (member, child) in self.children.iter_mut().enumerate() {
            let chosen = BooleanBuffer::collect_bool(tags.len(), |row| usize::from(tags[row]) == member);
            let chosen = NullBuffer::new(spread_bits(chosen, nulls));
            arrays.push(child.read(chosen.len(), Some(&chosen))?);
        }
        Ok(arrays)
    }
}

fn struct_array(
    arrow_type: &ArrowType,
    arrays: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
    count: usize,
) -> Result<StructArray> {
    let ArrowType::Struct(fields) = arrow_type else { unreachable!("{arrow_type} has no fields") };
    StructArray::try_new_with_length(fields.clone(), arrays, nulls, count).map_err(corrupt)
}

/// Leaves out entries with a null key, which ORC allows and Arrow does not.
fn map_array(
    entry: &FieldRef,
    mut offsets: OffsetBuffer<i32>,
    mut children: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    if let Some(keyed) = children[0].nulls().map(|nulls| BooleanArray::new(nulls.inner().clone(), None)) {
        let kept = |pair: &[i32]| keyed.values().slice(pair[0] as usize, (pair[1] - pair[0]) as usize).count_set_bits();
        offsets = OffsetBuffer::from_lengths(offsets.windows(2).map(kept));
        children = children.iter().map(|child| filter(child, &keyed)).collect::<Result<_, _>>().map_err(corrupt)?;
    }
    let count = children[0].len();
    let entries = struct_array(entry.data_type(), children, None, count)?;
    Ok(Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false).map_err(corrupt)?))
}

fn primitive<T: ArrowPrimitiveType>(values: impl Iterator<Item = T::Native>, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(spread(values.collect(), nulls.as_ref()).into(), nulls))
}

pub fn valid_count(count: usize, nulls: Option<&NullBuffer>) -> usize {
    count - nulls.map_or(0, NullBuffer::null_count)
}

/// Moves stored values to their rows, with zeros between.
pub fn spread<T: Copy + Default>(stored: Vec<T>, nulls: Option<&NullBuffer>) -> Vec<T> {
    let Some(nulls) = nulls else { return stored };
    let mut values = vec![T::default(); nulls.len()];
    for (row, value) in nulls.valid_indices().zip(stored) {
        values[row] = value;
    }
    values
}

fn spread_bits(stored: BooleanBuffer, nulls: Option<&NullBuffer>) -> BooleanBuffer {
    let Some(nulls) = nulls else { return stored };
    let mut stored = stored.iter();
    BooleanBuffer::collect_bool(nulls.len(), |row| nulls.is_valid(row) && stored.next() == Some(true))
}
