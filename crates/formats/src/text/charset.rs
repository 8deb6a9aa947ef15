//! The `serialization.encoding` property: records that are not in UTF-8.

use std::borrow::Cow;

use arrow_buffer::Buffer;
use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, WINDOWS_1252};
use skep_column::{Bounds, Segment};
use skep_types::{Datum, Error, Field, Result};

use crate::options::Options;
use crate::records::{Offsets, RecordSerde, Records, Span};
use crate::split::Projection;

#[derive(Clone, Copy)]
pub enum Charset {
    /// Which the web's encodings take to mean Windows-1252.
    Latin1,
    Other(&'static Encoding),
}

impl Charset {
    /// None for UTF-8.
    pub fn of(options: &Options) -> Result<Option<Self>> {
        let Some(name) = options.get("serialization.encoding") else { return Ok(None) };
        let label = name.to_lowercase().replace("8859_", "8859-");
        match Encoding::for_label_no_replacement(label.as_bytes()) {
            Some(encoding) if encoding == UTF_8 => Ok(None),
            Some(encoding) if encoding == WINDOWS_1252 && !label.contains("1252") => Ok(Some(Self::Latin1)),
            Some(_) if label == "utf-16" => Ok(Some(Self::Other(UTF_16BE))),
            Some(encoding) => Ok(Some(Self::Other(encoding))),
            None => Err(Error::semantic(format!("serialization.encoding names an unknown encoding: {name}"))),
        }
    }

    fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Latin1 => encoding_rs::mem::decode_latin1(bytes),
            Self::Other(encoding) => encoding.decode(bytes).0,
        }
    }

    /// A character that the encoding lacks becomes a question mark, as in Java.
    fn encode(self, mut text: &str, out: &mut Vec<u8>) -> Result<()> {
        let mut encoder = match self {
            Self::Latin1 => {
                out.extend(text.chars().map(|character| u8::try_from(character).unwrap_or(b'?')));
                return Ok(());
            }
            Self::Other(encoding) if encoding.output_encoding() == encoding => encoding.new_encoder(),
            Self::Other(encoding) => {
                return Err(Error::execution(format!("text cannot be written in {}", encoding.name())));
            }
        };
        loop {
            out.reserve(text.len() * 2 + 16);
            let (result, read) = encoder.encode_from_utf8_to_vec_without_replacement(text, out, true);
            text = &text[read..];
            match result {
                EncoderResult::InputEmpty => return Ok(()),
                EncoderResult::Unmappable(_) => out.push(b'?'),
                EncoderResult::OutputFull => {}
            }
        }
    }
}

pub struct Transcoded(pub Charset, pub Box<dyn RecordSerde>);

impl RecordSerde for Transcoded {
    fn decode(&self, records: &Records, projection: &Projection, bounds: &[Bounds]) -> Result<Segment> {
        let mut data = Vec::with_capacity(records.data.len());
        let transcode = |record| {
            let start = data.len();
            data.extend_from_slice(self.0.decode(record).as_bytes());
            Span::new(start, data.len())
        };
        let spans = records.iter().map(transcode).collect();
        let offsets = Offsets::Each((0..records.spans.len()).map(|row| records.offset(row)).collect());
        self.1.decode(&Records { data: Buffer::from_vec(data), spans, offsets }, projection, bounds)
    }

    fn encode(&self, row: &[Datum], columns: &[Field], out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        self.1.encode(row, columns, out)?;
        if out[start..].is_ascii() && !matches!(self.0, Charset::Other(encoding) if !encoding.is_ascii_compatible()) {
            return Ok(());
        }
        self.0.encode(&String::from_utf8_lossy(&out.split_off(start)), out)
    }
}
