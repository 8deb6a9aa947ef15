//! The zone in which a writer turned wall-clock timestamps into instants.

use skep_types::Result;
use skep_types::zone::Zone;

pub const NANOS_PER_DAY: i128 = skep_types::calendar::NANOS_PER_DAY as i128;
/// 1900-01-01, where the tables of `java.util.TimeZone` start.
const START_OF_OLD_TABLES: i128 = -25_567 * NANOS_PER_DAY;
/// 2020-01-15 and 2020-07-15, of which one has no daylight saving.
const WINTER_AND_SUMMER: [i128; 2] = [18_276 * NANOS_PER_DAY, 18_458 * NANOS_PER_DAY];

#[derive(Clone)]
pub struct WriterZone {
    zone: Zone,
    /// Hive before 3.1 gave times before 1900 today's standard offset, not local mean time.
    offset_before_1900: Option<i128>,
}

impl WriterZone {
    pub const UTC: Self = Self { zone: Zone::UTC, offset_before_1900: None };

    /// `metadata` looks a key up in the file. One that names no zone is taken to be in `fallback`.
    pub fn of_file<'a>(
        metadata: impl Fn(&str) -> Option<&'a str>,
        fallback: &Zone,
        legacy_default: bool,
    ) -> Result<Self> {
        let named = metadata("writer.time.zone");
        let zone = match named {
            Some(name) => Zone::named(name)?,
            None => fallback.clone(),
        };
        let legacy =
            metadata("writer.zone.conversion.legacy").map_or(named.is_none() && legacy_default, |on| on == "true");
        let standard_offset = WINTER_AND_SUMMER.iter().map(|&instant| zone.to_local(instant) - instant).min();
        Ok(Self { zone, offset_before_1900: standard_offset.filter(|_| legacy) })
    }

    pub fn to_local(&self, instant: i128) -> i128 {
        match self.offset_before_1900 {
            Some(offset) if instant < START_OF_OLD_TABLES => instant + offset,
            _ => self.zone.to_local(instant),
        }
    }
}
