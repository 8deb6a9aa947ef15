//! Compresses a stripe's encoded columns and lays them out with their indexes.

use prost::Message;
use rayon::prelude::*;
use skep_types::DataType;

use super::WriteOptions;
use super::column::EncodedColumn;
use super::summary::Summary;
use crate::Codec;
use crate::compression::Compressor;
use crate::messages::{BloomFilterIndex, ColumnEncoding, RowIndex, RowIndexEntry, Stream, StreamKind, StripeFooter};
use crate::time::zone_name;

/// Timestamps in Bloom filters are in UTC.
const BLOOM_ENCODING: u32 = 1;

pub struct FinishedStripe {
    pub index: Vec<u8>,
    pub data: Vec<Vec<u8>>,
    pub footer: Vec<u8>,
    /// One for each column.
    pub summaries: Vec<Summary>,
}

/// A message as it goes in the file.
pub fn message_bytes(message: &impl Message, compressor: &mut Compressor, options: &WriteOptions) -> Vec<u8> {
    let bytes = message.encode_to_vec();
    match options.codec {
        Codec::None => bytes,
        _ => bytes.chunks(options.block_size).flat_map(|chunk| compressor.chunk(chunk)).collect(),
    }
}

/// Every chunk of every stream, in order.
fn compress(columns: &[EncodedColumn], options: &WriteOptions, is_small: bool) -> Vec<Vec<u8>> {
    let streams = columns.iter().flat_map(|column| &column.streams);
    let chunks: Vec<_> = streams.flat_map(|stream| stream.bytes.chunks(options.block_size)).collect();
    let compress = |compressor: &mut Compressor, chunk: &&[u8]| match options.codec {
        Codec::None => chunk.to_vec(),
        _ => compressor.chunk(chunk),
    };
    let least_in_a_job = if is_small { usize::MAX } else { 1 };
    chunks.par_iter().with_min_len(least_in_a_job).map_init(|| Compressor::new(options.codec), compress).collect()
}

pub fn finish(
    columns: Vec<EncodedColumn>,
    types: &[DataType],
    options: &WriteOptions,
    is_small: bool,
    compressor: &mut Compressor,
) -> FinishedStripe {
    let data = compress(&columns, options, is_small);
    let mut chunk_lengths = data.iter().map(Vec::len);
    let (mut index, mut summaries, mut data_streams) = (Vec::new(), Vec::new(), Vec::new());
    let mut footer = StripeFooter { writer_zone: Some(zone_name(options.hours_west)), ..Default::default() };
    for (number, (column, data_type)) in columns.into_iter().zip(types).enumerate() {
        let describe = |kind: StreamKind, length: usize| Stream {
            kind: Some(kind as i32),
            column: Some(number as u32),
            length: Some(length as u64),
        };
        let mut summary = Summary::default();
        let mut entries = Vec::new();
        for group in &column.summaries {
            summary.add(group);
            entries.push(RowIndexEntry { positions: Vec::new(), statistics: Some(group.to_message(data_type)) });
        }
        for stream in &column.streams {
            let mut chunk_starts = vec![0];
            for length in chunk_lengths.by_ref().take(stream.bytes.len().div_ceil(options.block_size)) {
                chunk_starts.push(chunk_starts[chunk_starts.len() - 1] + length);
            }
            for (entry, &(offset, further)) in entries.iter_mut().zip(&stream.starts) {
                entry.positions.extend(
                    position(offset, stream.bytes.len(), &chunk_starts, options).chain(further.iter().copied()),
                );
            }
            let length = chunk_starts[chunk_starts.len() - 1];
            summary.bytes_on_disk += length as u64;
            data_streams.push(describe(stream.kind, length));
        }
        summaries.push(summary);

        let has_bloom_filters = !column.bloom_filters.is_empty();
        let mut add_index = |kind, bytes: Vec<u8>| {
            footer.streams.push(describe(kind, bytes.len()));
            index.extend(bytes);
        };
        if options.row_index_stride > 0 {
            add_index(StreamKind::RowIndex, message_bytes(&RowIndex { entries }, compressor, options));
        }
        if has_bloom_filters {
            let filters = BloomFilterIndex { filters: column.bloom_filters };
            add_index(StreamKind::BloomFilterUtf8, message_bytes(&filters, compressor, options));
        }
        footer.columns.push(ColumnEncoding {
            kind: Some(column.encoding as i32),
            dictionary_size: column.dictionary_size,
            bloom_encoding: has_bloom_filters.then_some(BLOOM_ENCODING),
        });
    }
    footer.streams.extend(data_streams);
    FinishedStripe { index, data, footer: message_bytes(&footer, compressor, options), summaries }
}

/// Where an offset in the raw stream ends up: in a compressed one, its chunk and its place there.
fn position(
    offset: usize,
    length: usize,
    chunk_starts: &[usize],
    options: &WriteOptions,
) -> impl Iterator<Item = u64> + use<> {
    let (first, second) = match options.codec {
        Codec::None => (offset, None),
        _ if offset == length => (chunk_starts[chunk_starts.len() - 1], Some(0)),
        _ => (chunk_starts[offset / options.block_size], Some(offset % options.block_size)),
    };
    std::iter::once(first).chain(second).map(|number| number as u64)
}
