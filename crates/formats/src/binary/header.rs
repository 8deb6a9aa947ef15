//! The header of a SequenceFile, which RCFile's grew out of.

use std::sync::Arc;

use skep_types::{Error, Result};

use crate::FileKind;
use crate::blocks::{BlockStream, Marker};
use crate::compression::Codec;
use crate::source::OpenFile;
use crate::wire::write_vlong;

const OLD_RC_KEY_CLASS: &[u8] = b"org.apache.hadoop.hive.ql.io.RCFile$KeyBuffer";

pub struct Header {
    pub value_class: String,
    pub codec: Option<Codec>,
    pub in_blocks: bool,
    pub metadata: Vec<(String, String)>,
    pub marker: Marker,
    pub end: u64,
}

/// Which of the two a file is, from its first hundred bytes.
pub fn kind_of(start: &[u8]) -> Option<FileKind> {
    match start {
        [b'R', b'C', b'F', 1, 0 | 1, ..] => Some(FileKind::Rc),
        [b'S', b'E', b'Q', 6, _, class @ ..] if class.starts_with(OLD_RC_KEY_CLASS) => Some(FileKind::Rc),
        [b'S', b'E', b'Q', 4..=6, ..] => Some(FileKind::Sequence),
        _ => None,
    }
}

impl Header {
    pub fn read(file: &Arc<OpenFile>, kind: FileKind) -> Result<Self> {
        if kind_of(&file.read_up_to(0, 100)?) != Some(kind) {
            return Err(Error::execution(format!("the file is not in the {kind} format")));
        }
        let mut stream = BlockStream::new(file, 0..file.size());
        let text = |stream: &mut BlockStream| stream.sized().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let [first, _, _, version] = stream.array()?;
        let is_sequence = first == b'S';
        let value_class = if is_sequence { text(&mut stream).and_then(|_| text(&mut stream))? } else { String::new() };
        let is_compressed = stream.array()? != [0];
        let in_blocks = is_sequence && stream.array()? != [0];
        let codec = match is_compressed {
            true if is_sequence && version < 5 => Some(Codec::Zlib),
            true => Some(Codec::of_class(&text(&mut stream)?)?),
            false => None,
        };
        let pairs = if is_sequence && version < 6 { 0 } else { stream.int()? };
        let metadata = (0..pairs).map(|_| Ok((text(&mut stream)?, text(&mut stream)?))).collect::<Result<_>>()?;
        Ok(Self { value_class, codec, in_blocks, metadata, marker: stream.array()?, end: stream.position() })
    }
}

pub fn write_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    write_vlong(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

pub fn write_int(out: &mut Vec<u8>, value: usize) -> Result<()> {
    let value = i32::try_from(value).map_err(|_| Error::execution("a record is larger than 2 GB"))?;
    out.extend_from_slice(&value.to_be_bytes());
    Ok(())
}
