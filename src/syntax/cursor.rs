//! A position in a text, for both parsers.

use crate::error::Invalid;
use crate::limits;

pub struct Cursor<'a> {
    text: &'a str,
    pub offset: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, depth: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    /// Skips white space, and returns where the next token starts.
    pub fn start(&mut self) -> usize {
        self.offset = self.text.len() - self.rest().trim_start().len();
        self.offset
    }

    /// Consumes `token` if it comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        self.start();
        let found = self.rest().starts_with(token);
        self.offset += if found { token.len() } else { 0 };
        found
    }

    pub fn take_while(&mut self, mut keep: impl FnMut(char) -> bool) -> &'a str {
        self.start();
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !keep(c)).unwrap_or(rest.len())];
        self.offset += taken.len();
        taken
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, Invalid>,
    ) -> Result<Vec<T>, Invalid> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.nested(&mut item)?);
            if !self.eat(",") && !self.rest().starts_with(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// Runs `parse` one level deeper, so that no input can exhaust the stack.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Invalid>) -> Result<T, Invalid> {
        if self.depth == limits::NESTING {
            let message = format!("nested deeper than the limit of {} levels", limits::NESTING);
            return Err(Invalid::at(self.offset..self.offset, message));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub fn finish(&mut self, wanted: &str) -> Result<(), Invalid> {
        if self.start() == self.text.len() { Ok(()) } else { Err(self.expected(wanted)) }
    }

    pub fn expected(&mut self, wanted: &str) -> Invalid {
        let start = self.start();
        let found = self.rest().chars().next().map_or("the end".into(), |c| format!("`{c}`"));
        Invalid::at(start..start, format!("expected {wanted}, found {found}"))
    }
}
