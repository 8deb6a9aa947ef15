//! Writes Parquet in the layout that Hive does, with the columns of a row group encoded in parallel.

use std::io::Write;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, FixedSizeBinaryArray, ListArray, MapArray, RecordBatch, StructArray, new_empty_array,
};
use arrow_schema::{Field as ArrowField, Schema};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, PrimitiveTypeBuilder, Type, TypePtr};
use rayon::prelude::*;
use skep_types::calendar::{proleptic_to_hybrid, proleptic_to_hybrid_nanos};
use skep_types::{DataType, DecimalType, Error, Field, Result};

use super::output::Output;
use super::schema::nanos_per;
use super::values::JULIAN_EPOCH;
use super::word_decimals;
use crate::Writer;
use crate::legacy_time::NANOS_PER_DAY;
use crate::options::Options;
use crate::wire::big_integer_size;

/// A row group is a reader's unit of parallel work, so it is far smaller than Hive's 128 MB.
const GROUP_ROWS: usize = 256 << 10;
/// Batches are encoded once they add up to this many rows or bytes.
const PENDING_ROWS: usize = 32 << 10;
const PENDING_BYTES: usize = 8 << 20;

type ParquetResult<T> = Result<T, ParquetError>;

pub struct ParquetWriter {
    file: SerializedFileWriter<Output>,
    factory: ArrowRowGroupWriterFactory,
    layout: Layout,
    columns: Vec<Field>,
    /// How many leaves each column has.
    leaves: Vec<usize>,
    group: Vec<ArrowColumnWriter>,
    /// For each leaf, the group's values if they are word decimals.
    group_decimals: Vec<Vec<ArrayRef>>,
    group_rows: usize,
    max_group_bytes: usize,
    pending: Vec<RecordBatch>,
    pending_rows: usize,
    pending_bytes: usize,
}

#[derive(Clone, Copy)]
struct Layout {
    proleptic: bool,
    /// None for INT96.
    time_unit: Option<TimeUnit>,
    /// Gives the types that do the encoding. Arrow's writer has no INT96, but twelve fixed bytes are encoded alike.
    is_stand_in: bool,
}

fn failed(cause: ParquetError) -> Error {
    Error::execution(match cause {
        ParquetError::External(cause) => cause.to_string(),
        ParquetError::General(message) => message,
        cause => cause.to_string(),
    })
}

impl ParquetWriter {
    pub fn new(out: Box<dyn Write + Send>, columns: &[Field], options: &Options) -> Result<Self> {
        let time_unit = match options.get("hive.parquet.timestamp.time.unit").map(str::to_lowercase).as_deref() {
            _ if !options.flag("hive.parquet.write.int64.timestamp", false) => None,
            Some("millis") => Some(TimeUnit::MILLIS),
            Some("micros") | None => Some(TimeUnit::MICROS),
            Some("nanos") => Some(TimeUnit::NANOS),
            Some(other) => {
                return Err(Error::semantic(format!("the time unit is millis, micros or nanos, not {other}")));
            }
        };
        let proleptic = options.flag("hive.parquet.date.proleptic.gregorian", false);
        let layout = Layout { proleptic, time_unit, is_stand_in: false };
        let properties = Arc::new(properties(options, proleptic)?);
        let open = |layout: Layout, out: Box<dyn Write + Send>| {
            let root = Type::group_type_builder("hive_schema").with_fields(layout.columns(columns)?).build()?;
            SerializedFileWriter::new(Output::new(out), Arc::new(root), properties.clone())
        };
        let file = open(layout, out).map_err(failed)?;
        let stand_in = open(Layout { is_stand_in: true, ..layout }, Box::new(std::io::sink())).map_err(failed)?;
        let empty =
            |column: &Field| layout.store_column(&new_empty_array(&column.data_type.to_arrow()), &column.data_type);
        let fields: Vec<_> = columns.iter().map(|column| field_for(&column.name, &empty(column), true)).collect();
        let factory = ArrowRowGroupWriterFactory::try_new(&stand_in, Arc::new(Schema::new(fields))).map_err(failed)?;
        let mut leaves = vec![0; columns.len()];
        (0..file.schema_descr().num_columns())
            .for_each(|leaf| leaves[file.schema_descr().get_column_root_idx(leaf)] += 1);
        Ok(Self {
            file,
            factory,
            layout,
            columns: columns.to_vec(),
            leaves,
            group: Vec::new(),
            group_decimals: Vec::new(),
            group_rows: 0,
            max_group_bytes: options.number("parquet.block.size", 128 << 20)?,
            pending: Vec::new(),
            pending_rows: 0,
            pending_bytes: 0,
        })
    }

