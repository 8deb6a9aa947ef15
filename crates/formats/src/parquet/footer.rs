//! A file's footer, which is remembered for as long as the file does not change.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use skep_types::zone::Zone;
use skep_types::{Error, Result};

use super::MAGIC;
use super::schema::{self, Node};
use super::values::Clock;
use crate::legacy_time::WriterZone;
use crate::options::Options;
use crate::source::{Key, OpenFile};
use crate::wire::corrupt;

const REMEMBERED_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Remembered {
    footers: HashMap<Key, Arc<Footer>>,
    bytes: usize,
}

static REMEMBERED: LazyLock<Mutex<Remembered>> = LazyLock::new(Mutex::default);

pub struct Footer {
    pub metadata: ParquetMetaData,
    pub columns: Vec<Node>,
}

impl Footer {
    pub fn of(file: &OpenFile) -> Result<Arc<Self>> {
        if let Some(footer) = REMEMBERED.lock().footers.get(&file.key) {
            return Ok(footer.clone());
        }
        let footer = Arc::new(Self::read(file)?);
        let bytes = footer.metadata.memory_size();
        if file.is_settled() {
            let mut remembered = REMEMBERED.lock();
            if remembered.bytes + bytes > REMEMBERED_BYTES {
                *remembered = Remembered::default();
            }
            remembered.bytes += bytes;
            remembered.footers.insert(file.key, footer.clone());
        }
        Ok(footer)
    }

    fn read(file: &OpenFile) -> Result<Self> {
        let tail_start = file.size().saturating_sub(8);
        let size = match file.read_up_to(tail_start, 8)?.split_first_chunk() {
            Some((size, MAGIC)) => u32::from_le_bytes(*size),
            Some((_, b"PARE")) => return Err(Error::execution("encrypted Parquet is not supported")),
            _ => {
                return Err(Error::execution(
                    "not a Parquet file, or one that is cut short: it does not end with PAR1",
                ));
            }
        };
        let start = tail_start.checked_sub(size.into()).ok_or_else(|| corrupt("the footer is larger than the file"))?;
        let metadata = ParquetMetaDataReader::decode_metadata(&file.read_up_to(start, size as usize)?)
            .map_err(|cause| corrupt(&format!("the footer cannot be read ({cause})")))?;
        let rows = metadata
            .row_groups()
            .iter()
            .try_fold(0u64, |sum, group| sum.checked_add(group.num_rows().try_into().ok()?));
        if rows.is_none_or(|rows| rows > i64::MAX as u64) {
            return Err(corrupt("a row count is out of range"));
        }
        Ok(Self { columns: schema::columns(metadata.file_metadata().schema())?, metadata })
    }

    fn property(&self, key: &str) -> Option<&str> {
        let pairs = self.metadata.file_metadata().key_value_metadata()?;
        pairs.iter().find(|pair| pair.key == key)?.value.as_deref()
    }

    /// Only Java's writers use the hybrid calendar and shift timestamps, and they say so only since Hive 3.1.
    pub fn clock(&self, options: &Options, zone: &Zone) -> Result<Clock> {
        let from_java = self.metadata.file_metadata().created_by().is_some_and(|name| name.starts_with("parquet-mr"));
        let from_new_spark = self.property("org.apache.spark.version").is_some_and(|version| !version.starts_with('2'))
            && self.property("org.apache.spark.legacyDateTime").is_none();
        let hybrid = from_java && !from_new_spark;
        let hybrid_by_default = hybrid && !options.flag("hive.parquet.date.proleptic.gregorian.default", false);
        let int96_zone = if from_java || !options.flag("hive.parquet.timestamp.skip.conversion", true) {
            let legacy = hybrid && options.flag("hive.parquet.timestamp.legacy.conversion.enabled", true);
            WriterZone::of_file(|key| self.property(key), zone, legacy)?
        } else {
            WriterZone::UTC
        };
        Ok(Clock {
            hybrid_dates: self.property("writer.date.proleptic").map_or(hybrid_by_default, |on| on != "true"),
            hybrid_int96: hybrid || self.property("writer.time.zone").is_some(),
            int96_zone,
            session_zone: zone.clone(),
        })
    }
}
