//! JSON that no table describes: an object a line, objects over several lines, or one array of objects.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;
use indexmap::IndexMap;
use serde_json::Value as JsonValue;
use serde_json::value::RawValue;
use skep_column::Bounds;
use skep_types::{DataType, Error, Field, Result};

use super::loose_json::{NOT_FINITE, Repaired, repair};
use super::open_text;
use crate::BATCH_ROWS;
use crate::compression::read_block;
use crate::options::Options;
use crate::records::{Offsets, RecordSerde, Records, Span};
use crate::source::{OpenFile, failed_read};
use crate::split::{Batches, Projection, RecordReader};

/// A nested object with more keys than this is taken for a map.
const MAX_STRUCT_FIELDS: usize = 500;

/// The least type that holds every value seen at one place.
#[derive(Default)]
pub enum Shape {
    #[default]
    Unknown,
    Primitive(DataType),
    Array(Box<Shape>),
    Object(IndexMap<String, Shape>),
}

fn invalid(cause: serde_json::Error) -> Error {
    Error::execution(format!("invalid JSON: {cause}"))
}

impl Shape {
    pub fn learn_file(&mut self, file: &Arc<OpenFile>, options: &Options, budget: &mut u64) -> Result<()> {
        let text = BufReader::new(Repaired::new(open_text(file, options)?));
        let mut values = serde_json::Deserializer::from_reader(text).into_iter();
        while (values.byte_offset() as u64) < *budget {
            let Some(value) = values.next().transpose().map_err(invalid)? else { break };
            for row in if let JsonValue::Array(rows) = &value { &rows[..] } else { std::slice::from_ref(&value) } {
                if !row.is_object() {
                    return Err(Error::execution(format!(
                        "the value that ends at byte {} is not an object",
                        values.byte_offset()
                    )));
                }
                self.learn(row);
            }
        }
        *budget = budget.saturating_sub(values.byte_offset() as u64);
        Ok(())
    }

    fn learn(&mut self, value: &JsonValue) {
        let own = match value {
            JsonValue::Null => return,
            JsonValue::Bool(_) => DataType::Boolean,
            JsonValue::Number(number) if number.is_i64() => DataType::BigInt,
            JsonValue::Number(number) if number.is_u64() => DataType::decimal(20, 0),
            JsonValue::Number(_) => DataType::Double,
            JsonValue::String(text) if NOT_FINITE.contains(&text.as_str()) => DataType::Double,
            _ => DataType::String,
        };
        match (&mut *self, value) {
            (Self::Unknown, JsonValue::Array(_)) => *self = Self::Array(Box::default()),
            (Self::Unknown, JsonValue::Object(_)) => *self = Self::Object(IndexMap::new()),
            (Self::Unknown, _) => *self = Self::Primitive(own),
            (Self::Primitive(known), _) if *known == own || *known == DataType::Double && own.is_numeric() => {}
            (Self::Primitive(known), _) if known.is_numeric() && own.is_numeric() => {
                if own != DataType::BigInt {
                    *known = own;
                }
            }
            (Self::Array(_), JsonValue::Array(_)) | (Self::Object(_), JsonValue::Object(_)) => {}
            _ => *self = Self::Primitive(DataType::String),
        }
        match (self, value) {
            (Self::Array(element), JsonValue::Array(items)) => items.iter().for_each(|item| element.learn(item)),
            (Self::Object(fields), JsonValue::Object(entries)) => {
                entries.iter().for_each(|(key, value)| fields.entry(key.to_lowercase()).or_default().learn(value));
            }
            _ => {}
        }
    }

    pub fn fields(&self) -> Vec<Field> {
        let Self::Object(fields) = self else { return Vec::new() };
        fields.iter().map(|(name, shape)| Field::new(name, shape.data_type())).collect()
    }

    fn data_type(&self) -> DataType {
        match self {
            Self::Unknown => DataType::String,
            Self::Primitive(data_type) => data_type.clone(),
            Self::Array(element) => DataType::array(element.data_type()),
            Self::Object(fields) if (1..=MAX_STRUCT_FIELDS).contains(&fields.len()) => {
                DataType::Struct(self.fields().into())
            }
            Self::Object(_) => DataType::map(DataType::String, DataType::String),
        }
    }
}

/// Whether the file can be read as lines of UTF-8, and so in parallel.
pub fn is_lines(file: &Arc<OpenFile>, options: &Options) -> Result<bool> {
    let mut line = Vec::new();
    BufReader::new(open_text(file, options)?).read_until(b'\n', &mut line).map_err(failed_read)?;
    let is_utf8 = options.get("skep.csv.encoding").is_none() && !matches!(file.read_up_to(0, 1)?[..], [0xfe | 0xff]);
    Ok(is_utf8 && line.trim_ascii().starts_with(b"{") && serde_json::from_slice::<&RawValue>(&repair(&line)).is_ok())
}

/// Reads a file whose objects are not one a line, all at once.
pub struct DocumentReader {
    pub serde: Box<dyn RecordSerde>,
    pub projection: Projection,
    pub options: Options,
}

impl RecordReader for DocumentReader {
    fn is_splittable(&self) -> bool {
        false
    }

    fn boundary(&self, _: &OpenFile, offset: u64) -> Result<u64> {
        Ok(offset)
    }

    fn read<'a>(&'a self, file: &Arc<OpenFile>, _: Range<u64>, _: &[Bounds]) -> Result<Batches<'a>> {
        let data = Buffer::from_vec(read_block(Repaired::new(open_text(file, &self.options)?))?);
        let mut spans = Vec::new();
        for value in serde_json::Deserializer::from_slice(&data).into_iter::<&RawValue>() {
            let value = value.map_err(invalid)?;
            let rows = if value.get().starts_with('[') {
                serde_json::from_str(value.get()).map_err(invalid)?
            } else {
                vec![value]
            };
            spans.extend(rows.iter().map(|row| {
                let start = row.get().as_ptr().addr() - data.as_ptr().addr();
                Span::new(start, start + row.get().len())
            }));
        }
        let mut spans = spans.into_iter();
        Ok(Box::new(move || {
            let records = Records {
                data: data.clone(),
                spans: spans.by_ref().take(BATCH_ROWS).collect(),
                offsets: Offsets::From(0),
            };
            (!records.spans.is_empty()).then(|| self.serde.decode(&records, &self.projection, &[])).transpose()
        }))
    }
}
