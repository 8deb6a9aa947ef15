//! A session's settings: what `SET` changes.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::{Error, Result};

/// The settings that skep acts on, with their defaults, by name. Others are kept and have no effect.
const DEFAULTS: &[(&str, &str)] = &[
    ("hive.cli.errors.ignore", "false"),
    ("hive.default.nulls.last", "true"),
    ("hive.exec.default.partition.name", "__HIVE_DEFAULT_PARTITION__"),
    ("hive.local.time.zone", "LOCAL"),
    ("skep.cache.enabled", "true"),
];

#[derive(Clone, Debug, Default)]
pub struct Settings {
    changed: BTreeMap<String, String>,
}

impl Settings {
    pub fn set(&mut self, name: &str, value: &str) {
        self.changed.insert(name.to_owned(), value.to_owned());
    }

    pub fn reset(&mut self, name: &str) {
        self.changed.remove(name);
    }

    /// The value that was set, else the default.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.changed.get(name).map(String::as_str).or_else(|| Self::default_of(name))
    }

    pub fn default_of(name: &str) -> Option<&'static str> {
        DEFAULTS.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let not_a_number = |text| Error::semantic(format!("the setting {name} needs a number, not '{text}'"));
        self.get(name).map(|text| text.parse().map_err(|_| not_a_number(text))).transpose()
    }

    /// Every setting with a value, by name.
    pub fn all(&self) -> BTreeMap<&str, &str> {
        let changed = self.changed.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        DEFAULTS.iter().copied().chain(changed).collect()
    }
}
