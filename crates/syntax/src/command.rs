//! The commands that are not SQL, and whose arguments are raw text: SET, RESET, SOURCE, ADD, `dfs` and `!`.

use skep_types::{Error, Result};

use crate::ast::{ResourceAction, ResourceKind, Statement};

const RAW_WORDS: [&str; 6] = ["set", "reset", "source", "add", "list", "dfs"];

/// Whether a statement that starts with this word has raw text after it, in which `/*` opens no comment.
pub fn is_raw(first_word: &str) -> bool {
    RAW_WORDS.iter().any(|word| word.eq_ignore_ascii_case(first_word))
}

/// The command, or `None` if the text is SQL.
pub fn parse(text: &str) -> Option<Result<Statement>> {
    let text = skip_comments(text).trim_end();
    let text = text.strip_suffix(';').unwrap_or(text);
    if let Some(command) = text.strip_prefix('!') {
        return Some(Ok(Statement::Shell(command.trim().to_owned())));
    }
    let (word, rest) = first_word(text);
    Some(Ok(match word.as_str() {
        "quit" | "exit" if rest.is_empty() => Statement::Quit,
        "set" => return set(rest).map(Ok),
        "reset" => Statement::Reset(rest.split_whitespace().filter(|name| *name != "-d").map(str::to_owned).collect()),
        "source" if rest.is_empty() => return Some(Err(Error::parse("SOURCE needs the path of a script"))),
        "source" => Statement::Source(unquote(rest).to_owned()),
        "dfs" => return Some(words(rest).map(Statement::Dfs)),
        "add" => return resource(ResourceAction::Add, rest),
        "delete" => return resource(ResourceAction::Delete, rest),
        "list" => return resource(ResourceAction::List, rest),
        _ => return None,
    }))
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match text.strip_prefix("--") {
            Some(comment) => text = comment.split_once('\n').map_or("", |(_, rest)| rest),
            None => return text,
        }
    }
}

/// The first word in lower case, and the trimmed rest.
fn first_word(text: &str) -> (String, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word.to_ascii_lowercase(), rest.trim())
}

fn unquote(text: &str) -> &str {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

fn set(text: &str) -> Option<Statement> {
    if let Some((name, value)) = text.split_once('=') {
        return Some(Statement::Set { name: name.trim().to_owned(), value: value.trim().to_owned() });
    }
    let (word, rest) = first_word(text);
    Some(match (word.as_str(), first_word(rest)) {
        ("" | "-v", _) => Statement::ShowSettings { all: !word.is_empty() },
        ("time", (second, zone)) if second == "zone" => Statement::SetTimeZone(unquote(zone).to_owned()),
        ("autocommit" | "role", _) if !rest.is_empty() => return None,
        _ => Statement::ShowSetting(text.to_owned()),
    })
}

fn resource(action: ResourceAction, text: &str) -> Option<Result<Statement>> {
    let (word, rest) = first_word(text);
    let kind = match word.strip_suffix('s').unwrap_or(&word) {
        "file" => ResourceKind::File,
        "jar" => ResourceKind::Jar,
        "archive" => ResourceKind::Archive,
        _ => return None,
    };
    Some(words(rest).map(|paths| Statement::Resource { action, kind, paths }))
}

/// Splits at spaces outside quotes, and drops the quotes.
fn words(text: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for character in text.chars() {
        match quote {
            Some(open) if character == open => quote = None,
            None if character.is_whitespace() => words.extend(word.take()),
            None if matches!(character, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    if quote.is_some() { Err(Error::parse("a quote in this command is never closed")) } else { Ok(words) }
}
