//! The three padded columns in which DESCRIBE lays out its answers.

use skep_catalog::{Column, Properties};

use crate::context::Outcome;
use crate::sql;

pub fn pad(text: &str) -> String {
    format!("{text:20}")
}

pub fn yes_or_no(answer: bool) -> &'static str {
    if answer { "Yes" } else { "No" }
}

#[derive(Default)]
pub struct Sheet(Vec<[String; 3]>);

impl Sheet {
    /// Each further line of the last cell gets a row of its own.
    pub fn row(&mut self, cells: &[&str]) {
        let Some((last, leading)) = cells.split_last() else { return self.0.push(Default::default()) };
        for (number, line) in last.trim_end_matches('\n').split(['\n', '\r']).enumerate() {
            let mut row = <[String; 3]>::default();
            for (cell, text) in row.iter_mut().zip(leading) {
                *cell = pad(if number == 0 { text } else { "" });
            }
            row[leading.len()] = pad(line);
            self.0.push(row);
        }
    }

    pub fn field(&mut self, name: &str, value: impl ToString) {
        self.row(&[name, &value.to_string()]);
    }

    /// An empty row, then a title.
    pub fn section(&mut self, title: &str) {
        self.row(&[]);
        self.0.push([format!("# {title}"), String::new(), String::new()]);
    }

    pub fn column_headings(&mut self) {
        self.0.push([format!("# {}", pad("col_name")), pad("data_type"), pad("comment")]);
    }

    pub fn columns<'a>(&mut self, columns: impl IntoIterator<Item = &'a Column>) {
        for Column { name, data_type, comment } in columns {
            self.row(&[name, &data_type.to_string(), comment.as_deref().unwrap_or_default()]);
        }
    }

    pub fn properties(&mut self, title: &str, properties: &Properties) {
        if !properties.is_empty() {
            self.0.push([title.to_owned(), String::new(), String::new()]);
        }
        for (name, value) in properties {
            self.0.push([String::new(), pad(name), pad(&sql::escape(value, '"'))]);
        }
    }

    pub fn finish(self) -> Outcome {
        super::rows(&["col_name", "data_type", "comment"], self.0)
    }

    /// As the two columns of a column's statistics.
    pub fn finish_pairs(self) -> Outcome {
        super::rows(&["column_property", "value"], self.0.into_iter().map(|[name, value, _]| [name, value]))
    }
}