    fn encode_pending(&mut self) -> ParquetResult<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        if self.group.is_empty() {
            self.group = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
            self.group_decimals = vec![Vec::new(); self.group.len()];
        }
        let mut leaf = 0;
        for (at, column) in self.columns.iter().enumerate() {
            if word_decimals::suits(&column.data_type) {
                self.group_decimals[leaf].extend(self.pending.iter().map(|batch| batch.column(at).clone()));
            }
            leaf += self.leaves[at];
        }
        let mut rest = self.group.as_mut_slice();
        let writers: Vec<_> =
            self.leaves.iter().map(|&count| rest.split_off_mut(..count).unwrap_or_default()).collect();
        let (pending, layout) = (std::mem::take(&mut self.pending), self.layout);
        let columns = writers.into_par_iter().zip(&self.columns).enumerate().with_max_len(1);
        columns.try_for_each(|(at, (writers, column))| {
            for batch in &pending {
                let array = layout.store_column(batch.column(at), &column.data_type);
                let leaves = compute_leaves(&field_for(&column.name, &array, true), &array)?;
                writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?;
            }
            ParquetResult::Ok(())
        })?;
        self.group_rows += std::mem::take(&mut self.pending_rows);
        self.pending_bytes = 0;
        let bytes: usize = self.group.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum();
        if self.group_rows >= GROUP_ROWS || bytes >= self.max_group_bytes { self.end_group() } else { Ok(()) }
    }

    fn end_group(&mut self) -> ParquetResult<()> {
        if std::mem::take(&mut self.group_rows) == 0 {
            return Ok(());
        }
        let writers = std::mem::take(&mut self.group).into_par_iter().zip(std::mem::take(&mut self.group_decimals));
        let close = |((writer, decimals), leaf): ((ArrowColumnWriter, Vec<ArrayRef>), &ColumnDescPtr)| {
            let mut chunk = writer.close()?;
            if chunk.close().metadata.column_type() != leaf.physical_type() {
                relabel(&mut chunk, leaf.clone())?;
            }
            if !decimals.is_empty() {
                word_decimals::describe(chunk.close_mut(), &decimals)?;
            }
            ParquetResult::Ok(chunk)
        };
        let writers = writers.zip(self.file.schema_descr().columns()).with_max_len(1);
        let chunks: Vec<_> = writers.map(close).collect::<ParquetResult<_>>()?;
        let mut group = self.file.next_row_group()?;
        for chunk in chunks {
            chunk.append_to_row_group(&mut group)?;
        }
        group.close().map(drop)
    }
}

impl Writer for ParquetWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for start in (0..batch.num_rows()).step_by(PENDING_ROWS) {
            let rows = PENDING_ROWS.min(batch.num_rows() - start);
            self.pending.push(batch.slice(start, rows));
            self.pending_rows += rows;
            self.pending_bytes += batch.get_array_memory_size();
            if self.pending_rows >= PENDING_ROWS || self.pending_bytes >= PENDING_BYTES.min(self.max_group_bytes) {
                self.encode_pending().map_err(failed)?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.encode_pending().and_then(|()| self.end_group()).map_err(failed)?;
        let leaves = self.file.schema_descr().num_columns();
        self.file.inner_mut().hold_back();
        self.file.into_inner().map_err(failed)?.finish(leaves)
    }
}

fn properties(options: &Options, proleptic: bool) -> Result<WriterProperties> {
    let compression = match options.get("parquet.compression").unwrap_or("snappy").to_lowercase().as_str() {
        "uncompressed" | "none" => Compression::UNCOMPRESSED,
        "snappy" => Compression::SNAPPY,
        "gzip" => Compression::GZIP(Default::default()),
        "zstd" => Compression::ZSTD(Default::default()),
        "lz4" => Compression::LZ4,
        "lz4_raw" => Compression::LZ4_RAW,
        other => {
            return Err(Error::semantic(format!("Parquet cannot be written with {other} compression"))
                .with_help("parquet.compression is one of UNCOMPRESSED, SNAPPY, GZIP, ZSTD, LZ4 and LZ4_RAW"));
        }
    };
    // Timestamps are stored unshifted: every wall-clock time exists in UTC.
    let metadata = [
        ("writer.time.zone", "UTC".to_owned()),
        ("writer.date.proleptic", proleptic.to_string()),
        ("writer.zone.conversion.legacy", false.to_string()),
    ];
    Ok(WriterProperties::builder()
        .set_created_by(format!("skep version {}", env!("CARGO_PKG_VERSION")))
        .set_key_value_metadata(Some(metadata.map(|(key, value)| KeyValue::new(key.to_owned(), value)).to_vec()))
        .set_compression(compression)
        .set_dictionary_enabled(options.flag("parquet.enable.dictionary", true))
        .set_dictionary_page_size_limit(options.number("parquet.dictionary.page.size", 256 << 10)?.max(1))
        .set_data_page_size_limit(options.number("parquet.page.size", 1 << 20)?.max(1))
        .build())
}

