//! The zone in which a writer turned wall-clock timestamps into instants.

use skep_types::calendar::nanos_from_seconds;
use skep_types::{Result, Zone};

pub const NANOS_PER_DAY: i128 = skep_types::calendar::NANOS_PER_DAY as i128;

#[derive(Clone)]
pub struct WriterZone {
    zone: Zone,
    /// Hive before 3.1 gave times before 1900 today's standard offset, not local mean time.
    is_legacy: bool,
}

impl WriterZone {
    pub const UTC: Self = Self { zone: Zone::UTC, is_legacy: false };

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
        let is_legacy =
            metadata("writer.zone.conversion.legacy").map_or(named.is_none() && legacy_default, |on| on == "true");
        Ok(Self { zone, is_legacy })
    }

    pub fn to_local(&self, instant: i128) -> i128 {
        if self.is_legacy {
            instant + nanos_from_seconds(self.zone.legacy_offset_at(instant).into())
        } else {
            self.zone.to_local(instant)
        }
    }
}
