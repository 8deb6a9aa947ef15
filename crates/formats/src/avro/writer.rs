//! Writes container files.

use std::io::Write;

use skep_types::calendar::{proleptic_to_hybrid, proleptic_to_hybrid_nanos};
use skep_types::{Arena, DataType, Datum, Error, Field, Result, Zone, cast};

use super::codec::BlockCodec;
use super::schema::{Kind, Schema, members};
use super::{MAGIC, table};
use crate::blocks::{Marker, new_marker};
use crate::options::Options;
use crate::row_writer::{BlockEncoder, RowWriter, Rows, failed_write};
use crate::wire::{big_integer_size, write_zigzag};

struct Encoder {
    schema: Schema,
    /// The type of the rows that come, where the schema's differs.
    other_type: Option<DataType>,
    codec: BlockCodec,
    is_hybrid: bool,
    marker: Marker,
}

pub fn writer(out: Box<dyn Write + Send>, columns: &[Field], options: &Options) -> Result<RowWriter> {
    let text = table::schema_text(options, columns)?;
    let schema = Schema::parse(&text)?;
    let stored = schema.record_fields()?;
    if stored.len() != columns.len() {
        return Err(Error::semantic(format!(
            "the Avro schema has {} fields, and the table has {} columns",
            stored.len(),
            columns.len()
        )));
    }
    let differs = stored.iter().zip(columns).any(|(stored, column)| stored.schema.data_type != column.data_type);
    let default_codec = if options.flag("hive.exec.compress.output", false) { "deflate" } else { "null" };
    let codec = options.get("avro.output.codec").unwrap_or(default_codec).to_lowercase();
    let (is_proleptic, marker) = (options.flag("hive.avro.proleptic.gregorian", false), new_marker());
    // Timestamps are stored unshifted: every wall-clock time exists in UTC.
    let metadata = [
        ["avro.schema", &super::schema::without_comments(&text)],
        ["avro.codec", &codec],
        ["writer.time.zone", "UTC"],
        ["writer.proleptic", &is_proleptic.to_string()],
        ["writer.zone.conversion.legacy", "false"],
    ];
    let mut header = MAGIC.to_vec();
    write_zigzag(&mut header, metadata.len() as i64);
    metadata.iter().flatten().for_each(|text| write_sized(&mut header, text.as_bytes()));
    write_zigzag(&mut header, 0);
    header.extend(marker);
    let other_type = differs.then(|| DataType::Struct(columns.into()));
    let encoder = Encoder { schema, other_type, codec: BlockCodec::named(&codec)?, is_hybrid: !is_proleptic, marker };
    RowWriter::new(out, &header, Box::new(encoder), Vec::new())
}

fn write_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    write_zigzag(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

impl BlockEncoder for Encoder {
    fn encode(&self, rows: &Rows) -> Result<Vec<u8>> {
        let (mut data, mut arena) = (Vec::new(), Arena::new());
        rows.for_each(&mut |row| {
            arena.reset();
            let convert = |from| cast(Datum::list(row), from, &self.schema.data_type, &Zone::UTC, &arena);
            self.write(&mut data, self.other_type.as_ref().map_or(Datum::list(row), convert), &self.schema)
        })?;
        let mut block = Vec::new();
        write_zigzag(&mut block, rows.count() as i64);
        write_sized(&mut block, &self.codec.compress(data).map_err(failed_write)?);
        block.extend(self.marker);
        Ok(block)
    }
}

impl Encoder {
    fn write(&self, out: &mut Vec<u8>, value: Datum, schema: &Schema) -> Result<()> {
        let items = value.as_list();
        match (&schema.kind, &schema.data_type) {
            (Kind::Null, _) => {}
            (Kind::Union(branches), data_type) => {
                let (tag, value) = match (data_type, items) {
                    (DataType::Union(_), &[tag, value]) => (tag.as_int() as usize, value),
                    _ => (0, value),
                };
                let null = || branches.iter().enumerate().find(|(_, branch)| matches!(branch.kind, Kind::Null));
                let (at, branch) =
                    if value.is_null() { null() } else { members(branches).nth(tag) }.ok_or_else(not_nullable)?;
                write_zigzag(out, at as i64);
                self.write(out, value, branch)?;
            }
            _ if value.is_null() => return Err(not_nullable()),
            (Kind::Boolean, _) => out.push(value.as_int() as u8),
            (Kind::Int, DataType::Date) if self.is_hybrid => {
                write_zigzag(out, proleptic_to_hybrid(value.as_int() as i32).into())
            }
            (Kind::Long, DataType::Timestamp) => {
                let nanos = if self.is_hybrid && !schema.is_wall_clock {
                    proleptic_to_hybrid_nanos(value.as_wide())
                } else {
                    value.as_wide()
                };
                let units = nanos.div_euclid(schema.nanos_per_unit.into()).try_into();
                write_zigzag(out, units.map_err(|_| Error::execution("a timestamp is out of the Avro type's range"))?);
            }
            (Kind::Int | Kind::Long, _) => write_zigzag(out, value.as_int()),
            (Kind::Float, _) => out.extend_from_slice(&(value.as_float() as f32).to_le_bytes()),
            (Kind::Double, _) => out.extend_from_slice(&value.as_float().to_le_bytes()),
            (Kind::Bytes, DataType::Decimal(_)) => {
                write_sized(out, &value.as_wide().to_be_bytes()[16 - big_integer_size(value.as_wide())..])
            }
            (Kind::Bytes | Kind::String, _) => write_sized(out, value.as_bytes()),
            (Kind::Fixed(size), DataType::Decimal(_)) if (big_integer_size(value.as_wide())..=1024).contains(size) => {
                out.extend((0..*size).rev().map(|at| (value.as_wide() >> (8 * at).min(127)) as u8));
            }
            (Kind::Fixed(size), DataType::Binary) if value.as_bytes().len() == *size => {
                out.extend_from_slice(value.as_bytes())
            }
            (Kind::Fixed(size), _) => {
                return Err(Error::execution(format!("a value does not fit the Avro type of {size} bytes")));
            }
            (Kind::Enum(symbols), _) => {
                let unknown = || {
                    Error::execution(format!(
                        "'{}' is not one of the enum's symbols",
                        String::from_utf8_lossy(value.as_bytes())
                    ))
                };
                write_zigzag(
                    out,
                    symbols.iter().position(|symbol| symbol.as_bytes() == value.as_bytes()).ok_or_else(unknown)? as i64,
                );
            }
            (Kind::Array(_) | Kind::Map(_), _) if items.is_empty() => out.push(0),
            (Kind::Array(item), _) => {
                write_zigzag(out, items.len() as i64);
                items.iter().try_for_each(|&value| self.write(out, value, item))?;
                out.push(0);
            }
            (Kind::Map(item), _) => {
                write_zigzag(out, items.len() as i64 / 2);
                for &[key, value] in items.as_chunks().0 {
                    write_sized(out, key.as_bytes());
                    self.write(out, value, item)?;
                }
                out.push(0);
            }
            (Kind::Record(fields), _) => {
                for (&value, field) in items.iter().zip(fields) {
                    self.write(out, value, &field.schema)
                        .map_err(|error| Error::execution(format!("{}: {}", field.name, error.message())))?;
                }
            }
        }
        Ok(())
    }
}

fn not_nullable() -> Error {
    Error::execution("the Avro schema does not allow NULL here")
}
