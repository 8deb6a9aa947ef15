//! What functions may know about the session that calls them.

use skep_types::text::parse_timestamp_local;
use skep_types::zone::Zone;
use skep_types::{Result, Settings};

#[derive(Clone, Debug)]
pub struct Environment {
    pub zone: Zone,
    /// When the query began, in nanoseconds since the Unix epoch.
    pub start_time: i128,
    pub database: String,
    pub user: String,
    pub settings: Settings,
}

impl Environment {
    /// The environment of a query that begins now, or at `hive.test.currenttimestamp` if that is set.
    pub fn new(settings: &Settings, database: &str, user: &str) -> Result<Self> {
        let zone = skep_types::zone(settings)?;
        let fixed_time = settings.get("hive.test.currenttimestamp").map(str::as_bytes);
        let now = || i128::from(jiff::Timestamp::now().as_millisecond()) * 1_000_000;
        Ok(Self {
            start_time: fixed_time.and_then(|text| parse_timestamp_local(text, &zone)).unwrap_or_else(now),
            zone,
            database: database.to_owned(),
            user: user.to_owned(),
            settings: settings.clone(),
        })
    }
}

/// UTC at the epoch, for tests and for expressions that read nothing of the session.
impl Default for Environment {
    fn default() -> Self {
        let settings = Settings::default();
        Self { zone: Zone::UTC, start_time: 0, database: "default".to_owned(), user: String::new(), settings }
    }
}