/// Gives a chunk its true type, and drops the statistics of its stand-in. INT96 has no order, and so needs none.
fn relabel(chunk: &mut ArrowColumnChunk, leaf: ColumnDescPtr) -> ParquetResult<()> {
    let closed = chunk.close_mut();
    let old = &closed.metadata;
    closed.metadata = ColumnChunkMetaData::builder(leaf)
        .set_compression(old.compression())
        .set_encodings_mask(*old.encodings_mask())
        .set_num_values(old.num_values())
        .set_total_compressed_size(old.compressed_size())
        .set_total_uncompressed_size(old.uncompressed_size())
        .set_data_page_offset(old.data_page_offset())
        .set_dictionary_page_offset(old.dictionary_page_offset())
        .build()?;
    closed.column_index = None;
    Ok(())
}

fn decimal_leaf(name: &str, decimal: DecimalType, width: i32) -> PrimitiveTypeBuilder<'_> {
    let (precision, scale) = (decimal.precision.into(), decimal.scale.into());
    Type::primitive_type_builder(name, Physical::FIXED_LEN_BYTE_ARRAY)
        .with_logical_type(Some(LogicalType::decimal(scale, precision)))
        .with_length(width)
        .with_precision(precision)
        .with_scale(scale)
}

fn field_for(name: &str, array: &ArrayRef, nullable: bool) -> Arc<ArrowField> {
    Arc::new(ArrowField::new(name, array.data_type().clone(), nullable))
}

impl Layout {
    fn columns(self, columns: &[Field]) -> ParquetResult<Vec<TypePtr>> {
        let column = |Field { name, data_type }: &Field| match data_type {
            DataType::Decimal(decimal) if word_decimals::suits(data_type) && !self.is_stand_in => {
                decimal_leaf(name, *decimal, word_decimals::WIDTH)
                    .with_repetition(Repetition::OPTIONAL)
                    .build()
                    .map(Arc::new)
            }
            _ if word_decimals::suits(data_type) => self.field(name, &DataType::BigInt, Repetition::OPTIONAL),
            _ => self.field(name, data_type, Repetition::OPTIONAL),
        };
        columns.iter().map(column).collect()
    }

    fn store_column(self, array: &ArrayRef, data_type: &DataType) -> ArrayRef {
        if word_decimals::suits(data_type) {
            Arc::new(word_decimals::swapped(array))
        } else {
            self.store(array, data_type)
        }
    }

    fn fields(self, fields: &[Field]) -> ParquetResult<Vec<TypePtr>> {
        fields.iter().map(|field| self.field(&field.name, &field.data_type, Repetition::OPTIONAL)).collect()
    }

