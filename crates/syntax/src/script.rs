//! Cuts a script into statements, as its text arrives.

use crate::command;

/// A statement of a script, without its semicolon or the comments before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub text: String,
    /// Where it starts, counting from 1.
    pub line: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Within {
    #[default]
    Code,
    Quotes(char),
    /// Just after a backslash in a string.
    Escape(char),
    LineComment,
    /// With how many are open.
    BlockComment(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Sql,
    /// SET and its like. There are no block comments, since a path may hold `/*`, and quotes end with their line.
    Raw,
    /// A `!` command, in which `--` starts a flag and not a comment.
    Shell,
}

/// Finds the semicolons that are outside quotes and comments.
#[derive(Debug, Default)]
pub struct Splitter {
    statement: String,
    /// Known once the first word is whole.
    kind: Option<Kind>,
    within: Within,
    /// The character before, if the next may pair with it.
    previous: Option<char>,
    lines_read: usize,
    first_line: usize,
}

impl Splitter {
    /// Takes the next part of the script, and returns the statements that it completes.
    pub fn push(&mut self, text: &str) -> Vec<Piece> {
        text.chars().filter_map(|character| self.step(character)).collect()
    }

    /// The last statement, if the script ends without a semicolon.
    pub fn finish(&mut self) -> Option<Piece> {
        if self.statement.is_empty() && matches!(self.within, Within::BlockComment(_)) {
            // The parser reports it, since the rest of the script would vanish unnoticed.
            self.statement.push_str("/*");
        }
        self.take()
    }

    /// The line that the next character will be on, counting from 1.
    pub fn line(&self) -> usize {
        self.lines_read + 1
    }

    /// Whether a statement or a comment has begun and not ended.
    pub fn is_pending(&self) -> bool {
        !self.statement.is_empty() || matches!(self.within, Within::BlockComment(_))
    }

    fn take(&mut self) -> Option<Piece> {
        let mut text = std::mem::take(&mut self.statement);
        (self.kind, self.within, self.previous) = (None, Within::Code, None);
        text.truncate(text.trim_end().len());
        (!text.is_empty()).then_some(Piece { text, line: self.first_line + 1 })
    }

    fn step(&mut self, character: char) -> Option<Piece> {
        self.lines_read += usize::from(character == '\n');
        let pair = (self.previous.replace(character), character);
        let was_in_comment = matches!(self.within, Within::LineComment | Within::BlockComment(_));
        let is_sql = matches!(self.kind, None | Some(Kind::Sql));
        match (self.within, pair) {
            (Within::Code, (Some('\\'), ';')) => drop(self.statement.pop()),
            (Within::Code, (_, ';')) => return self.take(),
            (Within::Code, (Some('-'), '-')) if self.kind != Some(Kind::Shell) => {
                return self.open_comment(Within::LineComment, character);
            }
            (Within::Code, (Some('/'), '*')) if is_sql => return self.open_comment(Within::BlockComment(1), character),
            (Within::Code, (_, '\'' | '"' | '`')) => self.within = Within::Quotes(character),
            (Within::Quotes(_), (Some(';'), '\n')) if !is_sql => {
                self.statement.pop();
                return self.take();
            }
            (Within::Quotes(quote), (_, '\\')) if quote != '`' => self.within = Within::Escape(quote),
            (Within::Quotes(quote), _) if quote == character => self.within = Within::Code,
            (Within::Escape(quote), _) => self.within = Within::Quotes(quote),
            (Within::LineComment, (_, '\n')) => self.within = Within::Code,
            (Within::BlockComment(depth), (Some('/'), '*')) => {
                (self.within, self.previous) = (Within::BlockComment(depth + 1), None);
            }
            (Within::BlockComment(depth), (Some('*'), '/')) => {
                self.within = if depth == 1 { Within::Code } else { Within::BlockComment(depth - 1) };
                self.previous = None;
            }
            _ => {}
        }
        if self.statement.is_empty() {
            if was_in_comment || character.is_whitespace() || character == '\u{feff}' {
                return None;
            }
            self.first_line = self.lines_read;
        } else if self.kind.is_none() && character.is_whitespace() {
            self.kind = Some(match &self.statement {
                word if word.starts_with('!') => Kind::Shell,
                word if command::is_raw(word) => Kind::Raw,
                _ => Kind::Sql,
            });
        }
        if is_sql || self.within != Within::LineComment {
            self.statement.push(character);
        }
        None
    }

    /// Comments inside SQL are kept, so that places in errors match the script. Others are dropped.
    fn open_comment(&mut self, comment: Within, second_character: char) -> Option<Piece> {
        (self.within, self.previous) = (comment, None);
        if self.statement.len() == 1 || self.kind == Some(Kind::Raw) {
            self.statement.pop();
        } else {
            self.statement.push(second_character);
        }
        None
    }
}

/// The statements of a whole script.
pub fn split(script: &str) -> Vec<Piece> {
    let mut splitter = Splitter::default();
    let mut pieces = splitter.push(script);
    pieces.extend(splitter.finish());
    pieces
}