    fn field(self, name: &str, data_type: &DataType, repetition: Repetition) -> ParquetResult<TypePtr> {
        let leaf = |physical, logical| {
            Type::primitive_type_builder(name, physical).with_repetition(repetition).with_logical_type(logical)
        };
        let group = |name, repetition, logical, fields| {
            Type::group_type_builder(name)
                .with_repetition(repetition)
                .with_logical_type(logical)
                .with_fields(fields)
                .build()
                .map(Arc::new)
        };
        let leaf = match data_type {
            DataType::Boolean => leaf(Physical::BOOLEAN, None),
            DataType::TinyInt => leaf(Physical::INT32, Some(LogicalType::integer(8, true))),
            DataType::SmallInt => leaf(Physical::INT32, Some(LogicalType::integer(16, true))),
            DataType::Int => leaf(Physical::INT32, None),
            DataType::BigInt => leaf(Physical::INT64, None),
            DataType::Float => leaf(Physical::FLOAT, None),
            DataType::Double => leaf(Physical::DOUBLE, None),
            DataType::Decimal(decimal) => decimal_leaf(name, *decimal, big_integer_size(decimal.max_unscaled()) as i32)
                .with_repetition(repetition),
            DataType::String | DataType::Varchar(_) | DataType::Char(_) => {
                leaf(Physical::BYTE_ARRAY, Some(LogicalType::String))
            }
            DataType::Binary => leaf(Physical::BYTE_ARRAY, None),
            DataType::Date => leaf(Physical::INT32, Some(LogicalType::Date)),
            DataType::Timestamp | DataType::TimestampLocal => match self.unit_of(data_type) {
                Some(unit) => {
                    leaf(Physical::INT64, Some(LogicalType::timestamp(*data_type == DataType::TimestampLocal, unit)))
                }
                None if self.is_stand_in => leaf(Physical::FIXED_LEN_BYTE_ARRAY, None).with_length(12),
                None => leaf(Physical::INT96, None),
            },
            DataType::Array(element) => {
                let element = self.field("array_element", element, Repetition::OPTIONAL)?;
                let bag = group("bag", Repetition::REPEATED, None, vec![element])?;
                return group(name, repetition, Some(LogicalType::List), vec![bag]);
            }
            DataType::Map(key, value) => {
                let pair = vec![
                    self.field("key", key, Repetition::REQUIRED)?,
                    self.field("value", value, Repetition::OPTIONAL)?,
                ];
                let entries = group("key_value", Repetition::REPEATED, None, pair)?;
                return group(name, repetition, Some(LogicalType::Map), vec![entries]);
            }
            DataType::Struct(fields) => return group(name, repetition, None, self.fields(fields)?),
            DataType::Void | DataType::Union(_) | DataType::IntervalYearMonth | DataType::IntervalDayTime => {
                return Err(ParquetError::General(format!("Parquet cannot hold {name}, which is of type {data_type}")));
            }
        };
        leaf.build().map(Arc::new)
    }

    /// INT96 cannot say that it holds an instant.
    fn unit_of(self, data_type: &DataType) -> Option<TimeUnit> {
        self.time_unit.or((*data_type == DataType::TimestampLocal).then_some(TimeUnit::MICROS))
    }

    /// The same values, with dates and timestamps as they are stored.
    fn store(self, array: &ArrayRef, data_type: &DataType) -> ArrayRef {
        match data_type {
            DataType::Date if !self.proleptic => {
                Arc::new(array.as_primitive::<Date32Type>().unary::<_, Date32Type>(proleptic_to_hybrid))
            }
            DataType::Timestamp | DataType::TimestampLocal => {
                let times = array.as_primitive::<Decimal128Type>();
                if let Some(unit) = self.unit_of(data_type) {
                    let units = |nanos: i128| nanos.div_euclid(nanos_per(&unit).into()).try_into().ok();
                    return Arc::new(times.unary_opt::<_, Int64Type>(units));
                }
                let mut bytes = Vec::with_capacity(times.len() * 12);
                for nanos in times.values().iter().map(|&nanos| proleptic_to_hybrid_nanos(nanos)) {
                    let days = nanos.div_euclid(NANOS_PER_DAY);
                    bytes.extend_from_slice(&((nanos - days * NANOS_PER_DAY) as i64).to_le_bytes());
                    bytes.extend_from_slice(&(days as i32).wrapping_add(JULIAN_EPOCH).to_le_bytes());
                }
                Arc::new(FixedSizeBinaryArray::new(12, bytes.into(), times.nulls().cloned()))
            }
            DataType::Array(element) => {
                let list = array.as_list::<i32>();
                let values = self.store(list.values(), element);
                Arc::new(ListArray::new(
                    field_for("item", &values, true),
                    list.offsets().clone(),
                    values,
                    list.nulls().cloned(),
                ))
            }
            DataType::Map(key, value) => {
                let map = array.as_map();
                let (keys, values) = (self.store(map.keys(), key), self.store(map.values(), value));
                let pairs = StructArray::from(vec![
                    (field_for("key", &keys, false), keys),
                    (field_for("value", &values, true), values),
                ]);
                let entry = Arc::new(ArrowField::new("key_value", pairs.data_type().clone(), false));
                Arc::new(MapArray::new(entry, map.offsets().clone(), pairs, map.nulls().cloned(), false))
            }
            DataType::Struct(fields) if !fields.is_empty() => {
                let children = fields.iter().zip(array.as_struct().columns());
                let stored = children.map(|(field, child)| (field, self.store(child, &field.data_type)));
                let (fields, children): (Vec<_>, _) =
                    stored.map(|(field, child)| (field_for(&field.name, &child, true), child)).unzip();
                Arc::new(StructArray::new(fields.into(), children, array.nulls().cloned()))
            }
            _ => array.clone(),
        }
    }
}
